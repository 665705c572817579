// Lists, boxes, files and submissions. The browser marks some of these as trusted even when a script caused them,
// so each comes with what is known of its cause.

import { capture } from "./capture.js";
import { reportControls } from "./controls.js";
import { endEdit } from "./edits.js";
import { post } from "./link.js";
import { on, onTrusted, subjectOf } from "./listen.js";
import { lineOf } from "./nodes.js";
import { spotAt } from "./page.js";
import { choiceIn, isAnswer } from "./scripted.js";
import { promptOf } from "./widgets.js";

/** @type {{ element: Element, at: number } | null} */
let lastGesture = null;
/** @type {Element | null} */
let clickedByPerson = null;
let scriptIsClicking = false;
/** @type {WeakSet<Event>} */
const seen = new WeakSet();

export function listenToForms() {
  onTrusted("keydown", (event) => noteGesture(event));
  on("click", (event) => {
    // A script's click on a label makes the browser click the label's control.
    if (!event.isTrusted) scriptIsClicking = true;
    else if (!scriptIsClicking) noteGesture(event);
    clickedByPerson = scriptIsClicking ? null : subjectOf(event);
    queueMicrotask(() => (scriptIsClicking = false));
  });
  on("change", (event) => {
    const element = firstSight(event);
    reportControls();
    if (element instanceof HTMLSelectElement) reportChoice(element, event.isTrusted);
    if (!(element instanceof HTMLInputElement) || !event.isTrusted) return;
    if (element.type === "file") {
      post("upload", { spot: spotAt(element), files: [...(element.files ?? [])].map((file) => file.name) });
    } else if (element.type === "checkbox" || element.type === "radio") {
      post("check", { spot: spotAt(element), checked: element.checked, trusted: clickedByPerson === element });
    }
  });
  // A handler of `submit` may fill in a hidden input, and `form.submit()` fires no other event.
  on("formdata", reportControls);
  onTrusted("submit", (event) => {
    const form = firstSight(event);
    if (!form) return;
    endEdit();
    const { submitter } = event;
    const touched = lastGesture && lineOf(lastGesture.element).some((node) => node === form || node === submitter);
    const gesture_ms = lastGesture && touched ? Date.now() - lastGesture.at : null;
    post("submit", { spot: spotAt(form), submitter: submitter && capture(submitter), gesture_ms });
  });
}

/** @param {Event} event */
function noteGesture(event) {
  lastGesture = { element: subjectOf(event), at: Date.now() };
}

/**
 * The event's element, unless the event was heard before: one from slotted content also passes a shadow root.
 * @param {Event} event
 * @returns {Element | null}
 */
function firstSight(event) {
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
  const prompt = trusted ? null : promptOf(select);
  post("select", { ...choiceIn(select), trusted, prompt, answer: isAnswer() });
}
