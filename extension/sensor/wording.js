// The page's words from before a field was first edited. They cannot be an echo of it, even where they equal it.

import { attributeOf, rootOf } from "./dom.js";

const MAX_NODES = 3000;
const MAX_TEXT = 2000;
/** No longer beginning of a value is looked for. */
const MAX_WORD = 24;
/** From this length, a value is also sought inside words, as the redactor seeks it. */
const MIN_INSIDE = 5;
const WORDED = ["id", "class", "name", "type", "href", "action", "placeholder", "title", "alt", "aria-label", "data-testid"];

/** @type {WeakMap<Element, string>} */
const wordings = new WeakMap();

/**
 * @param {HTMLElement} field
 * @param {string} previous What it held before the edit. The page may have shown that already.
 */
export function noteWording(field, previous) {
  if (field instanceof HTMLInputElement && !wordings.has(field)) wordings.set(field, previous ? "" : wordsAround(field));
}

/**
 * The beginnings of the field's value that were among those words.
 * @param {HTMLElement} field
 * @param {string} value
 * @returns {string[]}
 */
export function familiarIn(field, value) {
  const words = wordings.get(field);
  if (!words) return [];
  const beginnings = [...value].slice(0, MAX_WORD).map((_, i, letters) => letters.slice(0, i + 1).join(""));
  return beginnings.filter((part) => words.includes(part.length < MIN_INSIDE ? ` ${part.toLowerCase()} ` : part.toLowerCase()));
}

/** @param {HTMLInputElement} field */
function wordsAround(field) {
  const parts = [location.href, document.title];
  for (const scope of new Set([field, field.form ?? field, rootOf(field), document])) {
    const walker = document.createTreeWalker(scope, NodeFilter.SHOW_ELEMENT | NodeFilter.SHOW_TEXT);
    for (let node = /** @type {Node | null} */ (scope), n = 0; node && n < MAX_NODES; node = walker.nextNode(), n++) {
      const element = node instanceof Element && node;
      if (element) parts.push(...WORDED.flatMap((name) => attributeOf(element, name)?.slice(0, MAX_TEXT) ?? []));
      else if (node instanceof Text && !(node.parentNode instanceof HTMLScriptElement)) parts.push(node.data.slice(0, MAX_TEXT));
    }
  }
  return ` ${[...new Set(parts.join(" ").toLowerCase().split(/[^\p{L}\p{N}]+/u))].join(" ")} `;
}
