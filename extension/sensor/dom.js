// Reads the DOM through its prototypes. A form's fields shadow the form's own properties, so `form.parentNode` may be
// an <input name="parentNode">.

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
export const lastElementOf = getter(Element.prototype, "lastElementChild");
export const childCountOf = getter(Element.prototype, "childElementCount");
export const firstChildOf = getter(Node.prototype, "firstChild");
export const lastChildOf = getter(Node.prototype, "lastChild");
export const previousSiblingOf = getter(Node.prototype, "previousSibling");
export const nextSiblingOf = getter(Node.prototype, "nextSibling");
export const isConnected = getter(Node.prototype, "isConnected");
export const textOf = getter(Node.prototype, "textContent");
export const openRootOf = getter(Element.prototype, "shadowRoot");
const isContentEditable = getter(HTMLElement.prototype, "isContentEditable");

/** @type {(element: Element, name: string) => string | null} */
export const attributeOf = (element, name) => Element.prototype.getAttribute.call(element, name);

/** @type {(element: Element) => boolean} */
export const hasAttributes = (element) => Element.prototype.hasAttributes.call(element);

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

/** @type {(element: Element, selector: string) => Element | null} */
export const queryFirst = (element, selector) => Element.prototype.querySelector.call(element, selector);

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

/** @type {(element: Element, selector: string) => boolean} */
export const matches = (element, selector) => Element.prototype.matches.call(element, selector);

/**
 * The element, if it matches, and all matches below it in the same tree.
 * @param {Element | ShadowRoot} scope
 * @param {string} selector
 * @returns {Element[]}
 */
export function findAll(scope, selector) {
  const below = [...queryAll(scope, selector)];
  return scope instanceof Element && matches(scope, selector) ? [scope, ...below] : below;
}

/**
 * Whether the element, or one below it in the same tree, matches.
 * @type {(element: Element, selector: string) => boolean}
 */
export const holds = (element, selector) => matches(element, selector) || queryFirst(element, selector) !== null;

/**
 * The collection is lazy, so reading its first items costs the same on a page of any size.
 * @type {(element: Element, tag: string) => HTMLCollectionOf<Element>}
 */
export const descendantsOf = (element, tag) => Element.prototype.getElementsByTagName.call(element, tag);

/**
 * The labels of a document or a shadow root. The browser keeps a document's collection until the page changes.
 * @param {Document | ShadowRoot} root
 * @returns {ArrayLike<Element> & Iterable<Element>}
 */
export const labelsIn = (root) => (root instanceof Document ? Document.prototype.getElementsByTagName.call(root, "label") : queryAll(root, "label"));

/** @type {(element: Element) => boolean} */
export const isFloating = (element) => ["absolute", "fixed"].includes(getComputedStyle(element).position);

/**
 * The distance between two boxes in pixels, which is 0 if they touch or overlap.
 * @type {(a: DOMRect, b: DOMRect) => number}
 */
export const gapBetween = (a, b) => Math.round(Math.max(0, a.left - b.right, b.left - a.right, a.top - b.bottom, b.top - a.bottom));

/**
 * Whether the element or its content has a box. With `display: contents`, only the content has.
 * @param {Element} element
 * @param {CheckVisibilityOptions} [options]
 */
export function isRendered(element, options) {
  return Element.prototype.checkVisibility.call(element, options) || getComputedStyle(element).display === "contents";
}
