// Reads what may name a field's value: the fields beside it, and the headers of its table row and column.

import { attributeOf, childCountOf, closest, holds, matches, openRootOf, previousOf, rootOf, textOf } from "./dom.js";
import { texts } from "./labels.js";
import { selfAndAncestors } from "./nodes.js";

const NEIGHBOURS =
  "input:not([type=hidden], [type=checkbox], [type=radio], [type=file], [type=button], [type=submit], [type=reset], [type=image])," +
  "textarea, select, [role=combobox], [aria-haspopup=listbox], [contenteditable]:not([contenteditable=false])";
const CELLS = "td, th, [role=cell], [role=gridcell], [role=rowheader]";
/** How many elements the search for a neighbour visits, and how far up the two may have their common ancestor. */
const MAX_PASSED = 60;
const MAX_DISTANCE = 8;
const MAX_COLUMNS = 50;
/** A longer value cannot be a name. */
const MAX_NAME = 100;

/**
 * The two closest fields or lists before this one, and the closest after it.
 * @param {Element} field
 * @param {import("./labels.js").Labels} labels
 */
export function neighboursOf(field, labels) {
  // If a web component has just one field in its shadow tree, the field's neighbours are those of its host.
  const root = rootOf(field);
  const start = root instanceof ShadowRoot && root.querySelectorAll(NEIGHBOURS).length === 1 ? root.host : field;
  const line = selfAndAncestors(start).slice(0, MAX_DISTANCE + 1);
  const before = walk(start, "previousNode", 2);
  const after = walk(start, "nextNode", 1);
  return [...before, ...after].flatMap((element) => {
    const around = new Set(selfAndAncestors(element));
    const distance = line.findIndex((node) => around.has(node));
    if (distance < 0) return [];
    const own = ["name", "id", "placeholder"].map((name) => attributeOf(element, name));
    const captions = labels.own(element);
    const names = texts([...own, ...captions, captions.length > 0 ? "" : columnHeaderOf(element) || labels.textBefore(element)]);
    return [{ element, facts: { names, value: shownIn(element), distance, is_after: after.includes(element) } }];
  });
}

/**
 * @param {Element} start
 * @param {"previousNode" | "nextNode"} direction
 * @param {number} count
 * @returns {Element[]}
 */
function walk(start, direction, count) {
  const walker = document.createTreeWalker(rootOf(start), NodeFilter.SHOW_ELEMENT, (node) =>
    node instanceof HTMLOptionElement || node instanceof SVGElement ? NodeFilter.FILTER_REJECT : NodeFilter.FILTER_ACCEPT,
  );
  walker.currentNode = start;
  const found = [];
  for (let passed = 0; passed < MAX_PASSED && found.length < count && walker[direction](); passed++) {
    const element = /** @type {Element} */ (walker.currentNode);
    const field = matches(element, NEIGHBOURS) ? element : openRootOf(element)?.querySelector(NEIGHBOURS);
    if (field && !Node.prototype.contains.call(element, start) && !start.contains(element)) found.push(field);
  }
  return found;
}

/**
 * What a field holds or a list shows, if that is short enough to be a name. A password is never read as one.
 * @param {Element} element
 */
export function shownIn(element) {
  if (element instanceof HTMLInputElement && element.type === "password") return "";
  const isText = element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement;
  const text = element instanceof HTMLSelectElement ? element.selectedOptions[0]?.label : isText ? element.value : textOf(element);
  return text && text.length <= MAX_NAME ? text : "";
}

/**
 * The text of the row's header, or else of its first cell that has text and no field.
 * @param {Element} field
 */
export function rowHeaderOf(field) {
  const before = cellsBefore(field).filter((cell) => !holds(cell, NEIGHBOURS) && /\p{L}/u.test(textOf(cell) ?? ""));
  const header = before.find((cell) => matches(cell, "th, [role=rowheader]")) ?? before[0];
  return header ? texts([textOf(header)]).join() : "";
}

/** @param {Element} field */
export function columnHeaderOf(field) {
  const table = closest(field, CELLS) && closest(field, "table, [role=table], [role=grid], [role=treegrid]");
  const row = table instanceof HTMLTableElement ? (table.tHead ?? table).querySelector("tr") : table?.querySelector("[role=row]");
  if (!row || childCountOf(row) > MAX_COLUMNS || row.contains(field)) return "";
  let column = cellsBefore(field).reduce((sum, cell) => sum + spanOf(cell), 0);
  const header = [...row.children].find((cell) => (column -= spanOf(cell)) < 0);
  const isHeader = header && (matches(header, "th, [role=columnheader]") || matches(row, "thead > *"));
  return isHeader && !holds(row, NEIGHBOURS) ? texts([textOf(header)]).join() : "";
}

/**
 * The cells of the field's row before its own, from the first.
 * @param {Element} field
 */
function cellsBefore(field) {
  const cells = [];
  const own = closest(field, CELLS);
  for (let cell = own && previousOf(own); cell && cells.length < MAX_COLUMNS; cell = previousOf(cell)) cells.unshift(cell);
  return cells;
}

/** @param {Element} cell */
function spanOf(cell) {
  return cell instanceof HTMLTableCellElement ? cell.colSpan : 1;
}
