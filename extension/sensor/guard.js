// The elements that pictures may have to hide: secret fields, listed elements, and any field on which the worker has not
// yet given its word.

import { isConnected } from "./dom.js";
import { idOf } from "./nodes.js";

/**
 * With the number of the message that last told of each.
 * @type {Map<Element, number>}
 */
const unjudged = new Map();
/** @type {Set<Element>} */
const secretFields = new Set();
/** @type {Set<Element>} */
const secretTexts = new Set();
/** @type {Set<number>} */
let secretIds = new Set();
let onChange = () => {};

/** @param {() => void} listener */
export function onGuard(listener) {
  onChange = listener;
}

/**
 * @param {Element} field
 * @param {number} n
 */
export function guardUntilJudged(field, n) {
  unjudged.set(field, n);
  onChange();
}

/** @param {Element} element */
export function guardText(element) {
  secretTexts.add(element);
  onChange();
}

/**
 * @param {number[]} ids All of the document's secret fields.
 * @param {Element[]} fields A field may turn out to be secret long after it was told of.
 */
export function setSecretFields(ids, fields) {
  secretIds = new Set(ids);
  for (const field of [...unjudged.keys(), ...fields]) if (secretIds.has(idOf(field))) secretFields.add(field);
}

/** @param {number} n The worker has dealt with the messages up to this one, and has named the secret fields in them. */
export function judged(n) {
  for (const [field, told] of unjudged) {
    if (secretIds.has(idOf(field))) secretFields.add(field);
    if (told <= n) unjudged.delete(field);
  }
}

/**
 * Each element, with whether it is secret whatever the worker makes of it.
 * @returns {Map<Element, boolean>}
 */
export function guarded() {
  const all = new Map();
  for (const field of [...unjudged.keys(), ...secretFields]) if (isConnected(field)) all.set(field, false);
  for (const element of secretTexts) {
    if (isConnected(element)) all.set(element, true);
    else secretTexts.delete(element);
  }
  return all;
}
