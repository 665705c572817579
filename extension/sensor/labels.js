// Reads the texts on and around a field that say what it is for.

import { attributeOf, closest, findById, holds, labelsIn, previousSiblingOf, queryAll, rootOf, textOf } from "./dom.js";
import { selfAndAncestors } from "./nodes.js";

const MAX_LABEL = 200;
/** A sibling that contains one of these is about that element, and is not the label of the field after it. */
const NO_LABELS = "input, textarea, select, [contenteditable], button, a, h1, h2, script, style";

/**
 * The candidates that are not blank, trimmed and truncated.
 * @param {(string | null | undefined)[]} candidates
 * @returns {string[]}
 */
export function texts(candidates) {
  return candidates.map((text) => text?.trim().slice(0, MAX_LABEL) ?? "").filter(Boolean);
}

/** Caches label lookups for one scan of the page, since `field.labels` searches the whole tree for each field. */
export class Labels {
  /** @type {Map<Node, Map<string, Element[]>>} */
  byRoot = new Map();
  /** @type {Map<Element, string | null>} */
  before = new Map();
  /** @type {Map<Element, string | null>} */
  beforeLabel = new Map();

  /**
   * The field's labels and ARIA label, and the label of the web component that it is in.
   * @param {Element} field
   */
  own(field) {
    const root = rootOf(field);
    const around = closest(field, "label:not([for])");
    const wrapping = around instanceof HTMLLabelElement && around.control === field ? [around] : [];
    const labels = [...(this.mapOf(root).get(attributeOf(field, "id") ?? "") ?? []), ...wrapping];
    const host = root instanceof ShadowRoot ? ["label", "name"].map((name) => attributeOf(root.host, name)) : [];
    return texts([...labels.map(textOf), ...ariaLabelsOf(field), ...host]);
  }

  /**
   * The text just before the element, which a user would read as its label.
   * @param {Element} element
   * @param {boolean} hasLabel Whether to skip the element's own label.
   */
  textBefore(element, hasLabel = false) {
    const known = hasLabel ? this.beforeLabel : this.before;
    for (const around of selfAndAncestors(element).slice(0, 3)) {
      if (!known.has(around)) known.set(around, siblingText(around, hasLabel));
      const text = known.get(around);
      if (typeof text === "string") return text;
    }
    return "";
  }

  /** @param {Node} root */
  mapOf(root) {
    let map = this.byRoot.get(root);
    if (!map) {
      const labels = root instanceof Document || root instanceof ShadowRoot ? labelsIn(root) : [];
      map = Map.groupBy(labels, (label) => attributeOf(label, "for") ?? "");
      map.delete("");
      this.byRoot.set(root, map);
    }
    return map;
  }
}

/**
 * The legend or label of the group that the element is in.
 * @param {Element} element
 */
export function groupLabelsOf(element) {
  const group = closest(element, "fieldset, [role=group]");
  return group ? texts([...[...queryAll(group, ":scope > legend")].map(textOf), ...ariaLabelsOf(group)]) : [];
}

/** @param {Element} element */
export function ariaLabelsOf(element) {
  const ids = attributeOf(element, "aria-labelledby")?.split(/\s+/) ?? [];
  const referenced = ids.flatMap((id) => findById(element, id) ?? []);
  return [...referenced.map(textOf), attributeOf(element, "aria-label")];
}

/**
 * @param {Element} element
 * @param {boolean} hasLabel
 * @returns {string | null} Null if the element has no previous sibling that counts.
 */
function siblingText(element, hasLabel) {
  const isBlank = (/** @type {Node} */ node) => node instanceof Comment || node instanceof HTMLBRElement || (node instanceof Text && !node.data.trim());
  let before = previousSiblingOf(element);
  while (before && (isBlank(before) || (hasLabel && before instanceof HTMLLabelElement && !holds(before, NO_LABELS)))) before = before.previousSibling;
  if (!before) return null;
  const text = before instanceof Element && holds(before, NO_LABELS) ? "" : (textOf(before) ?? "").trim();
  return text.length <= MAX_LABEL ? text : "";
}
