// Posts the uncaught errors that `../page-errors.js` forwards from the page's world, for the rolling buffer.

import { onObject, onStop } from "./listeners.js";
import { post } from "./port.js";

/** An error in a loop must not fill the port's queue, which steps need. */
const MAX_ERRORS = 30;
const PERIOD_MS = 10_000;
const MAX_CHARACTERS = 50_000;

/**
 * Null until the worker has said. Errors are posted meanwhile, since a page often throws while it loads.
 * @type {boolean | null}
 */
let isWanted = null;
let periodStart = 0;
let count = 0;

export function listenToPageErrors() {
  onObject(window, "tabtrace-page-error", ({ detail }) => {
    if (isWanted === false || typeof detail !== "string" || detail.length > MAX_CHARACTERS) return;
    if (Math.abs(Date.now() - periodStart) > PERIOD_MS) [periodStart, count] = [Date.now(), 0];
    if (++count <= MAX_ERRORS) post("page_error", { error: JSON.parse(detail) });
    else if (count === MAX_ERRORS + 1) post("page_error_flood");
  });
  onStop(() => setWantsPageErrors(false));
}

/** @param {boolean} wanted */
export function setWantsPageErrors(wanted) {
  // A page can hear this event, so it is never sent during an ordinary recording.
  if (isWanted && !wanted) dispatchEvent(new Event("tabtrace-stop-page-errors"));
  isWanted = wanted;
}
