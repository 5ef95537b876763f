// Flights are folded on the screen, the latest first. On paper, all are open.
const flights = [...document.querySelectorAll("details")];

function built(flight) {
  const packed = flight?.querySelector("noscript");
  if (packed) {
    packed.outerHTML = packed.textContent;
    flight.querySelectorAll(".map:has([data-zoom])").forEach(makeZoomable);
    makeSortable(flight);
  }
  return flight;
}

function plotRow(id) {
  built(flights.find((flight) => flight.dataset.firstPlot <= Number(id.replace("plot-", ""))));
  return document.getElementById(id);
}

function samePlot(row, flightsEarlier) {
  const flight = built(flights[flights.indexOf(row.closest("details")) + flightsEarlier]);
  const rows = [...(flight?.querySelectorAll(".plots tbody tr") ?? [])];
  return rows.find((other) => other.cells[0].textContent === row.cells[0].textContent);
}

flights.forEach((flight) => flight.addEventListener("toggle", () => built(flight)));
for (const link of document.querySelectorAll("#flights a")) {
  link.addEventListener("click", () => (built(document.querySelector(link.hash)).open = true));
}
addEventListener("beforeprint", () => {
  const folded = flights.filter((flight) => !flight.open).map(built);
  const unfold = (isOpen) => folded.forEach((flight) => (flight.open = isOpen));
  unfold(true);
  addEventListener("afterprint", () => unfold(false), { once: true });
});
