// Identity of the page's nodes, and ways through its shadow trees.

import { findAll, matches, openRootOf, parentNodeOf } from "./dom.js";

/** @type {WeakMap<Node, number>} */
const ids = new WeakMap();
let lastId = 0;

/** @type {string[]} */
let listedSelectors = [];

/**
 * A number for the node that stays the same while its document lives.
 * @param {Node} node
 * @returns {number}
 */
export function idOf(node) {
  if (!ids.has(node)) ids.set(node, ++lastId);
  return /** @type {number} */ (ids.get(node));
}

/**
 * The element's shadow root, open or closed.
 * @param {Element} element
 * @returns {ShadowRoot | null}
 */
export function shadowRootOf(element) {
  return openRootOf(element) ?? (element instanceof HTMLElement ? chrome.dom.openOrClosedShadowRoot(element) : null);
}

/**
 * The parent element, or the host at the top of a shadow tree.
 * @param {Node} node
 * @returns {Element | null}
 */
export function parentOf(node) {
  const parent = parentNodeOf(node);
  return parent instanceof ShadowRoot ? parent.host : parent instanceof Element ? parent : null;
}

/**
 * The element and all that is around it, innermost first.
 * @param {Element} element
 * @returns {Element[]}
 */
export function lineOf(element) {
  const line = [];
  for (let node = /** @type {Element | null} */ (element); node; node = parentOf(node)) line.push(node);
  return line;
}

/** @param {string[]} selectors The user's secret selectors, each of which is valid. */
export function setListedSelectors(selectors) {
  listedSelectors = selectors;
}

/**
 * Whether the element matches one of the user's secret selectors, or is inside one that does.
 * @param {Element} element
 * @returns {boolean}
 */
export function isListed(element) {
  return listedSelectors.some((selector) => lineOf(element).some((node) => matches(node, selector)));
}

/**
 * The elements in `scope` that match the user's secret selectors.
 * @param {Element | ShadowRoot} scope
 * @returns {Element[]}
 */
export function listedIn(scope) {
  return listedSelectors.flatMap((selector) => findAll(scope, selector));
}
