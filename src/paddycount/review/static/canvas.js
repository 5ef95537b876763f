// A canvas over the image. It is larger than the view and moves with the image, so that panning
// and zooming seldom wait for it to be drawn again.

import { map, screenPerPixel, toBounds, view } from "./viewer.js";

const MARGIN = 0.2;

// `draw` works in the image's pixels. It is given the context, the bounds that the canvas covers,
// and the size of one pixel of the screen. The result asks for it to be called again.
export function addCanvas(draw) {
  const canvas = document.createElement("canvas");
  const context = canvas.getContext("2d");
  const layer = L.svgOverlay(canvas, toBounds(view())).addTo(map); // it takes any element
  let isDue = false;

  function redraw() {
    isDue = false;
    const [bounds, scale] = [view(MARGIN), screenPerPixel()];
    const size = map.getSize().multiplyBy((1 + 2 * MARGIN) * devicePixelRatio).round();
    if (canvas.width !== size.x || canvas.height !== size.y) {
      [canvas.width, canvas.height] = [size.x, size.y];
    }
    context.reset();
    layer.setBounds(toBounds(bounds));
    context.scale(scale * devicePixelRatio, scale * devicePixelRatio);
    context.translate(-bounds[0], -bounds[1]);
    draw(context, bounds, 1 / scale);
  }

  function redrawSoon() {
    if (!isDue) requestAnimationFrame(redraw);
    isDue = true;
  }

  map.on("moveend resize", redrawSoon);
  map.on("drag", () => layer.getBounds().contains(map.getBounds()) || redrawSoon());
  return redrawSoon;
}
