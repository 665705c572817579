// Reads the text that a document shows outside its fields, with the parts that may be messages and the open panels.
// wasm/src/view/ decides which parts are messages, and compares two views.

import { attributeOf, firstChildOf, isEditable, isRendered, matches, nextSiblingOf, queryAll, tagOf } from "./dom.js";
import { changeCount, knownRootOf, quietMs } from "./dom-observer.js";
import { MAX_CAPTURED_STRING } from "./generated-constants.js";
import { Labels } from "./labels.js";
import { onTrusted, targetOf } from "./listeners.js";
import { isListed, listedIn } from "./secret-selectors.js";
import { INLINE } from "./text-reader.js";

/** @typedef {{ lines: [number, number], text: string, hints: string, colors: string[], field: string | null }} Notice */

const MAX_ELEMENTS = 6000;
const MAX_NOTICES = 60;
/** An element with more lines than this is a section of the page, whatever its classes say. */
const MAX_NOTICE_LINES = 8;
/** The last children of the body are read even in a page that is too large, since pop-ups are added there. */
const LAST_CHILDREN = 10;
/** A transition may reveal something for this long after the last change to the DOM. */
const TRANSITION_MS = 1000;

const SEEN = { visibilityProperty: true, opacityProperty: true };
const SKIPPED = new Set("script style template noscript head iframe textarea select input title desc path".split(" "));
const NOTICE_NAMES = /error|danger|invalid|negative|failure|warn|success|positive|confirmation|updated|alert|flash|notice|toast|snackbar|notification|msg/i;
/** The text in these is a command or a record's data, whatever its colour. */
const NOT_NOTICES = "a, button, label, option, pre, code, [role=button], [role^=menuitem], [role=option], [role=tab]";
const PANELS = new Map([["dialog", "dialog"], ["alertdialog", "dialog"], ["menu", "menu"], ["listbox", "listbox"]]);

/** @type {{ reader: ViewReader, changes: number } | null} */
let cached = null;
/**
 * The first field that the browser found invalid since the last input.
 * @type {HTMLInputElement | null}
 */
let invalidField = null;

export function listenToValidation() {
  for (const type of /** @type {const} */ (["pointerdown", "keydown"])) onTrusted(type, () => (invalidField = null));
  onTrusted("invalid", (event) => (invalidField ??= /** @type {HTMLInputElement} */ (targetOf(event))));
}

export function readView() {
  const changes = changeCount();
  const reader = cached?.changes === changes ? cached.reader : new ViewReader().read();
  cached = quietMs() > TRANSITION_MS ? { reader, changes } : null;
  return { lines: reader.lines, is_partial: reader.left < 0, notices: [...reader.notices, ...validationNotices()], panels: reader.panels, changes };
}

/** The browser's own message for a field that it has refused and focused. */
function validationNotices() {
  if (!invalidField || !matches(invalidField, ":focus:user-invalid")) return [];
  // The browser's words can quote the value, or give its length.
  const isPlain = invalidField.validity.valueMissing || !(invalidField.type === "password" || isListed(invalidField));
  return [{ lines: [0, 0], text: isPlain ? invalidField.validationMessage : "The value is not valid.", hints: "", colors: [], field: labelOf(invalidField) }];
}

/** @param {Element} field */
function labelOf(field) {
  return new Labels().own(field)[0] ?? attributeOf(field, "placeholder") ?? attributeOf(field, "name") ?? "";
}

class ViewReader {
  /** @type {string[][]} */
  lines = [];
  /** @type {string[]} */
  line = [];
  /** @type {Notice[]} */
  notices = [];
  /** @type {string[]} */
  panels = [];
  left = MAX_ELEMENTS;
  hasListed = listedIn(document.documentElement).length > 0;
  /** @type {Map<string, Element>} Each invalid field, by the ids of the elements that explain why. */
  explained = new Map();

  read() {
    for (const field of queryAll(document, "[aria-invalid=true]")) {
      const ids = attributeOf(field, "aria-errormessage") ?? attributeOf(field, "aria-describedby") ?? "";
      for (const id of ids.split(/\s+/)) if (id) this.explained.set(id, field);
    }
    if (document.body) this.visit(document.body, false);
    if (this.left < 0) {
      const last = Array.prototype.slice.call(queryAll(document, "body > *"), -LAST_CHILDREN).toReversed();
      this.left = MAX_ELEMENTS / 4;
      for (const element of last) this.visit(element, false);
      this.left = -1;
    }
    return this;
  }

  endLine() {
    if (this.line.some((text) => text.trim())) this.lines.push(this.line);
    if (this.line.length > 0) this.line = [];
  }

  /**
   * @param {Element} element
   * @param {boolean} isInControl
   */
  visit(element, isInControl) {
    const tag = tagOf(element);
    if (SKIPPED.has(tag) || this.left-- < 0 || !isRendered(element, SEEN) || isEditable(element)) return;
    if ((this.hasListed || tag.includes("-") || !document.contains(element)) && isListed(element)) return;
    const role = attributeOf(element, "role") ?? "";
    isInControl ||= matches(element, NOT_NOTICES);
    const notice = isInControl || this.notices.length >= MAX_NOTICES ? null : this.noticeAt(element, role);
    const isBlock = notice !== null || !INLINE.has(tag);
    if (isBlock) this.endLine();
    const [firstLine, firstNotice] = [this.lines.length, this.notices.length];
    this.visitChildren(element, isInControl);
    if (isBlock) this.endLine();
    const count = this.lines.length - firstLine;
    const panel = PANELS.get(tag === "dialog" ? tag : role);
    if (panel && count > 0) this.panels.push(panel);
    if (notice && count > 0 && count <= MAX_NOTICE_LINES) this.addNotice({ ...notice, lines: [firstLine, this.lines.length] }, firstNotice);
  }

  /**
   * @param {Element} element
   * @param {boolean} isInControl
   */
  visitChildren(element, isInControl) {
    const take = (/** @type {Node} */ child) => {
      if (child instanceof Element) this.visit(child, isInControl);
      else if (child instanceof Text && child.length <= MAX_CAPTURED_STRING && (this.line.length > 0 || child.data.trim())) this.line.push(child.data.toWellFormed());
    };
    const assigned = element instanceof HTMLSlotElement ? element.assignedNodes() : [];
    if (assigned.length > 0) assigned.forEach(take);
    else for (let child = firstChildOf(knownRootOf(element) ?? element); child && this.left >= 0; child = nextSiblingOf(child)) take(child);
  }

  /**
   * @param {Element} element
   * @param {string} role
   * @returns {Omit<Notice, "lines"> | null}
   */
  noticeAt(element, role) {
    const id = attributeOf(element, "id") ?? "";
    const names = `${id} ${attributeOf(element, "class") ?? ""}`.split(/\s+/).filter((name) => NOTICE_NAMES.test(name) && !/[:[]/.test(name));
    if (["alert", "status"].includes(role)) names.push(role);
    if (["polite", "assertive"].includes(attributeOf(element, "aria-live") ?? "")) names.push("live");
    const field = this.explained.get(id);
    const hasText = firstChildOf(element) instanceof Text && /\S\s+\S/.test(firstChildOf(element)?.nodeValue ?? "");
    if (names.length === 0 && !field && !hasText) return null;
    const { color, backgroundColor } = getComputedStyle(element);
    const [red, green, blue] = color.match(/[\d.]+/g)?.map(Number) ?? [];
    if (names.length === 0 && !field && !(red > 1.5 * Math.max(green, blue))) return null;
    return { text: "", hints: names.join(" "), colors: [color, backgroundColor], field: field ? labelOf(field) : null };
  }

  /**
   * A notice with one other in it is the same message. One with several in it is only their container.
   * @param {Notice} notice
   * @param {number} firstInner
   */
  addNotice(notice, firstInner) {
    const inner = this.notices.slice(firstInner);
    for (const one of inner) {
      one.hints += ` ${notice.hints}`;
      one.colors.push(...notice.colors);
    }
    if (inner.length === 0) this.notices.push(notice);
  }
}
