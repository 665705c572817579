// Collects facts about custom date pickers, lists and sliders. They set a field by script in reaction to the user's
// input. wasm/src/recorder/widgets.rs decides which changes count as the user's.

import { attributeOf, boxOf, closest, gapBetween, isFloating, nextOf, queryAll, textOf } from "./dom.js";
import { onTrusted, targetOf } from "./listeners.js";
import { selfAndAncestors } from "./nodes.js";

const SLIDERS = "input[type=range], [role=slider][aria-valuenow]";
const MAX_THUMBS = 4;
const MAX_TRACK_PX = 48;
const MAX_RECENT_INPUTS = 32;
const PLAIN_FIELDS = "input:not([type]), input[type=text], input[type=search], input[type=date]";
const MAX_PLAIN_FIELDS = 100;
const DAY = /^\s*\d\d?\s*$/;

/**
 * The latest presses, keys and focus changes, each with the floating panels that its target was in.
 * @type {{ line: Element[], panels: { element: Element, box: DOMRect }[], at: number, isGesture: boolean }[]}
 */
const recentInputs = [];

export function listenToWidgets() {
  for (const type of /** @type {const} */ (["pointerdown", "keydown", "focusin"])) {
    onTrusted(type, (event) => {
      const line = selfAndAncestors(targetOf(event));
      if (type === "keydown" && recentInputs.at(-1)?.line[0] === line[0]) recentInputs.pop();
      const panels = line.filter(isFloating).map((element) => ({ element, box: boxOf(element) }));
      if (recentInputs.push({ line, panels, at: Date.now(), isGesture: type !== "focusin" }) > MAX_RECENT_INPUTS) recentInputs.shift();
    });
  }
  onTrusted("pointerup", () => {
    const press = recentInputs.findLast((input) => input.isGesture);
    if (press) press.at = Date.now();
  });
}

/**
 * How the user's last press or key relates to a field that a script has just changed.
 * @param {Element} field
 */
export function lastGestureFor(field) {
  const gesture = recentInputs.findLast((input) => input.isGesture);
  if (!gesture) return null;
  const { width, height } = boxOf(field);
  const replacement = Math.min(width, height) <= 2 ? (closest(field, "[role=combobox], [role=listbox]") ?? nextOf(field)) : null;
  const face = replacement ?? field;
  const panel = gesture.panels.findLast(({ element }) => !selfAndAncestors(face).includes(element));
  const isOpened = panel && recentInputs.findLast((input) => !input.line.includes(panel.element))?.line.includes(face);
  return {
    ms: Date.now() - gesture.at,
    on_replacement: replacement !== null && gesture.line.includes(replacement),
    popup_gap: isOpened ? gapBetween(boxOf(face), panel.box) : null,
  };
}

/**
 * Many suggestion lists and calendars fill a field in with no event. So a press on an option, or on a number that may
 * be a day, saves the fields' values for comparison. That has to happen here, before the page's handlers run.
 * @param {Element} element
 * @returns {{ pressed: "day" | "option", changedFields: () => HTMLInputElement[] } | null}
 */
export function watchPick(element) {
  const isDay = element.childElementCount <= 1 && !element.firstElementChild?.firstElementChild && DAY.test(textOf(element) ?? "");
  if (!isDay && !closest(element, "[role=option]")) return null;
  const fields = [...queryAll(/** @type {Document} */ (element.getRootNode()), PLAIN_FIELDS)].slice(0, MAX_PLAIN_FIELDS);
  const before = new Map(fields.filter((field) => field instanceof HTMLInputElement).map((field) => [field, field.value]));
  return { pressed: isDay ? "day" : "option", changedFields: () => [...before.keys()].filter((field) => field.value !== before.get(field)) };
}

/**
 * The thumbs of the slider that the element may be a part of.
 * @param {Element} element
 * @returns {HTMLElement[]}
 */
export function thumbsAt(element) {
  const own = closest(element, SLIDERS);
  if (!own && closest(element, "button, a, input, textarea, select, label")) return [];
  const near = selfAndAncestors(element).slice(0, 3).filter((node) => node !== document.body && node !== document.documentElement);
  const thumbs = own ? [own] : (near.map((node) => [...queryAll(node, SLIDERS)]).find((found) => found.length > 0) ?? []);
  return thumbs.length > MAX_THUMBS ? [] : thumbs.filter((thumb) => thumb instanceof HTMLElement);
}

/**
 * Whether the element is the thumb or its track, by their live boxes. A media player's slider also moves when a button
 * beside it is pressed.
 * @param {Element} element
 * @param {Element} thumb
 */
export function isThumbOrTrack(element, thumb) {
  const box = boxOf(element);
  return selfAndAncestors(element).includes(thumb) || (Math.min(box.width, box.height) <= MAX_TRACK_PX && gapBetween(box, boxOf(thumb)) <= 2);
}

/**
 * The value of an ARIA slider that is not an input.
 * @param {Element} element
 */
export function ariaSliderValue(element) {
  return attributeOf(element, "role") === "slider" && !(element instanceof HTMLInputElement) ? attributeOf(element, "aria-valuenow") : null;
}
