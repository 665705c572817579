// Reports what scripts do to controls in a tab that a CDP client may be driving. The worker knows when a client's
// script ran, and keeps only the changes from that time.

import { queryAll } from "./dom.js";
import { connectedFields, factsOf, fieldOf, valueOf } from "./fields.js";
import { on, targetOf } from "./listeners.js";
import { trackUntilClassified } from "./masked-elements.js";
import { spotAt } from "./page-state.js";
import { post } from "./port.js";

const CONTROLS = "input:not([type=hidden], [type=file], [type=submit], [type=button]), textarea, select";
const MAX_CHANGES = 20;
const MAX_CHOSEN = 100;

/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Control */

/**
 * Each control's state at its last event, or when it was last compared.
 * @type {WeakMap<Element, string>}
 */
const announced = new WeakMap();
/** @type {Event | null} */
let outermost = null;
let isNested = false;
let isWanted = false;

/** @param {boolean} wanted */
export function followScripts(wanted) {
  isWanted = wanted;
}

/** Whether the latest event was dispatched by a handler of another event, which makes it the page's reaction. */
export function isNestedEvent() {
  return isNested;
}

/** Call this before adding the other listeners, which use `isNestedEvent`. */
export function listenToScripts() {
  for (const type of /** @type {const} */ (["click", "input", "change"])) {
    on(type, (event) => {
      isNested = outermost !== null && outermost !== event && outermost.eventPhase !== Event.NONE;
      if (!isNested) outermost = event;
      const element = targetOf(event);
      const before = announced.get(element);
      if (type !== "click" && isControl(element)) announced.set(element, stateOf(element));
      if (!isWanted || event.isTrusted || isNested) return;
      const isInput = element instanceof HTMLInputElement;
      if (isInput && element.type === "file") {
        if (type === "change") report({ kind: "upload", spot: spotAt(element), files: [...(element.files ?? [])].map((file) => file.name) });
      } else if (type === "click") {
        report({ kind: "activate", spot: spotAt(element), modifiers: [] });
      } else if (isBox(element) && (before ?? defaultOf(element)) !== stateOf(element)) {
        report(changeOf(element, ""));
      }
    });
  }
}

/** Reports the controls that were set with no event. */
export function compareControls() {
  const controls = new Set([...queryAll(document, CONTROLS), ...connectedFields()].filter(isControl));
  const changes = [];
  for (const control of controls) {
    const before = announced.get(control) ?? defaultOf(control);
    const now = stateOf(control);
    announced.set(control, now);
    const isCleared = control.type === "radio" && now === "false";
    if (before !== now && !isCleared && changes.length < MAX_CHANGES) changes.push({ control, change: changeOf(control, before) });
  }
  if (changes.length === 0) return;
  const n = post("unannounced", { changes: changes.map(({ change }) => change) });
  for (const { control } of changes) if (fieldOf(control)) trackUntilClassified(control, n);
}

/** @param {HTMLSelectElement} select */
export function choiceIn(select) {
  const chosen = [...select.selectedOptions].slice(0, MAX_CHOSEN).map(({ value, label }) => ({ value, text: label }));
  return { spot: spotAt(select), field: factsOf(select), chosen, multiple: select.multiple };
}

/** @param {object} input */
function report(input) {
  post("scripted", { input });
}

/**
 * @param {Control} control
 * @param {string} previous
 */
function changeOf(control, previous) {
  if (control instanceof HTMLSelectElement) return { kind: "select", ...choiceIn(control), trusted: false };
  const spot = spotAt(control);
  if (isBox(control)) return { kind: "check", spot, checked: stateOf(control) === "true", trusted: false };
  const how = { how: "", trusted: false, gesture: false, composing: false, autofilled: false };
  return { kind: "edit", spot, field: factsOf(control), previous, visible: control.checkVisibility(), ...how };
}

/**
 * @param {Element} element
 * @returns {element is Control}
 */
function isControl(element) {
  return element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement || element instanceof HTMLSelectElement;
}

/**
 * @param {Element} element
 * @returns {element is HTMLInputElement & { type: "checkbox" | "radio" }}
 */
function isBox(element) {
  return element instanceof HTMLInputElement && ["checkbox", "radio"].includes(element.type);
}

/** @param {Control} control */
function stateOf(control) {
  if (control instanceof HTMLSelectElement) return [...control.selectedOptions].map((option) => option.index).join();
  return isBox(control) ? String(control.checked) : valueOf(control);
}

/**
 * The state that the control's markup gives it.
 * @param {Control} control
 */
function defaultOf(control) {
  if (control instanceof HTMLSelectElement) {
    const marked = [...control.options].filter((option) => option.defaultSelected);
    const first = [...control.options].filter((option) => !option.disabled && !control.multiple && control.size <= 1).slice(0, 1);
    return (marked.length > 0 ? marked : first).map((option) => option.index).join();
  }
  if (isBox(control)) return String(control.defaultChecked);
  if (control.type !== "range" && control.type !== "color") return control.defaultValue;
  // These types have a value even when the markup has none.
  const fresh = document.createElement("input");
  for (const name of ["min", "max", "step", "value", "type"]) fresh.setAttribute(name, control.getAttribute(name) ?? "");
  return fresh.value;
}
