// Reports the page's text: all of it once, and then what changes. The worker finds the secrets in it.

import { isConnected, parentNodeOf } from "./dom.js";
import { flushDomChanges, onChanges, onNewTree } from "./dom-observer.js";
import { SILENT_CHANGE_DELAY_MS } from "./generated-constants.js";
import { post } from "./port.js";
import { forgetMaskRevision, placeMasks, setMasks } from "./text-masks.js";
import { readAround } from "./text-reader.js";

/** With more changed nodes than this, reading the whole page again is cheaper than tracking them. */
const MAX_CHANGED = 50_000;
const MAX_CHARS_PER_MESSAGE = 8_000_000;
const MAX_OUTPUT_FIELDS = 500;
/** A longer passage, such as a log, is compared with the last long one, and posted from just before the difference. */
const LONG_PASSAGE = 20_000;
const OVERLAP = 2000;

/** @type {Set<Node>} */
const changed = new Set();
/**
 * Nodes that will be read as part of a changed ancestor. The parser reports every node that it adds.
 * @type {WeakSet<Node>}
 */
let withinChanged = new WeakSet();
/**
 * Read-only fields, each with the value that was last read. A script can set a value with no event and no mutation.
 * @type {Map<HTMLInputElement | HTMLTextAreaElement, string>}
 */
const outputFields = new Map();
/** @type {Set<string>} */
const unreported = new Set();
let unreportedChars = 0;
/** The time of the oldest change that has not been posted. */
let since = Infinity;
let lastLongPassage = "";

export function listenToText() {
  onNewTree((root) => {
    lastLongPassage = "";
    if (root === document) forgetMaskRevision();
    noteChange(root, root === document ? performance.timeOrigin : Date.now() - SILENT_CHANGE_DELAY_MS);
  });
  onChanges((records) => {
    const now = Date.now();
    for (const record of records) {
      if (record.type === "characterData") noteChange(record.target, now);
      else for (const node of record.addedNodes) noteChange(node, now);
    }
  });
}

/**
 * @param {Node} node
 * @param {number} ts
 */
function noteChange(node, ts) {
  since = Math.min(since, ts);
  if (changed.has(document)) return;
  const parent = parentNodeOf(node);
  if (parent && (changed.has(parent) || withinChanged.has(parent))) return void withinChanged.add(node);
  const isFull = changed.size === MAX_CHANGED;
  if (isFull) changed.clear();
  changed.add(isFull ? document : node);
}

/** Reads the text that has changed, and applies the current masks to it. */
export function readChangedText() {
  if (changed.size === 0) return;
  withinChanged = new WeakSet();
  // The document is read first, which also removes the nodes inside it from `changed`.
  for (const node of changed.has(document) ? [document, ...changed] : changed) {
    const passage = changed.has(node) ? readAround(node, changed) : null;
    if (!passage) continue;
    placeMasks(passage);
    for (const { holder } of passage.pieces) {
      if (!(holder instanceof Text) && (outputFields.size < MAX_OUTPUT_FIELDS || outputFields.has(holder))) outputFields.set(holder, holder.value);
    }
    const text = newPartOf(passage.text);
    unreportedChars += unreported.has(text) ? 0 : text.length;
    if (unreportedChars <= MAX_CHARS_PER_MESSAGE) unreported.add(text);
  }
}

/**
 * Posts the text that has not been reported yet.
 * @returns {boolean} False if it could not be posted yet.
 */
export function reportText() {
  flushDomChanges();
  for (const [field, value] of outputFields) {
    if (!isConnected(field)) outputFields.delete(field);
    else if (field.value !== value) noteChange(field, Date.now());
  }
  readChangedText();
  const facts = { passages: [...unreported], since: Math.round(since), is_cut: unreportedChars > MAX_CHARS_PER_MESSAGE };
  if (unreportedChars > 0 && post("text", facts) === Infinity) return false;
  unreported.clear();
  unreportedChars = 0;
  since = Infinity;
  return true;
}

/** @param {Parameters<typeof setMasks>[0]} order */
export function applyMasks(order) {
  const passage = setMasks(order) && readAround(document, new Set([document]));
  if (passage) placeMasks(passage);
}

/** @param {string} text */
function newPartOf(text) {
  if (text.length < LONG_PASSAGE) return text;
  const shared = Math.min(text.length, lastLongPassage.length);
  let same = 0;
  while (same + OVERLAP <= shared && text.startsWith(lastLongPassage.slice(same, same + OVERLAP), same)) same += OVERLAP;
  lastLongPassage = text;
  return text.slice(Math.max(same - OVERLAP, 0)).toWellFormed();
}
