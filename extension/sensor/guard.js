// The elements that pictures may have to hide: secret fields, listed elements, text that repeats a secret field's value,
// and any field on which the worker has not yet given its word.

import { isConnected, parentElementOf, textOf } from "./dom.js";
import { idOf } from "./nodes.js";

/** A shorter value counts as repeated only by text that has nothing else but the dots for what is still to come. */
const MIN_ECHO = 3;
/** In all of a page, a value up to this long equals too much else. */
const SHORT_ECHO = 4;
const MAX_ECHO_TEXT = 2000;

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

/** @param {number[]} ids All of the document's secret fields. */
export function setSecretFields(ids) {
  secretIds = new Set(ids);
  const added = [...unjudged.keys()].filter((field) => secretIds.has(idOf(field)) && !secretFields.has(field));
  for (const field of added) secretFields.add(field);
  // The page may have shown a value before its field was known.
  if (added.some((field) => Reflect.get(field, "value")?.length > SHORT_ECHO)) guardEchoesIn([document.documentElement]);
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

/**
 * Finds new text that repeats what a secret field holds, as the picture of a card beside a checkout form does.
 * @param {MutationRecord[]} records
 */
export function guardEchoes(records) {
  if (secretFields.size > 0) guardEchoesIn(records.flatMap((record) => (record.type === "characterData" ? [record.target] : [...record.addedNodes])));
}

/** @param {Node[]} nodes */
function guardEchoesIn(nodes) {
  const compact = (/** @type {string} */ text) => text.replace(/[\s-]/g, "");
  const inputs = [...secretFields].filter((field) => field instanceof HTMLInputElement);
  const values = inputs.map((input) => compact(input.value)).filter(Boolean);
  const repeats = (/** @type {string} */ text, /** @type {string} */ value) =>
    value.length >= MIN_ECHO ? text.includes(value) : text.replace(/[•●*#_]/g, "") === value;
  if (values.length === 0) return;
  for (const node of nodes) {
    const walker = document.createTreeWalker(node, NodeFilter.SHOW_TEXT);
    const holders = new Set();
    for (let text = node instanceof Text ? node : walker.nextNode(); text; text = walker.nextNode()) holders.add(parentElementOf(text));
    for (const holder of holders) {
      const text = holder && compact((textOf(holder) ?? "").slice(0, MAX_ECHO_TEXT));
      if (text && values.some((value) => repeats(text, value))) guardText(holder);
    }
  }
}
