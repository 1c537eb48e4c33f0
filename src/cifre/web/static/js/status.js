// Keeps the counts fresh, and notices what other tabs, batches and rereading have changed.

import { get } from "./api.js";
import * as outbox from "./outbox.js";
import { emit, on, state } from "./state.js";

const POLL_MILLISECONDS = 1500;

export async function refreshStatus() {
  const status = await get("status");
  if (state.status && status.id !== state.status.id) return location.reload();
  if (status.revision < state.status?.revision) return; // overtaken by a later request
  const isNews = state.status && status.revision > state.revision && outbox.isEmpty();
  if (isNews || !state.status) state.revision = status.revision;
  state.status = status;
  emit("status", status);
  if (isNews) emit("changed");
}

/** The outbox says so if the server is away, and only when that matters. */
const refreshQuietly = () => refreshStatus().catch(() => {});

export async function poll() {
  if (!document.hidden) await refreshQuietly();
  setTimeout(poll, POLL_MILLISECONDS);
}

on("saved", (edit) => {
  if (edit.revision === state.revision + 1) state.revision += 1;
  if (outbox.isEmpty()) refreshQuietly();
});
document.addEventListener("visibilitychange", refreshQuietly);
