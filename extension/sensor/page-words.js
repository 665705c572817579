// Remembers the page's words from before a field was first edited. They cannot be an echo of what was typed, so the
// redactor may leave them alone even where they equal the start of a secret. The comparison is made here because the
// alternative is to send all of the page's words for each field.

import { attributeOf, hasAttributes, rootOf } from "./dom.js";
import { MAX_SHORT_SECRET_LENGTH } from "./generated-constants.js";

const MAX_NODES = 3000;
const MAX_TEXT = 2000;
/** Longer prefixes of a value are not looked up. */
const MAX_WORD = 24;
const TEXT_ATTRIBUTES = ["id", "class", "name", "type", "href", "action", "placeholder", "title", "alt", "aria-label", "data-testid"];

/** @type {WeakMap<Element, string>} */
const wordsByField = new WeakMap();

/**
 * @param {HTMLElement} field
 * @param {string} previous The field's value before the edit. If it had one, the page may already be echoing it.
 */
export function rememberPageWords(field, previous) {
  if (field instanceof HTMLInputElement && !wordsByField.has(field)) wordsByField.set(field, previous ? "" : wordsAround(field));
}

/**
 * The prefixes of the field's value that were among the page's words. A short prefix has to be a whole word, and a
 * longer one may be inside a word, as in the redactor's search.
 * @param {HTMLElement} field
 * @param {string} value
 * @returns {string[]}
 */
export function familiarPrefixes(field, value) {
  const words = wordsByField.get(field);
  if (!words) return [];
  const prefixes = [...value].slice(0, MAX_WORD).map((_, i, letters) => letters.slice(0, i + 1).join(""));
  return prefixes.filter((part) => words.includes(part.length <= MAX_SHORT_SECRET_LENGTH ? ` ${part.toLowerCase()} ` : part.toLowerCase()));
}

/** @param {HTMLInputElement} field */
function wordsAround(field) {
  const parts = [location.href, document.title];
  for (const scope of new Set([field, field.form ?? field, rootOf(field), document])) {
    const walker = document.createTreeWalker(scope, NodeFilter.SHOW_ELEMENT | NodeFilter.SHOW_TEXT);
    for (let node = /** @type {Node | null} */ (scope), n = 0; node && n < MAX_NODES; node = walker.nextNode(), n++) {
      const element = node instanceof Element && node;
      if (element && hasAttributes(element)) parts.push(...TEXT_ATTRIBUTES.flatMap((name) => attributeOf(element, name)?.slice(0, MAX_TEXT) ?? []));
      else if (node instanceof Text && !(node.parentNode instanceof HTMLScriptElement)) parts.push(node.data.slice(0, MAX_TEXT));
    }
  }
  return ` ${[...new Set(parts.join(" ").toLowerCase().split(/[^\p{L}\p{N}]+/u))].join(" ")} `;
}
