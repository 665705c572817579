// Evidence that a pressed element was only there because the pointer had rested somewhere. The worker weighs it.

import { capture } from "./capture.js";
import { onChanges } from "./census.js";
import { boxOf, gapBetween, isConnected, isFloating, previousOf } from "./dom.js";
import { floatersInView, noteChanged } from "./floaters.js";
import { hasUnreadableStyles, isShownByHover } from "./hover-rules.js";
import { onTrusted, subjectOf } from "./listen.js";
import { lineOf, parentOf } from "./nodes.js";

const MAX_TRAIL = 64;
const MAX_CHANGES = 50;
/** Menus that wait for the pointer to settle open within this time. */
const MAX_DELAY_MS = 1000;

/**
 * @typedef {object} Change
 * @property {number} at
 * @property {number} sinceAction
 * @property {boolean} isDirect The node itself was inserted or restyled, as opposed to given a class.
 * @typedef {{ element: Element, at: number, inView: Element[], changes: Map<Node, Change> }} Visit
 */

/** @type {Visit[]} */
let trail = [];
/** @type {{ element: Element | null, at: number }} */
let lastAction = { element: null, at: 0 };

export function listenToHovering() {
  onTrusted("pointerover", (event) => {
    trail.push({ element: subjectOf(event), at: Date.now(), inView: floatersInView(), changes: new Map() });
    if (trail.length > MAX_TRAIL) trail.shift();
  });
  for (const type of /** @type {const} */ (["pointerdown", "keydown"])) {
    onTrusted(type, (event) => {
      lastAction = { element: subjectOf(event), at: Date.now() };
      trail = [];
    });
  }
  onChanges((records) => {
    for (const record of records.slice(0, MAX_CHANGES)) noteChanged(record.target);
    const [visit, at] = [trail.at(-1), Date.now()];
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
 * For each element around `pressed` that may have been revealed, what revealed it; outermost first.
 * @param {Element} pressed
 */
export function revealsOf(pressed) {
  const around = lineOf(pressed).filter((node) => node !== document.body && node !== document.documentElement);
  return around.reverse().flatMap((shown) => {
    const visits = trail.filter((visit) => isConnected(visit.element) && !lineOf(visit.element).includes(shown));
    const floating = isFloating(shown);
    const found = byStyleSheet(shown, visits) ?? byScript(shown, visits, floating) ?? (floating && byLayout(shown, visits));
    if (!found) return [];
    const { element, ...evidence } = found;
    return [{ ...evidence, floating, gap: gapTo(element, shown), capture: capture(element) }];
  });
}

/**
 * @param {Element} shown
 * @param {Visit[]} visits
 */
function byStyleSheet(shown, visits) {
  if (!isShownByHover(shown)) return null;
  const [, parent, grandparent] = lineOf(shown);
  const last = visits.at(-1);
  const isNear = last && lineOf(last.element).includes(grandparent);
  return { by: "style_sheet", element: isNear ? last.element : parent, ts: last?.at ?? Date.now() };
}

/**
 * @param {Element} shown
 * @param {Visit[]} visits
 * @param {boolean} floating
 */
function byScript(shown, visits, floating) {
  // A menu also opens when its item, its wrapper or its button gets a class or a state.
  const holders = [...lineOf(shown).slice(0, 3), previousOf(shown)].filter((node) => node !== document.body);
  const floater = lineOf(shown).find(isFloating);
  for (const { element, at, inView, changes } of visits.toReversed()) {
    if (floater && inView.includes(floater) && !lineOf(element).includes(floater)) continue;
    const own = changes.get(shown);
    const change = floating ? holders.map((node) => node && changes.get(node)).find(Boolean) : own?.isDirect && own;
    if (!change || gapTo(element, shown) === null) continue;
    return { by: "script", element, ts: at, delay_ms: change.at - at, since_action_ms: Math.min(change.sinceAction, 60_000) };
  }
  return null;
}

/**
 * Where a style sheet from another site cannot be read, a panel that hangs out of a hovered parent has to do.
 * @param {Element} shown
 * @param {Visit[]} visits
 */
function byLayout(shown, visits) {
  const [parent, last] = [parentOf(shown), visits.at(-1)];
  if (!parent || !last || !lineOf(last.element).includes(parent) || !hasUnreadableStyles()) return null;
  if (lastAction.element && lineOf(lastAction.element).includes(parent)) return null;
  const [inner, outer] = [boxOf(shown), boxOf(parent)];
  const hangsOut = inner.top >= outer.bottom - 2 || inner.left >= outer.right - 2;
  return hangsOut ? { by: "layout", element: last.element, ts: last.at } : null;
}

/**
 * The distance between two boxes, or null if the first is the page's background.
 * @param {Element} a
 * @param {Element} b
 * @returns {number | null}
 */
function gapTo(a, b) {
  return a === document.body || a === document.documentElement ? null : gapBetween(boxOf(a), boxOf(b));
}
