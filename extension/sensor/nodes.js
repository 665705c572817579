// Identity of the page's nodes, and ways through its shadow trees.

import { attributeOf, findAll, matches, openRootOf, parentNodeOf, queryAll, rootOf } from "./dom.js";

/** @type {WeakMap<object, number>} */
const ids = new WeakMap();
let lastId = 0;

/** @type {string[]} */
let listedSelectors = [];
/** @type {string[]} */
let exemptSelectors = [];

const POPUPS = "[role=listbox][id], [role=menu][id]";

/**
 * A number for the node that stays the same while its document lives.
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

/**
 * @param {string[]} secret The user's secret selectors, each of which is valid.
 * @param {string[]} notSecret Those of fields that only look secret.
 */
export function setListedSelectors(secret, notSecret) {
  listedSelectors = secret;
  exemptSelectors = notSecret;
}

/**
 * Whether the user lists the element, or one around it, as not secret.
 * @param {Element} element
 */
export function isExempt(element) {
  return matchesAround(element, exemptSelectors);
}

/**
 * @param {Element} element
 * @param {string[]} selectors
 */
function matchesAround(element, selectors) {
  return selectors.some((selector) => lineOf(element).some((node) => matches(node, selector)));
}

/**
 * A list of options is often drawn at the end of the page, far from the control that it belongs to.
 * @param {Element} element
 */
function isPopupOfListed(element) {
  if (!matches(element, POPUPS)) return false;
  const id = CSS.escape(attributeOf(element, "id") ?? "");
  const owners = queryAll(rootOf(element), `[aria-controls~="${id}"], [aria-owns~="${id}"]`);
  return [...owners].some((owner) => matchesAround(owner, listedSelectors));
}

/**
 * Whether the element matches one of the user's secret selectors, or is inside one that does.
 * @param {Element} element
 * @returns {boolean}
 */
export function isListed(element) {
  return listedSelectors.length > 0 && (matchesAround(element, listedSelectors) || lineOf(element).some(isPopupOfListed));
}

/**
 * The elements in `scope` that match the user's secret selectors.
 * @param {Element | ShadowRoot} scope
 * @returns {Element[]}
 */
export function listedIn(scope) {
  const popups = listedSelectors.length > 0 ? findAll(scope, POPUPS).filter(isPopupOfListed) : [];
  return [...listedSelectors.flatMap((selector) => findAll(scope, selector)), ...popups];
}
