// Measures the rectangles of secret fields, masked texts and frames, so that the worker can mask them in pictures. A
// "sighting" is one such measurement. wasm/src/pixels/ decides what to paint over.
//
// It measures after anything that may move them, and then at each rendering until they stand still and the page's
// transitions have ended. It also measures for each picture. That catches a movement that no event announced: the worker
// then covers the whole way between the two sightings, or drops the picture if an animation is running.

import { hasAnimationUnderWay, isAnimated } from "./animations.js";
import { boxOf, isConnected, matches } from "./dom.js";
import { flushDomChanges, framePath, liveFrames, onChanges } from "./dom-observer.js";
import { flushEdit } from "./edits.js";
import { reportSilentChanges } from "./fields.js";
import { MASK_HISTORY_MS } from "./generated-constants.js";
import { catchingErrors, on, onObject, onTrusted } from "./listeners.js";
import { onTrackedChange, trackedElements } from "./masked-elements.js";
import { idOf, selfAndAncestors } from "./nodes.js";
import { readChangedText, reportText } from "./page-text.js";
import { maskRevision, maskedPlaces } from "./text-masks.js";

/** A longer pause between two measurements means that the page was busy. */
const STALL_MS = 150;
/** The timeout for an animation frame to answer in. A hidden or throttled document renders none. */
const ANSWER_WAIT_MS = 250;
/** A frame's callbacks run within this time of its start, unless the machine is overloaded. */
const PROMPT_MS = 34;
/** Measuring goes on for this long after the last movement. */
const LINGER_MS = 100;
/** These events may begin a scroll that the compositor carries out before the page hears of it. */
const SCROLLING_INPUTS = /** @type {const} */ (["wheel", "touchstart", "pointerdown", "keydown"]);
const MOVING_EVENTS = /** @type {const} */ (["scroll", "resize", "input", "click", "toggle", "pointerover", "focusin", "focusout", "transitionend", "animationend"]);
/** An animation of any element may push a field aside. */
const ANIMATION_STARTS = /** @type {const} */ (["transitionrun", "animationstart"]);
/** The longest time for which each rendering is measured while a caller's screenshot is being taken. */
const SCREENSHOT_MS = 5000;

/** @type {{ ts: number, previous: number, unsure: boolean }[]} */
let sightings = [];
let lastFacts = "";
let lastMeasured = 0;
let isCaptured = false;
let lastPlaces = "";
let lastMoved = 0;
let hasMovers = false;
let isLooping = false;
/** The time of the first event since the last measurement that may have moved something. */
let disturbedAt = Infinity;
/** The same for the inputs that may have begun a scroll. */
let scrollInputAt = Infinity;
let followsAnimations = false;
let screenshotEnds = 0;
/** Measuring has only now been taken up again, so the screen may still show a state that was never measured. */
let isResuming = false;
let isScheduled = false;
let followsFrames = false;
let hasScrolledInside = false;
let restored = 0;
let lastWidth = 0;
/** @type {number | null} */
let resized = null;

export function listenForMaskRects() {
  onTrackedChange(schedule);
  onChanges((records) => (records.some((record) => record.addedNodes.length > 0 || record.type === "characterData") ? schedule() : disturb()));
  for (const type of SCROLLING_INPUTS) {
    onTrusted(type, (event) => {
      if (hasMovers) scrollInputAt = Math.min(scrollInputAt, Date.now() - performance.now() + event.timeStamp);
      disturb();
    });
  }
  for (const type of ANIMATION_STARTS) {
    on(type, () => {
      followsAnimations = true;
      disturb();
    });
  }
  for (const type of MOVING_EVENTS) on(type, disturb);
  onObject(document, "load", disturb);
  onTrusted("scroll", (event) => (hasScrolledInside ||= event.target !== document || window !== top));
  onObject(document, "visibilitychange", schedule);
  onTrusted("pageshow", (event) => event.persisted && (restored = Date.now()));
}

/**
 * @param {boolean} captured Whether pictures are being taken of the tab.
 * @param {boolean} tracksFrames Whether some frame in the tab has something to mask, so that frames are tracked too.
 */
export function setCapturing(captured, tracksFrames) {
  isResuming = captured && !isCaptured && lastMeasured > 0;
  isCaptured = captured;
  followsFrames = tracksFrames;
  if (captured) return measure(performance.now());
  sightings = [];
  lastFacts = "";
  lastWidth = 0;
}

export function measureAgain() {
  if (isCaptured) measure(performance.now());
}

/** Measures at each rendering until the next report, since a caller's screenshot can take long. */
export function watchDuringScreenshot() {
  screenshotEnds = Date.now() + SCREENSHOT_MS;
  disturb();
}

/**
 * Answers with the measurements since `from`. It waits for an animation frame, because only then does the page learn
 * where the compositor has scrolled it.
 * @param {number} from
 * @param {(report: object) => void} answer
 */
export function reportMaskRects(from, answer) {
  const asked = Date.now();
  screenshotEnds = 0;
  const reply = catchingErrors((/** @type {number | null} */ began) => {
    cancelAnimationFrame(frame);
    // The worker has to know all that the page shows before it hears that the measurements are complete.
    flushEdit();
    reportSilentChanges(null);
    if (!reportText()) return clearTimeout(timer);
    measure(began);
    if (began !== null && lastMeasured < asked) return void (frame = requestAnimationFrame(reply));
    clearTimeout(timer);
    const start = sightings.findLastIndex((sighting) => sighting.ts <= from);
    answer({ until: lastMeasured, shown: shownAt(), resized, index: framePath().at(-1) ?? 0, sightings: sightings.slice(Math.max(start, 0)) });
  });
  let frame = requestAnimationFrame(reply);
  const timer = setTimeout(reply, ANSWER_WAIT_MS, null);
}

/** Measures in the next animation frame, if there is anything that could have moved. */
function disturb() {
  if (hasMovers) schedule();
}

function schedule() {
  disturbedAt = Math.min(disturbedAt, Date.now());
  measureInNextFrame();
}

function measureInNextFrame() {
  if (!isCaptured || isScheduled) return;
  isScheduled = true;
  requestAnimationFrame(
    catchingErrors((/** @type {number} */ began) => {
      isScheduled = false;
      if (isCaptured) measure(began);
    }),
  );
}

/**
 * Measures everything that may need a mask, and records the result if it has changed.
 * @param {number | null} began The start of the animation frame, as of which the scroll offsets are current. Null if
 * the page is not rendering, in which case they may be of any age.
 */
function measure(began) {
  const lateness = began === null ? 0 : Math.max(0, Math.round(performance.now() - began - PROMPT_MS));
  flushDomChanges();
  readChangedText();
  const ts = Date.now();
  const elements = trackedElements();
  const masked = maskedPlaces();
  const frames = liveFrames();
  for (const { identity, element } of masked) if (identity === element) elements.set(element, true);
  const fields = [
    ...[...elements].flatMap(([element, secret]) => rectOf(element, contentArea(element), { secret })),
    ...masked.flatMap(({ identity, element, box }) => (identity === element ? [] : rectOf(element, box, { node: idOf(identity), secret: true }, true))),
  ];
  const facts = {
    masks: maskRevision(),
    viewport: [innerWidth, innerHeight],
    scroll: [scrollX, scrollY],
    fields,
    frames: frames.flatMap(({ element, index }) => rectOf(element, innerArea(element), { index, upright: isUpright(element) })),
  };
  const movers = [...elements.keys(), ...masked.map(({ element }) => element), ...(followsFrames ? frames.map(({ element }) => element) : [])];
  const places = JSON.stringify([fields, followsFrames && facts.frames]);
  const hasMoved = places !== lastPlaces;
  const isInAnimation = isAnimated(movers);
  const announced = hasScrolledInside ? scrollInputAt : disturbedAt;
  const watchedSince = isLooping || announced === Infinity ? lastMeasured : Math.max(lastMeasured, announced);
  const hasStalled = hasMovers && ts - watchedSince > STALL_MS && !document.hidden;
  const isFrameUnrendered = began === null && window !== top && fields.length + facts.frames.length > 0;
  const unsure = isResuming || (hasStalled && (hasScrolledInside || isInAnimation || isFrameUnrendered));
  const text = JSON.stringify([facts, unsure]);
  if (text !== lastFacts) sightings.push({ ts, previous: lastMeasured, unsure, ...facts });
  while (sightings.length > 1 && ts - sightings[1].ts > MASK_HISTORY_MS) sightings.shift();
  if (lastWidth && lastWidth !== innerWidth) resized = ts;
  lastFacts = text;
  lastMeasured = ts - lateness;
  lastWidth = innerWidth;
  hasScrolledInside = false;
  disturbedAt = scrollInputAt = Infinity;
  lastPlaces = places;
  if (hasMoved || isInAnimation) lastMoved = ts;
  hasMovers = movers.length > 0;
  followsAnimations &&= hasMovers && hasAnimationUnderWay();
  isLooping = hasMovers && (ts - lastMoved < LINGER_MS || followsAnimations || ts < screenshotEnds);
  if (isLooping || isResuming) measureInNextFrame();
  isResuming = false;
}

/**
 * @param {Element} element
 * @param {{ x: number, y: number, width: number, height: number }} box
 * @param {object} more
 * @param {boolean} [isContent] The box belongs to content of the element, which the element itself may clip.
 * @returns {object[]} Empty for an element that is not drawn.
 */
function rectOf(element, { x, y, width, height }, more, isContent = false) {
  if (!isConnected(element) || width <= 0 || height <= 0 || getComputedStyle(element).visibility !== "visible") return [];
  const line = selfAndAncestors(element).map((node) => ({ node, style: getComputedStyle(node) }));
  const pinned = line.some(({ style }) => ["fixed", "sticky"].includes(style.position));
  return [{ node: idOf(element), area: [x, y, width, height], clip: clipOf(line, isContent), pinned, ...more }];
}

/**
 * The box of the nearest ancestor that is certain to clip the first element of `line`.
 * @param {{ node: Element, style: CSSStyleDeclaration }[]} line
 * @param {boolean} includesFirst
 */
function clipOf(line, includesFirst) {
  let escapes = false;
  for (const { node, style } of line) {
    // The overflow of these applies to the viewport.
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
 * The element's box, extended by any text that overflows it.
 * @param {Element} element
 */
function contentArea(element) {
  const range = new Range();
  range.selectNodeContents(element);
  const boxes = [boxOf(element), range.getBoundingClientRect()].filter((box) => box.width > 0);
  const x = Math.min(...boxes.map((box) => box.left));
  const y = Math.min(...boxes.map((box) => box.top));
  return { x, y, width: Math.max(...boxes.map((box) => box.right)) - x, height: Math.max(...boxes.map((box) => box.bottom)) - y };
}

/**
 * The content box of a frame's element, in which its document is drawn.
 * @param {Element} element
 */
export function innerArea(element) {
  const box = boxOf(element);
  const style = getComputedStyle(element);
  if (!(element instanceof HTMLElement) || !isUpright(element)) return box;
  const scale = box.width / element.offsetWidth || 0;
  const [left, top, right, bottom] = ["left", "top", "right", "bottom"].map(
    (side) => scale * (parseFloat(style.getPropertyValue(`border-${side}-width`)) + parseFloat(style.getPropertyValue(`padding-${side}`))),
  );
  return { x: box.x + left, y: box.y + top, width: box.width - left - right, height: box.height - top - bottom };
}

/**
 * Whether the element's transforms only translate it and scale it evenly.
 * @param {Element} element
 */
function isUpright(element) {
  return selfAndAncestors(element).every((node) => {
    const { transform, rotate, scale } = getComputedStyle(node);
    const { is2D, a, b, c, d } = new DOMMatrix(transform || "none");
    return is2D && a > 0 && a === d && b === 0 && c === 0 && rotate === "none" && !/[ -]/.test(scale);
  });
}

/** When the document first appeared on screen. One that never paints is taken to appear shortly after its load. */
function shownAt() {
  const [paint] = performance.getEntriesByType("paint");
  const [load] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  const since = paint?.startTime ?? (document.readyState === "complete" ? (load?.loadEventEnd ?? 0) + 600 : null);
  return restored || (since === null ? null : Math.round(Date.now() - performance.now() + since));
}
