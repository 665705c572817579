// Locates the texts and fields that the worker wants masked in pictures. The worker decides what is secret and sends
// the literal texts, so this file does only exact string searches.

import { boxOf, closest, isConnected } from "./dom.js";
import { connectedFields } from "./fields.js";
import { idOf, parentOf } from "./nodes.js";

/** Measuring more ranges than this at each rendering would slow the page, so the whole page is masked instead. */
const MAX_PLACES = 300;

/** @typedef {{ before: string, text: string, after: string }} TextMask */
/** @typedef {{ identity: object, element: Element, box: DOMRect }} Masked */
/** @typedef {{ start: number, end: number }} Place */

/** @type {TextMask[]} */
let masks = [];
/** @type {Set<number>} */
let fieldIds = new Set();
/** @type {HTMLElement[]} */
let fields = [];
/** @type {Map<import("./text-reader.js").Holder, { text: string, places: Place[] }>} */
const placed = new Map();
let revision = 0;
let masksAll = false;

/**
 * @param {{ revision: number, texts: TextMask[], fields: number[], is_whole: boolean }} order
 * @returns {boolean} Whether the texts have changed, so that the page has to be searched again.
 */
export function setMasks(order) {
  const hasNewTexts = JSON.stringify(order.texts) !== JSON.stringify(masks);
  ({ revision, texts: masks, is_whole: masksAll } = order);
  fieldIds = new Set(order.fields);
  fields = connectedFields().filter((field) => fieldIds.has(idOf(field)));
  return hasNewTexts;
}

/** Resets the revision. A worker that configures the sensor may start counting again, and resends its masks. */
export function forgetMaskRevision() {
  revision = 0;
}

/** The revision of the masks that are applied. */
export function maskRevision() {
  return revision;
}

/**
 * Finds the masked texts in a passage, and remembers their ranges.
 * @param {import("./text-reader.js").Passage} passage
 */
export function placeMasks({ pieces, plain, starts }) {
  if (masks.length === 0) return;
  for (const { holder, text } of pieces) if (placed.get(holder)?.text !== text) placed.delete(holder);
  for (const { before, text, after } of masks) {
    const sought = before + text + after;
    let index = 0;
    for (let at = plain.indexOf(sought); at >= 0; at = plain.indexOf(sought, at + 1)) {
      const start = at + before.length;
      const end = start + text.length;
      while (starts[index + 1] <= start) index++;
      for (let piece = index; starts[piece] < end; piece++) addPlace(pieces[piece], start - starts[piece], end - starts[piece]);
    }
  }
}

/**
 * @param {import("./text-reader.js").Passage["pieces"][number]} piece
 * @param {number} from
 * @param {number} to
 */
function addPlace({ holder, text }, from, to) {
  const start = Math.max(from, 0);
  const end = Math.min(to, text.length);
  const { places } = placed.get(holder) ?? { places: /** @type {Place[]} */ ([]) };
  if (places.length > MAX_PLACES || places.some((place) => place.start <= start && end <= place.end)) return;
  places.push({ start, end });
  placed.set(holder, { text, places });
}

/**
 * What is masked. Each item has an identity that stays the same while it moves, its element, and its box.
 * @returns {Masked[]}
 */
export function maskedPlaces() {
  let count = 0;
  for (const [holder, { places }] of placed) {
    if (isConnected(holder)) count += places.length;
    else placed.delete(holder);
  }
  const root = document.documentElement;
  if (root && (masksAll || count > MAX_PLACES)) {
    return [{ identity: document, element: root, box: new DOMRect(-scrollX, -scrollY, root.scrollWidth + innerWidth, root.scrollHeight + innerHeight) }];
  }
  /** @type {(element: Element) => Masked} */
  const whole = (element) => ({ identity: element, element, box: boxOf(element) });
  const texts = [...placed].flatMap(([holder, { places }]) => {
    if (!(holder instanceof Text)) return whole(holder);
    const element = parentOf(holder);
    // The browser draws an option's text itself.
    const list = element && closest(element, "select");
    if (!element || list) return list ? whole(list) : [];
    return places.map((place) => ({ identity: place, element, box: boxOfText(holder, place) }));
  });
  return [...fields.filter(isConnected).map(whole), ...texts];
}

/**
 * @param {Text} node
 * @param {Place} place
 */
function boxOfText(node, { start, end }) {
  const range = new Range();
  range.setStart(node, Math.min(start, node.length));
  range.setEnd(node, Math.min(end, node.length));
  return range.getBoundingClientRect();
}
