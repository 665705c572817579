// A search of the whole document that is made again only once the page has gained a match.

import { changeCount, isWatching, onChanges } from "./census.js";
import { holds, matches, queryAll, rootOf } from "./dom.js";

/**
 * @param {string} selector It may test an element's own tag, and the attributes that the census follows.
 * @returns {(most: number) => Element[]} Gives the first matches, in the document's order.
 */
export function standingSearch(selector) {
  /** @type {NodeListOf<Element> | null} */
  let found = null;
  /** @param {MutationRecord} record */
  const brings = ({ type, target, addedNodes }) =>
    type === "attributes" ? matches(/** @type {Element} */ (target), selector) : [...addedNodes].some((node) => node instanceof Element && holds(node, selector));
  onChanges((records) => {
    if (found && records.some(brings)) found = null;
  });
  return (most) => {
    // Hears the changes that the observer still holds.
    changeCount();
    const all = found ?? queryAll(document, selector);
    found = isWatching() ? all : null;
    const first = [];
    for (let i = 0; i < all.length && first.length < most; i++) if (rootOf(all[i]) === document && matches(all[i], selector)) first.push(all[i]);
    return first;
  };
}
