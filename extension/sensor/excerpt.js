// Makes an excerpt: a copy of the rows around an element, of their nearest neighbours, and of the headings of their
// columns and lists. wasm/src/rows/ describes the rows from it. The neighbours are chosen here, because the
// alternative is to send the worker the whole list.

import { flatChildrenOf, flatParentOf, labelsOf } from "./capture-dom.js";
import { bounded, copyElement } from "./capture-element.js";
import { attributeOf, childCountOf, closest, descendantsOf, isRendered, matches, nextOf, previousOf, queryAll, queryFirst, tagOf } from "./dom.js";

/** @typedef {import("./capture-element.js").Copy} Copy */

const MAX_LEVELS = 3;
const MAX_ANCESTORS = 16;
const NEIGHBOURS = 4;
/** How many siblings on each side are looked at to find the like ones. */
const MAX_SEARCHED = 12;
/** An element with more descendants than this is a section of the page, and no row. */
const MAX_ROW_ELEMENTS = 600;
/** Budgets, counted in elements. */
const ROW = 200;
const HEADING = 40;
const MAX_ELEMENTS = 1500;

const MARKED_ROWS = "tr, li, article, [role=row], [role=listitem], [role=article], [role=option], [role=treeitem], [role^=menuitem], [role=tab]";
const NEVER_ROWS = "td, td ~ th, th:has(~ td), tbody, thead, svg :not(g, a), [role=cell], [role=gridcell], [role=rowgroup]";
const HEADINGS = "h1, h2, h3, h4, h5, h6, [role=heading]";
const LIMITS = "body, main, dialog, [role=dialog]";
const CONTROLS = "a, button, input, select, textarea, label, [role], [tabindex], [onclick]";
const NEVER_SHOWN = /^(?:script|style|template|noscript|path)$/;
const OPAQUE = /^(?:textarea|select|input|img|iframe|video|audio)$/;

/**
 * @param {Element} element
 * @param {boolean} isDrop Something is dropped on the element, so a table's cell counts as a row: it may be a board's column.
 * @returns {import("./capture.js").Capture | null} Null if the element is in no row.
 */
export function excerptAround(element, isDrop = false) {
  const line = lineOf(element);
  const control = line.slice(0, 4).find((node) => matches(node, CONTROLS)) ?? element;
  /** @type {Map<Element, number>} The elements to copy with their content, each with its budget. */
  const wholes = new Map();
  const rows = new Set();
  for (const row of line.slice(0, MAX_ANCESTORS)) {
    if (rows.size === MAX_LEVELS || matches(row, LIMITS) || descendantsOf(row, "*").item(MAX_ROW_ELEMENTS)) break;
    const neighbours = matches(row, NEVER_ROWS) && !(isDrop && tagOf(row) === "td") ? [] : neighboursOf(row, line.slice(line.indexOf(control), Math.max(line.indexOf(row), 0)));
    if (neighbours.length === 0 && !matches(row, MARKED_ROWS)) continue;
    rows.add(row);
    for (const heading of [...headingsOf(row), ...[row, ...neighbours].flatMap(sectionHeadingOf)]) if (!wholes.has(heading)) wholes.set(heading, HEADING);
    for (const one of [row, ...neighbours]) for (const part of [...partsOf(one), ...labelsOf(one)]) wholes.set(part, ROW);
  }
  if (rows.size === 0) return null;
  const copier = new ExcerptCopier(wholes, element);
  copier.add(line[line.length - 1], undefined, null);
  for (const row of rows) copier.mark(row, { repeats: true });
  copier.linkLabels();
  return { subject: copier.indices.get(element) ?? 0, nodes: copier.nodes };
}

/** @param {Element} element */
function lineOf(element) {
  const line = [];
  for (let node = /** @type {Element | null} */ (element); node; node = flatParentOf(node)) line.push(node);
  return line;
}

/**
 * The nearest siblings that look like the row, if they are built like it.
 * @param {Element} row
 * @param {Element[]} way The control and its ancestors inside the row, innermost first.
 */
function neighboursOf(row, way) {
  const classesOf = (/** @type {Element} */ element) => [...(attributeOf(element, "class")?.match(/\S+/g) ?? [])];
  const own = classesOf(row);
  const isMarked = matches(row, `td, ${MARKED_ROWS}`);
  const isLike = (/** @type {Element} */ other) =>
    tagOf(other) === tagOf(row) && isRendered(other) && (isMarked || own.length + classesOf(other).length === 0 || classesOf(other).some((name) => own.includes(name)));
  const [before, after] = [previousOf, nextOf].map((step) => {
    const found = [];
    for (let other = step(row), n = 0; other && n < MAX_SEARCHED && found.length < NEIGHBOURS; other = step(other), n++) if (isLike(other)) found.push(other);
    return found;
  });
  const near = [0, 1, 2, 3].flatMap((at) => [after[at], before[at]]).filter(Boolean).slice(0, NEIGHBOURS);
  const path = `:scope${way.toReversed().map((node) => ` > ${CSS.escape(tagOf(node))}`).join("")}`;
  const hasCounterpart = (/** @type {Element} */ other) => way.length === 0 || queryFirst(other, path) !== null;
  const isTwin = (/** @type {Element} */ other) => own.length > 0 && classesOf(other)[0] === own[0] && Math.abs(childCountOf(other) - childCountOf(row)) <= 1;
  return isMarked || near.some(hasCounterpart) || near.filter(isTwin).length >= 2 ? near : [];
}

/**
 * A grid with pinned columns has one element for each part of a row.
 * @param {Element} row
 */
function partsOf(row) {
  const index = attributeOf(row, "aria-rowindex");
  const grid = index && closest(row, "[role=grid], [role=treegrid], [role=table]");
  return grid ? [...queryAll(grid, `[role=row][aria-rowindex="${CSS.escape(index)}"]`)] : [row];
}

/**
 * The headings of the row's columns, and the elements that may be its list's caption.
 * @param {Element} row
 */
function headingsOf(row) {
  const table = matches(row, "td, tr, [role=row]") ? closest(row, "table, [role=table], [role=grid], [role=treegrid]") : null;
  const header = table && (queryFirst(table, "thead tr") ?? queryFirst(table, "tr"));
  const cells = header ? queryAll(header, ":scope > *") : table ? queryAll(table, "[role=columnheader]") : [];
  const titles = lineOf(row).slice(1, 5).flatMap((list) => [queryFirst(list, ":scope > *"), previousOf(list)]);
  const isTitle = (/** @type {Element} */ title) => matches(title, `legend, caption, label, ${HEADINGS}`);
  return [...Array.prototype.slice.call(cells, 0, 40), ...titles.filter((title) => title !== null).filter(isTitle)];
}

/** @param {Element} row */
function sectionHeadingOf(row) {
  for (let other = previousOf(row), n = 0; other && n < MAX_SEARCHED; other = previousOf(other), n++) {
    const heading = [other, queryFirst(other, ":scope > *")].find((one) => one && matches(one, HEADINGS));
    if (heading) return [heading];
  }
  return [];
}

class ExcerptCopier {
  /** @type {Copy[]} */
  nodes = [];
  /** @type {Map<Element, number>} */
  indices = new Map();
  /** @type {Map<Element, Element[]>} For each ancestor of something wanted, its children that lead there. */
  ways = new Map();

  /**
   * @param {Map<Element, number>} wholes
   * @param {Element} subject
   */
  constructor(wholes, subject) {
    this.wholes = wholes;
    for (const wanted of [subject, ...wholes.keys()]) {
      for (let child = wanted, parent = flatParentOf(child); parent; child = parent, parent = flatParentOf(parent)) {
        const known = this.ways.get(parent);
        this.ways.set(parent, [...new Set([...(known ?? []), child])]);
        if (known) break;
      }
    }
  }

  /**
   * @param {Element} element
   * @param {number | undefined} parent
   * @param {{ left: number } | null} allowance Null outside the elements that are copied with their content.
   */
  add(element, parent, allowance) {
    /** @type {Copy} */
    const copy = { ...copyElement(element, getComputedStyle(element)), parent };
    const place = this.nodes.push(copy) - 1;
    this.indices.set(element, place);
    const budget = this.wholes.get(element);
    if (budget && budget > (allowance?.left ?? 0)) allowance = { left: budget };
    const ways = (this.ways.get(element) ?? []).toSorted((a, b) => (a.compareDocumentPosition(b) & Node.DOCUMENT_POSITION_FOLLOWING ? -1 : 1));
    /** @type {(number | string)[]} */
    const children = (copy.children = []);
    for (const child of OPAQUE.test(copy.tag) ? [] : allowance ? flatChildrenOf(element) : ways) {
      if (child instanceof Text) children.push(bounded((typeof children.at(-1) === "string" ? children.pop() : "") + child.data));
      if (!(child instanceof Element) || NEVER_SHOWN.test(tagOf(child))) continue;
      if (ways.includes(child) || (allowance && allowance.left-- > 0 && this.nodes.length < MAX_ELEMENTS)) children.push(this.add(child, place, allowance));
    }
    return place;
  }

  /**
   * @param {Element} element
   * @param {Partial<Copy>} facts
   */
  mark(element, facts) {
    Object.assign(this.nodes[this.indices.get(element) ?? -1] ?? {}, facts);
  }

  linkLabels() {
    for (const [label, place] of this.indices) {
      const control = label instanceof HTMLLabelElement && label.control && this.indices.get(label.control);
      if (!control) continue;
      (this.nodes[control].labels ??= []).push(place);
      this.nodes[place].control = control;
    }
  }
}
