// Copies an element's neighbourhood into a flat list, from which Rust works out role, name, selector and context.

import { addClues } from "./capture-clues.js";
import { flatChildrenOf, flatParentOf, labelsOf } from "./capture-dom.js";
import { MAX_STRING, bounded, copyElement, copyGenerated } from "./capture-element.js";
import { choicesAt, repeats, rowsAround } from "./capture-peers.js";
import { attributeOf, boxOf, findById, matches, parentElementOf, parentNodeOf, tagOf } from "./dom.js";

/**
 * @typedef {import("./capture-element.js").Copy} Copy
 * @typedef {{ subject: number, nodes: Copy[] }} Capture Links between nodes are places in `nodes`.
 * @typedef {{ left: number, hiddenToo?: boolean }} Allowance How many more nodes a subtree may take.
 */

/** Content stops being copied once a capture holds this many elements. */
const MAX_ELEMENTS = 400;
const MAX_ANCESTORS = 1000;
const MAX_DEPTH = 32;
const MAX_REFERENCES = 12;
/** Allowances, in elements and texts. */
const CONTENT = 100;
const SURROUNDINGS = 120;
const REFERENCE = 60;
const PEER = 16;

const NEVER_SHOWN = /^(?:script|style|template|noscript|link|meta|head)$/;
/** Their children are a value, a fallback or a list, none of which is shown as text. */
const OPAQUE = /^(?:textarea|select|input|img|br|iframe|video|audio|datalist)$/;
/** Anything that Rust might take for the control, the row or the card around the subject. */
const MAY_MATTER =
  "a, button, label, summary, option, li, tr, article, [role], [tabindex], [draggable], [jsaction], [ng-click]," +
  "[onclick], [ondblclick], [oncontextmenu], [onmousedown], [onmouseup], [onpointerdown], [onpointerup]," +
  "[class*=card i]";

/**
 * @param {Element} element The innermost element that an event hit.
 * @returns {Capture}
 */
export function capture(element) {
  const copier = new Copier();
  const subject = copier.place(element);
  const line = copier.lineOf(element);
  const label = line.find((node) => node instanceof HTMLLabelElement);
  const control = label?.control;
  if (control) copier.copyOf(label).control = copier.place(control);
  // What a step may be about: these get a box and what a selector needs.
  const located = [...new Set([element, ...(control ? [control] : []), ...line, ...copier.lineOf(control)])];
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
  /** @type {Copy[]} A parent always stands before its children. */
  nodes = [];
  /** @type {Element[]} */
  elements = [];
  /** @type {Map<Element, number>} */
  places = new Map();

  /**
   * Copies the element and its ancestors, without their content.
   * @param {Element} element
   * @returns {number}
   */
  place(element) {
    const missing = [];
    let known = /** @type {Element | null} */ (element);
    for (; known && !this.places.has(known) && missing.length < MAX_ANCESTORS; known = flatParentOf(known)) {
      missing.push(known);
    }
    let place = known ? this.places.get(known) : undefined;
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
      else if (above instanceof Element && above !== this.elements[parent]) copy.host = this.places.get(above);
    }
    this.places.set(element, this.nodes.length);
    this.elements.push(element);
    return this.nodes.push(copy) - 1;
  }

  /** @param {Element} element */
  copyOf(element) {
    return this.nodes[this.place(element)];
  }

  /**
   * The element and its ancestors as they are rendered, innermost first.
   * @param {Element | null | undefined} element
   * @returns {Element[]}
   */
  lineOf(element) {
    const line = [];
    for (let at = element ? this.place(element) : undefined; at !== undefined; at = this.nodes[at].parent) {
      line.push(this.elements[at]);
    }
    return line;
  }

  /** @param {Element} element */
  locate(element) {
    const copy = this.copyOf(element);
    const { x, y, width, height } = boxOf(element);
    copy.rect = [x, y, width, height].map(Math.round);
    const { cursor, position } = getComputedStyle(element);
    if (cursor === "pointer") copy.pointer = true;
    if (position === "absolute" || position === "fixed") copy.floats = true;
    if (repeats(element)) copy.repeats = true;
  }

  /**
   * Copies the element's content, as far as the allowance goes.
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
      const known = child instanceof Element ? this.places.get(child) : undefined;
      if (allowance.left-- <= 0 || depth > MAX_DEPTH || (known === undefined && this.nodes.length >= MAX_ELEMENTS)) {
        partial = true;
        break;
      }
      if (child instanceof Text) {
        // Frameworks split a text into several nodes. Joined, a secret in it can be found.
        const earlier = typeof children.at(-1) === "string" ? children.pop() : "";
        children.push(bounded(earlier + child.substringData(0, MAX_STRING + 1)));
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
   * @param {number} allowance For each of them.
   * @param {boolean} hiddenToo
   * @returns {number[]}
   */
  fillEach(elements, allowance, hiddenToo) {
    return elements
      .filter((element) => this.places.has(element) || this.nodes.length < MAX_ELEMENTS + MAX_ANCESTORS)
      .map((element) => {
        this.fill(element, { left: allowance, hiddenToo });
        return this.place(element);
      });
  }

  /** @param {Element} element */
  addLabels(element) {
    const labels = labelsOf(element).slice(0, MAX_REFERENCES);
    if (labels.length === 0) return;
    const places = this.fillEach(labels, REFERENCE, true);
    this.copyOf(element).labels = places;
    for (const place of places) this.nodes[place].control = this.place(element);
  }

  /**
   * Copies what stands beside the innermost option of the line, or else beside a row of a list that floats.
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
    const lists = this.lineOf(row).slice(1, 4);
    if (lists.some((list) => this.copyOf(list).floats || /suggest|complete|typeahead/i.test(namesOf(list)))) {
      this.copyOf(row).peers = this.fillEach(rowsAround(row), PEER, false);
    }
  }

  /** Follows aria-labelledby and aria-owns from all that was copied. Names take one such step and no more. */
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
  // A script that assigns the elements themselves leaves the attribute empty.
  if (ids === "" && attribute === "aria-labelledby") {
    return (Reflect.get(Element.prototype, "ariaLabelledByElements", element) ?? []).slice(0, MAX_REFERENCES);
  }
  return ids
    .trim()
    .split(/\s+/, MAX_REFERENCES)
    .flatMap((id) => findById(element, id) ?? []);
}
