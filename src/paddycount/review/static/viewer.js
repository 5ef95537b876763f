// The image, panned and zoomed by Leaflet. Latitude is y and longitude x; zoom 0 is full size.

const crs = L.extend({}, L.CRS.Simple, { transformation: new L.Transformation(1, 0, 1, 0) });

export const map = L.map("map", {
  crs,
  minZoom: -12,
  maxZoom: 4,
  zoomSnap: 0,
  tapHold: false,
  attributionControl: false,
  boxZoom: false,
  doubleClickZoom: false,
}).setView([0, 0], 0);
map.createPane("overview").style.zIndex = 100; // under the tiles, until they come

// Two fingers that scroll send many more pixels than two that pinch, which come with Ctrl.
const paceZoom = ({ ctrlKey }) => (map.options.wheelPxPerZoomLevel = ctrlKey ? 60 : 240);
map.getContainer().addEventListener("wheel", paceZoom, { passive: true });

// The header may wrap once its words are known, which Leaflet would not notice.
new ResizeObserver(() => map.invalidateSize()).observe(map.getContainer());

const layers = L.layerGroup().addTo(map);

export const toBounds = (box) => L.latLngBounds([box[1], box[0]], [box[3], box[2]]);
export const toPoint = ({ lng, lat }) => [lng, lat];
export const screenPerPixel = () => 2 ** map.getZoom();

// The part of the image in view, and a share more on each side.
export function view(margin = 0) {
  const bounds = map.getBounds().pad(margin);
  return [bounds.getWest(), bounds.getSouth(), bounds.getEast(), bounds.getNorth()];
}

export function fit(box) {
  const padding = { paddingTopLeft: [20, 84], paddingBottomRight: [20, 50] };
  map.fitBounds(toBounds(box), { ...padding, animate: false });
}

// It opens at [x, y, zoom], or else on `window`, or else whole.
export function showImage({ key, width, height }, tilePx, window, at) {
  const whole = [0, 0, width, height];
  const bounds = toBounds(whole);
  const levels = Math.max(0, Math.ceil(Math.log2(Math.max(width, height) / tilePx)));
  layers.clearLayers();
  map.invalidateSize();
  map.options.minZoom = -levels - 1; // setMinZoom would start a zoom of its own
  if (at) map.setView([at[1], at[0]], at[2], { animate: false });
  else fit(window ?? whole);
  layers.addLayer(L.imageOverlay(`api/images/${key}/overview`, bounds, { pane: "overview" }));
  layers.addLayer(
    L.tileLayer(`api/images/${key}/tiles/{level}/{x}/{y}`, {
      level: ({ z }) => -z,
      bounds,
      tileSize: tilePx,
      minZoom: -Infinity,
      minNativeZoom: -levels,
      maxNativeZoom: 0,
      updateWhenZooming: false,
    }),
  );
}
