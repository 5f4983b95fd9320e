// Talking to the server, and telling the person when that fails.

import { byId, html } from "./dom.js";

const PATIENCE_MS = 400;
const RETRY_MS = 2000;
const LOST = "The server does not answer. Is gofish still running?";
let retry = null;

// When a lost server answers again, its error goes and the window hears "reconnected".
function awaitServer() {
  retry ??= setTimeout(async () => {
    retry = null;
    if (!(await get("index").catch(() => null))) return;
    if (byId("toast").textContent === LOST) byId("toast").replaceChildren();
    dispatchEvent(new Event("reconnected"));
  }, RETRY_MS);
}

async function request(path, options, read = (response) => response.json()) {
  let response;
  try {
    response = await fetch(`/api/${path}`, options);
    if (response.ok) return await read(response);
  } catch {
    awaitServer();
    throw new Error(LOST);
  }
  const body = await response.json().catch(() => ({}));
  const reason = body.error ?? "the server failed, and the terminal has the details.";
  const error = new Error(reason[0].toUpperCase() + reason.slice(1));
  throw Object.assign(error, { status: response.status });
}

export function get(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== null);
  return request(`${path}?${new URLSearchParams(given)}`);
}

export function post(path, body) {
  const headers = { "Content-Type": "application/json" };
  return request(path, { method: "POST", headers, body: JSON.stringify(body) });
}

// A plain link would say nothing if the server refused.
export async function download(path, file) {
  const href = URL.createObjectURL(await request(path, {}, (response) => response.blob()));
  html("a", { href, download: file }).click();
}

export function report(error) {
  byId("toast").textContent = error.message;
}

// An error stays until the person does something else.
for (const type of ["pointerdown", "keydown"]) {
  document.addEventListener(type, () => byId("toast").replaceChildren());
}

// Wraps an async function so that an answer is dropped once a newer call has begun.
// Calls in one `queue` go one at a time, and outdated ones not at all: a browser has only six
// connections, and a slow policy would come to hold them all.
// `meanwhile` loads a part of the answer, which is shown if the whole is slow to come.
export function latestOnly({ load, show, fail = report, queue = () => null, meanwhile = () => null }) {
  const lastInQueue = new Map();
  let newest = 0;
  let settled = 0;
  async function fillIn(call) {
    const isAwaited = () => call === newest && call !== settled;
    // If the server is gone, `load` says so.
    const part = isAwaited() && (await meanwhile()?.catch(() => null));
    if (part && isAwaited()) show(part, { isWhole: false });
  }
  async function run(call, previous) {
    await previous;
    if (call !== newest) return;
    try {
      const answer = await load();
      if (call === newest) show(answer, { isWhole: true });
    } catch (error) {
      if (call === newest) fail(error);
    }
    settled = Math.max(settled, call);
  }
  return () => {
    const name = queue();
    const done = run(++newest, name === null ? null : lastInQueue.get(name));
    lastInQueue.set(name, done);
    setTimeout(fillIn, PATIENCE_MS, newest);
    return done;
  };
}
