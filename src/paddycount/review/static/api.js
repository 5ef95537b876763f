// Requests to the server. Addresses are relative, so each carries the token of the page's link.

export const OFFLINE = "paddycount has stopped. Run the same command again, and use its new link.";

async function request(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error(OFFLINE);
  });
  if (response.ok) return response;
  if (response.status === 403) throw new Error(OFFLINE);
  const { detail } = await response.json().catch(() => ({}));
  throw new Error(detail ?? `The server failed (${response.status}): see the terminal.`);
}

export const get = async (path) => (await request(path)).json();

export const getFloats = async (path) => new Float32Array(await (await request(path)).arrayBuffer());

export async function post(path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return (await request(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}
