// Tells the worker of the page's text: all of it once, and then what changes. The worker finds the secrets in it.

import { catchUp, onChanges, onNewTree } from "./census.js";
import { isConnected, parentNodeOf } from "./dom.js";
import { post } from "./link.js";
import { forgetMaskRevision, placeMasks, setMasks } from "./text-masks.js";
import { readAround } from "./text-reader.js";

/** With more changed nodes than this, reading the whole page again is cheaper than keeping them. */
const MAX_CHANGED = 50_000;
const MAX_CHARS_A_MESSAGE = 8_000_000;
const MAX_OUTPUT_FIELDS = 500;
/** A longer passage, such as a log, is compared with the last one of its size, and told from just before the difference. */
const LONG_PASSAGE = 20_000;
const OVERLAP = 2000;
/** A new shadow root is found this much later at the most, while pictures are taken. */
const ROOT_NOTICE_MS = 500;

/** @type {Set<Node>} */
const changed = new Set();
/**
 * Nodes that will be read as part of a changed one. The parser reports each node that it adds.
 * @type {WeakSet<Node>}
 */
let withinChanged = new WeakSet();
/**
 * A script can set these with no event and no mutation, so each is kept with the value that was read.
 * @type {Map<HTMLInputElement | HTMLTextAreaElement, string>}
 */
const outputFields = new Map();
/** @type {Set<string>} */
const untold = new Set();
let untoldChars = 0;
/** When the oldest change was made that the worker has not been told of. */
let since = Infinity;
let lastLongPassage = "";

export function listenToText() {
  onNewTree((root) => {
    lastLongPassage = "";
    if (root === document) forgetMaskRevision();
    noteChange(root, root === document ? performance.timeOrigin : Date.now() - ROOT_NOTICE_MS);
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

/** Reads what has changed, and masks in it what the worker has named before. */
export function readChangedText() {
  if (changed.size === 0) return;
  withinChanged = new WeakSet();
  // The whole document goes first, and takes the nodes in it along.
  for (const node of changed.has(document) ? [document, ...changed] : changed) {
    const passage = changed.has(node) ? readAround(node, changed) : null;
    if (!passage) continue;
    placeMasks(passage);
    for (const { holder } of passage.pieces) {
      if (!(holder instanceof Text) && (outputFields.size < MAX_OUTPUT_FIELDS || outputFields.has(holder))) outputFields.set(holder, holder.value);
    }
    const text = newPartOf(passage.text);
    untoldChars += untold.has(text) ? 0 : text.length;
    if (untoldChars <= MAX_CHARS_A_MESSAGE) untold.add(text);
  }
}

/**
 * Posts the text that the worker has not been told of.
 * @returns {boolean} False if it could not be posted yet.
 */
export function reportText() {
  catchUp();
  for (const [field, value] of outputFields) {
    if (!isConnected(field)) outputFields.delete(field);
    else if (field.value !== value) noteChange(field, Date.now());
  }
  readChangedText();
  const facts = { passages: [...untold], since: Math.round(since), is_cut: untoldChars > MAX_CHARS_A_MESSAGE };
  if (untoldChars > 0 && post("text", facts) === Infinity) return false;
  untold.clear();
  [untoldChars, since] = [0, Infinity];
  return true;
}

/** @param {Parameters<typeof setMasks>[0]} order */
export function obeyMasks(order) {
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
