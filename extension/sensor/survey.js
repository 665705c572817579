// Makes a survey: a capture of all that is shown of a document, or of one element in it. It is built for speed, with
// one pass and one computed style for most elements.

import { copyGenerated } from "./capture-element.js";
import { repeats } from "./capture-options.js";
import { attributeNamesOf, attributeOf, boxOf, childCountOf, descendantsOf, findById, firstChildOf, hasAttributes, isEditable, matches, nextSiblingOf, queryAll, rootOf, tagOf } from "./dom.js";
import { findClosedRoots, knownRootOf, knownRoots, liveFrames } from "./dom-observer.js";
import { editorInputsIn, readEditor } from "./editor-text.js";
import { HANDLER_ATTRIBUTES } from "./generated-constants.js";
import { dropDeadHandles, handleOf } from "./handles.js";
import { hiddenUntilHover } from "./hover-styles.js";
import { descend } from "./listeners.js";
import { isListed, listedIn } from "./secret-selectors.js";
import { isFading } from "./settle.js";
import { copyListFacts } from "./survey-lists.js";
import { rowFilter } from "./survey-rows.js";
import { drawsContent, findCover, isAbove } from "./survey-visibility.js";

/** @typedef {import("./capture-element.js").Copy & Record<string, unknown>} Copy */
/** @typedef {{ boxes: boolean, for_matching: boolean, for_lists: boolean, words: string[] }} Wants */
/** @typedef {{ isNamed: boolean, hiddenToo: boolean, isAbove?: boolean }} Within What an element inherits from its ancestors. */

const MAX_DEPTH = 400;
const MAX_ELEMENTS = 300_000;
const MAX_TEXT = 100_000;
const MAX_OPTIONS = 1000;
const MAX_ICON_ATTRIBUTE = 300;
/** In a document of more elements than this, the rows of long lists that are not wanted are skipped. */
const HUGE = 15_000;
const LONG_LIST = 50;
/** This many rows are kept at each end of a list. Banners and dialogs are added there, and may be drawn anywhere. */
const ENDS_KEPT = 10;
/** Of the parts that appear on hover, a larger one is a menu, which is copied only once it is open. */
const MAX_HOVER_ELEMENTS = 40;

const words = (/** @type {string} */ list) => new Set(list.split(" "));
const SKIPPED = words("script style template noscript link meta head");
const OPAQUE = words("textarea select input img br iframe frame video audio object embed canvas");
/** The content of `::before` and `::after` matters only inside elements that take their name from their content. */
const NAMED = words("a button label summary legend h1 h2 h3 h4 h5 h6 th");
const COPIED = words("id role name type value title alt placeholder label href multiple size scope colspan summary tabindex draggable disabled readonly inert open");
/** These attributes may tell what an icon is. */
const ICON_ATTRIBUTE = /^(?:class|src|xlink:href|data-(?:icon|test-?id|tip|.*tooltip.*|.*title))$/;
const HANDLERS = new Set(HANDLER_ATTRIBUTES);

/**
 * @param {Element} top
 * @param {Wants} wants
 * @param {[number, number] | null} reach The top and bottom, in viewport coordinates, of the range that must be copied.
 */
export function survey(top, wants, reach) {
  dropDeadHandles();
  findClosedRoots();
  const isHuge = !!descendantsOf(top, "*").item(HUGE);
  const copier = new PageCopier(wants, isHuge && (reach || wants.words.length > 0) ? rowFilter(reach, wants.words) : null);
  if (!wants.for_matching) copier.measureAppearance(top, isHuge);
  copier.add(top, undefined, 0, { isNamed: false, hiddenToo: false });
  if (wants.for_lists && copier.nodes.length >= MAX_ELEMENTS) copier.nodes[0].partial = true;
  copier.link(top);
  return { capture: { subject: 0, nodes: copier.nodes }, height: innerHeight, skipped: copier.skipped, fades: isFading() };
}

class PageCopier {
  /** @type {Copy[]} */
  nodes = [];
  /** @type {Map<Element, number>} */
  indices = new Map();
  /** @type {Element[]} */
  referring = [];
  /** @type {Set<Node>} */
  roots = new Set([document]);
  hasListed = listedIn(document.documentElement).length > 0;

  /** @type {import("./survey-visibility.js").Cover | null} */
  cover = null;
  /** @type {Set<Element>} */
  shownOnHover = new Set();
  /** @type {Map<Element, string>} The text of each code editor, by its hidden input. */
  editorTexts = new Map();
  /** @type {Set<Node>} */
  editorNodes = new Set();
  textCount = 0;

  /** How many rows were skipped above and below the wanted range. */
  skipped = [0, 0];

  /**
   * @param {Wants} wants
   * @param {import("./survey-rows.js").RowFilter | null} sideOfSkipped
   */
  constructor(wants, sideOfSkipped) {
    this.wants = wants;
    this.sideOfSkipped = sideOfSkipped;
  }

  /**
   * Finds what makes the page look other than its DOM reads.
   * @param {Element} top
   * @param {boolean} isHuge Matching the hover rules against such a page would take too long.
   */
  measureAppearance(top, isHuge) {
    if (top === document.documentElement) this.cover = findCover();
    const roots = [document, ...knownRoots()];
    if (!isHuge) this.shownOnHover = new Set(roots.flatMap(hiddenUntilHover).filter((element) => !descendantsOf(element, "*").item(MAX_HOVER_ELEMENTS)));
    for (const input of roots.flatMap(editorInputsIn)) {
      const editor = readEditor(input);
      if (!editor) continue;
      this.editorTexts.set(input, editor.text.slice(0, MAX_TEXT));
      // A survey of a part of the editor has its text only as it is drawn.
      if (top.contains(input)) for (const node of editor.nodes) this.editorNodes.add(node);
    }
  }

  /** @param {Element} row */
  skips(row) {
    const side = this.sideOfSkipped?.(row) ?? null;
    if (side !== null) this.skipped[side]++;
    return side !== null;
  }

  /**
   * @param {Element} element
   * @param {number | undefined} parent
   * @param {number} depth
   * @param {Within} within
   * @returns {number} The copy's index, or -1 if the element is not shown.
   */
  add(element, parent, depth, within) {
    const tag = tagOf(element);
    if (SKIPPED.has(tag) || this.nodes.length >= MAX_ELEMENTS) return -1;
    const style = getComputedStyle(element);
    const display = style.display || "none";
    const isSvg = element instanceof SVGElement;
    const isShownOnHover = this.shownOnHover.has(element);
    if (display === "none" && !within.hiddenToo && !isSvg && !isShownOnHover) return -1;

    /** @type {Copy} */
    const copy = { id: handleOf(element), tag, parent };
    const place = this.nodes.push(copy) - 1;
    this.indices.set(element, place);
    if (isSvg) copy.svg = true;
    if (display !== "inline") copy.display = display;
    if (style.visibility !== "visible") copy.invisible = true;
    if (style.cursor === "pointer") copy.pointer = true;
    if ((this.hasListed || this.roots.size > 1) && isListed(element)) copy.listed = true;
    const hasRole = hasAttributes(element) && this.copyAttributes(element, copy);
    if (isShownOnHover) copy.on_hover = true;
    if (this.cover && !within.isAbove && (element === this.cover.element || isAbove(element, style, this.cover))) {
      within = { ...within, isAbove: true };
      copy.layer = element !== this.cover.element ? "above" : this.cover.dims ? "dimming_cover" : "cover";
    }
    // The parts of a grid's row are matched by their positions.
    if ((this.wants.boxes || (hasRole && attributeOf(element, "role") === "row")) && display !== "contents") {
      const { x, y, width, height } = boxOf(element);
      copy.rect = [x | 0, y | 0, width | 0, height | 0];
    }
    if (this.wants.for_lists) copyListFacts(element, style, copy);
    if (OPAQUE.has(tag) || this.editorTexts.has(element)) {
      copyControl(element, copy);
      if (this.editorTexts.has(element)) Object.assign(copy, { value: this.editorTexts.get(element), is_editor_input: true });
      else if (tag === "textarea" && overflows(element)) copy.scrolls = true;
      if (tag === "img") this.copyIconAttributes(element, copy);
      return place;
    }
    if (!within.isNamed && (hasRole || NAMED.has(tag))) within = { ...within, isNamed: true };
    if (within.isNamed && !isSvg) copyGenerated(element, copy);
    if ((within.isNamed || this.wants.for_matching) && !isSvg && style.textTransform !== "none") copy.transform = style.textTransform;
    const textsBefore = this.textCount;
    if (depth < MAX_DEPTH) this.addChildren(element, place, depth, within);
    if (this.textCount === textsBefore) {
      if (within.isNamed || copy.pointer || isSvg || display.startsWith("inline")) this.copyIconAttributes(element, copy);
      if (within.isNamed && style.opacity === "0" && !isShownOnHover) copy.transparent = true;
    } else if (!this.wants.for_matching && !hasRole && tag === "div" && childCountOf(element) > 1 && repeats(element)) copy.repeats = true;
    if (display !== "inline" && isScroller(style) && overflows(element)) copy.scrolls = true;
    return place;
  }

  /**
   * @param {Element} element
   * @param {Copy} copy
   * @returns {boolean} Whether it has a role attribute.
   */
  copyAttributes(element, copy) {
    let hasRole = false;
    for (const name of attributeNamesOf(element)) {
      if (COPIED.has(name) || name.startsWith("aria-") || (name === "class" && this.wants.for_matching)) (copy.attrs ??= []).push([name, (attributeOf(element, name) ?? "").slice(0, 4000)]);
      else if (HANDLERS.has(name)) (copy.attrs ??= []).push([name, ""]);
      else if (name === "contenteditable" && isEditable(element)) copy.editable = true;
      hasRole ||= name === "role";
      if (name === "aria-labelledby") this.referring.push(element);
      if (name === "aria-hidden" && !this.wants.for_matching && !copy.svg && attributeOf(element, name) === "true" && drawsContent(element)) copy.drawn = true;
    }
    return hasRole;
  }

  /** @type {(element: Element, copy: Copy) => void} */
  copyIconAttributes(element, copy) {
    if (this.wants.for_matching || !hasAttributes(element)) return;
    for (const name of attributeNamesOf(element)) {
      const value = ICON_ATTRIBUTE.test(name) ? (attributeOf(element, name) ?? "") : "";
      if (value && value.length <= MAX_ICON_ATTRIBUTE) (copy.attrs ??= []).push([name, value]);
    }
  }

  /**
   * @param {Element} element
   * @param {number} place
   * @param {number} depth
   * @param {Within} within
   */
  addChildren(element, place, depth, within) {
    const copy = this.nodes[place];
    const root = knownRootOf(element);
    if (root) this.roots.add(root);
    const isFolded = copy.tag === "details" && attributeOf(element, "open") === null;
    /** @type {(number | string)[]} */
    const children = [];
    const rows = this.sideOfSkipped && !root ? childCountOf(element) : 0;
    const assigned = copy.tag === "slot" && element instanceof HTMLSlotElement ? element.assignedNodes() : null;
    let row = 0;
    let taken = 0;
    for (let child = assigned?.[0] ?? firstChildOf(root ?? element); child; child = assigned?.length ? assigned[++taken] : nextSiblingOf(child)) {
      if (child instanceof Element) {
        if (rows > LONG_LIST && ++row > ENDS_KEPT && row <= rows - ENDS_KEPT && this.skips(child)) continue;
        const at = isFolded && tagOf(child) !== "summary" ? -1 : this.add(child, place, depth + 1, within);
        if (at >= 0) children.push(at);
      } else if (child instanceof Text && !isFolded && !this.editorNodes.has(child)) {
        const text = child.data.slice(0, MAX_TEXT);
        const isBlank = !text.trim();
        if (!isBlank && !copy.svg) this.textCount++;
        children.push(typeof children.at(-1) === "string" ? children.pop() + text : isBlank ? " " : text);
      }
    }
    if (children.length > 0) copy.children = children;
  }

  /**
   * Adds the references between elements, and marks the frames and the focused element.
   * @param {Element} top
   */
  link(top) {
    const placeOf = (/** @type {Element} */ element) => this.indices.get(element) ?? this.add(element, undefined, 0, { isNamed: true, hiddenToo: true });
    const mark = (/** @type {Element | null} */ element, /** @type {object} */ facts) => Object.assign(this.nodes[(element && this.indices.get(element)) ?? -1] ?? {}, facts);
    for (const label of [...this.roots.add(rootOf(top))].flatMap((root) => [...queryAll(root, "label")])) {
      const control = label instanceof HTMLLabelElement ? label.control : null;
      const at = control ? this.indices.get(control) : undefined;
      if (at !== undefined) {
        (this.nodes[at].labels ??= []).push(placeOf(label));
        mark(label, { control: at });
      } else if (control instanceof HTMLInputElement && ["checkbox", "radio"].includes(control.type)) {
        mark(label, { stands_for: control.type, checked: control.checked });
      }
    }
    for (const element of this.referring.slice()) {
      const sources = (attributeOf(element, "aria-labelledby") ?? "").split(/\s+/, 12).flatMap((id) => findById(element, id) ?? []);
      mark(element, { labelledby: sources.map(placeOf).filter((at) => at >= 0) });
    }
    for (const { element, index } of liveFrames()) mark(element, { frame: [index, Reflect.get(element, "src") ?? ""] });
    mark(focusedElement(), { focused: true });
  }
}

export function focusedElement() {
  return descend(document.activeElement ?? document.documentElement, (root) => root.activeElement);
}

/** @param {CSSStyleDeclaration} style If one axis is visible, the other cannot scroll. */
function isScroller(style) {
  const vertical = style.overflowY;
  return vertical !== "visible" && /auto|scroll/.test(vertical + style.overflowX);
}

/** @param {Element} element */
export function overflows(element) {
  return element.scrollHeight > element.clientHeight + 1 || element.scrollWidth > element.clientWidth + 1;
}

/**
 * @param {Element} element
 * @param {Copy} copy
 */
function copyControl(element, copy) {
  if (element instanceof HTMLInputElement && (element.type === "checkbox" || element.type === "radio")) {
    copy.checked = element.checked;
    if (element.indeterminate) copy.mixed = true;
  } else if (element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement) {
    const files = element instanceof HTMLInputElement ? element.files : null;
    copy.value = files ? [...files].map(({ name }) => name).join(", ") : element.value.slice(0, MAX_TEXT);
    if (element instanceof HTMLInputElement && element.list) copy.suggests = true;
  } else if (element instanceof HTMLSelectElement) {
    copy.value = [...element.selectedOptions].map(({ label }) => label).join(", ");
    copy.options = Array.prototype.slice.call(element.options, 0, MAX_OPTIONS).map(({ label }) => label);
  } else return;
  if (matches(element, ":disabled")) copy.disabled = true;
}
