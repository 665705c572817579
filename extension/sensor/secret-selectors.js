// Matches elements against the user's selectors, which needs the live DOM. An element is "listed" if the user lists it
// as secret, and "exempt" if the user lists it as not secret.

import { attributeOf, findAll, matches, queryAll, rootOf } from "./dom.js";
import { selfAndAncestors } from "./nodes.js";

/** @type {string[]} */
let listedSelectors = [];
/** @type {string[]} */
let exemptSelectors = [];

const POPUPS = "[role=listbox][id], [role=menu][id]";

/**
 * @param {string[]} secret The user's secret selectors, each of which is valid.
 * @param {string[]} notSecret The selectors of fields that only look secret.
 */
export function setListedSelectors(secret, notSecret) {
  listedSelectors = secret;
  exemptSelectors = notSecret;
}

/**
 * Whether the user lists the element, or an ancestor, as not secret.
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
  return selectors.some((selector) => selfAndAncestors(element).some((node) => matches(node, selector)));
}

/**
 * Whether the element is the pop-up list of a listed control. Such a list is often added at the end of the page.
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
  return listedSelectors.length > 0 && (matchesAround(element, listedSelectors) || selfAndAncestors(element).some(isPopupOfListed));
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
