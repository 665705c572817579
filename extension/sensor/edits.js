// Reports changes to the text of fields and editors. Each is posted at once, and the worker merges them into steps.

import { matches } from "./dom.js";
import { flushBeforeInput, onChanges } from "./dom-observer.js";
import { factsOf, fieldOf, valueOf } from "./fields.js";
import { EDITING_NOTICE_INTERVAL_MS, SLIDER_INPUT_TYPE } from "./generated-constants.js";
import { ECHO_MS, endTyping, noteKey, noteText, stopAwaitingEcho, surfaceOf } from "./hidden-input.js";
import { catchingErrors, on, onTrusted, targetOf } from "./listeners.js";
import { trackUntilClassified } from "./masked-elements.js";
import { idOf } from "./nodes.js";
import { spotAt, spotAtSideEffect } from "./page-state.js";
import { familiarPrefixes, rememberPageWords } from "./page-words.js";
import { post } from "./port.js";
import { isNestedEvent } from "./script-changes.js";
import { isThumbOrTrack, lastGestureFor, listenToWidgets, thumbsAt, watchPick } from "./widgets.js";

/** For this long after a key or a paste, a change that fires no event is attributed to the user. */
const GESTURE_MS = 500;
/** An edit this soon after the previous one in the same field reuses that edit's spot. */
const BURST_MS = 300;
/** These keys are only ever a part of another key. */
export const NEVER_ALONE = ["Control", "Alt", "AltGraph", "Shift", "Meta", "CapsLock", "Dead", "Process", "Unidentified"];
const SLIDING_KEYS = /^(?:Arrow|Page|Home$|End$)/;

/** @type {WeakMap<HTMLElement, string>} Each field's value before its next edit. */
const values = new WeakMap();
/**
 * The values that were posted. They can lag behind `values`: a calendar may fill a field in and then focus it, which
 * updates `values` with no report.
 * @type {WeakMap<HTMLElement, string>}
 */
const reported = new WeakMap();
/**
 * The last key or paste in a field. `replaces` says that all of the text was selected, `typed` is the text with the
 * key at its end, and `spot` was taken before the first key of a burst.
 * @type {{ field: HTMLElement, how: string, at: number, replaces: boolean, typed: string, spot: object | null } | null}
 */
let gesture = null;
/**
 * The hidden input of the code editor that the user is typing in.
 * @type {HTMLElement | null}
 */
let hiddenInput = null;
/** @type {Event | null} */
let lastKeyOfTyping = null;
/** @type {{ field: HTMLElement, at: number } | null} */
let burst = null;
/**
 * The last Enter in an editor. It may add an empty line, which does not change the editor's value.
 * @type {{ field: HTMLElement, lines: number, at: number } | null}
 */
let enter = null;
/**
 * The slider thumbs under the last press or key. A custom slider fires no event when it moves them. `at` is null while
 * the button is down.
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
  listenToHiddenInputs();
  onTrusted("keydown", (event) => {
    if (NEVER_ALONE.includes(event.key) && hiddenInput) return;
    if (isPartOfTyping(event)) return expectEdit(event, "");
    const edits = [...event.key].length === 1 || ["Backspace", "Delete", "Process", "Unidentified"].includes(event.key);
    if (edits) expectEdit(event, "");
    // A change after another key, such as a chat box that empties itself after Enter, is attributed to the page.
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

/** Posts any pending edit, and attributes no later change to the last key. Call it before posting other input. */
export function endEdit() {
  if (hiddenInput) stopAwaitingEcho(hiddenInput);
  flushEdit();
  if (hiddenInput) {
    endTyping(hiddenInput);
    values.set(hiddenInput, "");
  }
  gesture = burst = hiddenInput = null;
}

/**
 * Whether the key has typed into a code editor's hidden input, and so is no step of its own.
 * @param {Event} event
 */
export function isPartOfTyping(event) {
  return lastKeyOfTyping === event;
}

function listenToHiddenInputs() {
  /**
   * @param {Event} event
   * @param {(field: HTMLElement) => void} note
   */
  const ifHidden = (event, note) => {
    const field = textFieldOf(event);
    if (!field || !surfaceOf(field)) return;
    flushEdit();
    hiddenInput = field;
    note(field);
    setTimeout(catchingErrors(flushEdit), 2 * ECHO_MS);
  };
  onTrusted("keydown", (event) => {
    if (event.isComposing || NEVER_ALONE.includes(event.key)) return;
    ifHidden(event, (field) => {
      if ((event.ctrlKey || event.metaKey) && event.key !== "v" && !event.getModifierState("AltGraph")) endEdit();
      if (!noteKey(field, event)) return;
      hiddenInput = field;
      lastKeyOfTyping = event;
    });
  });
  onTrusted("paste", (event) => ifHidden(event, (field) => noteText(field, event.clipboardData?.getData("text/plain") ?? "")));
  on("compositionend", (event) => isComposing && ifHidden(event, (field) => noteText(field, event.data)));
}

/** Posts an edit that fired no input event. Editors and input masks cancel the key and write the text themselves. */
export function flushEdit() {
  if (enter && hasNewLine(enter.field)) report(enter.field, { how: "insertParagraph", trusted: true, gesture: true });
  if (slide && slide.at !== null && Date.now() - slide.at < GESTURE_MS) {
    const { subject, thumbs } = slide;
    const moved = thumbs.filter((thumb) => values.get(thumb) !== valueOf(thumb) && isThumbOrTrack(subject, thumb));
    for (const thumb of moved) report(thumb, { how: SLIDER_INPUT_TYPE, trusted: true, gesture: false });
  }
  // A code editor may take its time to draw a key, so the gesture in its hidden input does not expire.
  if (!gesture || !(isExpected(gesture.field) || gesture.field === hiddenInput) || values.get(gesture.field) === valueOf(gesture.field)) return;
  report(gesture.field, { how: gesture.how, trusted: true, gesture: true });
}

/** Reports the fields that a press on an option or a day has changed with no event. The worker decides if that is a pick. */
function listenToPicking() {
  /** @type {ReturnType<typeof watchPick>} */
  let watched = null;
  onTrusted("pointerdown", (event) => (watched = watchPick(targetOf(event))));
  const flush = () => {
    for (const field of watched?.changedFields() ?? []) {
      if (reported.get(field) !== valueOf(field)) report(field, { how: "", trusted: false, gesture: false, pressed: watched?.pressed });
    }
    watched = null;
  };
  onTrusted("pointerup", () => watched && setTimeout(catchingErrors(flush)));
}

function listenToSliding() {
  for (const type of /** @type {const} */ (["pointerdown", "keydown"])) {
    onTrusted(type, (event) => {
      flushEdit();
      const subject = targetOf(event);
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
      setTimeout(catchingErrors(flushEdit));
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
  const field = fieldOf(targetOf(event));
  return field instanceof HTMLSelectElement ? null : field;
}

/** @param {HTMLElement} field */
function isExpected(field) {
  return gesture?.field === field && Date.now() - gesture.at < GESTURE_MS;
}

/**
 * Notes the field's state just before an event that may edit it.
 * @param {Event} event
 * @param {string} how
 */
function expectEdit(event, how) {
  const field = textFieldOf(event);
  if (!field) return;
  flushEdit();
  if (burst?.field !== field) flushBeforeInput(field);
  // The page's own handler may send this key to a server and then block, which delays the edit's report. This notice
  // makes the worker hold the tab's traffic back until then.
  if (announced?.field !== field || Date.now() - announced.at >= EDITING_NOTICE_INTERVAL_MS) {
    announced = { field, at: Date.now() };
    post("editing", { node: idOf(field) });
  }
  if (!isComposing) values.set(field, valueOf(field));
  const value = values.get(field) ?? "";
  rememberPageWords(field, value);
  const key = event instanceof KeyboardEvent && [...event.key].length === 1 && !event.ctrlKey && !event.metaKey ? event.key : "";
  const earlier = isExpected(field) ? gesture : null;
  const typed = event instanceof KeyboardEvent ? key && value + key : (earlier?.typed ?? "");
  const spot = earlier?.spot ?? (continuesBurst(field) ? null : spotAt(field));
  gesture = { field, how, at: Date.now(), replaces: value !== "" && isAllSelected(field, value), typed, spot };
  setTimeout(catchingErrors(flushEdit));
}

/** @param {HTMLElement} field */
function continuesBurst(field) {
  return burst?.field === field && Date.now() - burst.at < BURST_MS;
}

/**
 * @param {HTMLElement} field
 * @param {string} value
 */
function isAllSelected(field, value) {
  const selected = matches(field, "textarea, input[type=password]") ? "" : (getSelection()?.toString() ?? "");
  const { selectionStart, selectionEnd } = /** @type {HTMLInputElement} */ (field);
  return (selectionStart === 0 && selectionEnd === value.length) || selected.replace(/\s/g, "").length >= value.replace(/\s/g, "").length;
}

/**
 * @param {HTMLElement} field
 * @param {{ how: string, trusted: boolean, gesture: boolean, pressed?: "day" | "option" }} cause
 */
function report(field, cause) {
  if (hasNewLine(field)) {
    cause.how = "insertParagraph";
    enter = null;
  }
  const last_gesture = cause.trusted || cause.gesture ? null : lastGestureFor(field);
  const own = cause.gesture && gesture?.field === field ? gesture : null;
  const spot = own?.spot ?? (continuesBurst(field) ? null : cause.pressed ? spotAtSideEffect(field) : spotAt(field));
  if (own) own.spot = null;
  const facts = factsOf(field);
  const previous = values.get(field) ?? null;
  rememberPageWords(field, previous ?? "");
  for (const known of [values, reported]) known.set(field, facts.value);
  // A field for tags empties itself at a comma, and what was typed is then nowhere to be read.
  const is_taken = facts.value === "" && !!previous && !!own?.typed && !own.replaces && ["text", "search", "email", "textarea", "editor"].includes(facts.type);
  if (is_taken) facts.value = own.typed;
  // The worker may discard a supposed pick along with its spot, so the next edit cannot rely on that.
  burst = cause.pressed ? null : { field, at: Date.now() };
  const state = { composing: isComposing, autofilled: matches(field, ":autofill"), visible: field.checkVisibility(), is_nested: isNestedEvent() };
  trackUntilClassified(field, post("edit", { field: { ...facts, familiar: familiarPrefixes(field, facts.value) }, previous, spot, last_gesture, is_taken, replaces: own?.replaces ?? false, ...cause, ...state }));
}
