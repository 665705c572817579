// Takes snapshots of the page's state. A "spot" is the snapshot that goes with an input: a capture of its target, the
// page's state and the frame's path, all taken before the page reacts.

import { cachedQuery } from "./cached-query.js";
import { capture } from "./capture.js";
import { attributeOf, boxOf, isConnected, matches, parentElementOf, tagOf } from "./dom.js";
import { flushBeforeInput, framePath } from "./dom-observer.js";
import { excerptAround } from "./excerpt.js";
import { reportSilentChanges } from "./fields.js";
import { MAX_PAGE_STATE_TEXTS, WATCHED_STATES } from "./generated-constants.js";
import { keypadAt } from "./keypad.js";
import { trackUntilClassified } from "./masked-elements.js";
import { idOf, selfAndAncestors } from "./nodes.js";
import { reportText } from "./page-text.js";
import { readView } from "./page-view.js";
import { post } from "./port.js";
import { isListed, listedIn } from "./secret-selectors.js";
import { withPostedLines } from "./view-lines.js";

const HEADINGS = cachedQuery("h1, h2, h3, [role=heading]");
const ALERTS = cachedQuery("[role=alert], [role=status], [aria-live=assertive], .alert, .error, .errornote, .errorlist, .success");
const MAX_LOOKED_AT = 40;
const MAX_TEXT = 1200;
const MAX_STATE_ANCESTORS = 4;
/** A command's spot expires after this long, because a command that fails does not announce its end. */
const COMMAND_MS = 200;

/**
 * The custom checkbox or switch that was used last. It fires no change event, so its state has to be read.
 * @type {Element | undefined}
 */
let toggle;

/**
 * The targets of the latest input, and where each was then. A screenshot outlines a target only if it has not moved.
 * @type {{ element: Element, place: string }[]}
 */
let lastTargets = [];
/**
 * The spot of the running command. The worker ignores the events that a command causes, so they reuse this spot.
 * @type {{ spot: object, until: number } | null}
 */
let commandSpot = null;

export function pageFacts() {
  return {
    url: location.href,
    title: document.title,
    headings: visibleTexts(HEADINGS),
    alerts: visibleTexts(ALERTS),
    scroll: [scrollX, scrollY],
    view: withPostedLines(viewWithState()),
    outcome: {
      toggle: toggle ? { node: idOf(toggle), checked: toggle.getAttribute("aria-checked") === "true" } : null,
      unmoved: lastTargets.filter(({ element, place }) => placeOf(element) === place).map(({ element }) => idOf(element)),
    },
  };
}

/** The page's view, with the states of the element that got the last input. */
export function viewWithState() {
  const element = lastTargets[0]?.element;
  return { ...readView(), state: element && isConnected(element) ? statesOf(element) : null };
}

/**
 * The ARIA states of the control that the element is or is in.
 * @param {Element} element
 * @returns {Record<string, boolean>}
 */
export function statesOf(element) {
  const near = selfAndAncestors(element).slice(0, MAX_STATE_ANCESTORS);
  const summary = near.find((node) => tagOf(node) === "summary");
  if (summary) return { expanded: matches(parentElementOf(summary) ?? summary, "[open]") };
  const control = near.find((node) => matches(node, `a, button, input, ${WATCHED_STATES.map((name) => `[aria-${name}]`)}`));
  const states = WATCHED_STATES.map((name) => [name, control && attributeOf(control, `aria-${name}`)]);
  return Object.fromEntries(states.filter(([, value]) => value).map(([name, value]) => [name, value === "true"]));
}

/**
 * Takes the element's spot. Pending changes are posted first, so that the worker knows every secret that it may show.
 * @param {Element} element
 */
export function spotAt(element) {
  if (commandSpot && Date.now() < commandSpot.until) return commandSpot.spot;
  flushBeforeInput(element);
  reportSilentChanges(element);
  reportText();
  const evidence = { excerpt: excerptAround(element), state: statesOf(element) };
  const spot = { capture: capture(element), page: pageFacts(), path: framePath(), keypad: reportKeypad(element), ...evidence };
  toggle = selfAndAncestors(element).find((node) => matches(node, "[aria-checked]")) ?? toggle;
  lastTargets = [{ element, place: placeOf(element) }];
  return spot;
}

/**
 * Takes the spot of a field that the last input may have changed, and goes on tracking that input's own target.
 * @param {Element} field
 */
export function spotAtSideEffect(field) {
  const earlier = lastTargets;
  const spot = spotAt(field);
  lastTargets = [...new Set([...earlier, ...lastTargets])];
  return spot;
}

/**
 * If the element is a key of a keypad, reports the pad so that the worker can classify it.
 * @param {Element} element
 */
function reportKeypad(element) {
  const found = keypadAt(element);
  if (!found) return null;
  const keypad = { ...found.facts, headings: visibleTexts(HEADINGS).map(({ text }) => text) };
  trackUntilClassified(found.pad, post("keypad", { keypad, press: found.press }));
  return found.press;
}

/** @param {Element} element */
export function spotForCommand(element) {
  endCommand();
  const spot = /** @type {{ page: object }} */ (spotAt(element));
  commandSpot = { spot: { ...spot, excerpt: null, page: { ...spot.page, view: null } }, until: Date.now() + COMMAND_MS };
  return spot;
}

export function endCommand() {
  commandSpot = null;
}

/** @param {Element} element */
function placeOf(element) {
  const { x, y, width, height } = boxOf(element);
  return [x + scrollX, y + scrollY, width, height].map(Math.round).join();
}

/**
 * @param {(most: number) => Element[]} search
 * @returns {{ text: string, listed: boolean }[]}
 */
function visibleTexts(search) {
  const texts = [];
  for (const element of search(MAX_LOOKED_AT)) {
    if (texts.length === MAX_PAGE_STATE_TEXTS) break;
    if (!(element instanceof HTMLElement) || !element.checkVisibility({ visibilityProperty: true })) continue;
    const text = element.innerText.trim().slice(0, MAX_TEXT);
    if (text) texts.push({ text, listed: isListed(element) || listedIn(element).length > 0 });
  }
  return texts;
}
