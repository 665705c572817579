// Finds an element's labels, and walks the flat tree: the DOM as it is rendered, through slots and shadow roots.

import { closest, firstChildOf, nextSiblingOf, parentNodeOf, queryAll, rootOf, tagOf } from "./dom.js";
import { shadowRootOf } from "./nodes.js";

/**
 * @param {Element} element
 * @returns {Element[]}
 */
export function labelsOf(element) {
  if (element instanceof HTMLFormElement) return [];
  if ("labels" in element && element.labels instanceof NodeList) return /** @type {Element[]} */ ([...element.labels]);
  if (!tagOf(element).includes("-")) return [];
  // A custom element can be a form control too, but only a label's `control` shows that it is one.
  const named = element.id ? queryAll(rootOf(element), `label[for="${CSS.escape(element.id)}"]`) : [];
  const near = [...new Set([closest(element, "label"), ...named])];
  return near.filter((label) => label instanceof HTMLLabelElement).filter((label) => label.control === element);
}

/**
 * The parent in the flat tree: a slot, a shadow host or the plain parent.
 * @param {Element} element
 * @returns {Element | null}
 */
export function flatParentOf(element) {
  const parent = parentNodeOf(element);
  if (parent instanceof ShadowRoot) return parent.host;
  if (!(parent instanceof Element)) return null;
  const shadow = shadowRootOf(parent);
  if (!shadow) return parent;
  // `assignedSlot` is null for a slot in a closed root, so the slots are searched.
  const slots = /** @type {HTMLSlotElement[]} */ ([...queryAll(shadow, "slot")]);
  return slots.find((slot) => slot instanceof HTMLSlotElement && slot.assignedElements().includes(element)) ?? parent;
}

/**
 * The children in the flat tree.
 * @param {Element} element
 * @returns {Generator<Node>}
 */
export function* flatChildrenOf(element) {
  const assigned = element instanceof HTMLSlotElement ? element.assignedNodes() : [];
  if (assigned.length > 0) return yield* assigned;
  for (let child = firstChildOf(shadowRootOf(element) ?? element); child; child = nextSiblingOf(child)) yield child;
}
