// Adds event listeners that run before the page's own, see through shadow roots, and catch their own errors.

import { rootOf } from "./dom.js";
import { shadowRootOf } from "./nodes.js";
import { post } from "./port.js";

const lifetime = new AbortController();
const OPTIONS = { capture: true, passive: true, signal: lifetime.signal };

/** These events do not leave a shadow tree, so each known shadow root needs its own listeners for them. */
const UNCOMPOSED = ["change", "submit", "toggle", "scroll", "scrollend", "transitionrun", "transitionend", "animationstart", "animationend"];

/** @type {[string, EventListener][]} */
const listeners = [];
/**
 * Caches each event's target, because several listeners ask for it and looking up a closed root is slow.
 * @type {WeakMap<Event, Element>}
 */
const subjects = new WeakMap();

/**
 * Wraps a task so that an exception becomes a gap in the trace, and stops nothing else. Once the sensor has stopped,
 * the task no longer runs.
 * @template {any[]} Arguments
 * @param {(...args: Arguments) => void} task
 * @returns {(...args: Arguments) => void}
 */
export function catchingErrors(task) {
  return (...args) => {
    if (lifetime.signal.aborted) return;
    try {
      task(...args);
    } catch {
      post("failure");
    }
  };
}

/**
 * @template {keyof WindowEventMap} Type
 * @param {Type} type
 * @param {(event: WindowEventMap[Type]) => void} handler
 */
export function on(type, handler) {
  const listener = /** @type {EventListener} */ (catchingErrors(handler));
  listeners.push([type, listener]);
  window.addEventListener(type, listener, OPTIONS);
}

/**
 * Listens only to events that the browser dispatched, and not to those that a script made.
 * @template {keyof WindowEventMap} Type
 * @param {Type} type
 * @param {(event: WindowEventMap[Type]) => void} handler
 */
export function onTrusted(type, handler) {
  on(type, (event) => event.isTrusted && handler(event));
}

/**
 * @param {EventTarget} target
 * @param {string} type
 * @param {(event: any) => void} handler
 */
export function onObject(target, type, handler) {
  target.addEventListener(type, catchingErrors(handler), OPTIONS);
}

/** @param {ShadowRoot} root */
export function listenIn(root) {
  for (const [type, listener] of listeners) if (UNCOMPOSED.includes(type)) root.addEventListener(type, listener, OPTIONS);
}

/** Adds the listeners again, because `document.open()` removes them all. Adding one twice has no effect. */
export function listenAgain() {
  for (const [type, listener] of listeners) window.addEventListener(type, listener, OPTIONS);
}

/** @param {() => void} cleanUp */
export function onStop(cleanUp) {
  lifetime.signal.addEventListener("abort", cleanUp);
}

export function stopListening() {
  lifetime.abort();
}

/**
 * The event's innermost target. Seen from outside a closed shadow root, an event names only the host.
 * @param {Event} event
 * @returns {Element}
 */
export function targetOf(event) {
  // An untrusted event is not cached, because the page can dispatch it again on another element.
  if (!event.isTrusted) return findSubject(event);
  const subject = subjects.get(event) ?? findSubject(event);
  subjects.set(event, subject);
  return subject;
}

/** @param {Event} event */
function findSubject(event) {
  const first = event.composedPath()[0];
  const element = first instanceof Element ? first : document.documentElement;
  const isPointed = event instanceof MouseEvent && (event.type !== "click" || event.detail > 0);
  return descend(element, (root) => (isPointed ? root.elementFromPoint(event.clientX, event.clientY) : root.activeElement));
}

/**
 * Descends through shadow roots for as long as `pick` finds an element in them.
 * @param {Element} element
 * @param {(root: ShadowRoot) => Element | null} pick
 * @returns {Element}
 */
export function descend(element, pick) {
  const root = shadowRootOf(element);
  const inner = root && pick(root);
  return inner && rootOf(inner) === root ? descend(inner, pick) : element;
}
