// Values that a form sends though nobody types them: hidden inputs, and what is chosen inside a listed element.

import { attributeOf } from "./dom.js";
import { texts } from "./labels.js";
import { post } from "./link.js";
import { idOf, isListed } from "./nodes.js";

/** @typedef {HTMLInputElement | HTMLSelectElement} Control */

const MAX_CONTROLS = 500;
const MAX_CHOSEN = 100;
const MAX_VALUE = 1000;
/** The worker takes no shorter value of an unlisted hidden input for a credential. */
const MIN_CREDENTIAL = 8;

/**
 * The listed controls, each with what the worker was last told of it, or null before that.
 * @type {Map<Control, string | null>}
 */
const listed = new Map();

/** @param {Element[]} elements Inputs and lists that have appeared, among other fields. */
export function noteControls(elements) {
  const hidden = [];
  for (const control of elements.filter(isControl)) {
    if (isListed(control)) {
      if (listed.size < MAX_CONTROLS && !listed.has(control)) listed.set(control, null);
    } else if (control.type === "hidden" && control.value.length >= MIN_CREDENTIAL) {
      hidden.push(control);
    }
  }
  if (hidden.length > 0) post("controls", { controls: hidden.slice(0, MAX_CONTROLS).flatMap(factsOf) });
}

/** Tells the worker what the listed controls hold, where that has changed. */
export function reportControls() {
  const controls = [];
  for (const [control, told] of listed) {
    const facts = factsOf(control);
    const state = JSON.stringify(facts);
    if (state !== told) controls.push(...facts.map((one) => ({ ...one, listed: true, changed: told !== null })));
    if (control.isConnected) listed.set(control, state);
    else listed.delete(control);
  }
  if (controls.length > 0) post("controls", { controls });
}

/**
 * @param {Element} element
 * @returns {element is Control}
 */
function isControl(element) {
  return element instanceof HTMLSelectElement || (element instanceof HTMLInputElement && ["hidden", "checkbox", "radio"].includes(element.type));
}

/**
 * One item for each value that the control may send. A script may also send that a checkbox is off.
 * @param {Control} control
 */
function factsOf(control) {
  const identity = { node: idOf(control), names: texts([attributeOf(control, "name"), attributeOf(control, "id")]) };
  if (control instanceof HTMLSelectElement) {
    const chosen = [...control.selectedOptions].slice(0, MAX_CHOSEN);
    return chosen.map(({ value, label }) => ({ ...identity, type: "select", value: value.slice(0, MAX_VALUE), text: label.slice(0, MAX_VALUE) }));
  }
  if (control.type === "radio" && !control.checked) return [];
  const value = control.type === "checkbox" && !control.checked ? "false" : control.value.slice(0, MAX_VALUE);
  return [{ ...identity, type: control.type, value, text: "" }];
}
