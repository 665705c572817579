// Finds what a run can do to get at an element that is collapsed, covered or not yet drawn. All of it needs the live
// layout.

import { hitAt, inspect } from "./actionability.js";
import { attributeOf, boxOf, closest, isFloating, isRendered, matches, previousOf, queryAll, rootOf, tagOf, textOf } from "./dom.js";
import { isVisible } from "./locate.js";
import { parentOf, selfAndAncestors } from "./nodes.js";
import { scrollerAround } from "./page-actions.js";

const DIALOGS = "dialog, [role=dialog], [role=alertdialog]";
const COLLAPSED = "[aria-expanded=false], [role=tab][aria-selected=false]";
const CLOSING_LABELS = /^(?:[×✕✖x]|close(?: dialog| this dialog)?|dismiss|not now|no,? thanks|maybe later|got it|skip(?: tour)?)$/i;
/** A click on or in one of these may do something. */
const ACTIVE = `a, button, input, select, textarea, label, summary, canvas, svg, video, iframe, tr, li, [contenteditable], [onclick], [draggable=true],
  [role]:not([role=main], [role=dialog], [role=document], [role=region], [role=presentation], [role=none], [role=heading], [role=banner], [role=contentinfo], [role=tabpanel])`;
const FRACTIONS = [0.5, 0.04, 0.96, 0.25, 0.75, 0.12, 0.88];
/** Successive pages of a list overlap by the rest, so that no row is passed over. */
const PAGE_SHARE = 0.8;

/**
 * The control that expands the outermost collapsed section around a hidden element.
 * @param {Element} element
 */
export function expanderOf(element) {
  const section = selfAndAncestors(element).findLast((around) => !isRendered(around));
  const parent = section && parentOf(section);
  if (!section || !parent) return null;
  const id = CSS.escape(attributeOf(section, "id") ?? "");
  const named = id ? [...queryAll(rootOf(section), `[aria-controls~="${id}"]`)] : [];
  const before = previousOf(section);
  const near = before ? [before, ...queryAll(before, COLLAPSED)] : [];
  const controls = tagOf(parent) === "details" ? [...queryAll(parent, ":scope > summary")] : [...named, ...near].filter((one) => matches(one, COLLAPSED));
  return controls.find(isVisible) ?? null;
}

/**
 * The button that only closes the dialog which covers an element.
 * @param {Element} element
 */
export function closerOf(element) {
  const { point } = inspect(element, null, null);
  const cover = point && hitAt(point);
  const dialog = cover && (closest(cover, DIALOGS) ?? openDialog());
  if (!dialog || dialog.contains(element)) return null;
  const closes = (/** @type {Element} */ button) => CLOSING_LABELS.test((attributeOf(button, "aria-label") ?? textOf(button) ?? "").trim());
  return [...queryAll(dialog, "button, [role=button]")].filter(isVisible).find(closes) ?? null;
}

function openDialog() {
  return [...queryAll(document, DIALOGS)].findLast(isVisible);
}

/**
 * A point at which a click hits nothing that takes input, and no pop-up. In a dialog it is inside that dialog, since a
 * click beside it would close it.
 * @returns {[number, number] | null}
 */
export function blankPoint() {
  const dialog = openDialog();
  const { x, y, width, height } = dialog ? boxOf(dialog) : new DOMRect(0, 0, innerWidth, innerHeight);
  const isBlank = (/** @type {[number, number]} */ point) => {
    const hit = hitAt(point);
    const line = hit ? selfAndAncestors(hit) : [];
    const inner = dialog ? line.slice(0, line.indexOf(dialog) + 1) : line;
    const isPopUp = (/** @type {Element} */ around) => isFloating(around) && boxOf(around).width < width / 2;
    return !!hit && inner.length > 0 && getComputedStyle(hit).cursor !== "pointer" && !inner.some((around) => around !== dialog && (matches(around, ACTIVE) || isPopUp(around)));
  };
  const points = FRACTIONS.toReversed().flatMap((down) => FRACTIONS.map((across) => /** @type {[number, number]} */ ([x + width * across, y + height * down])));
  const hasText = (/** @type {[number, number]} */ point) => matches(hitAt(point) ?? document.documentElement, "h1, h2, h3, h4, legend, p");
  const blanks = points.filter(isBlank);
  return blanks.find(hasText) ?? blanks[0] ?? null;
}

/**
 * A point at which the wheel moves this scroller, and neither a box inside it nor a field's value.
 * @param {Element} scroller The root stands for the page.
 * @param {boolean} isSideways
 * @returns {[number, number] | null}
 */
export function wheelPoint(scroller, isSideways) {
  const isPage = scroller === document.documentElement;
  const takesWheel = (/** @type {Element} */ inner) => {
    const overflow = isSideways ? inner.scrollWidth - inner.clientWidth : inner.scrollHeight - inner.clientHeight;
    return matches(inner, "iframe, canvas, input, select, textarea") || (overflow > 1 && /auto|scroll/.test(getComputedStyle(inner).overflow));
  };
  const movesScroller = (/** @type {[number, number]} */ point) => {
    const hit = hitAt(point);
    const line = hit ? selfAndAncestors(hit) : [];
    return line.includes(scroller) && !line.slice(0, line.indexOf(scroller)).some(takesWheel);
  };
  const search = () => {
    const { x, y, width, height } = isPage ? new DOMRect(0, 0, innerWidth, innerHeight) : boxOf(scroller);
    return FRACTIONS.flatMap((down) => FRACTIONS.map((across) => /** @type {[number, number]} */ ([x + width * across, y + height * down]))).find(movesScroller);
  };
  const inView = search();
  if (!inView && !isPage) Element.prototype.scrollIntoView.call(scroller, { block: "nearest", behavior: "instant" });
  return inView ?? search() ?? null;
}

/**
 * Scrolls the list that the row is in to its start, or else on by a page or to that row, whichever is further.
 * @param {Element} row
 * @param {boolean} fromStart
 * @returns {{ moved: boolean }}
 */
export function pageList(row, fromStart) {
  const list = scrollerAround(parentOf(row));
  const isPage = list === scrollerAround(null);
  // Scrolling the page would close a pop-up list, and bring no row into it.
  if (isPage && selfAndAncestors(row).slice(1).some(isFloating)) return { moved: false };
  const before = list.scrollTop;
  const toRow = boxOf(row).top - (isPage ? 0 : boxOf(list).top);
  list.scrollTo({ top: fromStart ? 0 : before + Math.max(toRow, PAGE_SHARE * Math.min(list.clientHeight, innerHeight)), behavior: "instant" });
  return { moved: list.scrollTop !== before };
}
