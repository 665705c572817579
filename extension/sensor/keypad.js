// Finds on-screen keypads. The worker decides whether one is for a secret, and whether a press counts as a key. The
// search stays in the page because the pad has to be tracked for masking from the press on, before any answer could
// arrive, and because it reads several texts of up to 400 elements.

import { attributeOf, closest, descendantsOf, previousOf, queryAll, textOf } from "./dom.js";
import { connectedFieldIds } from "./fields.js";
import { MIN_KEYPAD_KEYS } from "./generated-constants.js";
import { Labels, ariaLabelsOf, groupLabelsOf, texts } from "./labels.js";
import { idOf, selfAndAncestors } from "./nodes.js";

const MAX_ELEMENTS = 400;
const MAX_HREF = 100;

/**
 * The keypad in which the element is a key or part of a key: the nearby ancestor with the most distinct keys.
 * @param {Element} element
 */
export function keypadAt(element) {
  const line = selfAndAncestors(element);
  const key = line.slice(0, 3).map(keyOf).findLast(Boolean);
  if (!key) return null;
  let pad = element;
  let keys = new Set();
  for (const around of line.slice(1, 7)) {
    const inside = descendantsOf(around, "*");
    if (inside.item(MAX_ELEMENTS)) break;
    const found = new Set([...inside].map(keyOf).filter((shown) => /[\p{L}\p{N}]/u.test(shown ?? "")));
    if (found.size > keys.size) {
      pad = around;
      keys = found;
    }
  }
  if (keys.size < MIN_KEYPAD_KEYS) return null;
  const outside = selfAndAncestors(pad).slice(0, 3);
  const hidden = [...queryAll(closest(pad, "form") ?? pad, "input[type=hidden]")].slice(0, 10);
  const labels = texts([...groupLabelsOf(pad), ...outside.flatMap(ariaLabelsOf), ...textsBefore(outside)]);
  const identifiers = texts([...outside, ...hidden].flatMap((node) => ["id", "class", "name"].map((name) => attributeOf(node, name))));
  const link = closest(element, "a[href]");
  const href = link && attributeOf(link, "href")?.slice(0, MAX_HREF);
  const facts = { node: idOf(pad), keys: [...keys].join(""), labels, identifiers, fields: connectedFieldIds() };
  return { pad, facts, press: { pad: facts.node, key, href } };
}

/**
 * The texts before these elements and before their previous siblings. A row of dots that shows how much was entered
 * often separates a pad from its caption.
 * @param {Element[]} elements
 */
function textsBefore(elements) {
  const labels = new Labels();
  const siblings = elements.flatMap((element) => [element, previousOf(element) ?? element]);
  return siblings.map((element) => labels.textBefore(element));
}

/**
 * The single character that the element shows, if any. A telephone's keys also have letters under the digit.
 * @param {Element} element
 * @returns {string | undefined}
 */
function keyOf(element) {
  if (element instanceof HTMLOptionElement || descendantsOf(element, "*").item(4)) return undefined;
  const value = element instanceof HTMLInputElement && ["button", "submit"].includes(element.type) ? element.value : null;
  const names = [textOf(element), value, ...["aria-label", "alt", "title", "data-key", "data-value"].map((name) => attributeOf(element, name))];
  return names.map((name) => /^\s*(?:(\S)|(\d)\s*(?:[A-Z]{3,4}|\+))\s*$/u.exec(name ?? "")).map((match) => match?.[1] ?? match?.[2]).find(Boolean);
}
