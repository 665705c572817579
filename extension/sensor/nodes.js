// Gives the page's nodes stable ids, and walks up and down through shadow trees.

import { openRootOf, parentNodeOf, tagOf } from "./dom.js";

/** Looking up a closed root is a slow extension call, so it is done only for the tags that can host one. */
const MAY_HOST = /-|^(?:div|span|p|h[1-6]|article|aside|blockquote|body|footer|header|main|nav|section)$/;

/** @type {WeakMap<object, number>} */
const ids = new WeakMap();
let lastId = 0;

/**
 * An id for the node that stays the same for the life of its document.
 * @param {object} node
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
  return openRootOf(element) ?? (element instanceof HTMLElement && MAY_HOST.test(tagOf(element)) ? chrome.dom.openOrClosedShadowRoot(element) : null);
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
 * The element and its ancestors through shadow hosts, innermost first.
 * @param {Element} element
 * @returns {Element[]}
 */
export function selfAndAncestors(element) {
  const line = [];
  for (let node = /** @type {Element | null} */ (element); node; node = parentOf(node)) line.push(node);
  return line;
}
