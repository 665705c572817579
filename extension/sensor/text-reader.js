// Reads a passage of the page as one string, with marks where blocks, rows and cells begin. It needs no layout, so
// hidden text is read too. wasm/src/secrets/page_text.rs parses the string.

import { attributeOf, closest, firstChildOf, lastChildOf, nextSiblingOf, parentNodeOf, previousSiblingOf, queryFirst, tagOf } from "./dom.js";
import { knownRootOf } from "./dom-observer.js";
import { BLOCK_MARK, CELL_MARK, FIELD_MARK, HEADER_CELL_MARK, NODE_BOUNDARY_MARK, ROW_MARK } from "./generated-constants.js";
import { parentOf } from "./nodes.js";
import { isExempt } from "./secret-selectors.js";

/** How many characters of context are read on either side of a change, and what each node costs on top of its text. */
const CONTEXT = 600;
const NODE_COST = 2;

export const INLINE = new Set("a abbr b bdi bdo cite code data del dfn em font i ins kbd label mark q s samp slot small span strong sub sup time tspan tt u var wbr".split(" "));
const NEVER_DRAWN = new Set(["script", "style", "template", "noscript", "head", "title", "iframe", "path"]);
const NOT_SHOWN_AS_TEXT = new Set(["hidden", "password", "checkbox", "radio"]);
const MARKS = new Map([["tr", ROW_MARK], ["td", CELL_MARK], ["th", HEADER_CELL_MARK]]);
const ROLE_MARKS = new Map([["row", ROW_MARK], ["cell", CELL_MARK], ["gridcell", CELL_MARK], ["rowheader", CELL_MARK], ["columnheader", HEADER_CELL_MARK]]);

/**
 * @typedef {Text | HTMLInputElement | HTMLTextAreaElement} Holder A text node, or a read-only field or input button.
 */
/** @typedef {Holder | string} Token */

/**
 * @typedef {object} Passage
 * @property {string} text The text with its marks, for the worker.
 * @property {{ holder: Holder, text: string }[]} pieces
 * @property {string} plain The text with no node boundaries, and with `BLOCK_MARK` for every other mark. Masks are sought in it.
 * @property {number[]} starts Where each piece begins in `plain`.
 */

class Walk {
  /** @type {Token[]} */
  tokens = [];
  room = CONTEXT;
  changedDepth = 0;

  /**
   * @param {boolean} isForward
   * @param {Set<Node>} changed These nodes are read in full, and removed from the set.
   */
  constructor(isForward, changed) {
    this.isForward = isForward;
    this.changed = changed;
    this.first = isForward ? firstChildOf : lastChildOf;
    this.next = isForward ? nextSiblingOf : previousSiblingOf;
  }

  hasRoom() {
    return this.changedDepth > 0 || this.room > 0;
  }

  /** @param {Node} node */
  visit(node) {
    const isChanged = this.changed.delete(node);
    if (isChanged) this.changedDepth++;
    this.room -= NODE_COST;
    if (node instanceof Text) this.add(node, node.length);
    else if (node instanceof Element) this.visitElement(node);
    else this.visitChildren(node);
    if (isChanged) {
      this.changedDepth--;
      this.room = CONTEXT;
    }
  }

  /** @param {Element} element */
  visitElement(element) {
    const tag = tagOf(element);
    if (NEVER_DRAWN.has(tag)) return;
    const mark = markOf(element, tag);
    if (mark) this.tokens.push(this.isForward ? mark : BLOCK_MARK);
    if (tag === "input" || tag === "textarea") this.visitField(/** @type {HTMLInputElement} */ (element));
    else {
      const root = knownRootOf(element);
      if (root && this.isForward) this.visit(root);
      this.visitChildren(element);
      if (root && !this.isForward) this.visit(root);
    }
    if (mark && this.hasRoom()) this.tokens.push(this.isForward ? BLOCK_MARK : mark);
  }

  /** @param {HTMLInputElement | HTMLTextAreaElement} field */
  visitField(field) {
    if (typeof field.value !== "string") return;
    const isOutput = field.readOnly || field.disabled || ["button", "submit"].includes(field.type);
    if (isOutput && !NOT_SHOWN_AS_TEXT.has(field.type) && !isExempt(field)) this.add(field, field.value.length);
    else if (field.type !== "hidden") this.tokens.push(FIELD_MARK);
  }

  /** @param {Node} parent */
  visitChildren(parent) {
    for (let child = this.first(parent); child && this.hasRoom(); child = this.next(child)) this.visit(child);
  }

  /**
   * @param {Holder} holder
   * @param {number} length
   */
  add(holder, length) {
    this.tokens.push(holder);
    // Whitespace does not use up the context.
    if (this.changedDepth === 0) this.room -= length < CONTEXT ? textIn(holder).trim().length : length;
  }

  /** @param {Node} node */
  visitBeyond(node) {
    for (let at = /** @type {Node | null} */ (node); at && this.hasRoom(); ) {
      for (let sibling = this.next(at); sibling && this.hasRoom(); sibling = this.next(sibling)) this.visit(sibling);
      at = at instanceof ShadowRoot ? at.host : parentNodeOf(at);
      const mark = at instanceof Element && this.hasRoom() && markOf(at, tagOf(at));
      if (mark) this.tokens.push(this.isForward ? BLOCK_MARK : mark);
    }
  }
}

/**
 * Reads `node` with the text around it, and continues through the changed nodes that follow closely.
 * @param {Node} node One of `changed`.
 * @param {Set<Node>} changed
 * @returns {Passage | null} Null if the node is never drawn as text.
 */
export function readAround(node, changed) {
  const parent = parentOf(node);
  if (parent && (NEVER_DRAWN.has(tagOf(parent)) || parent instanceof HTMLTextAreaElement)) {
    changed.delete(node);
    return null;
  }
  const after = new Walk(true, changed);
  after.visit(node);
  if (after.tokens.every((token) => typeof token === "string")) return null;
  after.visitBeyond(node);
  const before = new Walk(false, new Set());
  before.visitBeyond(node);
  return join([...headerRowAbove(parent), BLOCK_MARK].concat(before.tokens.reverse(), after.tokens, BLOCK_MARK));
}

/** @param {Holder} holder */
export function textIn(holder) {
  return (holder instanceof Text ? holder.data : holder.value).toWellFormed();
}

/**
 * @param {Element} element
 * @param {string} tag
 * @returns {string} Empty for an inline element.
 */
function markOf(element, tag) {
  return INLINE.has(tag) ? "" : (MARKS.get(tag) ?? ROLE_MARKS.get(attributeOf(element, "role") ?? "") ?? BLOCK_MARK);
}

/**
 * The header row of the table that the element is in, which may be far above a change.
 * @param {Element | null} element
 * @returns {Token[]}
 */
function headerRowAbove(element) {
  const table = element && closest(element, "table, [role=table], [role=grid]");
  const row = table && queryFirst(table, "tr, [role=row]");
  const walk = new Walk(true, new Set());
  if (row) walk.visit(row);
  return row ? [...walk.tokens, ROW_MARK] : [];
}

/**
 * @param {Token[]} tokens
 * @returns {Passage}
 */
function join(tokens) {
  /** @type {Passage} */
  const passage = { text: "", pieces: [], plain: "", starts: [] };
  /** The last character of the current block. */
  let last = "";
  for (const token of tokens) {
    if (typeof token === "string") {
      if (token !== BLOCK_MARK || last || !passage.text) passage.text += token === FIELD_MARK ? FIELD_MARK + BLOCK_MARK : token;
      if (last || !passage.plain) passage.plain += BLOCK_MARK;
      last = "";
      continue;
    }
    const text = textIn(token);
    if (!text || (!last && !text.trim())) continue;
    passage.text += last.trim() && text[0].trim() ? NODE_BOUNDARY_MARK + text : text;
    passage.pieces.push({ holder: token, text });
    passage.starts.push(passage.plain.length);
    passage.plain += text;
    last = text[text.length - 1];
  }
  return passage;
}
