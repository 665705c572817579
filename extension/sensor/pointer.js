// Reports presses, clicks and drags. The target is captured at the press, because a menu may be gone by the click.

import { capture } from "./capture.js";
import { boxOf, firstChildOf, queryFirst, textOf } from "./dom.js";
import { endEdit } from "./edits.js";
import { excerptAround } from "./excerpt.js";
import { notePress } from "./hidden-input.js";
import { hoverEvidenceFor } from "./hover.js";
import { modifiersOf } from "./keys.js";
import { catchingErrors, descend, on, onTrusted, targetOf } from "./listeners.js";
import { parentOf, selfAndAncestors } from "./nodes.js";
import { spotAt } from "./page-state.js";
import { post } from "./port.js";
import { noteEarlierScreenChange } from "./screen-changes.js";
import { isOnScrollbar } from "./scroll.js";

const MAX_SHAPE_DEPTH = 4;

/** @type {{ element: Element, x: number, y: number, selection: string, isDragging: boolean } | null} */
let press = null;
/** @type {object | null} */
let pressOnSelect = null;

export function listenToPointer() {
  onTrusted("pointerdown", (event) => {
    endEdit();
    const element = targetOf(event);
    press = null;
    if (isOnScrollbar(event, element)) return;
    press = { element, x: event.clientX, y: event.clientY, selection: selectedText(), isDragging: false };
    const spot = spotAt(labelledShapeAround(element) ?? element);
    const is_in_editor = notePress(element, event);
    const report = { spot, is_in_editor, at: pointOf(event), button: event.button, modifiers: modifiersOf(event) };
    const reveals = hoverEvidenceFor(element);
    // A style rule shows a menu without any event, so the last still may not have it.
    for (const { ts } of reveals) noteEarlierScreenChange(ts);
    post("press", { ...report, reveals });
    pressOnSelect = element instanceof HTMLSelectElement && event.button === 0 ? report : null;
  });
  // Opening a select is no step, unless the page cancels that and draws a list of its own.
  onTrusted("mousedown", (event) => {
    const report = pressOnSelect;
    const reportIfCancelled = () => {
      if (!event.defaultPrevented) return;
      post("press", { ...report, reveals: [], is_taken_over: true });
      post("release", { at: pointOf(event) });
    };
    if (report) setTimeout(catchingErrors(reportIfCancelled));
  });
  onTrusted("pointerup", (event) => {
    if (!press) return;
    const hasMoved = Math.hypot(event.clientX - press.x, event.clientY - press.y) > 2;
    const over = hasMoved ? elementUnder(event, press.element) : null;
    const selected = hasMoved && ![press.selection, ""].includes(selectedText());
    press = null;
    post("release", { at: pointOf(event), ...factsOf(over), selected });
  });
  // A move with no button down means that a browser dialog or menu has swallowed the release.
  onTrusted("pointermove", (event) => {
    if (!press || press.isDragging || event.buttons !== 0) return;
    post("release", { at: { x: Math.round(press.x), y: Math.round(press.y) } });
    press = null;
  });
  // The browser takes the pointer over, for a native drag or for scrolling by touch.
  onTrusted("pointercancel", () => press && !press.isDragging && post("cancel"));
  onTrusted("dragstart", () => press && (press.isDragging = true));
  onTrusted("drop", (event) => {
    const files = [...(event.dataTransfer?.files ?? [])].map((file) => file.name);
    if (press?.isDragging) endDrag(event, targetOf(event));
    else if (files.length > 0) post("upload", { spot: spotAt(targetOf(event)), files, dropped: true });
  });
  onTrusted("dragend", (event) => press && endDrag(event, null));
  // A page that redraws what was pressed gets no click event.
  onTrusted("mouseup", (event) => event.detail > 1 && event.button === 0 && post("click", { count: event.detail }));
  on("click", (event) => {
    const element = targetOf(event);
    if (element instanceof HTMLInputElement && element.type === "file") return;
    if (event.isTrusted && event.detail > 0) post("click", { count: event.detail });
    else if (event.isTrusted) post("activate", { spot: spotAt(element), modifiers: modifiersOf(event) });
  });
}

/**
 * The group that draws one thing of a diagram, such as a node with its name.
 * @param {Element} element
 */
function labelledShapeAround(element) {
  const drawing = element instanceof SVGElement ? element.ownerSVGElement : null;
  if (!drawing) return null;
  const areaOf = (/** @type {Element} */ shape) => boxOf(shape).width * boxOf(shape).height;
  const groups = selfAndAncestors(element).slice(1, MAX_SHAPE_DEPTH).filter((around) => around instanceof SVGGElement);
  const labelled = groups.filter((group) => textOf(group)?.trim());
  // A group that only holds the label gives way to the one that also has the outline.
  const shape = labelled.find((group) => queryFirst(group, "rect, circle, ellipse, polygon, path, image")) ?? labelled[0];
  return shape && areaOf(shape) < areaOf(drawing) / 4 ? shape : null;
}

/**
 * @param {DragEvent} event
 * @param {Element | null} over
 */
function endDrag(event, over) {
  press = null;
  post("release", { at: pointOf(event), ...factsOf(over), dragged: true });
}

/** @param {Element | null} over The element on which the pointer was released. */
function factsOf(over) {
  return over && { over: capture(over), excerpt: excerptAround(over, true) };
}

/** @param {MouseEvent} event */
function pointOf(event) {
  return { x: Math.round(event.clientX), y: Math.round(event.clientY) };
}

function selectedText() {
  return getSelection()?.toString() ?? "";
}

/**
 * The element under the pointer, looking beneath the dragged element if that has followed the pointer.
 * @param {MouseEvent} event
 * @param {Element} dragged
 * @returns {Element | null}
 */
function elementUnder({ clientX, clientY }, dragged) {
  // A page may lay an empty sheet over everything during a drag, to set the cursor.
  const isSheet = (/** @type {Element} */ element) => !firstChildOf(element) && getComputedStyle(element).position === "fixed";
  const stack = document.elementsFromPoint(clientX, clientY).filter((element) => !isSheet(element));
  const carried = selfAndAncestors(dragged);
  const under = stack.find((element) => !carried.includes(element) && !selfAndAncestors(element).includes(dragged));
  const found = under ?? stack.find((element) => element !== dragged) ?? parentOf(dragged);
  return found && descend(found, (root) => root.elementFromPoint(clientX, clientY));
}
