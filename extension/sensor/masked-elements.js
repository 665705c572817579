// Tracks the elements that pictures may have to mask: secret fields, listed elements, and fields that the worker has
// not classified yet. The worker alone decides what is secret. An unclassified field is measured from the moment that
// it appears, because the frames that show it are taken before the worker's answer arrives.

import { isConnected } from "./dom.js";
import { idOf } from "./nodes.js";

/**
 * The fields that the worker has not classified yet, each with the number of the last message that reported it.
 * @type {Map<Element, number>}
 */
const unclassified = new Map();
/** @type {Set<Element>} */
const secretFields = new Set();
/** @type {Set<Element>} */
const listedElements = new Set();
/** @type {Set<number>} */
let secretIds = new Set();
let onChange = () => {};

/** @param {() => void} listener */
export function onTrackedChange(listener) {
  onChange = listener;
}

/**
 * @param {Element} field
 * @param {number} n The number of the message that reports the field.
 */
export function trackUntilClassified(field, n) {
  unclassified.set(field, n);
  onChange();
}

/** @param {Element} element */
export function maskListedElement(element) {
  listedElements.add(element);
  onChange();
}

/**
 * @param {number[]} ids The ids of all of the document's secret fields.
 * @param {Element[]} fields All known fields. One may turn out to be secret long after it was reported.
 */
export function setSecretFields(ids, fields) {
  secretIds = new Set(ids);
  for (const field of [...unclassified.keys(), ...fields]) if (secretIds.has(idOf(field))) secretFields.add(field);
}

/** @param {number} n The worker has handled the messages up to this one, and has named the secret fields in them. */
export function markClassified(n) {
  for (const [field, reportedIn] of unclassified) {
    if (secretIds.has(idOf(field))) secretFields.add(field);
    if (reportedIn <= n) unclassified.delete(field);
  }
}

/**
 * Each tracked element. The flag is true for one that is always masked, and false if the worker decides.
 * @returns {Map<Element, boolean>}
 */
export function trackedElements() {
  const all = new Map();
  for (const field of [...unclassified.keys(), ...secretFields]) if (isConnected(field)) all.set(field, false);
  for (const element of listedElements) {
    if (isConnected(element)) all.set(element, true);
    else listedElements.delete(element);
  }
  return all;
}
