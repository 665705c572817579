// Adds to a survey what wasm/src/table/ needs in order to read lists and to find their pagers: how an element is drawn
// and scrolled, and a few more attributes.

import { attributeNamesOf, attributeOf, hasAttributes } from "./dom.js";

const LIST_ATTRIBUTE = /^(?:rowspan|rel|target|download|form|method|formmethod|itemprop|xlink:href|row-index|hx-(?:post|put|patch|delete)|data-(?:(?:row-?|item-)?index|label|field|icon|test-?id|(?:turbo-)?method))$/;
const MAX_ATTRIBUTE = 200;
const HIDING_INDENT_PX = -500;
/** A box that hides its overflow and has this much of it may be scrolled by a script. */
const MIN_SCRIPTED_OVERFLOW_PX = 50;

/**
 * @param {Element} element
 * @param {CSSStyleDeclaration} style
 * @param {import("./survey.js").Copy} copy
 */
export function copyListFacts(element, style, copy) {
  for (const name of hasAttributes(element) ? attributeNamesOf(element) : []) {
    if (LIST_ATTRIBUTE.test(name)) (copy.attrs ??= []).push([name, (attributeOf(element, name) ?? "").slice(0, MAX_ATTRIBUTE)]);
  }
  if (style.position === "absolute" || style.position === "fixed") copy.floats = true;
  if (style.opacity === "0") copy.transparent = true;
  if (style.fontSize === "0px" || parseFloat(style.textIndent) < HIDING_INDENT_PX) copy.hides_text = true;
  const isPage = element === document.documentElement;
  if (isPage) copy.rect = [0, 0, innerWidth, innerHeight];
  else if (style.overflow === "visible" || lendsOverflowToPage(element)) return;
  else copy.clips = true;
  const { scrollLeft, scrollTop, scrollWidth, scrollHeight, clientWidth, clientHeight } = scrollingPartOf(element);
  const limit = (/** @type {number} */ overflow, /** @type {string} */ rule) => (isPage || overflow > (/auto|scroll/.test(rule) ? 2 : MIN_SCRIPTED_OVERFLOW_PX) ? overflow : 0);
  const limits = [limit(scrollWidth - clientWidth, style.overflowX), limit(scrollHeight - clientHeight, style.overflowY)];
  if (isPage || limits.some(Boolean)) copy.scroll = [scrollLeft, scrollTop, ...limits];
}

/**
 * The element whose offsets tell how far this one is scrolled. In quirks mode the body has those of the page.
 * @param {Element} element
 */
export function scrollingPartOf(element) {
  return (element === document.documentElement && document.scrollingElement) || element;
}

/**
 * https://drafts.csswg.org/css-overflow/#overflow-propagation
 * @param {Element} element
 */
function lendsOverflowToPage(element) {
  return element === document.body && getComputedStyle(document.documentElement).overflow === "visible";
}
