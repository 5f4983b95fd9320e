// Talking to the server, and telling the person when that fails.

import { byId } from "./dom.js";

async function request(path, options) {
  let response;
  try {
    response = await fetch(`/api/${path}`, options);
  } catch {
    throw new Error("The server does not answer. Is gofish still running?");
  }
  const body = await response.json().catch(() => ({}));
  if (response.ok) return body;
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

export function report(error) {
  byId("toast").textContent = error.message;
}

// An error stays until the person does something else.
for (const type of ["pointerdown", "keydown"]) {
  document.addEventListener(type, () => byId("toast").replaceChildren());
}

// Wraps an async function so that an answer is dropped once a newer call has begun.
export function latestOnly(load, show) {
  let newest = 0;
  return async () => {
    const call = ++newest;
    try {
      const answer = await load();
      if (call === newest) show(answer);
    } catch (error) {
      if (call === newest) report(error);
    }
  };
}
