// Makes a capture: a flat copy of an element, its ancestors and the nearby content. Rust works out the element's role,
// name, selector and context from it.

import { flatChildrenOf, flatParentOf, labelsOf } from "./capture-dom.js";
import { bounded, copyElement, copyGenerated } from "./capture-element.js";
import { choicesAt, repeats, rowsAround } from "./capture-options.js";
import { addClues } from "./capture-selectors.js";
import { attributeOf, boxOf, findById, matches, parentElementOf, parentNodeOf, tagOf } from "./dom.js";
import { HANDLER_ATTRIBUTES, MAX_CAPTURED_ANCESTORS, MAX_CAPTURED_STRING } from "./generated-constants.js";

/**
 * @typedef {import("./capture-element.js").Copy} Copy
 * @typedef {{ subject: number, nodes: Copy[] }} Capture Nodes refer to each other by their index in `nodes`.
 * @typedef {{ left: number, hiddenToo?: boolean }} Allowance How many more nodes of a subtree may be copied.
 */

/** No more content is copied once a capture holds this many elements. */
const MAX_ELEMENTS = 400;
const MAX_DEPTH = 32;
const MAX_REFERENCES = 12;
/** Budgets for the parts of a capture, counted in elements and text nodes. */
const CONTENT = 100;
const SURROUNDINGS = 120;
const REFERENCE = 60;
const PEER = 16;

const NEVER_SHOWN = /^(?:script|style|template|noscript|link|meta|head)$/;
/** The children of these tags are a value, a fallback or a list, and are not shown as text. */
const OPAQUE = /^(?:textarea|select|input|img|br|iframe|video|audio|datalist)$/;
/** Any element that Rust might take for the control, the row or the card around the subject. */
const MAY_MATTER =
  "a, button, label, summary, option, li, tr, article, [role], [tabindex], [draggable], [class*=card i]," +
  HANDLER_ATTRIBUTES.map((name) => `[${name}]`).join();

/**
 * @param {Element} element The innermost element that an event hit.
 * @returns {Capture}
 */
export function capture(element) {
  const copier = new Copier();
  const subject = copier.place(element);
  const line = copier.selfAndAncestors(element);
  const label = line.find((node) => node instanceof HTMLLabelElement);
  const control = label?.control;
  if (control) copier.copyOf(label).control = copier.place(control);
  // Any of these may become the step's target, so each gets its box and its selector tests.
  const located = [...new Set([element, ...(control ? [control] : []), ...line, ...copier.selfAndAncestors(control)])];
  for (const node of located) copier.locate(node);

  copier.fill(element, { left: CONTENT, hiddenToo: copier.copyOf(element).display === "none" });
  for (const node of located) copier.addLabels(node);
  copier.addPeers(control ? [control, ...line] : line);
  const surroundings = { left: SURROUNDINGS };
  for (const node of line) {
    const copy = copier.copyOf(node);
    if (copy.pointer || copy.repeats || matches(node, MAY_MATTER)) copier.fill(node, surroundings);
  }
  copier.addReferences();
  addClues(located.map((node) => [node, copier.copyOf(node)]));
  return { subject, nodes: copier.nodes };
}

class Copier {
  /** @type {Copy[]} A parent always comes before its children. */
  nodes = [];
  /** @type {Element[]} */
  elements = [];
  /** @type {Map<Element, number>} */
  indices = new Map();

  /**
   * Copies the element and its ancestors, without their content, and returns the element's index.
   * @param {Element} element
   * @returns {number}
   */
  place(element) {
    const missing = [];
    let known = /** @type {Element | null} */ (element);
    for (; known && !this.indices.has(known) && missing.length < MAX_CAPTURED_ANCESTORS; known = flatParentOf(known)) {
      missing.push(known);
    }
    let place = known ? this.indices.get(known) : undefined;
    for (const node of missing.reverse()) place = this.add(node, place);
    return /** @type {number} */ (place);
  }

  /**
   * @param {Element} element
   * @param {number | undefined} parent
   * @returns {number}
   */
  add(element, parent) {
    const copy = copyElement(element, getComputedStyle(element));
    if (parent !== undefined) {
      copy.parent = parent;
      const above = parentNodeOf(element);
      if (above instanceof ShadowRoot) copy.top = true;
      else if (above instanceof Element && above !== this.elements[parent]) copy.host = this.indices.get(above);
    }
    this.indices.set(element, this.nodes.length);
    this.elements.push(element);
    return this.nodes.push(copy) - 1;
  }

  /** @param {Element} element */
  copyOf(element) {
    return this.nodes[this.place(element)];
  }

  /**
   * The element and its ancestors in the flat tree, innermost first.
   * @param {Element | null | undefined} element
   * @returns {Element[]}
   */
  selfAndAncestors(element) {
    const line = [];
    for (let at = element ? this.place(element) : undefined; at !== undefined; at = this.nodes[at].parent) {
      line.push(this.elements[at]);
    }
    return line;
  }

  /**
   * Adds the element's box and the styles that hint at its purpose.
   * @param {Element} element
   */
  locate(element) {
    const copy = this.copyOf(element);
    const { x, y, width, height } = boxOf(element);
    copy.rect = [x, y, width, height].map(Math.round);
    if (getComputedStyle(element).cursor === "pointer") copy.pointer = true;
    if (repeats(element)) copy.repeats = true;
  }

  /**
   * Copies the element's content, until the budget is used up.
   * @param {Element} element
   * @param {Allowance} allowance
   */
  fill(element, allowance, depth = 0) {
    const place = this.place(element);
    const copy = this.nodes[place];
    if (OPAQUE.test(copy.tag) || (copy.children && !copy.partial)) return;
    if (copy.children && allowance.left < REFERENCE) return;
    if (!copy.svg) copyGenerated(element, copy);
    /** @type {(number | string)[]} */
    const children = [];
    let partial = false;
    for (const child of flatChildrenOf(element)) {
      const known = child instanceof Element ? this.indices.get(child) : undefined;
      if (allowance.left-- <= 0 || depth > MAX_DEPTH || (known === undefined && this.nodes.length >= MAX_ELEMENTS)) {
        partial = true;
        break;
      }
      if (child instanceof Text) {
        // Frameworks split a text into several nodes. They are joined so that the redactor can find a secret that spans
        // them.
        const earlier = typeof children.at(-1) === "string" ? children.pop() : "";
        children.push(bounded(earlier + child.substringData(0, MAX_CAPTURED_STRING + 1)));
      } else if (child instanceof Element && !NEVER_SHOWN.test(tagOf(child))) {
        const at = known ?? this.add(child, place);
        children.push(at);
        const { display, svg } = this.nodes[at];
        if (display !== "none" || svg || allowance.hiddenToo) this.fill(child, allowance, depth + 1);
        partial ||= this.nodes[at].partial === true;
      }
    }
    if (children.length >= (copy.children?.length ?? 0)) copy.children = children;
    if (partial) copy.partial = true;
    else delete copy.partial;
  }

  /**
   * @param {Element[]} elements
   * @param {number} allowance The budget for each element.
   * @param {boolean} hiddenToo
   * @returns {number[]}
   */
  fillEach(elements, allowance, hiddenToo) {
    return elements
      .filter((element) => this.indices.has(element) || this.nodes.length < MAX_ELEMENTS + MAX_CAPTURED_ANCESTORS)
      .map((element) => {
        this.fill(element, { left: allowance, hiddenToo });
        return this.place(element);
      });
  }

  /** @param {Element} element */
  addLabels(element) {
    const labels = labelsOf(element).slice(0, MAX_REFERENCES);
    if (labels.length === 0) return;
    const indices = this.fillEach(labels, REFERENCE, true);
    this.copyOf(element).labels = indices;
    for (const place of indices) this.nodes[place].control = this.place(element);
  }

  /**
   * Copies the alternatives to the innermost option among these elements, or else to a row of a pop-up list.
   * @param {Element[]} line
   */
  addPeers(line) {
    for (const element of line) {
      const choices = choicesAt(element);
      if (!choices) continue;
      this.copyOf(element).peers = this.fillEach(choices, PEER, false);
      for (const choice of choices) if (choice !== element) this.addLabels(choice);
      return;
    }
    const near = line.slice(0, 8);
    const row = near.find((node) => tagOf(node) === "li") ?? near.find((node) => this.copyOf(node).repeats);
    if (!row || !parentElementOf(row)) return;
    const lists = this.selfAndAncestors(row).slice(1, 4);
    if (lists.some((list) => this.copyOf(list).floats || /suggest|complete|typeahead/i.test(namesOf(list)))) {
      this.copyOf(row).peers = this.fillEach(rowsAround(row), PEER, false);
    }
  }

  /** Follows aria-labelledby and aria-owns from every copied element. An accessible name follows only one such hop. */
  addReferences() {
    for (const element of this.elements.slice()) {
      const labelling = referencesOf(element, "aria-labelledby");
      if (labelling.length > 0) this.copyOf(element).labelledby = this.fillEach(labelling, REFERENCE, true);
      const owned = referencesOf(element, "aria-owns");
      if (owned.length > 0) this.copyOf(element).owns = this.fillEach(owned, PEER, false);
    }
  }
}

/** @type {(element: Element) => string} */
const namesOf = (element) => `${attributeOf(element, "id")} ${attributeOf(element, "class")}`;

/**
 * @param {Element} element
 * @param {string} attribute
 * @returns {Element[]}
 */
function referencesOf(element, attribute) {
  const ids = attributeOf(element, attribute);
  if (ids === null) return [];
  // A script that assigns `ariaLabelledByElements` leaves the attribute empty.
  if (ids === "" && attribute === "aria-labelledby") {
    return (Reflect.get(Element.prototype, "ariaLabelledByElements", element) ?? []).slice(0, MAX_REFERENCES);
  }
  return ids
    .trim()
    .split(/\s+/, MAX_REFERENCES)
    .flatMap((id) => findById(element, id) ?? []);
}
