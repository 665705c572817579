// Reads the text that a document shows outside its fields, with the parts that may be messages and the open panels.
// wasm/src/view/ decides which parts are messages, and compares two views.

import { hasAnimationUnderWay } from "./animations.js";
import { cachedQuery } from "./cached-query.js";
import { attributeOf, firstChildOf, hasAttributes, isEditable, isRendered, lastElementOf, matches, nextSiblingOf, previousOf, tagOf } from "./dom.js";
import { changeCount, isObserving, knownRootOf, knownRoots } from "./dom-observer.js";
import { MAX_CAPTURED_STRING } from "./generated-constants.js";
import { mayShowByState } from "./hover-styles.js";
import { Labels } from "./labels.js";
import { on, onObject, onStop, onTrusted, targetOf } from "./listeners.js";
import { isListed, listedIn } from "./secret-selectors.js";
import { INLINE } from "./text-reader.js";

/** @typedef {{ lines: [number, number], text: string, hints: string, colors: string[], field: string | null }} Notice */

const MAX_ELEMENTS = 6000;
const MAX_NOTICES = 60;
/** An element with more lines than this is a section of the page, whatever its classes say. */
const MAX_NOTICE_LINES = 8;
/** The last children of the body are read even in a page that is too large, since pop-ups are added there. */
const LAST_CHILDREN = 10;

const SEEN = { visibilityProperty: true, opacityProperty: true };
const SKIPPED = new Set("script style template noscript head iframe textarea select input title desc path".split(" "));
const NOTICE_NAMES = /error|danger|invalid|negative|failure|warn|success|positive|confirmation|updated|alert|flash|notice|toast|snackbar|notification|msg/i;
/** The text in these is a command or a record's data, whatever its colour. */
const CONTROL_TAGS = new Set(["a", "button", "label", "option", "pre", "code"]);
const CONTROL_ROLES = /^(?:button|menuitem.*|option|tab)$/;
const INVALID_FIELDS = cachedQuery("[aria-invalid=true]");
/** These events can show or hide something with no change to the DOM. */
const REVEALING_EVENTS = /** @type {const} */ (["transitionrun", "transitionend", "animationstart", "animationend", "toggle", "resize"]);
/** So can these, if a style sheet has a rule for the state that they change. */
const STATE_EVENTS = /** @type {const} */ (["pointerover", "focusin", "focusout", "change", "hashchange"]);
const PANELS = new Map([["dialog", "dialog"], ["alertdialog", "dialog"], ["menu", "menu"], ["listbox", "listbox"]]);

/**
 * The last reading, for as long as nothing has happened that could change it.
 * @type {{ reader: ViewReader, changes: number } | null}
 */
let cached = null;
/** Watches every attribute, but only until the first change after a reading. */
const attributeChanges = new MutationObserver(forgetView);
/**
 * The first field that the browser found invalid since the last input.
 * @type {HTMLInputElement | null}
 */
let invalidField = null;

export function listenForViewChanges() {
  for (const type of REVEALING_EVENTS) on(type, forgetView);
  for (const type of STATE_EVENTS) on(type, () => cached && [document, ...knownRoots()].some(mayShowByState) && forgetView());
  // A style sheet may load late.
  onObject(document, "load", forgetView);
  onStop(forgetView);
  for (const type of /** @type {const} */ (["pointerdown", "keydown"])) onTrusted(type, () => (invalidField = null));
  onTrusted("invalid", (event) => (invalidField ??= /** @type {HTMLInputElement} */ (targetOf(event))));
}

export function readView() {
  const changes = changeCount();
  if (attributeChanges.takeRecords().length > 0 || cached?.changes !== changes) forgetView();
  const reader = cached?.reader ?? new ViewReader().read();
  if (!cached && isObserving() && !hasAnimationUnderWay()) {
    cached = { reader, changes };
    for (const root of [document, ...knownRoots()]) attributeChanges.observe(root, { subtree: true, attributes: true });
  }
  return { lines: reader.lines, is_partial: reader.left < 0, notices: [...reader.notices, ...validationNotices()], panels: reader.panels, changes };
}

export function forgetView() {
  cached = null;
  attributeChanges.disconnect();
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

/**
 * The element's id, classes and roles that may mark it as a message.
 * @param {Element} element
 * @param {string} id
 * @param {string} role
 */
function noticeNamesOf(element, id, role) {
  const all = `${id} ${attributeOf(element, "class") ?? ""}`;
  const names = NOTICE_NAMES.test(all) ? all.split(/\s+/).filter((name) => NOTICE_NAMES.test(name) && !/[:[]/.test(name)) : [];
  if (role === "alert" || role === "status") names.push(role);
  const live = attributeOf(element, "aria-live");
  if (live === "polite" || live === "assertive") names.push("live");
  return names;
}

/** @param {Element} element */
function isRedSentence(element) {
  const first = firstChildOf(element);
  if (!(first instanceof Text && /\S\s+\S/.test(first.data))) return false;
  const [red, green, blue] = getComputedStyle(element).color.match(/[\d.]+/g)?.map(Number) ?? [];
  return red > 1.5 * Math.max(green, blue);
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
  isInShadowTree = false;
  hasListed = listedIn(document.documentElement).length > 0;
  /** @type {Map<string, Element>} Each invalid field, by the ids of the elements that explain why. */
  explained = new Map();

  read() {
    for (const field of INVALID_FIELDS(MAX_NOTICES)) {
      const ids = attributeOf(field, "aria-errormessage") ?? attributeOf(field, "aria-describedby") ?? "";
      for (const id of ids.split(/\s+/)) if (id) this.explained.set(id, field);
    }
    const body = document.body;
    if (body) this.visit(body, false);
    if (body && this.left < 0) {
      this.left = MAX_ELEMENTS / 4;
      for (let element = lastElementOf(body), n = 0; element && n < LAST_CHILDREN; element = previousOf(element), n++) this.visit(element, false);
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
    if (SKIPPED.has(tag) || this.left-- < 0 || !isRendered(element, SEEN)) return;
    // Most elements have no attributes, and each call into the browser adds up.
    const isPlain = !hasAttributes(element);
    if ((!isPlain || tag === "body") && isEditable(element)) return;
    if ((this.hasListed || tag.includes("-") || this.isInShadowTree) && isListed(element)) return;
    const role = isPlain ? "" : (attributeOf(element, "role") ?? "");
    isInControl ||= CONTROL_TAGS.has(tag) || CONTROL_ROLES.test(role);
    const notice = isInControl || this.notices.length >= MAX_NOTICES ? null : this.noticeAt(element, isPlain ? null : role);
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
    const [root, wasInShadowTree] = [knownRootOf(element), this.isInShadowTree];
    this.isInShadowTree ||= root !== null;
    const assigned = element instanceof HTMLSlotElement ? element.assignedNodes() : null;
    if (assigned?.length) for (const child of assigned) this.visitChild(child, isInControl);
    else for (let child = firstChildOf(root ?? element); child && this.left >= 0; child = nextSiblingOf(child)) this.visitChild(child, isInControl);
    this.isInShadowTree = wasInShadowTree;
  }

  /**
   * @param {Node} child
   * @param {boolean} isInControl
   */
  visitChild(child, isInControl) {
    if (child instanceof Element) return this.visit(child, isInControl);
    if (!(child instanceof Text)) return;
    const text = child.data;
    if (text.length <= MAX_CAPTURED_STRING && (this.line.length > 0 || text.trim())) this.line.push(text.toWellFormed());
  }

  /**
   * @param {Element} element
   * @param {string | null} role Null for an element that has no attributes at all.
   * @returns {Omit<Notice, "lines"> | null}
   */
  noticeAt(element, role) {
    const id = role === null ? "" : (attributeOf(element, "id") ?? "");
    const names = role === null ? [] : noticeNamesOf(element, id, role);
    const field = this.explained.get(id);
    if (names.length === 0 && !field && !isRedSentence(element)) return null;
    const { color, backgroundColor } = getComputedStyle(element);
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
