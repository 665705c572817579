// Copies a single element for a capture. wasm/src/capture/node.rs reads the copy, and documents its fields.

import { attributeNamesOf, attributeOf, isEditable, parentElementOf, tagOf } from "./dom.js";
import { HANDLER_ATTRIBUTES, MAX_CAPTURED_STRING } from "./generated-constants.js";
import { idOf } from "./nodes.js";
import { isListed } from "./secret-selectors.js";

/**
 * @typedef {{ by: string[], token?: number, reach: number }} Clue
 * @typedef {{ text: string, display: string }} Generated
 * @typedef {object} Copy
 * @property {number} id
 * @property {string} tag
 * @property {number} [parent]
 * @property {number} [host]
 * @property {boolean} [top]
 * @property {(number | string)[]} [children]
 * @property {boolean} [partial]
 * @property {[string, string][]} [attrs]
 * @property {boolean} [listed]
 * @property {boolean} [svg]
 * @property {boolean} [editable]
 * @property {string} [value]
 * @property {boolean} [checked]
 * @property {boolean} [suggests]
 * @property {string} [display]
 * @property {boolean} [invisible]
 * @property {string} [transform]
 * @property {Generated} [before]
 * @property {Generated} [after]
 * @property {boolean} [pointer]
 * @property {boolean} [floats]
 * @property {boolean} [repeats]
 * @property {number[]} [rect]
 * @property {number[]} [labelledby]
 * @property {number[]} [owns]
 * @property {number[]} [labels]
 * @property {number} [control]
 * @property {number[]} [peers]
 * @property {number} [nth]
 * @property {Clue[]} [clues]
 */

const MAX_ATTRIBUTES = 32;
const MAX_SELECTED = 20;

const COPIED =
  /^(?:aria-.*|data-(?:test.*|qa|cy|e2e|automation-?id)|id|class|role|name|type|value|title|alt|placeholder|label|for|href|xlink:href|src|action|method|autocomplete|inputmode|multiple|size|scope|colspan|summary|tabindex|draggable|disabled|inert|open|popover|contenteditable)$/;

/**
 * Truncates a string. A truncated one is longer than `MAX_CAPTURED_STRING` and ends in an ellipsis.
 * @param {string} text
 * @returns {string}
 */
export function bounded(text) {
  return (text.length > MAX_CAPTURED_STRING ? `${text.slice(0, MAX_CAPTURED_STRING)}…` : text).toWellFormed();
}

/**
 * @param {Element} element
 * @param {CSSStyleDeclaration} style
 * @returns {Copy}
 */
export function copyElement(element, style) {
  /** @type {Copy} */
  const copy = { id: idOf(element), tag: bounded(tagOf(element)) };
  const attrs = attributesOf(element);
  if (attrs.length > 0) copy.attrs = attrs;
  if (isListed(element)) copy.listed = true;
  if (element instanceof SVGElement) copy.svg = true;
  if (isEditable(element) && !isEditable(parentElementOf(element))) copy.editable = true;

  // An element that is not part of the rendered tree has no computed style at all.
  const display = style.display || "none";
  if (display !== "inline") copy.display = display;
  if (style.visibility !== "visible") copy.invisible = true;
  if (["absolute", "fixed"].includes(style.position)) copy.floats = true;
  const transform = style.textTransform;
  if (transform && transform !== "none") copy.transform = transform;

  if (element instanceof HTMLInputElement && (element.type === "checkbox" || element.type === "radio")) {
    copy.checked = element.checked;
  } else if (element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement) {
    copy.value = bounded(element.value);
    if (element instanceof HTMLInputElement && element.list) copy.suggests = true;
  } else if (element instanceof HTMLSelectElement) {
    const selected = Array.prototype.slice.call(element.selectedOptions, 0, MAX_SELECTED);
    copy.value = bounded(selected.map((option) => option.label).join(" "));
  }
  return copy;
}

/**
 * Adds the content of ::before and ::after to the copy.
 * @param {Element} element
 * @param {Copy} copy
 */
export function copyGenerated(element, copy) {
  for (const side of /** @type {const} */ (["before", "after"])) {
    const style = getComputedStyle(element, `::${side}`);
    const content = style.content;
    if (content && content !== "none" && content !== "normal" && style.visibility === "visible") {
      copy[side] = { text: bounded(content), display: style.display };
    }
  }
}

/**
 * @param {Element} element
 * @returns {[string, string][]}
 */
function attributesOf(element) {
  /** @type {[string, string][]} */
  const attrs = [];
  for (const name of attributeNamesOf(element)) {
    // Only the open-ended `aria-*` and `data-*` attributes are capped, so that they cannot crowd out `type`.
    if (attrs.length >= MAX_ATTRIBUTES && name.includes("-")) continue;
    if (COPIED.test(name)) attrs.push([bounded(name), bounded(attributeOf(element, name) ?? "")]);
    else if (HANDLER_ATTRIBUTES.includes(name)) attrs.push([name, ""]);
  }
  return attrs;
}
