// Tells which CSS and script animations are running.

import { selfAndAncestors } from "./nodes.js";

/** @param {Element[]} elements */
export function animationsAround(elements) {
  const around = new Set(elements.flatMap(selfAndAncestors));
  return [...around].flatMap((node) => Element.prototype.getAnimations.call(node)).filter(({ playState }) => playState === "running");
}

/** @param {Element[]} elements */
export function isAnimated(elements) {
  return animationsAround(elements).length > 0;
}

/** Whether the document has a running animation that will end. An endless one, such as a spinner, does not count. */
export function hasAnimationUnderWay() {
  return document.getAnimations().some(({ playState, effect }) => playState === "running" && Number(effect?.getComputedTiming().endTime) < Infinity);
}
