// Date pickers, lists and sliders that a page draws itself. They set a field by script, in answer to the person.

import { attributeOf, boxOf, closest, gapBetween, isFloating, nextOf, queryAll, textOf } from "./dom.js";
import { onTrusted, subjectOf } from "./listen.js";
import { lineOf } from "./nodes.js";

const SLIDERS = "input[type=range], [role=slider][aria-valuenow]";
const MAX_THUMBS = 4;
const MAX_TRACK_PX = 48;
const MAX_TOUCHES = 32;
const PLAIN_FIELDS = "input:not([type]), input[type=text], input[type=search], input[type=date]";
const MAX_PLAIN_FIELDS = 100;
const DAY = /^\s*\d\d?\s*$/;
/** A keypad has numbers too, and what it writes is no date. */
const DATE = /^\D*\d{1,4}\D+\d{1,4}(?:\D+\d{1,4})?\D*$/;

/**
 * The latest presses, keys and moves of the focus, each with the floating panels that it was in.
 * @type {{ line: Element[], panels: { element: Element, box: DOMRect }[], at: number, isGesture: boolean }[]}
 */
const touches = [];

export function listenToWidgets() {
  for (const type of /** @type {const} */ (["pointerdown", "keydown", "focusin"])) {
    onTrusted(type, (event) => {
      const line = lineOf(subjectOf(event));
      if (type === "keydown" && touches.at(-1)?.line[0] === line[0]) touches.pop();
      const panels = line.filter(isFloating).map((element) => ({ element, box: boxOf(element) }));
      if (touches.push({ line, panels, at: Date.now(), isGesture: type !== "focusin" }) > MAX_TOUCHES) touches.shift();
    });
  }
  onTrusted("pointerup", () => {
    const press = touches.findLast((touch) => touch.isGesture);
    if (press) press.at = Date.now();
  });
}

/**
 * How the person's last press or key stands to a field that a script has just changed.
 * @param {Element} field
 */
export function promptOf(field) {
  const gesture = touches.findLast((touch) => touch.isGesture);
  if (!gesture) return null;
  const { width, height } = boxOf(field);
  const standIn = Math.min(width, height) <= 2 ? (closest(field, "[role=combobox], [role=listbox]") ?? nextOf(field)) : null;
  const face = standIn ?? field;
  const panel = gesture.panels.findLast(({ element }) => !lineOf(face).includes(element));
  const isOpened = panel && touches.findLast((touch) => !touch.line.includes(panel.element))?.line.includes(face);
  return {
    ms: Date.now() - gesture.at,
    on_stand_in: standIn !== null && gesture.line.includes(standIn),
    popup_gap: isOpened ? gapBetween(boxOf(face), panel.box) : null,
  };
}

/**
 * For a press on a suggestion or a calendar's day, gives a way to ask which fields it has filled in. Many fire no event for that.
 * @param {Element} element
 * @returns {(() => HTMLInputElement[]) | null}
 */
export function watchPick(element) {
  const isDay = element.childElementCount <= 1 && !element.firstElementChild?.firstElementChild && DAY.test(textOf(element) ?? "");
  if (!isDay && !closest(element, "[role=option]")) return null;
  const fields = [...queryAll(/** @type {Document} */ (element.getRootNode()), PLAIN_FIELDS)].slice(0, MAX_PLAIN_FIELDS);
  const before = new Map(fields.filter((field) => field instanceof HTMLInputElement).map((field) => [field, field.value]));
  return () => [...before.keys()].filter((field) => field.value !== before.get(field) && (isDay ? DATE.test(field.value) : field.value !== ""));
}

/**
 * The thumbs of the slider that the element may be a part of.
 * @param {Element} element
 * @returns {HTMLElement[]}
 */
export function thumbsAt(element) {
  const own = closest(element, SLIDERS);
  if (!own && closest(element, "button, a, input, textarea, select, label")) return [];
  const near = lineOf(element).slice(0, 3).filter((node) => node !== document.body && node !== document.documentElement);
  const thumbs = own ? [own] : (near.map((node) => [...queryAll(node, SLIDERS)]).find((found) => found.length > 0) ?? []);
  return thumbs.length > MAX_THUMBS ? [] : thumbs.filter((thumb) => thumb instanceof HTMLElement);
}

/**
 * Whether the element is the thumb or its track. A player's slider also moves when something beside it is pressed.
 * @param {Element} element
 * @param {Element} thumb
 */
export function carries(element, thumb) {
  const box = boxOf(element);
  return lineOf(element).includes(thumb) || (Math.min(box.width, box.height) <= MAX_TRACK_PX && gapBetween(box, boxOf(thumb)) <= 2);
}

/**
 * The value of a slider that is no input.
 * @param {Element} element
 */
export function ariaSliderValue(element) {
  return attributeOf(element, "role") === "slider" && !(element instanceof HTMLInputElement) ? attributeOf(element, "aria-valuenow") : null;
}
