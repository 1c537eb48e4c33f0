// Requests to the server.

import { state } from "./state.js";

export class Refusal extends Error {
  /** `status` is HTTP's, or 0 if the server could not be reached. */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export async function request(method, path, body) {
  // Another workspace may be served at this address one day, and its cells have the same ids.
  const headers = state.status ? { "Cifre-Workspace": state.status.id } : {};
  if (body?.constructor === Object) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(`api/${path}`, { method, headers, body }).catch(() => {
    throw new Refusal("the server does not answer", 0);
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ detail: response.statusText }));
  throw new Refusal(problem.detail, response.status);
}

export const send = async (method, path, body) => (await request(method, path, body)).json();

export const get = (path, query) => send("GET", withQuery(path, query));

export function withQuery(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return `${path}?${new URLSearchParams(given)}`;
}
