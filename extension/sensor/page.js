// The small state of the page, and the spot at which something happened.

import { capture } from "./capture.js";
import { framePath, prepareFor } from "./census.js";
import { boxOf, matches } from "./dom.js";
import { reportSilentChanges } from "./fields.js";
import { guardUntilJudged } from "./guard.js";
import { keypadAt } from "./keypad.js";
import { post } from "./link.js";
import { idOf, isListed, lineOf, listedIn } from "./nodes.js";
import { reportText } from "./page-text.js";
import { standingSearch } from "./standing-search.js";

const HEADINGS = standingSearch("h1, h2, h3, [role=heading]");
const ALERTS = standingSearch("[role=alert], [role=status], [aria-live=assertive], .alert, .error, .errornote, .errorlist, .success");
const MAX_TEXTS = 6;
const MAX_LOOKED_AT = 40;
const MAX_TEXT = 1200;
/** A command that fails does not say that it has ended. */
const COMMAND_MS = 200;

/**
 * The custom checkbox or switch that was touched last. It fires no event of its own, so it has to be read.
 * @type {Element | undefined}
 */
let toggle;

/**
 * The element of the last spot, and where it was.
 * @type {{ element: Element, place: string } | undefined}
 */
let lastSpot;
/**
 * While a command gives input, the worker drops its echo, so that needs no copy of its own.
 * @type {{ spot: object, until: number } | null}
 */
let commanded = null;

export function pageFacts() {
  return {
    url: location.href,
    title: document.title,
    headings: visibleTexts(HEADINGS),
    alerts: visibleTexts(ALERTS),
    scroll: [scrollX, scrollY],
    outcome: {
      toggle: toggle ? { node: idOf(toggle), checked: toggle.getAttribute("aria-checked") === "true" } : null,
      steady: lastSpot && placeOf(lastSpot.element) === lastSpot.place ? idOf(lastSpot.element) : null,
    },
  };
}

/**
 * The element and the page as they are now, before the page reacts.
 * @param {Element} element
 */
export function spotAt(element) {
  if (commanded && Date.now() < commanded.until) return commanded.spot;
  prepareFor(element);
  reportSilentChanges(element);
  reportText();
  const spot = { capture: capture(element), page: pageFacts(), path: framePath(), keypad: reportKeypad(element) };
  toggle = lineOf(element).find((node) => matches(node, "[aria-checked]")) ?? toggle;
  lastSpot = { element, place: placeOf(element) };
  return spot;
}

/**
 * Has the worker judge the pad that the element is a key of, if any.
 * @param {Element} element
 */
function reportKeypad(element) {
  const found = keypadAt(element);
  if (!found) return null;
  const { key, ...keypad } = found.facts;
  guardUntilJudged(found.pad, post("keypad", { ...keypad, headings: visibleTexts(HEADINGS).map(({ text }) => text) }));
  return { pad: keypad.node, key };
}

/** @param {Element} element */
export function spotForCommand(element) {
  endCommand();
  commanded = { spot: spotAt(element), until: Date.now() + COMMAND_MS };
  return commanded.spot;
}

export function endCommand() {
  commanded = null;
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
    if (texts.length === MAX_TEXTS) break;
    if (!(element instanceof HTMLElement) || !element.checkVisibility({ visibilityProperty: true })) continue;
    const text = element.innerText.trim().slice(0, MAX_TEXT);
    if (text) texts.push({ text, listed: isListed(element) || listedIn(element).length > 0 });
  }
  return texts;
}
