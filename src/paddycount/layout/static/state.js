// What the page shows. The server keeps the layout: a change shows at once, and is sent in turn.

import { get, post } from "./review/api.js";

export const state = {
  imagery: null, // the maps and photos to choose from
  backdrop: null, // the one in view
  draft: null, // as the server last described it
  layout: null, // with the changes that are still on their way
  held: null, // the layout while something is dragged
  pointed: [], // the plots under the pointer, or in hand
  cursor: null,
  tool: "pan",
  pending: 0,
  isSaving: false,
  isStepping: false, // an undo or a redo is on its way, so what is shown is out of date
  message: "",
  isDone: false, // the message is good news
};

const listeners = [];
export const subscribe = (listener) => listeners.push(listener);

export function update(changes) {
  Object.assign(state, changes);
  for (const listener of listeners) listener(changes);
}

export const isOnMap = () => state.imagery.maps.includes(state.backdrop);

let queue = Promise.resolve();
let lastField = null;
let failures = 0;

// `body` is made in its turn, from the layout as the server then has it.
function send(path, body = () => ({})) {
  const failuresBefore = failures;
  update({ pending: state.pending + 1, message: "" });
  queue = queue.then(async () => {
    let draft = state.draft;
    try {
      // A change that was made on top of a refused one is dropped with it.
      if (failures === failuresBefore) draft = await post(path, { revision: draft.revision, ...body(draft.layout) });
      if (draft.said && path === "save") update({ message: draft.said.join("\n"), isDone: true });
    } catch (error) {
      failures += 1;
      update({ message: error.message, isDone: false });
      draft = await get("draft").catch(() => draft);
    }
    const pending = state.pending - 1;
    update({ draft, pending, ...(pending ? {} : { layout: draft.layout, isSaving: false, isStepping: false }) });
  });
}

// Changes to one `field` in a row, as in typing a number, are undone together.
export function change(changes, field = null) {
  const [layout, amends] = [{ ...state.layout, ...changes }, field !== null && field === lastField];
  if (JSON.stringify(layout) === JSON.stringify(state.layout)) return;
  lastField = field;
  update({ layout });
  send("change", (kept) => ({ layout: { ...kept, ...changes }, amends })); // an undo may be ahead of it
}

export const endTyping = () => (lastField = null);

export function step(by) {
  endTyping();
  update({ isStepping: true });
  send("step", () => ({ by }));
}

export function save() {
  endTyping();
  update({ isSaving: true });
  send("save");
}

addEventListener("beforeunload", (event) => state.pending && event.preventDefault());
