// Finds the other options beside a chosen one, so that a trace can list the alternatives.

import { attributeOf, closest, matches, nextOf, parentElementOf, previousOf, queryAll, rootOf, tagOf } from "./dom.js";

const MAX_PEERS = 20;
/** How many ancestors are searched for the other options, when an option has no list around it in its own tree. */
const MAX_CLIMB = 3;

const CHOICES = [
  { item: "[role=option]", list: "[role=listbox]" },
  { item: "[role^=menuitem]", list: "[role=menu], [role=menubar]" },
  { item: "[role=radio]", list: "[role=radiogroup]" },
];

/**
 * The options of a select, or the group of an option, menu item or radio button. Undefined for other elements.
 * @param {Element} element
 * @returns {Element[] | undefined}
 */
export function choicesAt(element) {
  if (element instanceof HTMLSelectElement) return around(element.options, element.selectedIndex);
  if (element instanceof HTMLOptionElement) {
    const select = closest(element, "select");
    return select instanceof HTMLSelectElement ? around(select.options, element.index) : undefined;
  }
  if (element instanceof HTMLInputElement && element.type === "radio" && element.name) {
    const named = queryAll(rootOf(element), `input[type=radio][name="${CSS.escape(element.name)}"]`);
    const group = [...named].filter((radio) => radio instanceof HTMLInputElement && radio.form === element.form);
    return around(group, group.indexOf(element));
  }
  const kind = attributeOf(element, "role") && CHOICES.find(({ item }) => matches(element, item));
  if (!kind) return undefined;
  let scope = closest(element, kind.list);
  for (let up = parentElementOf(element), n = 0; !scope && up && n < MAX_CLIMB; up = parentElementOf(up), n++) {
    if (queryAll(up, kind.item).length > 1) scope = up;
  }
  const items = scope ? queryAll(scope, kind.item) : [element];
  return around(items, Array.prototype.indexOf.call(items, element));
}

/**
 * The element and its nearest siblings of the same tag, in document order.
 * @param {Element} element
 * @returns {Element[]}
 */
export function rowsAround(element) {
  const [before, after] = [previousOf, nextOf].map((step) => {
    const found = [];
    for (let row = step(element); row && found.length < MAX_PEERS; row = step(row)) found.push(row);
    return found.filter((row) => tagOf(row) === tagOf(element));
  });
  return around([...before.toReversed(), element, ...after], before.length);
}

/**
 * Whether an adjacent sibling has the element's tag and first class, as the rows and cards of a list do.
 * @param {Element} element
 * @returns {boolean}
 */
export function repeats(element) {
  /** @param {Element} one */
  const kindOf = (one) => `${tagOf(one)} ${attributeOf(one, "class")?.trim().split(/\s/, 1)[0] ?? ""}`;
  return [previousOf(element), nextOf(element)].some((sibling) => sibling && kindOf(sibling) === kindOf(element));
}

/**
 * At most `MAX_PEERS` items, centred on the chosen one.
 * @param {ArrayLike<Element>} items
 * @param {number} chosen
 * @returns {Element[]}
 */
function around(items, chosen) {
  const start = Math.max(0, Math.min(chosen - MAX_PEERS / 2, items.length - MAX_PEERS));
  return Array.prototype.slice.call(items, start, start + MAX_PEERS);
}
