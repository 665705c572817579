// Reports a scroll that the user began, once it has ended. Other scrolls are filtered out here, because a carousel
// would otherwise cost a capture each time that it moves.

import { boxOf } from "./dom.js";
import { flushEdit } from "./edits.js";
import { fieldOf } from "./fields.js";
import { SCROLL_MOMENTUM_MS } from "./generated-constants.js";
import { onTrusted, targetOf } from "./listeners.js";
import { selfAndAncestors } from "./nodes.js";
import { spotAt } from "./page-state.js";
import { post } from "./port.js";

const SCROLL_KEYS = [" ", "PageUp", "PageDown", "Home", "End", "ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight"];

/** @type {{ element: Element, at: number, isHeld: boolean } | null} */
let gesture = null;
/** @type {Event | null} */
let lastEvent = null;

export function listenToScrolling() {
  const begin = (/** @type {Event} */ event, isHeld = false) => {
    gesture = { element: targetOf(event), at: Date.now(), isHeld };
  };
  onTrusted("wheel", begin);
  onTrusted("touchmove", begin);
  onTrusted("keydown", (event) => {
    if (SCROLL_KEYS.includes(event.key) && !fieldOf(targetOf(event))) begin(event);
    else gesture = null;
  });
  onTrusted("pointerdown", (event) => {
    if (isOnScrollbar(event, targetOf(event))) begin(event, true);
    else gesture = null;
  });
  onTrusted("pointerup", (event) => gesture?.isHeld && begin(event));
  onTrusted("scrollend", (event) => {
    if (event === lastEvent || !gesture || (!gesture.isHeld && Date.now() - gesture.at > SCROLL_MOMENTUM_MS)) return;
    lastEvent = event;
    const box = event.target instanceof Element ? event.target : null;
    // A box that is not around the gesture's target, such as a carousel, has scrolled by itself.
    if (box && !selfAndAncestors(gesture.element).includes(box)) return;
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
  const x = clientX - left - box.clientLeft;
  const y = clientY - top - box.clientTop;
  const scrolls = isPage || /auto|scroll/.test(getComputedStyle(element).overflow);
  const onVertical = box.scrollHeight > box.clientHeight && (x >= box.clientWidth || x < 0);
  return scrolls && (onVertical || (box.scrollWidth > box.clientWidth && y >= box.clientHeight));
}
