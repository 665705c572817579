// Reports values that a form sends though nobody types them: hidden inputs, and choices inside a listed element.

import { attributeOf } from "./dom.js";
import { MIN_DISTINCTIVE_LENGTH } from "./generated-constants.js";
import { texts } from "./labels.js";
import { idOf } from "./nodes.js";
import { post } from "./port.js";
import { isListed } from "./secret-selectors.js";

/** @typedef {HTMLInputElement | HTMLSelectElement} Control */

const MAX_CONTROLS = 500;
const MAX_CHOSEN = 100;
const MAX_VALUE = 1000;

/**
 * The controls inside listed elements, each with its last reported state, or null before its first report.
 * @type {Map<Control, string | null>}
 */
const listed = new Map();

/** @param {Element[]} elements Newly added fields. Those that take typing are ignored. */
export function noteControls(elements) {
  const hidden = [];
  for (const control of elements.filter(isControl)) {
    if (isListed(control)) {
      if (listed.size < MAX_CONTROLS && !listed.has(control)) listed.set(control, null);
    } else if (control.type === "hidden" && control.value.length >= MIN_DISTINCTIVE_LENGTH) {
      hidden.push(control);
    }
  }
  if (hidden.length > 0) post("controls", { controls: hidden.slice(0, MAX_CONTROLS).flatMap(factsOf) });
}

/** Reports the listed controls whose state has changed. */
export function reportControls() {
  const controls = [];
  for (const [control, reported] of listed) {
    const facts = factsOf(control);
    const state = JSON.stringify(facts);
    if (state !== reported) controls.push(...facts.map((one) => ({ ...one, listed: true, changed: reported !== null })));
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
 * One item for each value that the control may send. An unchecked checkbox has one too, as a script may send "false".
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
