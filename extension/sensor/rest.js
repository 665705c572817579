// Waiting for the page to render, and to stop changing.

import { changeCount } from "./census.js";
import { onTrusted } from "./listen.js";
import { animationsAround } from "./sightings.js";

/** A frame that is out of sight renders nothing. */
const FRAME_WAIT_MS = 100;
/** A longer animation is decoration, and no part of an action's outcome. */
const MAX_ANIMATION_MS = 1000;
/** An animation has gone on when it has played for half a frame, and is waited for this long. */
const MIN_PLAYED_MS = 8;
const STALL_WAIT_MS = 500;

let scrolls = 0;

export function listenForRest() {
  onTrusted("scroll", () => scrolls++);
}

/**
 * Ends in the next frame, after the page's own callbacks and before it is painted.
 * @returns {Promise<void>}
 */
export function nextFrame() {
  return new Promise((done) => {
    const timer = setTimeout(done, FRAME_WAIT_MS);
    requestAnimationFrame(() => {
      clearTimeout(timer);
      done();
    });
  });
}

/**
 * Ends in the next frame in which the element's animations, if it has any, have gone on. One that the compositor has yet
 * to start stands still for some frames.
 * @param {Element} element
 */
export async function nextFrameOf(element) {
  const playing = animationsAround([element]).filter(({ timeline }) => timeline instanceof DocumentTimeline);
  const times = playing.map(({ currentTime }) => Number(currentTime));
  const isStalled = (/** @type {Animation} */ { playState, currentTime }, /** @type {number} */ at) =>
    playState === "running" && Math.abs(Number(currentTime) - times[at]) < MIN_PLAYED_MS;
  const until = performance.now() + STALL_WAIT_MS;
  do await nextFrame();
  while (playing.some(isStalled) && performance.now() < until);
}

/** Lets one frame pass, and tells what went on in it. */
export async function watchFrame() {
  const before = changeCount() + scrolls;
  await nextFrame();
  const isBrief = (/** @type {Animation} */ { playState, effect }) =>
    playState === "running" && Number(effect?.getComputedTiming().endTime) <= MAX_ANIMATION_MS && moves(effect);
  return { changed: changeCount() + scrolls !== before, animated: document.getAnimations().some(isBrief) };
}

/**
 * A button that fades to its hover colour changes nothing that a caller could read or miss.
 * @param {AnimationEffect | null} effect
 */
function moves(effect) {
  const properties = effect instanceof KeyframeEffect ? effect.getKeyframes().flatMap(Object.keys) : [];
  return properties.some((name) => /^(?:transform|translate|scale|visibility|top|left|right|bottom|margin.*|(?:max)?(?:height|width))$/i.test(name));
}
