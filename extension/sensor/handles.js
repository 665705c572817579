// Keeps the elements that a caller has been shown, so that the worker can refer to them again by id.

import { isConnected } from "./dom.js";
import { idOf } from "./nodes.js";

/** @type {Map<number, Element>} */
const handles = new Map();

/** @param {Element} element */
export function handleOf(element) {
  const id = idOf(element);
  handles.set(id, element);
  return id;
}

/** @param {number} id */
export function elementOf(id) {
  const element = handles.get(id);
  return element && isConnected(element) ? element : null;
}

export function dropDeadHandles() {
  for (const [id, element] of handles) if (!isConnected(element)) handles.delete(id);
}
