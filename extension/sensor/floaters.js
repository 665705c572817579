// Bars and panels that lie over the page. One that was in view before the pointer came is no menu that it opened.

import { boxOf, isConnected, isFloating, nextOf, queryAll } from "./dom.js";
import { lineOf } from "./nodes.js";

const MAX_FLOATERS = 32;
const MAX_UNEXAMINED = 50;

/** @type {Set<Element>} */
const floaters = new Set();
/** @type {Set<Element>} */
const unexamined = new Set();
/** @type {WeakSet<Element>} */
const examined = new WeakSet();

/** @param {Node} node Something that has changed. Only around those can a floater be mistaken for a menu. */
export function noteChanged(node) {
  if (node instanceof Element && !examined.has(node) && unexamined.size < MAX_UNEXAMINED) unexamined.add(node);
}

export function floatersInView() {
  if (document.body) noteChanged(document.body);
  for (const element of unexamined) {
    examined.add(element);
    const children = Array.prototype.slice.call(queryAll(element, ":scope > *"), -MAX_FLOATERS);
    for (const near of [...lineOf(element), nextOf(element), ...children]) if (near && isFloating(near)) floaters.add(near);
  }
  unexamined.clear();
  for (const element of floaters) if (floaters.size > MAX_FLOATERS || !isConnected(element)) floaters.delete(element);
  return [...floaters].filter(isInView);
}

/** @param {Element} element */
function isInView(element) {
  if (!Element.prototype.checkVisibility.call(element, { opacityProperty: true, visibilityProperty: true })) return false;
  const { left, top, right, bottom } = boxOf(element);
  const [width, height] = [Math.min(right, innerWidth) - Math.max(left, 0), Math.min(bottom, innerHeight) - Math.max(top, 0)];
  return Math.min(width, height) > 2 && getComputedStyle(element).clipPath === "none";
}
