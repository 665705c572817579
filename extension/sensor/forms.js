// Reports selects, checkboxes and form submissions. The browser marks some of these events as trusted even
// when a script caused them, so each report says what is known of its cause.

import { capture } from "./capture.js";
import { endEdit } from "./edits.js";
import { on, onTrusted, targetOf } from "./listeners.js";
import { selfAndAncestors } from "./nodes.js";
import { spotAt } from "./page-state.js";
import { post } from "./port.js";
import { choiceIn, isNestedEvent } from "./script-changes.js";
import { reportControls } from "./untyped-values.js";
import { lastGestureFor } from "./widgets.js";

/** @type {{ element: Element, at: number } | null} */
let lastGesture = null;
/** @type {Element | null} */
let clickedByUser = null;
let scriptIsClicking = false;
/** @type {WeakSet<Event>} */
const seen = new WeakSet();

export function listenToForms() {
  onTrusted("keydown", (event) => noteGesture(event));
  on("click", (event) => {
    // A script's click on a label makes the browser click the label's control.
    if (!event.isTrusted) scriptIsClicking = true;
    else if (!scriptIsClicking) noteGesture(event);
    clickedByUser = scriptIsClicking ? null : targetOf(event);
    queueMicrotask(() => (scriptIsClicking = false));
  });
  on("change", (event) => {
    const element = targetIfNew(event);
    reportControls();
    if (element instanceof HTMLSelectElement) reportChoice(element, event.isTrusted);
    if (!(element instanceof HTMLInputElement) || !event.isTrusted) return;
    if (element.type === "checkbox" || element.type === "radio") {
      post("check", { spot: spotAt(element), checked: element.checked, trusted: clickedByUser === element });
    }
  });
  // A handler of `submit` may fill in a hidden input, and `form.submit()` fires no other event.
  on("formdata", reportControls);
  onTrusted("submit", (event) => {
    const form = targetIfNew(event);
    if (!form) return;
    endEdit();
    const { submitter } = event;
    const touched = lastGesture && selfAndAncestors(lastGesture.element).some((node) => node === form || node === submitter);
    const gesture_ms = lastGesture && touched ? Date.now() - lastGesture.at : null;
    post("submit", { spot: spotAt(form), submitter: submitter && capture(submitter), gesture_ms });
  });
}

/** @param {Event} event */
function noteGesture(event) {
  lastGesture = { element: targetOf(event), at: Date.now() };
}

/**
 * The event's target, or null if the event was handled before. An event from slotted content reaches the listeners of
 * both the window and a shadow root.
 * @param {Event} event
 * @returns {Element | null}
 */
function targetIfNew(event) {
  const element = event.composedPath()[0];
  if (seen.has(event) || !(element instanceof Element)) return null;
  seen.add(event);
  return element;
}

/**
 * @param {HTMLSelectElement} select
 * @param {boolean} trusted
 */
function reportChoice(select, trusted) {
  endEdit();
  const last_gesture = trusted ? null : lastGestureFor(select);
  post("select", { ...choiceIn(select), trusted, last_gesture, is_nested: isNestedEvent() });
}
