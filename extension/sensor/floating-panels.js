// Tracks the positioned bars and panels that lie over the page. A panel that was in view before the pointer arrived
// cannot be a menu that the hover opened.

import { boxOf, isConnected, isFloating, nextOf, queryAll } from "./dom.js";
import { selfAndAncestors } from "./nodes.js";

const MAX_PANELS = 32;
const MAX_UNEXAMINED = 50;

/** @type {Set<Element>} */
const panels = new Set();
/** @type {Set<Element>} */
const unexamined = new Set();
/** @type {WeakSet<Element>} */
const examined = new WeakSet();

/** @param {Node} node A changed node. Only a panel near a change can be mistaken for a menu that has just opened. */
export function noteChanged(node) {
  if (node instanceof Element && !examined.has(node) && unexamined.size < MAX_UNEXAMINED) unexamined.add(node);
}

export function floatingPanelsInView() {
  if (document.body) noteChanged(document.body);
  for (const element of unexamined) {
    examined.add(element);
    const children = Array.prototype.slice.call(queryAll(element, ":scope > *"), -MAX_PANELS);
    for (const near of [...selfAndAncestors(element), nextOf(element), ...children]) if (near && isFloating(near)) panels.add(near);
  }
  unexamined.clear();
  for (const element of panels) if (panels.size > MAX_PANELS || !isConnected(element)) panels.delete(element);
  return [...panels].filter(isInView);
}

/** @param {Element} element */
function isInView(element) {
  if (!Element.prototype.checkVisibility.call(element, { opacityProperty: true, visibilityProperty: true })) return false;
  const { left, top, right, bottom } = boxOf(element);
  const width = Math.min(right, innerWidth) - Math.max(left, 0);
  const height = Math.min(bottom, innerHeight) - Math.max(top, 0);
  return Math.min(width, height) > 2 && getComputedStyle(element).clipPath === "none";
}
