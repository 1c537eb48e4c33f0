// Starts the page. The modules imported for their effect each draw one part of it.

import "./crop.js";
import "./downloads.js";
import "./keys.js";
import "./learning.js";
import "./pad.js";
import "./page-list.js";
import "./picture.js";
import "./progress.js";
import "./reshape.js";
import "./sheet.js";
import { advance } from "./cursor.js";
import { restoreHistory } from "./edits.js";
import { isEdited } from "./inspector.js";
import { complain } from "./notices.js";
import * as outbox from "./outbox.js";
import { poll, refreshStatus } from "./status.js";
import { isUploading } from "./uploads.js";

addEventListener("unhandledrejection", ({ reason }) => complain(reason.message));
addEventListener("beforeunload", (event) => {
  if (isEdited() || isUploading() || !outbox.isEmpty()) event.preventDefault();
});

refreshStatus().then(() => {
  restoreHistory();
  outbox.resume();
  poll();
  return advance();
});
