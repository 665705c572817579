// Picks the rows of long lists that a survey of a huge page can leave out: those far from the viewport, or those that
// lack the words which a search looks for. That has to happen here, since copying the rows is what takes the time.

import { boxOf, labelsIn, queryAll, textOf } from "./dom.js";
import { knownRoots, liveFrames } from "./dom-observer.js";
import { parentOf } from "./nodes.js";

/** @typedef {(row: Element) => 0 | 1 | null} RowFilter Gives null for a row to copy, and otherwise 0 above the viewport and 1 below. */

const FLOATING = "dialog[open], :popover-open, [role=dialog], [role=alertdialog], [role=menu], :focus";
/** These elements show or are named by something that is neither text nor an attribute of their row. */
const OPAQUE_TO_SEARCH = "input:not([type=checkbox], [type=radio], [type=hidden]), textarea, select, slot, [aria-labelledby], [aria-owns]";
const NAMING_ATTRIBUTES = ["aria-label", "aria-valuetext", "aria-valuenow", "alt", "title", "value", "placeholder"];

/**
 * @param {[number, number] | null} reach The top and bottom, in viewport coordinates, of the range that must be copied.
 * @param {string[]} words
 * @returns {RowFilter}
 */
export function rowFilter(reach, words) {
  return reach ? byPosition(reach) : byWords(words);
}

/** @type {(reach: [number, number]) => RowFilter} */
function byPosition([from, to]) {
  const aroundFloating = withAncestors(queryAll(document, FLOATING));
  return (row) => {
    const { top, bottom } = boxOf(row);
    if (top === bottom || (bottom >= from && top <= to) || aroundFloating.has(row)) return null;
    return top > to ? 1 : 0;
  };
}

/** @type {(words: string[]) => RowFilter} */
function byWords(words) {
  // The selector's `i` flag knows only the case of ASCII letters, so any attribute may match another word.
  const named = (/** @type {string} */ word) => (/** @type {string} */ name) => (/^[ -~]*$/.test(word) ? `[${name}*="${CSS.escape(word)}" i]` : `[${name}]`);
  const controls = [...labelsIn(document)].flatMap((label) => (label instanceof HTMLLabelElement && label.control) || []);
  const opaque = [...queryAll(document, OPAQUE_TO_SEARCH), ...controls, ...knownRoots().map((root) => root.host), ...liveFrames().map(({ element }) => element)];
  const aroundOpaque = withAncestors(opaque);
  const aroundNamed = words.map((word) => withAncestors(queryAll(document, NAMING_ATTRIBUTES.map(named(word)).join())));
  return (row) => {
    const text = (textOf(row) ?? "").toLowerCase();
    return aroundOpaque.has(row) || words.every((word, at) => text.includes(word) || aroundNamed[at].has(row)) ? null : 1;
  };
}

/** @param {Iterable<Element>} elements */
function withAncestors(elements) {
  const all = new Set();
  for (const element of elements) for (let node = /** @type {Element | null} */ (element); node && !all.has(node); node = parentOf(node)) all.add(node);
  return all;
}
