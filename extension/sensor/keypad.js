// Keys that a page draws itself. The worker decides whether they are for a secret.

import { attributeOf, closest, descendantsOf, previousOf, queryAll, textOf } from "./dom.js";
import { followedIds } from "./fields.js";
import { Labels, ariaLabelsOf, groupLabelsOf, texts } from "./labels.js";
import { idOf, lineOf } from "./nodes.js";

const MIN_KEYS = 10;
const MAX_ELEMENTS = 400;

/**
 * The pad of which the element is a key, or a part of one.
 * @param {Element} element
 */
export function keypadAt(element) {
  const line = lineOf(element);
  const key = line.slice(0, 3).map(keyOf).findLast(Boolean);
  if (!key || closest(element, 'a[href]:not([href^="#"], [href^="javascript:"])')) return null;
  let [pad, keys] = [element, new Set()];
  for (const around of line.slice(1, 7)) {
    const inside = descendantsOf(around, "*");
    if (inside.item(MAX_ELEMENTS)) break;
    const found = new Set([...inside].map(keyOf).filter((shown) => /[\p{L}\p{N}]/u.test(shown ?? "")));
    if (found.size > keys.size) [pad, keys] = [around, found];
  }
  if (keys.size < MIN_KEYS) return null;
  const outside = lineOf(pad).slice(0, 3);
  const hidden = [...queryAll(closest(pad, "form") ?? pad, "input[type=hidden]")].slice(0, 10);
  const labels = texts([...groupLabelsOf(pad), ...outside.flatMap(ariaLabelsOf), ...textsBefore(outside)]);
  const identifiers = texts([...outside, ...hidden].flatMap((node) => ["id", "class", "name"].map((name) => attributeOf(node, name))));
  return { pad, facts: { node: idOf(pad), key, keys: [...keys].join(""), labels, identifiers, fields: followedIds() } };
}

/**
 * The dots that show how much was entered often stand between the pad and its caption.
 * @param {Element[]} elements
 */
function textsBefore(elements) {
  const labels = new Labels();
  const siblings = elements.flatMap((element) => [element, previousOf(element) ?? element]);
  return siblings.map((element) => labels.textBefore(element));
}

/**
 * The one character that the element shows. A telephone's keys have letters under the digit.
 * @param {Element} element
 * @returns {string | undefined}
 */
function keyOf(element) {
  if (element instanceof HTMLOptionElement || descendantsOf(element, "*").item(4)) return undefined;
  const value = element instanceof HTMLInputElement && ["button", "submit"].includes(element.type) ? element.value : null;
  const names = [textOf(element), value, ...["aria-label", "alt", "title", "data-key", "data-value"].map((name) => attributeOf(element, name))];
  return names.map((name) => /^\s*(?:(\S)|(\d)\s*(?:[A-Z]{3,4}|\+))\s*$/u.exec(name ?? "")).map((match) => match?.[1] ?? match?.[2]).find(Boolean);
}
