// Facts about everything that takes a value, from which the worker tells which fields are secret.

import { findAll, isEditable, matches, previousSiblingOf } from "./dom.js";
import { guardUntilJudged } from "./guard.js";
import { post } from "./link.js";
import { idOf, isListed, lineOf } from "./nodes.js";

export const FIELDS = "input, textarea, select, [contenteditable]:not([contenteditable=false])";

const NOT_FIELDS = ["hidden", "checkbox", "radio", "file", "button", "submit", "reset", "image"];
const MAX_VALUE = 50_000;
const MAX_LABEL = 200;
const MAX_FOLLOWED = 2000;

/** @type {WeakSet<Element>} */
const passwords = new WeakSet();
/**
 * The value that the worker was last told of.
 * @type {Map<HTMLElement, string>}
 */
const followed = new Map();

/** @param {Element} element An input that is or was of the type password. */
export function notePassword(element) {
  passwords.add(element);
}

/**
 * The field in which an element lies: itself, or the editor around it.
 * @param {Element} element
 * @returns {HTMLElement | null}
 */
export function fieldOf(element) {
  if (element instanceof HTMLInputElement) return NOT_FIELDS.includes(element.type) ? null : element;
  if (element instanceof HTMLTextAreaElement || element instanceof HTMLSelectElement) return element;
  const editors = lineOf(element).filter((node) => node instanceof HTMLElement && node !== document.documentElement);
  const host = editors.find((node, i) => Reflect.get(HTMLElement.prototype, "editContext", node) || (isEditable(node) && !isEditable(editors[i + 1])));
  return host instanceof HTMLElement ? host : null;
}

/**
 * @param {HTMLElement} field
 * @returns {string}
 */
export function valueOf(field) {
  const isControl = matches(field, "input, textarea, select");
  const value = isControl ? /** @type {HTMLInputElement} */ (field).value : field.innerText.replace(/\n+$/, "");
  return value.slice(0, MAX_VALUE);
}

/** @param {HTMLElement} field */
export function factsOf(field) {
  const input = field instanceof HTMLInputElement ? field : null;
  if (input?.type === "password") passwords.add(field);
  const attributes = (/** @type {string[]} */ ...names) => names.map((name) => field.getAttribute(name));
  const value = valueOf(field);
  if (followed.size < MAX_FOLLOWED || followed.has(field) || passwords.has(field)) followed.set(field, value);
  return {
    node: idOf(field),
    type: input?.type ?? (matches(field, "textarea, select") ? field.localName : "editor"),
    autocomplete: field.getAttribute("autocomplete") ?? "",
    identifiers: texts(attributes("name", "id", "data-testid")),
    labels: texts([...labelsOf(field), ...attributes("aria-label", "placeholder", "title")]),
    value,
    max_length: input && input.maxLength > 0 ? input.maxLength : null,
    was_password: passwords.has(field),
    masked: !["none", ""].includes(getComputedStyle(field).getPropertyValue("-webkit-text-security")),
    listed: isListed(field),
    row: input ? rowOf(input) : [],
  };
}

/**
 * Tells the worker of fields that have appeared or changed their kind.
 * @param {Element[]} elements
 */
export function reportFields(elements) {
  const fields = elements.filter((element) => fieldOf(element) === element);
  if (fields.length === 0) return;
  const n = post("fields", { fields: /** @type {HTMLElement[]} */ (fields).map(factsOf) });
  for (const field of fields) guardUntilJudged(field, n);
}

/**
 * Tells the worker of values that a script has set without any event, as a password generator does.
 * @param {Element | null} except A field whose own report is about to follow.
 */
export function reportSilentChanges(except) {
  const changed = [];
  for (const [field, value] of followed) {
    if (!field.isConnected) followed.delete(field);
    else if (field !== except && field instanceof HTMLInputElement && field.value !== value) changed.push(field);
  }
  reportFields(changed);
}

/**
 * @param {(string | null | undefined)[]} candidates
 * @returns {string[]}
 */
function texts(candidates) {
  return candidates.map((text) => text?.trim().slice(0, MAX_LABEL) ?? "").filter(Boolean);
}

/**
 * The field's labels or, if it has none, the text just before it, which a person takes for one.
 * @param {HTMLElement} field
 * @returns {(string | null | undefined)[]}
 */
function labelsOf(field) {
  const root = /** @type {Document | ShadowRoot} */ (field.getRootNode());
  const referenced = (field.getAttribute("aria-labelledby") ?? "").split(/\s+/).map((id) => root.getElementById?.(id));
  const labels = [...(/** @type {HTMLInputElement} */ (field).labels ?? []), ...referenced].filter(Boolean);
  const host = root instanceof ShadowRoot ? ["label", "name"].map((name) => root.host.getAttribute(name)) : [];
  if (labels.length > 0 || field.hasAttribute("aria-label")) return [...labels.map((label) => label?.textContent), ...host];
  for (const around of lineOf(field).slice(0, 3)) {
    let before = previousSiblingOf(around);
    while (before instanceof Comment || (before instanceof Text && !before.data.trim())) before = before.previousSibling;
    if (before instanceof Element && findAll(before, `${FIELDS}, button, a, h1, h2, script, style`).length > 0) break;
    if (before) return (before.textContent ?? "").trim().length <= 60 ? [before.textContent, ...host] : host;
  }
  return host;
}

/**
 * @param {HTMLInputElement} input
 * @returns {string[]}
 */
function rowOf(input) {
  if (input.maxLength < 1 || input.maxLength > 4) return [];
  const rows = lineOf(input).slice(1, 4).map((around) => findAll(around, `input[maxlength="${input.maxLength}"]`));
  const row = rows.find((boxes) => boxes.length >= 4) ?? [];
  return row.length <= 12 ? row.map((box) => /** @type {HTMLInputElement} */ (box).value) : [];
}
