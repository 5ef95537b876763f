// A click on a heading sorts its table. Empty cells are unknown, not 0, so they always go last.
function makeSortable(within) {
  const byName = new Intl.Collator("en", { numeric: true }).compare;

  function sortBy(heading) {
    const body = heading.closest("table").tBodies[0];
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentElement.cells) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const rows = [...body.rows].map((row) => {
      const cell = row.cells[heading.cellIndex];
      const text = cell.dataset.value ?? cell.textContent.trim();
      return { row, text, number: Number(text.replace("−", "-").replace(/[,%]/g, "")) };
    });
    const isNumeric = rows.every(({ number }) => !Number.isNaN(number));
    rows.sort(
      (a, b) => !a.text - !b.text || sign * (isNumeric ? a.number - b.number : byName(a.text, b.text)),
    );
    const sorted = document.createDocumentFragment();
    body.replaceChildren();
    rows.forEach(({ row }) => sorted.append(row));
    body.append(sorted);
  }

  for (const heading of within.querySelectorAll("thead th")) {
    heading.tabIndex = 0;
    heading.addEventListener("click", () => sortBy(heading));
    heading.addEventListener("keydown", ({ key }) => key === "Enter" && sortBy(heading));
  }
}
makeSortable(document);
