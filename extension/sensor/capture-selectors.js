// Tests how unique each simple selector of an element is. Only the live DOM can tell that. The choice among the
// selectors is made in wasm/src/target/selector.rs.

import { holds, matches, nextOf, parentElementOf, previousOf, queryAll, rootOf } from "./dom.js";
import { UNIQUE_IN_ROOT } from "./generated-constants.js";

/**
 * @typedef {import("./capture-element.js").Copy} Copy
 * @typedef {{ element: Element, copy: Copy, selector: string, by: string[], token?: number, rank: number }} Question
 */

/** How many elements the searches of one capture may visit in total. Searches by id use an index, and do not count. */
const SEARCH_BUDGET = 100_000;
const MIN_SEARCHES = 2;
const MAX_SEARCHES = 32;
const MAX_SIBLINGS = 24;
const MAX_SCOPES = 8;
/** An element that is alone in this many ancestors is likely to be alone in the page. */
const NEAR_SCOPES = 3;
const MAX_CLASSES = 3;
const MAX_VALUE = 100;
/** Ancestors further out than this are tested only for their id. */
const MAX_ASKED = 24;

const TELLING = /^(?:data-.*|name|aria-label|placeholder|alt|title|for|href|src|action)$/;
const WEAK = /^(?:type|role)$/;

/**
 * @param {[Element, Copy][]} elements The elements that may need a selector, the likeliest first.
 */
export function addClues(elements) {
  const questions = elements.flatMap(([element, copy], index) => {
    copy.nth = 1;
    for (let sibling = previousOf(element); sibling; sibling = previousOf(sibling)) copy.nth++;
    return questionsOn(element, copy).filter(({ rank }) => rank === 0 || index < MAX_ASKED);
  });
  const size = Document.prototype.getElementsByTagName.call(document, "*").length;
  let searches = Math.min(MAX_SEARCHES, Math.max(MIN_SEARCHES, Math.floor(SEARCH_BUDGET / size)));
  for (const { element, copy, selector, by, token, rank } of questions.sort((a, b) => a.rank - b.rank)) {
    if (!matches(element, selector)) continue;
    const alone = isAloneAmongSiblings(element, selector);
    if (alone === false) continue;
    let reach = alone ? 0 : -1;
    if (rank === 0 || searches-- > 0) reach = Math.max(reach, reachOf(element, selector));
    if (reach >= 0) (copy.clues ??= []).push(token === undefined ? { by, reach } : { by, token, reach });
  }
}

/**
 * @param {Element} element
 * @param {Copy} copy
 * @returns {Question[]}
 */
function questionsOn(element, copy) {
  const tag = CSS.escape(copy.tag);
  const attrs = new Map(copy.attrs);
  /** @param {string} name */
  const test = (name) => `[${CSS.escape(name)}="${CSS.escape(attrs.get(name) ?? "")}"]`;
  /** @type {Question[]} */
  const questions = [{ element, copy, selector: tag, by: [], rank: 2 }];
  for (const [name, value] of attrs) {
    if (name === "class") {
      const classes = value.split(/[ \t\n\f\r]+/).filter(Boolean);
      for (const [token, word] of classes.slice(0, MAX_CLASSES).entries()) {
        questions.push({ element, copy, selector: `${tag}.${CSS.escape(word)}`, by: [name], token, rank: 2 });
      }
    } else if (value === "" || value.length > MAX_VALUE) {
      continue;
    } else if (name === "id") {
      questions.push({ element, copy, selector: `#${CSS.escape(value)}`, by: [name], rank: 0 });
    } else if (name === "value" && (copy.checked !== undefined || copy.value === undefined)) {
      const by = attrs.has("name") ? ["name", name] : [name];
      questions.push({ element, copy, selector: tag + by.map(test).join(""), by, rank: 1 });
    } else if (TELLING.test(name) || WEAK.test(name)) {
      questions.push({ element, copy, selector: tag + test(name), by: [name], rank: WEAK.test(name) ? 2 : 1 });
    }
  }
  return questions;
}

/**
 * @param {Element} element
 * @param {string} selector
 * @returns {boolean | undefined} Undefined if there are too many siblings to check.
 */
function isAloneAmongSiblings(element, selector) {
  let left = MAX_SIBLINGS;
  for (const step of [previousOf, nextOf]) {
    for (let sibling = step(element); sibling; sibling = step(sibling)) {
      if (matches(sibling, selector)) return false;
      if (--left === 0) return undefined;
    }
  }
  return true;
}

/**
 * The number of ancestors inside which the element is the only match, or -1 if there is none.
 * @param {Element} element
 * @param {string} selector
 * @returns {number}
 */
function reachOf(element, selector) {
  const isUniqueInRoot = () => queryAll(rootOf(element), selector).length === 1;
  if (selector.startsWith("#") && isUniqueInRoot()) return UNIQUE_IN_ROOT;
  // The search goes outwards, since a match is most likely in the next row of a list, and the page may be huge.
  let inner = element;
  let reach = 0;
  for (let scope = parentElementOf(element); scope && reach < MAX_SCOPES; inner = scope, scope = parentElementOf(scope)) {
    const hasMatchBeside = [previousOf(inner), nextOf(inner)].some((beside) => beside && holds(beside, selector));
    if (hasMatchBeside) return reach || -1;
    if (reach === NEAR_SCOPES && isUniqueInRoot()) return UNIQUE_IN_ROOT;
    if (queryAll(scope, selector).length > 1) return reach || -1;
    reach++;
  }
  return isUniqueInRoot() ? UNIQUE_IN_ROOT : reach || -1;
}
