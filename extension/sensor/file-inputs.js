// Reports the files that the user picks. A page may take its file input out of the document once the dialog is open, or
// never put it there, so each input is listened to directly.

import { isConnected } from "./dom.js";
import { catchingErrors, on, onObject, onTrusted, targetOf } from "./listeners.js";
import { spotAt } from "./page-state.js";
import { post } from "./port.js";

/** The worker calls this through the debugger, which is told of every file dialog. */
const world = /** @type {{ watchFileInput?: (input: HTMLInputElement) => void }} */ (globalThis);

/**
 * The first of the files that were last reported for each input.
 * @type {WeakMap<HTMLInputElement, File | undefined>}
 */
const reported = new WeakMap();
/** @type {WeakSet<HTMLInputElement>} */
const watched = new WeakSet();

export function listenToFileInputs() {
  on("click", (event) => {
    const input = targetOf(event);
    if (isFileInput(input)) watch(input);
  });
  onTrusted("change", (event) => {
    const input = event.composedPath()[0];
    if (isFileInput(input)) report(input);
  });
  world.watchFileInput = catchingErrors((input) => {
    if (input.ownerDocument !== document || isConnected(input)) return;
    watch(input);
    // The dialog is known to be real, and a driver such as Playwright answers it with an event of its own.
    onObject(input, "change", () => report(input));
    if (input.files?.length) report(input);
  });
}

/**
 * @param {EventTarget} element
 * @returns {element is HTMLInputElement}
 */
function isFileInput(element) {
  return element instanceof HTMLInputElement && element.type === "file";
}

/** @param {HTMLInputElement} input Its dialog has just been opened. */
function watch(input) {
  post("file_dialog");
  if (!watched.has(input)) onObject(input, "change", (event) => event.isTrusted && report(input));
  watched.add(input);
}

/** @param {HTMLInputElement} input */
function report(input) {
  const files = [...(input.files ?? [])];
  if (reported.has(input) && reported.get(input) === files[0]) return;
  reported.set(input, files[0]);
  post("upload", { spot: spotAt(input), files: files.map((file) => file.name) });
}
