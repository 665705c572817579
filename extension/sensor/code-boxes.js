// Finds rows of similar small inputs, such as the boxes for the digits of a code. Grouping them needs their rendered
// widths. wasm/src/secrets/box_row.rs decides whether they hold one value, and whether that is secret.

import { attributeOf, boxOf, closest, descendantsOf } from "./dom.js";
import { MAX_CODE_BOX_LENGTH } from "./generated-constants.js";
import { ariaLabelsOf, groupLabelsOf, texts } from "./labels.js";
import { idOf, selfAndAncestors } from "./nodes.js";

const MIN_BOXES = 4;
const MAX_BOXES = 12;
/** An element with more inputs than this is a form or a table, and not a row of boxes. */
const MAX_INPUTS = 24;
const NARROW_PX = 80;

/**
 * @param {HTMLInputElement} input
 * @param {import("./labels.js").Labels} labels
 */
export function rowOf(input, labels) {
  if (input.value.length > MAX_CODE_BOX_LENGTH) return null;
  for (const around of selfAndAncestors(input).slice(1, 5)) {
    const inputs = /** @type {HTMLCollectionOf<HTMLInputElement>} */ (descendantsOf(around, "input"));
    if (inputs.item(MAX_INPUTS)) return null;
    const boxes = inputs.length < MIN_BOXES ? [] : [...inputs].filter((other) => isLike(input, other));
    if (boxes.length < MIN_BOXES || !boxes.includes(input)) continue;
    if (boxes.length > MAX_BOXES || boxes.some((box) => box.value.length > MAX_CODE_BOX_LENGTH)) return null;
    return {
      boxes: boxes.map((box) => ({ node: idOf(box), value: box.value, name: nameOf(box, labels) })),
      labels: texts([...groupLabelsOf(input), ...ariaLabelsOf(around), labels.textBefore(boxes[0]), labels.textBefore(around), attributeOf(around, "id")]),
      narrow: isNarrow(input),
      in_cells: closest(boxes[0], "td, [role=gridcell]") !== closest(boxes[1], "td, [role=gridcell]"),
    };
  }
  return null;
}

/**
 * Whether two inputs look like boxes of one row. Their `maxLength` may differ: the first box often has room for the
 * whole code, so that the browser can autofill it.
 * @param {HTMLInputElement} a
 * @param {HTMLInputElement} b
 */
function isLike(a, b) {
  if (a.type !== b.type) return false;
  const isShort = a.maxLength > 0 && a.maxLength <= MAX_CODE_BOX_LENGTH;
  const isAsWide = () => Math.abs(boxOf(a).width - boxOf(b).width) <= 8;
  return a.maxLength === b.maxLength ? isShort || isAsWide() : isNarrow(a) && isAsWide();
}

/** @param {Element} input */
function isNarrow(input) {
  const { width } = boxOf(input);
  return width > 0 && width <= NARROW_PX;
}

/**
 * @param {HTMLInputElement} box
 * @param {import("./labels.js").Labels} labels
 */
function nameOf(box, labels) {
  return texts([labels.own(box)[0] ?? labels.textBefore(box), box.placeholder, box.name]).join(" ");
}
