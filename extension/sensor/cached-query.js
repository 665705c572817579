// Caches a query over the whole document, and repeats it only after a mutation has added a match.

import { holds, matches, queryAll, rootOf } from "./dom.js";
import { changeCount, isObserving, onChanges } from "./dom-observer.js";

/**
 * @param {string} selector It may test only an element's own tag and the attributes that dom-observer.js observes.
 * @returns {(most: number) => Element[]} Returns the first matches, in document order.
 */
export function cachedQuery(selector) {
  /** @type {NodeListOf<Element> | null} */
  let found = null;
  /** @param {MutationRecord} record */
  const brings = ({ type, target, addedNodes }) =>
    type === "attributes" ? matches(/** @type {Element} */ (target), selector) : [...addedNodes].some((node) => node instanceof Element && holds(node, selector));
  onChanges((records) => {
    if (found && records.some(brings)) found = null;
  });
  return (most) => {
    // This delivers pending mutations, which may invalidate the cache.
    changeCount();
    const all = found ?? queryAll(document, selector);
    found = isObserving() ? all : null;
    const first = [];
    for (let i = 0; i < all.length && first.length < most; i++) if (rootOf(all[i]) === document && matches(all[i], selector)) first.push(all[i]);
    return first;
  };
}
