// Changes to the text of fields and editors. Each is posted at once; the worker gathers them into steps.

import { onChanges, prepareFor } from "./census.js";
import { matches } from "./dom.js";
import { factsOf, fieldOf, valueOf } from "./fields.js";
import { guardUntilJudged } from "./guard.js";
import { post } from "./link.js";
import { contained, on, onTrusted, subjectOf } from "./listen.js";
import { idOf } from "./nodes.js";
import { spotAt } from "./page.js";
import { isAnswer } from "./scripted.js";
import { carries, listenToWidgets, promptOf, thumbsAt, watchPick } from "./widgets.js";
import { familiarIn, noteWording } from "./wording.js";

/** For this long after a key or a paste, a change that fires no event is still the person's doing. */
const GESTURE_MS = 500;
/** An edit this soon after the last one, in the same field, needs no new copy of the page. */
const BURST_MS = 300;
/** Keys in one field are announced this often. */
const ANNOUNCE_MS = 1000;
const SLIDING_KEYS = /^(?:Arrow|Page|Home$|End$)/;

/** @type {WeakMap<HTMLElement, string>} */
const values = new WeakMap();
/**
 * Those that the worker has heard of. A calendar may fill a field in and then give it the focus, which `values` follows.
 * @type {WeakMap<HTMLElement, string>}
 */
const reported = new WeakMap();
/** @type {{ field: HTMLElement, how: string, at: number } | null} */
let gesture = null;
/** @type {{ field: HTMLElement, at: number } | null} */
let burst = null;
/**
 * Enter in an editor, which may add a line that is still empty and so no part of the value.
 * @type {{ field: HTMLElement, lines: number, at: number } | null}
 */
let enter = null;
/**
 * The thumbs under the last press or key. A page's own slider fires no event when it moves them. `at` is null
 * while the button is down.
 * @type {{ subject: Element, thumbs: HTMLElement[], at: number | null } | null}
 */
let slide = null;
/** @type {{ field: HTMLElement, at: number } | null} */
let announced = null;
let isComposing = false;

export function listenToEdits() {
  listenToWidgets();
  listenToSliding();
  listenToPicking();
  onTrusted("focusin", (event) => {
    const field = textFieldOf(event);
    if (field && !slide?.thumbs.includes(field)) values.set(field, valueOf(field));
  });
  onTrusted("keydown", (event) => {
    const edits = [...event.key].length === 1 || ["Backspace", "Delete", "Process", "Unidentified"].includes(event.key);
    if (edits) expectEdit(event, "");
    // What follows Enter, such as a chat box emptying itself, is the page's doing.
    else if (!event.isComposing) endEdit();
    const editor = event.key === "Enter" && !event.isComposing && textFieldOf(event);
    if (editor && !matches(editor, "input, textarea")) enter = { field: editor, lines: linesOf(editor), at: Date.now() };
  });
  onTrusted("paste", (event) => expectEdit(event, "insertFromPaste"));
  onTrusted("beforeinput", (event) => expectEdit(event, event.inputType));
  onTrusted("compositionstart", () => (isComposing = true));
  // Chrome's own compositionend is not marked as trusted.
  on("compositionend", (event) => {
    const field = isComposing && textFieldOf(event);
    isComposing = false;
    if (field) report(field, { how: "insertCompositionText", trusted: true, gesture: true });
  });
  on("input", (event) => {
    const field = textFieldOf(event);
    if (!field) return;
    const expected = isExpected(field);
    if (event.isTrusted && event instanceof InputEvent) isComposing = event.isComposing;
    if (values.get(field) === valueOf(field) && !isComposing) return;
    const how = (event instanceof InputEvent && event.inputType) || (expected && gesture?.how) || "";
    report(field, { how, trusted: event.isTrusted, gesture: expected });
  });
  onChanges(flushEdit);
}

/** Reports what a key led to, and takes no later change for part of it. Comes before every other kind of input. */
export function endEdit() {
  flushEdit();
  gesture = burst = null;
}

/** Editors and input masks cancel the key and write the text themselves, with no input event. */
export function flushEdit() {
  if (enter && hasNewLine(enter.field)) report(enter.field, { how: "insertParagraph", trusted: true, gesture: true });
  if (slide && slide.at !== null && Date.now() - slide.at < GESTURE_MS) {
    const { subject, thumbs } = slide;
    const moved = thumbs.filter((thumb) => values.get(thumb) !== valueOf(thumb) && carries(subject, thumb));
    for (const thumb of moved) report(thumb, { how: "slide", trusted: true, gesture: false });
  }
  if (!gesture || !isExpected(gesture.field) || values.get(gesture.field) === valueOf(gesture.field)) return;
  report(gesture.field, { how: gesture.how, trusted: true, gesture: true });
}

function listenToPicking() {
  /** @type {ReturnType<typeof watchPick>} */
  let filled = null;
  onTrusted("pointerdown", (event) => (filled = watchPick(subjectOf(event))));
  const flush = () => {
    for (const field of filled?.() ?? []) if (reported.get(field) !== valueOf(field)) report(field, { how: "", trusted: false, gesture: false });
    filled = null;
  };
  onTrusted("pointerup", () => filled && setTimeout(contained(flush)));
}

function listenToSliding() {
  for (const type of /** @type {const} */ (["pointerdown", "keydown"])) {
    onTrusted(type, (event) => {
      flushEdit();
      const subject = subjectOf(event);
      const isKey = event instanceof KeyboardEvent;
      const thumbs = isKey && !SLIDING_KEYS.test(event.key) ? [] : thumbsAt(subject);
      slide = { subject, thumbs, at: isKey ? Date.now() : null };
      for (const thumb of slide.thumbs) values.set(thumb, valueOf(thumb));
    });
  }
  for (const type of /** @type {const} */ (["pointerup", "keyup"])) {
    onTrusted(type, () => {
      if (!slide?.thumbs.length) return;
      if (type === "pointerup") slide.at = Date.now();
      setTimeout(contained(flushEdit));
    });
  }
}

/** @param {HTMLElement} editor */
function linesOf(editor) {
  return editor.innerText.split("\n").length;
}

/** @param {HTMLElement} field */
function hasNewLine(field) {
  return enter?.field === field && Date.now() - enter.at < GESTURE_MS && linesOf(field) > enter.lines && valueOf(field) !== "";
}

/**
 * @param {Event} event
 * @returns {HTMLElement | null}
 */
function textFieldOf(event) {
  const field = fieldOf(subjectOf(event));
  return field instanceof HTMLSelectElement ? null : field;
}

/** @param {HTMLElement} field */
function isExpected(field) {
  return gesture?.field === field && Date.now() - gesture.at < GESTURE_MS;
}

/**
 * @param {Event} event
 * @param {string} how
 */
function expectEdit(event, how) {
  const field = textFieldOf(event);
  if (!field) return;
  flushEdit();
  if (burst?.field !== field) prepareFor(field);
  // The page's own handler of this key may send it off and then block, so that the edit is not reported for a long time.
  if (announced?.field !== field || Date.now() - announced.at >= ANNOUNCE_MS) {
    announced = { field, at: Date.now() };
    post("editing", { node: idOf(field) });
  }
  if (!isComposing) values.set(field, valueOf(field));
  noteWording(field, values.get(field) ?? "");
  gesture = { field, how, at: Date.now() };
  setTimeout(contained(flushEdit));
}

/**
 * @param {HTMLElement} field
 * @param {{ how: string, trusted: boolean, gesture: boolean }} cause
 */
function report(field, cause) {
  if (hasNewLine(field)) [cause.how, enter] = ["insertParagraph", null];
  const prompt = cause.trusted || cause.gesture ? null : promptOf(field);
  const continues = burst?.field === field && Date.now() - burst.at < BURST_MS;
  const spot = continues ? null : spotAt(field);
  const facts = factsOf(field);
  const previous = values.get(field) ?? null;
  noteWording(field, previous ?? "");
  for (const known of [values, reported]) known.set(field, facts.value);
  burst = { field, at: Date.now() };
  const state = { composing: isComposing, autofilled: matches(field, ":autofill"), visible: field.checkVisibility(), answer: isAnswer() };
  guardUntilJudged(field, post("edit", { field: { ...facts, familiar: familiarIn(field, facts.value) }, previous, spot, prompt, ...cause, ...state }));
}
