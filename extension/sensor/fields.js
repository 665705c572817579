// Collects facts about every element that takes a value. From these the worker decides which fields are secret.

import { rowOf } from "./code-boxes.js";
import { closest, isEditable, matches } from "./dom.js";
import { columnHeaderOf, neighboursOf, rowHeaderOf, shownIn } from "./field-neighbours.js";
import { hiddenInputFacts, surfaceOf, typedInto } from "./hidden-input.js";
import { Labels, groupLabelsOf, texts } from "./labels.js";
import { trackUntilClassified } from "./masked-elements.js";
import { idOf, parentOf, selfAndAncestors } from "./nodes.js";
import { post } from "./port.js";
import { isExempt, isListed } from "./secret-selectors.js";
import { ariaSliderValue } from "./widgets.js";

export const FIELDS = "input, textarea, select, [contenteditable]:not([contenteditable=false])";

const NOT_FIELDS = ["hidden", "checkbox", "radio", "file", "button", "submit", "reset", "image"];
const MAX_VALUE = 50_000;
const MAX_OPTIONS = 100;
const MAX_KNOWN = 2000;

/** Kept on the extension's isolated global, so that the next recording still recognises a revealed password field. */
const passwords = (/** @type {{ passwords?: WeakSet<Element> }} */ (globalThis).passwords ??= new WeakSet());
/**
 * Each known field, with the value that was last reported.
 * @type {Map<HTMLElement, string>}
 */
const knownFields = new Map();
/**
 * The last reported neighbours of each filled field. A neighbour may later get a name, such as DB_PASSWORD, that makes
 * this field secret.
 * @type {Map<HTMLElement, ReturnType<typeof neighboursOf>>}
 */
const reportedNeighbours = new Map();

/** @param {Element} element An input that is or was of the type password. */
export function notePassword(element) {
  passwords.add(element);
}

/**
 * The field that an element belongs to: the element itself, or the editor around it.
 * @param {Element} element
 * @returns {HTMLElement | null}
 */
export function fieldOf(element) {
  if (element instanceof HTMLInputElement) return NOT_FIELDS.includes(element.type) ? null : element;
  if (element instanceof HTMLTextAreaElement || element instanceof HTMLSelectElement) return element;
  const editors = selfAndAncestors(element).filter((node) => node instanceof HTMLElement && node !== document.documentElement);
  const host = editors.find((node, i) => Reflect.get(HTMLElement.prototype, "editContext", node) || (isEditable(node) && !isEditable(editors[i + 1])));
  return host instanceof HTMLElement ? host : null;
}

/**
 * @param {HTMLElement} field
 * @returns {string}
 */
export function valueOf(field) {
  if (surfaceOf(field)) return (typedInto(field) ?? "").slice(0, MAX_VALUE);
  const isControl = matches(field, "input, textarea, select");
  const value = isControl ? /** @type {HTMLInputElement} */ (field).value : (ariaSliderValue(field) ?? field.innerText.replace(/\n+$/, ""));
  return value.slice(0, MAX_VALUE);
}

/** @param {HTMLElement} field */
export function factsOf(field, labels = new Labels()) {
  const input = field instanceof HTMLInputElement ? field : null;
  if (input?.type === "password") passwords.add(field);
  const attributes = (/** @type {string[]} */ ...names) => names.map((name) => field.getAttribute(name));
  const value = valueOf(field);
  const neighbours = neighboursOf(field, labels);
  if (knownFields.size < MAX_KNOWN || knownFields.has(field) || passwords.has(field)) knownFields.set(field, value);
  if (value && knownFields.has(field) && isTextControl(field)) reportedNeighbours.set(field, neighbours);
  else reportedNeighbours.delete(field);
  const kind = ariaSliderValue(field) === null ? "editor" : "range";
  const own = labels.own(field);
  const form = input?.form ?? closest(field, "form");
  return {
    node: idOf(field),
    type: input?.type ?? (matches(field, "textarea, select") ? field.localName : kind),
    autocomplete: field.getAttribute("autocomplete") ?? "",
    identifiers: texts(attributes("name", "id")),
    test_id: texts(attributes("data-testid")).join(),
    labels: own,
    hints: texts(attributes("placeholder", "title")),
    text_before: labels.textBefore(field, own.length > 0),
    row_header: rowHeaderOf(field),
    column_header: columnHeaderOf(field),
    neighbours: neighbours.map(({ facts }) => facts),
    read_only: matches(field, "[readonly], :disabled"),
    form: form ? idOf(form) : 0,
    value,
    max_length: input && input.maxLength > 0 ? input.maxLength : null,
    was_password: passwords.has(field),
    masked: !["none", ""].includes(getComputedStyle(field).getPropertyValue("-webkit-text-security")),
    listed: isListed(field),
    exempt: isExempt(field),
    row: input && rowOf(input, labels),
    ...(surfaceOf(field) && hiddenInputFacts(field)),
    ...(field instanceof HTMLSelectElement && listFacts(field, labels)),
  };
}

/**
 * Reports fields that have appeared or changed their type.
 * @param {Element[]} elements
 */
export function reportFields(elements) {
  const fields = elements.filter((element) => fieldOf(element) === element);
  if (fields.length === 0) return;
  const labels = new Labels();
  const n = post("fields", { fields: /** @type {HTMLElement[]} */ (fields).map((field) => factsOf(field, labels)) });
  for (const field of fields) trackUntilClassified(field, n);
}

/**
 * Reports values that a script has set without an event, as a password generator does, and fields whose neighbours have
 * changed.
 * @param {Element | null} except A field whose own report is about to follow.
 */
export function reportSilentChanges(except) {
  const changed = [];
  for (const [field, value] of knownFields) {
    if (!field.isConnected) for (const map of [knownFields, reportedNeighbours]) map.delete(field);
    else if (field !== except && isTextControl(field) && (valueOf(field) !== value || hasNewNeighbours(field))) changed.push(field);
  }
  reportFields(changed);
}

/** @param {HTMLElement} field */
function hasNewNeighbours(field) {
  return reportedNeighbours.get(field)?.some(({ element, facts }) => shownIn(element) !== facts.value);
}

/** @param {HTMLElement} field */
function isTextControl(field) {
  return field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement;
}

/** The known fields that are still in the document. */
export function connectedFields() {
  return [...knownFields.keys()].filter((field) => field.isConnected);
}

export function connectedFieldIds() {
  return connectedFields().map(idOf);
}

/**
 * @param {HTMLSelectElement} select
 * @param {Labels} labels
 */
function listFacts(select, labels) {
  const lengths = Array.prototype.slice.call(select.options, 0, MAX_OPTIONS).map((option) => option.label.trim().length);
  return { option_lengths: lengths, group: texts([...groupLabelsOf(select), labels.textBefore(parentOf(select) ?? select)]) };
}
