// Checks whether an element is ready for real input, and finds a point at which to give it. Hit testing needs the live
// layout. The driver decides which states a command requires.

import { isAnimated } from "./animations.js";
import { capture } from "./capture.js";
import { flatParentOf, labelsOf } from "./capture-dom.js";
import { attributeOf, boxOf, closest, isEditable, matches, rootOf, tagOf } from "./dom.js";
import { liveFrames } from "./dom-observer.js";
import { handleOf } from "./handles.js";
import { surfaceOf } from "./hidden-input.js";
import { descend, onTrusted } from "./listeners.js";
import { isVisible } from "./locate.js";
import { innerArea } from "./mask-rects.js";
import { selfAndAncestors } from "./nodes.js";

/** @typedef {[number, number]} Point */

/** The points of a box to try, as fractions of its size. The centre comes first. */
const PROBE_POINTS = [[0.5, 0.5], [0.25, 0.5], [0.75, 0.5], [0.5, 0.15], [0.5, 0.85], [0.1, 0.5], [0.9, 0.5]];

const MAX_HOVERED_ANCESTORS = 10;

/** The driver moves the pointer once. The user may be moving it too. */
const MAX_POINTER_MOVES = 100;
/** A point is rounded on its way through the browser. */
const POINT_ROUNDING_PX = 1;
/** Each scaled frame around an element adds to that. */
const MAX_OFFSET_ERROR_PX = 4;

/** @type {Point[]} Where this document has seen the pointer since `forgetPointerMoves`. */
let pointerMoves = [];

export function listenForPointerMoves() {
  // A page that was loaded before the sensor can keep either event from it.
  for (const type of /** @type {const} */ (["pointermove", "mousemove"])) {
    onTrusted(type, (event) => pointerMoves.length < MAX_POINTER_MOVES && pointerMoves.push([event.clientX, event.clientY]));
  }
}

export function forgetPointerMoves() {
  pointerMoves = [];
}

/**
 * @param {Element} element
 * @param {Point | null} offset A point relative to the element's box, to use in place of a search.
 * @param {ScrollLogicalPosition | null} scroll Where to align it. With null it is scrolled only if it cannot be hit.
 */
export function inspect(element, offset, scroll) {
  // A styled checkbox hides its input, and is clicked through its label.
  const isToggle = matches(element, "input[type=checkbox], input[type=radio]");
  const labels = isToggle ? labelsOf(element).filter(isVisible) : [];
  const isTiny = boxOf(element).width <= 2;
  const editor = surfaceOf(element);
  const surface = editor ?? (isVisible(element) && !(isTiny && labels.length > 0) ? element : labels[0]);
  let reach = surface && !scroll ? hitTest(surface, element, offset) : null;
  if (surface && !reach?.isHit) {
    Element.prototype.scrollIntoView.call(surface, { block: scroll ?? "center", inline: "nearest", behavior: "instant" });
    reach = hitTest(surface, element, offset);
    if (!reach.isHit && labels.length > 0) reach = hitTest(labels[0], element, null);
  }
  return {
    node: handleOf(element),
    kind: editor ? "hidden_input" : kindOf(element),
    hover_point: !reach?.point ? pointNear(element) : !reach.isHit && getComputedStyle(element).pointerEvents === "none" ? reach.point : null,
    disabled: matches(element, ":disabled") || !!closest(element, "button:disabled, [aria-disabled=true]"),
    readonly: matches(element, "input[readonly], textarea[readonly], [aria-readonly=true]"),
    checked: isChecked(element),
    href: /** @type {HTMLAnchorElement | null} */ (closest(element, "a[href]"))?.href.toString() ?? "",
    point: reach?.point ?? null,
    cover: reach?.hit && !reach.isHit ? coverFacts(reach.hit) : null,
    animated: isAnimated([element]),
    pointer: pointerFacts(surface, element, reach, offset),
    width: innerWidth,
  };
}

/**
 * @param {Element | undefined} surface
 * @param {Element} element
 * @param {ReturnType<typeof hitTest> | null} reach
 * @param {Point | null} offset
 */
function pointerFacts(surface, element, reach, offset) {
  const { point, hit } = reach ?? {};
  const isOnTarget = (/** @type {Point} */ move) => {
    if (!point || !surface) return false;
    const distance = Math.hypot(move[0] - point[0], move[1] - point[1]);
    return distance <= POINT_ROUNDING_PX || ((!offset || distance <= MAX_OFFSET_ERROR_PX) && reaches(surface, element, move));
  };
  return {
    was_seen: pointerMoves.length > 0,
    was_on_target: pointerMoves.some(isOnTarget),
    has_frames: liveFrames().length > 0 || window !== window.top,
    tag_at_point: hit ? tagOf(hit) : "",
  };
}

/**
 * A point on the nearest ancestor that is on the screen. A control that is hidden in a row often shows when the
 * pointer is there.
 * @param {Element} element
 * @returns {Point | null}
 */
export function pointNear(element) {
  for (const around of selfAndAncestors(element).slice(1, MAX_HOVERED_ANCESTORS)) {
    if (matches(around, "body, main")) break;
    if (!isVisible(around)) continue;
    if (!hitTest(around, around, null).isHit) Element.prototype.scrollIntoView.call(around, { block: "nearest", behavior: "instant" });
    const { point, isHit } = hitTest(around, around, null);
    if (isHit) return point;
  }
  return null;
}

/** @param {Element} element */
export function isChecked(element) {
  if (element instanceof HTMLInputElement && ["checkbox", "radio"].includes(element.type)) return element.checked;
  const state = attributeOf(element, "aria-checked") ?? attributeOf(element, "aria-pressed");
  return state === null ? null : state === "true";
}

/** @param {Element} element */
function kindOf(element) {
  if (element instanceof HTMLInputElement) return element.type;
  if (matches(element, "textarea, select")) return element.localName;
  return isEditable(element) || (element instanceof HTMLElement && Reflect.get(HTMLElement.prototype, "editContext", element)) ? "editor" : "";
}

/**
 * A capture of the element that is in the way, or of the dialog that it is in.
 * @param {Element} hit
 */
function coverFacts(hit) {
  const cover = selfAndAncestors(hit).find((node) => matches(node, "dialog, [role=dialog], [role=alertdialog]")) ?? hit;
  handleOf(cover);
  return capture(cover);
}

/** @param {Point} point */
export function hitAt([x, y]) {
  const top = document.elementFromPoint(x, y);
  return top && descend(top, (root) => root.elementFromPoint(x, y));
}

/**
 * Finds a point on `surface` at which a click would reach `element`, or else reports what the click would hit.
 * @param {Element} surface
 * @param {Element} element
 * @param {Point | null} offset
 * @returns {{ point: Point | null, hit: Element | null, isHit: boolean }}
 */
function hitTest(surface, element, offset) {
  const whole = boxOf(surface);
  const lines = [...Element.prototype.getClientRects.call(surface), ...[...surface.children].slice(0, 1).map(boxOf)];
  const inView = lines.flatMap(({ left, top, right, bottom }) => {
    const x = Math.max(left, 0);
    const y = Math.max(top, 0);
    const width = Math.min(right, innerWidth) - x;
    const height = Math.min(bottom, innerHeight) - y;
    return width > 0 && height > 0 ? PROBE_POINTS.map(([across, down]) => [x + width * across, y + height * down]) : [];
  });
  const points = /** @type {Point[]} */ (offset ? [[whole.x + offset[0], whole.y + offset[1]]] : inView.slice(0, 3 * PROBE_POINTS.length));
  const point = points.find((candidate) => reaches(surface, element, candidate));
  const hit = points.length > 0 ? hitAt(point ?? points[0]) : null;
  return { point: hit && (point ?? points[0]), hit, isHit: !!point };
}

/**
 * Whether a click at the point would reach `element`, which is shown as `surface`.
 * @param {Element} surface
 * @param {Element} element
 * @param {Point} point
 */
function reaches(surface, element, point) {
  const owners = [surface, closest(element, "button, a[href], [role=button]") ?? surface];
  const hit = hitAt(point);
  for (let node = hit; node; node = flatParentOf(node)) {
    if (owners.includes(node) || (node instanceof HTMLLabelElement && node.control === element)) return true;
  }
  // Over slotted text, hit testing gives the host, though the event passes through the elements around the slot.
  const root = rootOf(surface);
  return root instanceof ShadowRoot && hit === root.host && root.elementsFromPoint(...point).includes(surface);
}

/**
 * Maps a point in a child frame's viewport to this document's viewport, and finds what covers it here.
 * @param {{ index: number, url: string, point: Point, width: number }} inner
 */
export function throughFrame({ index, url, point, width }) {
  const placed = liveFrames().filter((frame) => frame.index === index).map(({ element }) => element);
  const frame = placed.find((element) => placed.length === 1 || Reflect.get(element, "src") === url);
  if (!frame || !isVisible(frame)) return { point: null, cover: null, width: innerWidth };
  const area = innerArea(frame);
  const here = /** @type {Point} */ ([area.x + (point[0] * area.width) / width, area.y + (point[1] * area.width) / width]);
  const hit = hitAt(here);
  return { point: hit && here, cover: hit && hit !== frame ? coverFacts(hit) : null, width: innerWidth };
}

/**
 * If the element is a frame, identifies it and maps the point into its viewport.
 * @param {Element} element
 * @param {Point} point
 */
export function intoFrame(element, [x, y]) {
  const frame = liveFrames().find((live) => live.element === element);
  const area = frame && innerArea(element);
  return area ? { place: [frame.index, Reflect.get(element, "src") ?? ""], point: [x - area.x, y - area.y] } : null;
}
