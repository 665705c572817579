// Where the secret fields, the masked texts and the frames are, each time the page renders, so that the worker can cover them in pictures.

import { catchUp, framePath, liveFrames, onChanges } from "./census.js";
import { boxOf, isConnected, matches } from "./dom.js";
import { flushEdit } from "./edits.js";
import { reportSilentChanges } from "./fields.js";
import { guarded, onGuard } from "./guard.js";
import { contained, onObject, onTrusted } from "./listen.js";
import { idOf, lineOf } from "./nodes.js";
import { readChangedText, reportText } from "./page-text.js";
import { maskRevision, maskedPlaces } from "./text-masks.js";

/** A pause between two looks that is longer than this means that the page was busy. */
const STALL_MS = 150;
const KEPT_MS = 4000;
/** A hidden or throttled document renders no frame to answer in. */
const ANSWER_WAIT_MS = 250;
/** A frame's callbacks run within this time of its beginning, unless the machine is overloaded. */
const PROMPT_MS = 34;

/** @type {{ ts: number, previous: number, unsure: boolean }[]} */
let sightings = [];
let lastFacts = "";
let lastLook = 0;
let isFilmed = false;
let isLooping = false;
let isScheduled = false;
let followsFrames = false;
let hasScrolledInside = false;
let restored = 0;
let lastWidth = 0;
/** @type {number | null} */
let resized = null;

export function listenForSightings() {
  onGuard(schedule);
  onChanges((records) => records.some((record) => record.addedNodes.length > 0 || record.type === "characterData") && schedule());
  onTrusted("scroll", (event) => (hasScrolledInside ||= event.target !== document || window !== top));
  onObject(document, "visibilitychange", schedule);
  onTrusted("pageshow", (event) => event.persisted && (restored = Date.now()));
}

/**
 * @param {boolean} filmed
 * @param {boolean} framesMatter Some frame in the tab has a secret field, so the frames' movements matter too.
 */
export function setFilming(filmed, framesMatter) {
  [isFilmed, followsFrames] = [filmed, framesMatter];
  if (filmed) look(performance.now());
  else [sightings, lastFacts, lastWidth] = [[], "", 0];
}

export function lookAgain() {
  if (isFilmed) look(performance.now());
}

/**
 * Gives the account from `from` on. It waits for a frame, because only then does the page learn where the compositor
 * has scrolled it.
 * @param {number} from
 * @param {(report: object) => void} answer
 */
export function reportSightings(from, answer) {
  const asked = Date.now();
  const reply = contained((/** @type {number | null} */ began) => {
    cancelAnimationFrame(frame);
    // The worker has to know all that the page shows before it hears that the account is complete.
    flushEdit();
    reportSilentChanges(null);
    if (!reportText()) return clearTimeout(timer);
    look(began);
    if (began !== null && lastLook < asked) return void (frame = requestAnimationFrame(reply));
    clearTimeout(timer);
    const start = sightings.findLastIndex((sighting) => sighting.ts <= from);
    answer({ until: lastLook, shown: shownAt(), resized, index: framePath().at(-1) ?? 0, sightings: sightings.slice(Math.max(start, 0)) });
  });
  let frame = requestAnimationFrame(reply);
  const timer = setTimeout(reply, ANSWER_WAIT_MS, null);
}

function schedule() {
  if (!isFilmed || isScheduled) return;
  isScheduled = true;
  requestAnimationFrame(
    contained((/** @type {number} */ began) => {
      isScheduled = false;
      if (isFilmed) look(began);
    }),
  );
}

/**
 * @param {number | null} began When the frame began, as of which the page knows its scroll offsets. With none it is
 * not rendering, and they may be of any age.
 */
function look(began) {
  const lateness = began === null ? 0 : Math.max(0, Math.round(performance.now() - began - PROMPT_MS));
  catchUp();
  readChangedText();
  const [ts, elements, masked, frames] = [Date.now(), guarded(), maskedPlaces(), liveFrames()];
  for (const { identity, element } of masked) if (identity === element) elements.set(element, true);
  const fields = [
    ...[...elements].flatMap(([element, secret]) => placed(element, contentArea(element), { secret })),
    ...masked.flatMap(({ identity, element, box }) => (identity === element ? [] : placed(element, box, { node: idOf(identity), secret: true }, true))),
  ];
  const facts = {
    masks: maskRevision(),
    viewport: [innerWidth, innerHeight],
    scroll: [scrollX, scrollY],
    fields,
    frames: frames.flatMap(({ element, index }) => placed(element, innerArea(element), { index, upright: isUpright(element) })),
  };
  const hasStalled = isLooping && ts - lastLook > STALL_MS && !document.hidden;
  const movers = [...elements.keys(), ...masked.map(({ element }) => element), ...(followsFrames ? frames.map(({ element }) => element) : [])];
  const unsure = hasStalled && (hasScrolledInside || isAnimated(movers) || (began === null && window !== top && fields.length + facts.frames.length > 0));
  const text = JSON.stringify([facts, unsure]);
  if (text !== lastFacts) sightings.push({ ts, previous: lastLook, unsure, ...facts });
  while (sightings.length > 1 && ts - sightings[1].ts > KEPT_MS) sightings.shift();
  if (lastWidth && lastWidth !== innerWidth) resized = ts;
  [lastFacts, lastLook, lastWidth, hasScrolledInside, isLooping] = [text, ts - lateness, innerWidth, false, movers.length > 0];
  if (isLooping) schedule();
}

/**
 * @param {Element} element
 * @param {{ x: number, y: number, width: number, height: number }} box
 * @param {object} more
 * @param {boolean} [isContent] The box is that of something in the element.
 * @returns {object[]} Nothing for an element that is not drawn.
 */
function placed(element, { x, y, width, height }, more, isContent = false) {
  if (!isConnected(element) || width <= 0 || height <= 0 || getComputedStyle(element).visibility !== "visible") return [];
  const line = lineOf(element).map((node) => ({ node, style: getComputedStyle(node) }));
  const pinned = line.some(({ style }) => ["fixed", "sticky"].includes(style.position));
  return [{ node: idOf(element), area: [x, y, width, height], clip: clipOf(line, isContent), pinned, ...more }];
}

/**
 * The box of the nearest element around the first one that is sure to cut off what sticks out of it.
 * @param {{ node: Element, style: CSSStyleDeclaration }[]} line
 * @param {boolean} includesFirst
 */
function clipOf(line, includesFirst) {
  let escapes = false;
  for (const { node, style } of line) {
    // Their overflow is the viewport's.
    if (matches(node, "html, body")) break;
    const isBox = ["block", "flex", "grid", "inline-block", "flow-root"].includes(style.display);
    escapes &&= !isBox || style.position === "static";
    if ((includesFirst || node !== line[0].node) && isBox && !escapes && /^(hidden|auto|scroll| )+$/.test(style.overflow)) {
      const { x, y, width, height } = boxOf(node);
      return [x, y, width, height];
    }
    if (style.position === "fixed" || matches(node, ":modal, :popover-open")) break;
    escapes ||= style.position === "absolute";
  }
  return null;
}

/**
 * The element's box, with any text that spills out of it.
 * @param {Element} element
 */
function contentArea(element) {
  const range = new Range();
  range.selectNodeContents(element);
  const boxes = [boxOf(element), range.getBoundingClientRect()].filter((box) => box.width > 0);
  const [x, y] = [Math.min(...boxes.map((box) => box.left)), Math.min(...boxes.map((box) => box.top))];
  return { x, y, width: Math.max(...boxes.map((box) => box.right)) - x, height: Math.max(...boxes.map((box) => box.bottom)) - y };
}

/**
 * The part of a frame's element in which its document is drawn.
 * @param {Element} element
 */
export function innerArea(element) {
  const [box, style] = [boxOf(element), getComputedStyle(element)];
  if (!(element instanceof HTMLElement) || !isUpright(element)) return box;
  const scale = box.width / element.offsetWidth || 0;
  const [left, top, right, bottom] = ["left", "top", "right", "bottom"].map(
    (side) => scale * (parseFloat(style.getPropertyValue(`border-${side}-width`)) + parseFloat(style.getPropertyValue(`padding-${side}`))),
  );
  return { x: box.x + left, y: box.y + top, width: box.width - left - right, height: box.height - top - bottom };
}

/**
 * Whether the element is at most moved and evenly scaled.
 * @param {Element} element
 */
function isUpright(element) {
  return lineOf(element).every((node) => {
    const { transform, rotate, scale } = getComputedStyle(node);
    const { is2D, a, b, c, d } = new DOMMatrix(transform || "none");
    return is2D && a > 0 && a === d && b === 0 && c === 0 && rotate === "none" && !/[ -]/.test(scale);
  });
}

/** @param {Element[]} elements */
export function animationsAround(elements) {
  const around = new Set(elements.flatMap(lineOf));
  return [...around].flatMap((node) => Element.prototype.getAnimations.call(node)).filter(({ playState }) => playState === "running");
}

/** @param {Element[]} elements */
export function isAnimated(elements) {
  return animationsAround(elements).length > 0;
}

/** A page that never paints anything has replaced the last one's picture a while after it has loaded. */
function shownAt() {
  const [paint] = performance.getEntriesByType("paint");
  const [load] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  const since = paint?.startTime ?? (document.readyState === "complete" ? (load?.loadEventEnd ?? 0) + 600 : null);
  return restored || (since === null ? null : Math.round(Date.now() - performance.now() + since));
}
