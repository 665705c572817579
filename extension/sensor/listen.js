// Listening to the page: ahead of its own handlers, through shadow roots, and with each failure contained.

import { rootOf } from "./dom.js";
import { post } from "./link.js";
import { shadowRootOf } from "./nodes.js";

const lifetime = new AbortController();
const OPTIONS = { capture: true, passive: true, signal: lifetime.signal };

/** These events do not leave a shadow tree, so each root that becomes known needs listeners of its own. */
const UNCOMPOSED = ["change", "submit", "scrollend"];

/** @type {[string, EventListener][]} */
const listeners = [];
/**
 * Several listeners ask about one event, and looking for a closed root is slow.
 * @type {WeakMap<Event, Element>}
 */
const subjects = new WeakMap();

/**
 * Wraps a task so that a failure in it becomes a gap in the trace, and costs nothing else.
 * @template {any[]} Arguments
 * @param {(...args: Arguments) => void} task
 * @returns {(...args: Arguments) => void}
 */
export function contained(task) {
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
  const listener = /** @type {EventListener} */ (contained(handler));
  listeners.push([type, listener]);
  window.addEventListener(type, listener, OPTIONS);
}

/**
 * Listens only to what the browser itself dispatched.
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
  target.addEventListener(type, contained(handler), OPTIONS);
}

/** @param {ShadowRoot} root */
export function listenIn(root) {
  for (const [type, listener] of listeners) if (UNCOMPOSED.includes(type)) root.addEventListener(type, listener, OPTIONS);
}

/** `document.open()` drops every listener. Adding one that is still there does nothing. */
export function listenAgain() {
  for (const [type, listener] of listeners) window.addEventListener(type, listener, OPTIONS);
}

/** @param {() => void} cleanUp */
export function atEnd(cleanUp) {
  lifetime.signal.addEventListener("abort", cleanUp);
}

export function stopListening() {
  lifetime.abort();
}

/**
 * The element that an event is really about. From outside a closed root, the event names only the host.
 * @param {Event} event
 * @returns {Element}
 */
export function subjectOf(event) {
  // An event that the page made up can be dispatched again, elsewhere.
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
 * Goes down through shadow roots for as long as `pick` finds an element in them.
 * @param {Element} element
 * @param {(root: ShadowRoot) => Element | null} pick
 * @returns {Element}
 */
export function descend(element, pick) {
  const root = shadowRootOf(element);
  const inner = root && pick(root);
  return inner && rootOf(inner) === root ? descend(inner, pick) : element;
}
