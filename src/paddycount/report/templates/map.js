// A map zooms by growing inside a window that scrolls, so the browser itself keeps a drag smooth.
function makeZoomable(map) {
  const MOST_ZOOM = 32;
  const DRAG_PX = 4;
  const frame = map.querySelector(".window");
  const length = map.querySelector(".ruler data");
  let zoom = 1;
  let grip = null;

  function zoomBy(factor, x = frame.clientWidth / 2, y = frame.clientHeight / 2) {
    const wanted = Math.min(MOST_ZOOM, Math.max(1, zoom * factor));
    const left = ((frame.scrollLeft + x) * wanted) / zoom - x;
    const top = ((frame.scrollTop + y) * wanted) / zoom - y;
    zoom = wanted;
    frame.firstElementChild.style.width = `${100 * zoom}%`;
    frame.classList.toggle("zoomed", zoom > 1);
    frame.scrollTo(left, top);
    length.textContent = Number((length.value / zoom).toPrecision(3));
  }

  for (const button of map.querySelectorAll("[data-zoom]")) {
    button.addEventListener("click", () => zoomBy(Number(button.dataset.zoom)));
  }
  // A pinch on a touchpad comes as the wheel with Ctrl. The wheel alone scrolls.
  frame.addEventListener("wheel", (wheel) => {
    if (!wheel.ctrlKey) return;
    wheel.preventDefault();
    const { x, y } = frame.getBoundingClientRect();
    zoomBy(2 ** Math.max(-0.5, Math.min(0.5, -wheel.deltaY / 100)), wheel.clientX - x, wheel.clientY - y);
  });
  addEventListener("beforeprint", () => zoomBy(0));

  // A finger scrolls the window by itself. Capturing the mouse keeps a drag from being a click.
  frame.addEventListener("dragstart", (drag) => drag.preventDefault());
  frame.addEventListener("pointerdown", ({ pointerType, clientX, clientY }) => {
    const { scrollLeft, scrollTop } = frame;
    grip = pointerType === "mouse" ? { clientX, clientY, scrollLeft, scrollTop } : null;
  });
  frame.addEventListener("pointermove", ({ buttons, clientX, clientY, pointerId }) => {
    if (buttons !== 1) grip = null;
    if (!grip) return;
    const [right, down] = [clientX - grip.clientX, clientY - grip.clientY];
    if (Math.hypot(right, down) > DRAG_PX) frame.setPointerCapture(pointerId);
    frame.scrollTo(grip.scrollLeft - right, grip.scrollTop - down);
  });
}

document.querySelectorAll(".map:has([data-zoom])").forEach(makeZoomable);
