// Reads the DOM through its prototypes. A form's fields shadow the form's own properties, so `form.parentNode` may be
// an <input name="parentNode">.

import { shadowRootOf } from "./nodes.js";

/**
 * @template {object} T
 * @template {keyof T} K
 * @param {T} prototype
 * @param {K} name
 * @returns {(node: T) => T[K]}
 */
function getter(prototype, name) {
  const get = /** @type {() => T[K]} */ (Object.getOwnPropertyDescriptor(prototype, name)?.get);
  return (node) => get.call(node);
}

export const parentNodeOf = getter(Node.prototype, "parentNode");
export const parentElementOf = getter(Node.prototype, "parentElement");
export const tagOf = getter(Element.prototype, "localName");
export const previousOf = getter(Element.prototype, "previousElementSibling");
export const nextOf = getter(Element.prototype, "nextElementSibling");
const firstChildOf = getter(Node.prototype, "firstChild");
const nextSiblingOf = getter(Node.prototype, "nextSibling");
const isContentEditable = getter(HTMLElement.prototype, "isContentEditable");

/** @type {(element: Element, name: string) => string | null} */
export const attributeOf = (element, name) => Element.prototype.getAttribute.call(element, name);

/** @type {(element: Element) => string[]} */
export const attributeNamesOf = (element) => Element.prototype.getAttributeNames.call(element);

/** @type {(element: Element, selector: string) => Element | null} */
export const closest = (element, selector) => Element.prototype.closest.call(element, selector);

/** @type {(element: Element) => DOMRect} */
export const boxOf = (element) => Element.prototype.getBoundingClientRect.call(element);

/** @type {(element: Element) => Node} */
export const rootOf = (element) => Node.prototype.getRootNode.call(element);

/** @type {(element: Element | null) => boolean} */
export const isEditable = (element) => element instanceof HTMLElement && isContentEditable(element);

/**
 * @param {Node} scope A document, shadow root or element.
 * @param {string} selector
 * @returns {NodeListOf<Element>}
 */
export function queryAll(scope, selector) {
  const kind = scope instanceof Element ? Element : scope instanceof Document ? Document : DocumentFragment;
  return kind.prototype.querySelectorAll.call(scope, selector);
}

/**
 * The element with this id in the document or shadow root of `near`.
 * @param {Element} near
 * @param {string} id
 * @returns {Element | null}
 */
export function findById(near, id) {
  const root = rootOf(near);
  if (root instanceof Document) return Document.prototype.getElementById.call(root, id);
  return root instanceof DocumentFragment ? root.getElementById(id) : null;
}

/**
 * @param {Element} element
 * @returns {Element[]}
 */
export function labelsOf(element) {
  if (element instanceof HTMLFormElement) return [];
  if ("labels" in element && element.labels instanceof NodeList) return /** @type {Element[]} */ ([...element.labels]);
  if (!tagOf(element).includes("-")) return [];
  // A custom element can be a form control too, but only its labels tell us so.
  const named = element.id ? queryAll(rootOf(element), `label[for="${CSS.escape(element.id)}"]`) : [];
  const near = [...new Set([closest(element, "label"), ...named])];
  return near.filter((label) => label instanceof HTMLLabelElement).filter((label) => label.control === element);
}

/** Asking for a closed root is a call into the extension system, so only elements that can have one are asked. */
const MAY_HOST = /-|^(?:div|span|p|h[1-6]|article|aside|blockquote|body|footer|header|main|nav|section)$/;

/** @type {(element: Element) => ShadowRoot | null} */
const shadowOf = (element) => (MAY_HOST.test(tagOf(element)) ? shadowRootOf(element) : null);

/**
 * The parent in the tree as it is rendered: a slot, a shadow host or the plain parent.
 * @param {Element} element
 * @returns {Element | null}
 */
export function flatParentOf(element) {
  const parent = parentNodeOf(element);
  if (parent instanceof ShadowRoot) return parent.host;
  if (!(parent instanceof Element)) return null;
  const shadow = shadowOf(parent);
  if (!shadow) return parent;
  // `assignedSlot` does not tell of slots in closed roots.
  const slots = /** @type {HTMLSlotElement[]} */ ([...queryAll(shadow, "slot")]);
  return slots.find((slot) => slot instanceof HTMLSlotElement && slot.assignedElements().includes(element)) ?? parent;
}

/**
 * The children in the tree as it is rendered.
 * @param {Element} element
 * @returns {Generator<Node>}
 */
export function* flatChildrenOf(element) {
  const assigned = element instanceof HTMLSlotElement ? element.assignedNodes() : [];
  if (assigned.length > 0) return yield* assigned;
  for (let child = firstChildOf(shadowOf(element) ?? element); child; child = nextSiblingOf(child)) yield child;
}
