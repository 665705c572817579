// Carries out the parts of commands that real input through the debugger cannot do.

import { hitAt } from "./actionability.js";
import { capture } from "./capture.js";
import { isEditable, matches } from "./dom.js";
import { changeCount } from "./dom-observer.js";
import { valueOf } from "./fields.js";
import { REDACTED } from "./generated-constants.js";
import { surfaceOf } from "./hidden-input.js";
import { selfAndAncestors } from "./nodes.js";
import { listedIn } from "./secret-selectors.js";
import { focusedElement, overflows } from "./survey.js";

let hadInput = false;
let changesAtFocus = 0;

/**
 * Focuses the field, and selects all of its text or puts the caret at its end. A code editor keeps its own selection.
 * @param {HTMLElement} field
 * @param {boolean} append
 */
export function focusField(field, append) {
  field.focus({ preventScroll: true });
  if (surfaceOf(field)) return { value: "", focused: hasFocus(field), max_length: null };
  if (field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement) field.select();
  else getSelection()?.selectAllChildren(field);
  if (append && valueOf(field)) getSelection()?.modify("move", "forward", "documentboundary");
  hadInput = false;
  changesAtFocus = changeCount();
  field.addEventListener("input", () => (hadInput = true), { once: true, capture: true });
  const { maxLength } = /** @type {HTMLInputElement} */ (field);
  return { value: valueOf(field), focused: hasFocus(field), max_length: maxLength > 0 ? maxLength : null };
}

/**
 * Selects a range of the focused field's value, or puts the caret there.
 * @param {HTMLElement} field
 * @param {number} start In UTF-16 units, as `end` is.
 * @param {number} end
 */
export function selectRange(field, start, end) {
  if (field instanceof HTMLTextAreaElement || (field instanceof HTMLInputElement && field.selectionStart !== null)) {
    return field.setSelectionRange(start, end);
  }
  // An editor's value has line breaks that its nodes lack, so only the other characters are counted.
  const value = valueOf(field);
  const count = (/** @type {string} */ text) => text.replace(/\s/g, "").length;
  const move = (/** @type {"move" | "extend"} */ how, /** @type {number} */ steps) => {
    for (let left = steps; left > 0; left--) getSelection()?.modify(how, "forward", "character");
  };
  getSelection()?.modify("move", "backward", "documentboundary");
  const walker = document.createTreeWalker(field, NodeFilter.SHOW_TEXT);
  for (let left = count(value.slice(0, start)); left > 0 && walker.nextNode(); ) {
    const characters = [...(walker.currentNode.nodeValue ?? "").matchAll(/\S/g)];
    if (characters.length >= left) getSelection()?.collapse(walker.currentNode, characters[left - 1].index + 1);
    left -= characters.length;
  }
  move("move", value.slice(value.slice(0, start).trimEnd().length, start).replace(/\n+/g, "\n").length);
  move("extend", [...value.slice(start, end).replace(/\n+/g, "\n")].length);
}

/**
 * Inserts text only if this field has the focus. Input from the debugger would go to whichever frame has it by then.
 * @param {HTMLElement} field
 * @param {string} text
 */
export function insertText(field, text) {
  return hasFocus(field) && Document.prototype.execCommand.call(document, "insertText", false, text);
}

/**
 * What the driver needs to judge an action's risk: the text of the dialog around the element, and the button that Enter
 * in it would press.
 * @param {Element} element
 */
export function riskContext(element) {
  const dialog = selfAndAncestors(element).find((node) => matches(node, "dialog, [role=dialog], [role=alertdialog]"));
  const form = element instanceof HTMLInputElement ? element.form : null;
  const buttons = /** @type {Document} */ (element.getRootNode()).querySelectorAll("button, input[type=submit i], input[type=image i]");
  const submitter = form && /** @type {HTMLButtonElement[]} */ ([...buttons]).find((button) => button.form === form && !["button", "reset"].includes(button.type));
  return { dialog: dialog instanceof HTMLElement ? dialog.innerText.slice(0, 500) : null, submitter: submitter ? capture(submitter) : null };
}

/**
 * What became of the field since `focusField`.
 * @param {HTMLElement} field
 */
export function readBack(field) {
  const value = valueOf(field);
  return { value, had_input: hadInput, has_moved_on: !hasFocus(field) || (hadInput && !value && changeCount() !== changesAtFocus) };
}

/**
 * In an editor the focus is on the editing host, which may be the body.
 * @param {HTMLElement} field
 */
function hasFocus(field) {
  const focused = focusedElement();
  return selfAndAncestors(focused).includes(field) || (field.isContentEditable && focused.contains(field) && isEditable(focused));
}

/**
 * Changes a field by script and fires its events. The browser draws its pickers and lists outside the page, where input
 * from the debugger does not reach.
 * @param {HTMLElement} field
 * @param {() => void} change
 */
export function pick(field, change) {
  field.focus({ preventScroll: true });
  change();
  field.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  field.dispatchEvent(new Event("change", { bubbles: true }));
}

/** @param {Element} element */
function scrollsItself(element) {
  return !matches(element, "html") && /auto|scroll/.test(getComputedStyle(element).overflow) && overflows(element);
}

/**
 * The element that a wheel over this one would scroll.
 * @param {Element | null} element
 */
export function scrollerAround(element) {
  return (element && selfAndAncestors(element).find(scrollsItself)) ?? document.scrollingElement ?? document.documentElement;
}

/**
 * The page's scroller, or the one in the middle of a page that does not scroll, with a point at which a wheel moves it.
 */
export function pageScroller() {
  const points = [0.5, 0.3, 0.7, 0.05, 0.95].flatMap((down) => [0.5, 0.25, 0.75, 0.02, 0.97].map((across) => [innerWidth * across, innerHeight * down]));
  const page = scrollerAround(null);
  const turnsPage = (/** @type {number[]} */ [x, y]) => {
    const hit = hitAt([x, y]);
    return hit && !matches(hit, "iframe, canvas, input, select") && scrollerAround(hit) === page;
  };
  const [x, y] = (overflows(page) && points.find(turnsPage)) || points[0];
  return { element: scrollerAround(hitAt([x, y])), point: [x, y] };
}

/**
 * The document's HTML, without the content of password fields and listed elements. These are blanked here because the
 * worker gets only text, in which it cannot match a selector. The worker's redactor then runs over the rest.
 */
export function markup() {
  const copy = document.implementation.createHTMLDocument().importNode(document.documentElement, true);
  for (const field of copy.querySelectorAll("input[type=password i][value]")) field.setAttribute("value", REDACTED);
  for (const element of listedIn(copy)) {
    for (const name of element.getAttributeNames()) if (!["id", "class", "name", "type"].includes(name)) element.removeAttribute(name);
    element.textContent = REDACTED;
  }
  return (document.doctype ? `<!DOCTYPE ${document.doctype.name}>` : "") + copy.outerHTML;
}
