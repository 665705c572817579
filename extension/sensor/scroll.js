// Scrolling that has come to rest, if the person began it.

import { boxOf } from "./dom.js";
import { flushEdit } from "./edits.js";
import { fieldOf } from "./fields.js";
import { post } from "./link.js";
import { onTrusted, subjectOf } from "./listen.js";
import { lineOf } from "./nodes.js";
import { spotAt } from "./page.js";

const SCROLL_KEYS = [" ", "PageUp", "PageDown", "Home", "End", "ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight"];
/** A fling can run on for this long after the last touch or turn of the wheel. */
const MOMENTUM_MS = 3000;

/** @type {{ element: Element, at: number, isHeld: boolean } | null} */
let gesture = null;
/** @type {Event | null} */
let lastEvent = null;

export function listenToScrolling() {
  const begin = (/** @type {Event} */ event, isHeld = false) => {
    gesture = { element: subjectOf(event), at: Date.now(), isHeld };
  };
  onTrusted("wheel", begin);
  onTrusted("touchmove", begin);
  onTrusted("keydown", (event) => {
    if (SCROLL_KEYS.includes(event.key) && !fieldOf(subjectOf(event))) begin(event);
    else gesture = null;
  });
  onTrusted("pointerdown", (event) => {
    if (isOnScrollbar(event, subjectOf(event))) begin(event, true);
    else gesture = null;
  });
  onTrusted("pointerup", (event) => gesture?.isHeld && begin(event));
  onTrusted("scrollend", (event) => {
    if (event === lastEvent || !gesture || (!gesture.isHeld && Date.now() - gesture.at > MOMENTUM_MS)) return;
    lastEvent = event;
    const box = event.target instanceof Element ? event.target : null;
    // A carousel that moves by itself elsewhere on the page is not what the wheel turned.
    if (box && !lineOf(gesture.element).includes(box)) return;
    flushEdit();
    const to = { x: Math.round(box?.scrollLeft ?? scrollX), y: Math.round(box?.scrollTop ?? scrollY) };
    post("scroll", { spot: spotAt(box ?? document.documentElement), to });
  });
}

/**
 * @param {MouseEvent} event
 * @param {Element} element
 * @returns {boolean}
 */
export function isOnScrollbar({ clientX, clientY }, element) {
  const isPage = element === document.documentElement;
  const box = isPage ? (document.scrollingElement ?? element) : element;
  const { left, top } = isPage ? { left: 0, top: 0 } : boxOf(element);
  const [x, y] = [clientX - left - box.clientLeft, clientY - top - box.clientTop];
  const scrolls = isPage || /auto|scroll/.test(getComputedStyle(element).overflow);
  const onVertical = box.scrollHeight > box.clientHeight && (x >= box.clientWidth || x < 0);
  return scrolls && (onVertical || (box.scrollWidth > box.clientWidth && y >= box.clientHeight));
}
