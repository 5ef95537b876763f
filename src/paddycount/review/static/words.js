// Figures and plurals, as the page writes them.

export const number = (value) => value.toLocaleString("en", { maximumFractionDigits: 0 });
export const some = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (share, signDisplay = "auto") =>
  share.toLocaleString("en", { style: "percent", maximumFractionDigits: 1, signDisplay }).replace("-", "−");

export const byId = (id) => document.getElementById(id);
export const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
export const set = (id, properties) => Object.assign(byId(id), properties);

// Writing the same text again would drop the user's selection of it.
export const say = (id, textContent) => byId(id).textContent === textContent || set(id, { textContent });
