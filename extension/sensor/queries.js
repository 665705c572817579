// Answers the driver's queries while a caller drives the page. wasm/src/driver/answers.rs reads the answers.

import { hitAt, inspect, intoFrame, isChecked, throughFrame } from "./actionability.js";
import { capture } from "./capture.js";
import { framePath, isObserving, observeDocument } from "./dom-observer.js";
import { factsOf, fieldOf } from "./fields.js";
import { elementOf, handleOf } from "./handles.js";
import { onStop } from "./listeners.js";
import { controlFor, isVisible, locate } from "./locate.js";
import { reportMaskRects } from "./mask-rects.js";
import { focusField, insertText, markup, pageScroller, pick, readBack, riskContext, scrollerAround } from "./page-actions.js";
import { endCommand, spotForCommand } from "./page-state.js";
import { lastPosted } from "./port.js";
import { nextFrameOf, watchFrame } from "./settle.js";
import { focusedElement, survey } from "./survey.js";

/** The global object of the extension's isolated world, from which the debugger can fetch an element. */
const world = /** @type {{ held?: { key: string, element: Element } }} */ (globalThis);

/** Resolves after the first animation frame that follows the last inspection. */
let frameAfterInspection = Promise.resolve();

/**
 * Each handler gets the query, and the element that its `node` names or else the document element.
 * @type {Record<string, (query: any, element: any) => unknown>}
 */
const QUERIES = {
  survey: ({ boxes, reach }, element) => survey(element, boxes, reach ? [reach[0], innerHeight + reach[1]] : null),
  locate: (wanted) => ({ matches: locate(wanted) }),
  capture: (_, element) => capture(element),
  index: () => framePath().at(-1) ?? 0,
  visible: (_, element) => isVisible(element),
  control: ({ kinds }, element) => handleOf(controlFor(element, kinds)),
  inspect: async ({ offset, scroll, again }, element) => {
    if (again) await frameAfterInspection;
    frameAfterInspection = nextFrameOf(element);
    return inspect(element, offset, scroll);
  },
  through_frame: throughFrame,
  pick_out: ({ point }) => {
    const element = (point ? hitAt(point) : focusedElement()) ?? null;
    return { node: element && handleOf(element), frame: element && intoFrame(element, point ?? [0, 0]) };
  },
  spot: (_, element) => {
    const field = fieldOf(element);
    return { spot: spotForCommand(element), field: field && factsOf(field) };
  },
  focus: ({ append }, element) => focusField(element, append),
  insert: ({ text }, element) => insertText(element, text),
  stakes: (_, element) => riskContext(element),
  value: (_, element) => readBack(element),
  checked: (_, element) => ({ checked: isChecked(element) }),
  set_value: ({ value }, element) => pick(element, () => (element.value = value)),
  options: (_, /** @type {HTMLSelectElement} */ list) => ({
    multiple: list.multiple,
    options: [...list.options].map((option) => ({ value: option.value, text: option.label, disabled: option.matches(":disabled"), selected: option.selected })),
  }),
  choose: ({ places }, /** @type {HTMLSelectElement} */ list) => pick(list, () => [...list.options].forEach((option, at) => (option.selected = places.includes(at)))),
  scroller: ({ node }, element) => {
    const found = node ? { element: scrollerAround(element), point: null } : pageScroller();
    return { node: handleOf(found.element), point: found.point };
  },
  offset: (_, element) => {
    const { scrollLeft, scrollTop, scrollWidth, scrollHeight, clientWidth, clientHeight } = element;
    return { x: Math.round(scrollLeft), y: Math.round(scrollTop), max_x: scrollWidth - clientWidth, max_y: scrollHeight - clientHeight };
  },
  geometry: (_, element) => {
    const [{ x, y, width, height }, page] = [element.getBoundingClientRect(), scrollerAround(null)];
    return { area: [x, y, width, height], scroll: [scrollX, scrollY], viewport: [innerWidth, innerHeight], page: [page.scrollWidth, page.scrollHeight] };
  },
  file_input: (_, element) => (element instanceof HTMLInputElement && element.type === "file" ? [element.multiple] : []),
  hold: ({ key }, element) => void (world.held = { key, element }),
  rest: () => {
    endCommand();
    return watchFrame();
  },
  sightings: ({ from }) => new Promise((answer) => reportMaskRects(from, answer)),
  markup,
  nothing: () => {},
};

/**
 * @param {Promise<unknown>} configured Resolves once the sensor has the user's secret selectors.
 * @param {() => void} flush Posts every change that has not been reported yet.
 */
export function answerQueries(configured, flush) {
  /** @param {{ kind: string, node?: number }} query */
  const answer = async (query) => {
    await configured;
    if (!isObserving()) observeDocument();
    if (["survey", "locate", "markup", "spot", "value", "capture"].includes(query.kind)) flush();
    const element = query.node ? elementOf(query.node) : document.documentElement;
    if (!element) return { gone: true };
    return { answer: (await QUERIES[query.kind](query, element)) ?? true, posted: lastPosted(), page: [location.href, document.title] };
  };
  /** @type {Parameters<typeof chrome.runtime.onMessage.addListener>[0]} */
  const listener = (query, _, reply) => {
    // Both sides handle JSON text far faster than a large object. Rust rejects lone surrogates, so they are replaced.
    const text = (/** @type {object} */ message) => JSON.stringify(message).replace(/\\(?:\\|ud[89a-f]..)/g, (escape) => (escape.length > 2 ? "\ufffd" : escape));
    answer(query).then((message) => reply(text(message)), (error) => reply(text({ failure: error.name })));
    return true;
  };
  chrome.runtime.onMessage.addListener(listener);
  onStop(() => chrome.runtime?.id && chrome.runtime.onMessage.removeListener(listener));
}
