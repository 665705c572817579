// Reports the element from which the user copies, so that a skill can read the same text and pass it on. The clipboard
// itself is never read.

import { isRendered } from "./dom.js";
import { fieldOf } from "./fields.js";
import { onTrusted, targetOf } from "./listeners.js";
import { selfAndAncestors } from "./nodes.js";
import { spotAtSideEffect } from "./page-state.js";
import { post } from "./port.js";

export function listenToCopies() {
  onTrusted("copy", (event) => {
    const element = fieldOf(targetOf(event)) ?? holderOfSelection(targetOf(event));
    if (element && isOnScreen(element)) post("copy", { spot: spotAtSideEffect(element) });
  });
}

/**
 * The innermost element that has all of the selected text. A triple click selects up to the start of the next block, so
 * the range's own common ancestor is too far out.
 * @param {Element} start The element in which the selection begins.
 */
function holderOfSelection(start) {
  const squeeze = (/** @type {string} */ text) => text.replace(/\s+/g, "").toLowerCase();
  const selected = squeeze(String(getSelection()));
  return selected ? selfAndAncestors(start).find((element) => squeeze(element.textContent ?? "").includes(selected)) : undefined;
}

/**
 * A page's own Copy button may copy from a field that it puts out of sight for a moment.
 * @param {Element} element
 */
function isOnScreen(element) {
  const { width, height, right, bottom } = element.getBoundingClientRect();
  return Math.min(width, height) > 2 && right > 0 && bottom > 0 && isRendered(element, { opacityProperty: true });
}
