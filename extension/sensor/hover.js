// Collects evidence that a pressed element was revealed by hovering. wasm/src/recorder/hover.rs decides whether the
// evidence makes a hover step. The candidates are chosen here, because that needs the layout and the hover state at the
// moment of the press, and because each candidate costs a capture.

import { capture } from "./capture.js";
import { boxOf, gapBetween, isConnected, isFloating, previousOf } from "./dom.js";
import { onChanges } from "./dom-observer.js";
import { excerptAround } from "./excerpt.js";
import { floatingPanelsInView, noteChanged } from "./floating-panels.js";
import { hasUnreadableStyles, isShownByHover } from "./hover-styles.js";
import { onTrusted, targetOf } from "./listeners.js";
import { parentOf, selfAndAncestors } from "./nodes.js";

const MAX_TRAIL = 64;
const MAX_CHANGES = 50;
/** A menu with a hover delay opens within this time. */
const MAX_DELAY_MS = 1000;

/**
 * @typedef {object} Change
 * @property {number} at
 * @property {number} sinceAction The time from the last press or key to the change.
 * @property {boolean} isDirect The node was inserted or had its `style` or `hidden` set, and not just a class.
 * @typedef {{ element: Element, at: number, inView: Element[], changes: Map<Node, Change> }} Visit
 */

/** @type {Visit[]} The elements that the pointer has entered since the last press or key. */
let trail = [];
/** @type {{ element: Element | null, at: number }} */
let lastAction = { element: null, at: 0 };

export function listenToHovering() {
  onTrusted("pointerover", (event) => {
    trail.push({ element: targetOf(event), at: Date.now(), inView: floatingPanelsInView(), changes: new Map() });
    if (trail.length > MAX_TRAIL) trail.shift();
  });
  for (const type of /** @type {const} */ (["pointerdown", "keydown"])) {
    onTrusted(type, (event) => {
      lastAction = { element: targetOf(event), at: Date.now() };
      trail = [];
    });
  }
  onChanges((records) => {
    for (const record of records.slice(0, MAX_CHANGES)) noteChanged(record.target);
    const visit = trail.at(-1);
    const at = Date.now();
    if (!visit || at - visit.at > MAX_DELAY_MS) return;
    for (const record of records.slice(0, MAX_CHANGES)) {
      const isDirect = record.type === "childList" || ["style", "hidden"].includes(record.attributeName ?? "");
      for (const node of record.type === "attributes" ? [record.target] : record.addedNodes) {
        if (visit.changes.size >= MAX_CHANGES || visit.changes.get(node)?.isDirect) continue;
        visit.changes.set(node, { at, isDirect, sinceAction: at - lastAction.at });
      }
    }
  });
}

/**
 * For `pressed` and each ancestor that a hover may have revealed, the hovered element. The outermost comes first.
 * @param {Element} pressed
 */
export function hoverEvidenceFor(pressed) {
  const around = selfAndAncestors(pressed).filter((node) => node !== document.body && node !== document.documentElement);
  return around.reverse().flatMap((shown) => {
    const visits = trail.filter((visit) => isConnected(visit.element) && !selfAndAncestors(visit.element).includes(shown));
    const floating = isFloating(shown);
    const found = byStyleSheet(shown, visits) ?? byScript(shown, visits, floating) ?? (floating && byLayout(shown, visits));
    if (!found) return [];
    const { element, ...evidence } = found;
    return [{ ...evidence, floating, gap: gapTo(element, shown), capture: capture(element), excerpt: excerptAround(element) }];
  });
}

/**
 * Evidence that a `:hover` rule shows the element.
 * @param {Element} shown
 * @param {Visit[]} visits
 */
function byStyleSheet(shown, visits) {
  if (!isShownByHover(shown)) return null;
  const [, parent, grandparent] = selfAndAncestors(shown);
  const last = visits.at(-1);
  const isNear = last && selfAndAncestors(last.element).includes(grandparent);
  return { by: "style_sheet", element: isNear ? last.element : parent, ts: last?.at ?? Date.now() };
}

/**
 * Evidence that a script showed the element soon after the pointer entered another.
 * @param {Element} shown
 * @param {Visit[]} visits
 * @param {boolean} floating
 */
function byScript(shown, visits, floating) {
  // A script may also open a menu by setting a class or a state on its item, its wrapper or its button.
  const holders = [...selfAndAncestors(shown).slice(0, 3), previousOf(shown)].filter((node) => node !== document.body);
  const floatingPanel = selfAndAncestors(shown).find(isFloating);
  for (const { element, at, inView, changes } of visits.toReversed()) {
    if (floatingPanel && inView.includes(floatingPanel) && !selfAndAncestors(element).includes(floatingPanel)) continue;
    const own = changes.get(shown);
    const change = floating ? holders.map((node) => node && changes.get(node)).find(Boolean) : own?.isDirect && own;
    if (!change || gapTo(element, shown) === null) continue;
    return { by: "script", element, ts: at, delay_ms: change.at - at, since_action_ms: Math.min(change.sinceAction, 60_000) };
  }
  return null;
}

/**
 * The fallback when a style sheet cannot be read: where a floating panel lies relative to its hovered parent.
 * @param {Element} shown
 * @param {Visit[]} visits
 */
function byLayout(shown, visits) {
  const parent = parentOf(shown);
  const last = visits.at(-1);
  if (!parent || !last || !selfAndAncestors(last.element).includes(parent) || !hasUnreadableStyles()) return null;
  const edgesOf = (/** @type {Element} */ element) => {
    const { left, top, right, bottom } = boxOf(element);
    return { left, top, right, bottom };
  };
  const follows_action_in_parent = lastAction.element !== null && selfAndAncestors(lastAction.element).includes(parent);
  return { by: "layout", element: last.element, ts: last.at, panel: edgesOf(shown), parent: edgesOf(parent), follows_action_in_parent };
}

/**
 * The distance between two elements' boxes, or null if the first is the page's background.
 * @param {Element} a
 * @param {Element} b
 * @returns {number | null}
 */
function gapTo(a, b) {
  return a === document.body || a === document.documentElement ? null : gapBetween(boxOf(a), boxOf(b));
}
