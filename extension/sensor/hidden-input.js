// Follows typing into a code editor that takes its keys through a hidden input and draws its text elsewhere. Such an
// input never holds the document, so its value here is what the user has typed since the caret was last moved.
//
// A terminal works in the same way, and may be asking for a password. So typed text counts only once the editor has
// drawn it. Text that is never drawn makes the input a secret field.

import { boxOf, closest, queryAll, queryFirst, textOf } from "./dom.js";
import { parentOf, selfAndAncestors } from "./nodes.js";

/**
 * @typedef {"replace" | "append" | "prepend" | "at_caret"} EditKind
 * @typedef {object} Typing
 * @property {string} typed
 * @property {number} drawn How much of `typed` the editor has been seen to draw.
 * @property {string} surfaceBefore The editor's text before the first key that is not yet drawn.
 * @property {EditKind} kind
 * @property {number} at When the last key was typed.
 */

const INPUTS = "textarea, [role=textbox]";
const MAX_PRESS_ANCESTORS = 12;
const MAX_HIDDEN_PX = 12;
const MIN_SURFACE_PX = 60;
const MAX_SURFACE_ANCESTORS = 4;
const MAX_SURFACE_TEXT_NODES = 3000;
/** Only the end of a line is looked for, since an editor may wrap or scroll its start away. */
const ECHO_CHARS = 16;
/** An editor that has not drawn a key after this long is not going to. */
export const ECHO_MS = 1000;

/** @type {WeakMap<Element, Typing>} */
const typings = new WeakMap();
/** @type {WeakSet<Element>} */
const unechoed = new WeakSet();
/**
 * The editor in which the last press has put the caret at the end, until a key is pressed.
 * @type {Element | null}
 */
let pressedAfterText = null;

/**
 * The editor that draws the text of a hidden input, or null for any other element.
 * @param {Element} field
 */
export function surfaceOf(field) {
  const hasContext = field instanceof HTMLElement && Reflect.get(HTMLElement.prototype, "editContext", field);
  if (!(field instanceof HTMLTextAreaElement) && !(hasContext && !textOf(field))) return null;
  const { opacity, zIndex } = getComputedStyle(field);
  const isSmall = (/** @type {Element | null} */ element) => element !== null && Math.min(boxOf(element).width, boxOf(element).height) <= MAX_HIDDEN_PX;
  const parent = parentOf(field);
  const isClipped = parent && isSmall(parent) && getComputedStyle(parent).overflow === "hidden";
  if (!field.checkVisibility() || !(opacity === "0" || Number(zIndex) < 0 || isSmall(field) || isClipped || hasContext)) return null;
  const isLarge = (/** @type {Element} */ around) => boxOf(around).width >= MIN_SURFACE_PX && boxOf(around).height > MAX_HIDDEN_PX;
  return selfAndAncestors(field).slice(1, 1 + MAX_SURFACE_ANCESTORS).find((around) => isLarge(around) && around.childElementCount > 1) ?? null;
}

/**
 * The text that the user has typed into a hidden input, or undefined if the field is none or got no key.
 * @param {Element} field
 */
export function typedInto(field) {
  const typing = typings.get(field);
  if (!typing) return undefined;
  const drawn = squeezed(textOf(surfaceOf(field) ?? field) ?? "");
  const count = (/** @type {string} */ text, /** @type {string} */ part) => text.split(part).length;
  while (typing.drawn < typing.typed.length) {
    const end = `${typing.typed}\n`.indexOf("\n", typing.drawn + 1);
    const line = squeezed(typing.typed.slice(typing.typed.lastIndexOf("\n", end - 1) + 1, end)).slice(-ECHO_CHARS);
    const isNew = count(drawn, line) > count(typing.surfaceBefore, line) || (typing.kind === "replace" && drawn !== typing.surfaceBefore && drawn.includes(line));
    if (squeezed(typing.typed.slice(typing.drawn, end)) && !isNew) break;
    typing.drawn = end;
  }
  if (typing.drawn < typing.typed.length && Date.now() - typing.at > ECHO_MS) unechoed.add(field);
  return unechoed.has(field) ? typing.typed : typing.typed.slice(0, typing.drawn);
}

/**
 * What the worker needs to know of a hidden input.
 * @param {Element} field
 */
export function hiddenInputFacts(field) {
  return { hidden_input: typings.get(field)?.kind ?? "at_caret", ...(unechoed.has(field) && { masked: true }) };
}

/**
 * @param {Element} element
 * @param {MouseEvent} event
 * @returns {boolean} Whether the press is in the text of an editor that has a hidden input.
 */
export function notePress(element, { clientX, clientY }) {
  const line = closest(element, "a, button, input, select") ? [] : selfAndAncestors(element);
  const near = line.slice(0, MAX_PRESS_ANCESTORS).find((around) => queryFirst(around, INPUTS));
  const inputs = near ? Array.prototype.slice.call(queryAll(near, INPUTS), 0, 3) : [];
  const surface = inputs.map(surfaceOf).find((around) => around && line.includes(around));
  pressedAfterText = surface && isAfterText(surface, clientX, clientY) ? surface : null;
  return !!surface;
}

/**
 * Forgets what was typed, because the caret may have moved.
 * @param {Element} field
 */
export function endTyping(field) {
  const typing = typings.get(field);
  if (typing?.typed) typings.delete(field);
}

/**
 * Treats text that is still not drawn as secret, because the user has gone on to something else.
 * @param {Element} field
 */
export function stopAwaitingEcho(field) {
  const typing = typings.get(field);
  if (typing && typedInto(field) !== typing.typed) unechoed.add(field);
}

/**
 * Notes a key in a hidden input.
 * @param {Element} field
 * @param {KeyboardEvent} event
 * @returns {boolean} Whether the key is a part of typing. Any other key is a step of its own.
 */
export function noteKey(field, event) {
  const isChord = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
  const kind = isChord && !event.shiftKey ? new Map([["a", "replace"], ["End", "append"], ["Home", "prepend"]]).get(event.key) : undefined;
  const typing = typings.get(field);
  if (kind) {
    typings.set(field, { typed: "", drawn: 0, surfaceBefore: "", kind: /** @type {EditKind} */ (kind), at: 0 });
    pressedAfterText = null;
  } else if (isChord) return event.key === "v";
  else if (event.key === "Backspace" && typing?.typed) {
    typing.typed = [...typing.typed].slice(0, -1).join("");
    typing.drawn = Math.min(typing.drawn, typing.typed.length);
  } else if (["Backspace", "Delete"].includes(event.key) && typing?.kind === "replace" && !typing.typed) return true;
  else if (event.key === "Enter" && !event.shiftKey && !event.altKey) noteText(field, "\n");
  else if ([...event.key].length === 1) noteText(field, event.key);
  else {
    stopAwaitingEcho(field);
    pressedAfterText = null;
    return false;
  }
  return true;
}

/**
 * Notes text that was typed, pasted or composed in a hidden input.
 * @param {Element} field
 * @param {string} text
 */
export function noteText(field, text) {
  const surface = surfaceOf(field) ?? field;
  const typing = typings.get(field) ?? { typed: "", drawn: 0, surfaceBefore: "", kind: pressedAfterText === surface ? "append" : "at_caret", at: 0 };
  if (typing.drawn === typing.typed.length) typing.surfaceBefore = squeezed(textOf(surface) ?? "");
  typings.set(field, Object.assign(typing, { typed: typing.typed + text, at: Date.now() }));
  pressedAfterText = null;
}

/**
 * Whether the point is behind all of the editor's text, where a press puts the caret at the end.
 * @param {Element} surface
 * @param {number} x
 * @param {number} y
 */
function isAfterText(surface, x, y) {
  const walker = document.createTreeWalker(surface, NodeFilter.SHOW_TEXT);
  const range = new Range();
  for (let count = 0; walker.nextNode() && count < MAX_SURFACE_TEXT_NODES; count++) {
    if (!squeezed(walker.currentNode.nodeValue ?? "") || !walker.currentNode.parentElement?.checkVisibility({ visibilityProperty: true })) continue;
    range.selectNodeContents(walker.currentNode);
    const { top, bottom, right } = range.getBoundingClientRect();
    if (top > y || (bottom > y && right > x)) return false;
  }
  return true;
}

/** @param {string} text */
function squeezed(text) {
  return text.replace(/[\s\u200b\u200c\u00b7]+/g, "");
}
