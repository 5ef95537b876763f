// All that the page shows. Whoever changes it calls `update`, and the views follow.

export const state = {
  run: null, // the server's description of the run
  status: null,
  counts: {}, // by image key
  threshold: 1,
  image: null,
  wanted: null, // the key of an image that is about to be opened
  fault: null, // why the image cannot be shown
  boxes: null, // an ImageBoxes
  plots: null, // an ImagePlots
  window: null, // the one being checked: [left, top, right, bottom]
  tool: "select",
  selected: null, // a box
  draft: null, // { old, box } while a box is being dragged or saved
  areBoxesHidden: false,
  unsaved: 0, // changes on their way to the server
  isOffline: false,
  message: "",
  readNotes: [], // of those in the status
  isNewCount: false, // whether the last refresh brought one
};

const listeners = [];

export const subscribe = (listener) => listeners.push(listener);

export function update(changes) {
  Object.assign(state, changes);
  for (const listener of listeners) listener(changes);
}
