// Answers the driver's queries while a caller drives the page. wasm/src/driver/queries.rs declares and explains them.

import { forgetPointerMoves, hitAt, inspect, intoFrame, isChecked, pointNear, throughFrame } from "./actionability.js";
import { capture } from "./capture.js";
import { queryFirst } from "./dom.js";
import { framePath, isObserving, observeDocument } from "./dom-observer.js";
import { readEditor } from "./editor-text.js";
import { removeExtensionFrames } from "./extension-frames.js";
import { factsOf, fieldOf } from "./fields.js";
import { elementOf, handleOf } from "./handles.js";
import { onStop } from "./listeners.js";
import { controlFor, isVisible, locate } from "./locate.js";
import { reportMaskRects, watchDuringScreenshot } from "./mask-rects.js";
import { focusField, insertText, markup, pageScroller, pick, readBack, riskContext, scrollerAround, selectRange } from "./page-actions.js";
import { endCommand, spotForCommand, statesOf, viewWithState } from "./page-state.js";
import { lastPosted } from "./port.js";
import { nextFrameOf, watchFrame } from "./settle.js";
import { focusedElement, survey } from "./survey.js";
import { scrollingPartOf } from "./survey-lists.js";
import { blankPoint, closerOf, expanderOf, pageList, wheelPoint } from "./way-through.js";

/**
 * @typedef {import("./generated-queries.d.ts").Queries} Queries
 * @typedef {import("./generated-queries.d.ts").Answers} Answers
 * @typedef {import("./generated-queries.d.ts").AnswerEnvelope} AnswerEnvelope
 * @typedef {keyof Queries} Kind
 */
/**
 * @template {Kind} K
 * @typedef {Queries[K] & { kind: K, node: number | null }} Query
 */

/** The global object of the extension's isolated world, from which the debugger can fetch an element. */
const world = /** @type {{ exposed?: { key: string, element: Element } }} */ (globalThis);

/** Resolves after the first animation frame that follows the last inspection. */
let frameAfterInspection = Promise.resolve();

/**
 * Before one of these is answered, the recorder is told of every change, so that it knows which fields are secret.
 * @type {Kind[]}
 */
const FLUSHING_KINDS = ["take_survey", "locate", "get_markup", "take_spot", "read_field", "read_editor", "capture_element", "capture_elements", "read_view"];

/**
 * Each handler gets the query, and the element that its `node` names or else the document element. A cast of the element
 * relies on the worker, which inspects an element before it treats that as a field or a list.
 * @type {{ [K in Kind]: (query: Query<K>, element: Element) => Answers[K] | Promise<Answers[K]> }}
 */
const HANDLERS = {
  locate: ({ css, text }) => ({ matches: locate({ css, text }) }),
  find_control: ({ kinds }, element) => handleOf(controlFor(element, kinds)),
  find_element_at: ({ point }) => {
    const element = (point ? hitAt(point) : focusedElement()) ?? null;
    return { node: element && handleOf(element), frame: element && intoFrame(element, point ?? [0, 0]) };
  },
  find_scroller: ({ node }, element) => {
    const found = node ? { element: scrollerAround(element), point: null } : pageScroller();
    return { node: handleOf(found.element), point: found.point, is_page: found.element === scrollerAround(null) };
  },
  find_part: ({ css }, element) => handleOf([queryFirst(element, css)].find((part) => part && isVisible(part)) ?? element),
  find_hover_point: (_, element) => ({ point: isVisible(element) ? inspect(element, null, null).point : pointNear(element) }),
  find_wheel_point: ({ is_sideways }, scroller) => ({ point: wheelPoint(scroller, is_sideways) }),
  find_way_through: ({ node }, element) => {
    const control = node ? (isVisible(element) ? closerOf(element) : expanderOf(element)) : null;
    return { control: control && handleOf(control), blank: blankPoint() };
  },
  get_frame_index: () => framePath().at(-1) ?? 0,

  is_visible: (_, element) => isVisible(element),
  inspect: async ({ offset, scroll, after_next_frame }, element) => {
    if (after_next_frame) await frameAfterInspection;
    else forgetPointerMoves();
    frameAfterInspection = nextFrameOf(element);
    return inspect(element, offset, scroll);
  },
  map_point_from_frame: throughFrame,
  watch_frame: () => {
    endCommand();
    return watchFrame();
  },

  take_survey: ({ reach, ...wants }, element) => survey(element, wants, reach ? [reach[0], innerHeight + reach[1]] : null),
  capture_element: (_, element) => capture(element),
  capture_elements: ({ nodes }) => nodes.map(elementOf).map((element) => element && capture(element)),
  take_spot: (_, element) => {
    const field = fieldOf(element);
    return { spot: spotForCommand(element), field: field && factsOf(field) };
  },
  read_field: (_, field) => readBack(/** @type {HTMLElement} */ (field)),
  read_editor: (_, input) => ({ text: readEditor(input)?.text ?? null }),
  read_view: viewWithState,
  get_markup: markup,
  watch_masks: watchDuringScreenshot,
  report_masks: ({ from }) => new Promise((answer) => reportMaskRects(from, answer)),
  get_risk_context: (_, element) => riskContext(element),
  get_checked_state: (_, element) => ({ checked: isChecked(element), state: statesOf(element) }),
  list_options: (_, element) => {
    const list = /** @type {HTMLSelectElement} */ (element);
    const options = [...list.options].map((option) => ({ value: option.value, text: option.label, disabled: option.matches(":disabled"), selected: option.selected }));
    return { multiple: list.multiple, options };
  },
  get_scroll_offset: (_, element) => {
    const { scrollLeft, scrollTop, scrollWidth, scrollHeight, clientWidth, clientHeight } = scrollingPartOf(element);
    return { x: Math.round(scrollLeft), y: Math.round(scrollTop), max_x: scrollWidth - clientWidth, max_y: scrollHeight - clientHeight };
  },
  get_geometry: (_, element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    const page = scrollerAround(null);
    return { area: [x, y, width, height], scroll: [scrollX, scrollY], viewport: [innerWidth, innerHeight], page: [page.scrollWidth, page.scrollHeight] };
  },
  inspect_file_input: (_, element) => {
    const isFileInput = element instanceof HTMLInputElement && element.type === "file";
    return { is_file_input: isFileInput, multiple: isFileInput && element.multiple };
  },
  ping: () => {},

  focus_field: ({ append }, field) => focusField(/** @type {HTMLElement} */ (field), append),
  select_range: ({ start, end }, field) => selectRange(/** @type {HTMLElement} */ (field), start, end),
  page_list: ({ from_start }, row) => pageList(row, from_start),
  insert_into_field: ({ text }, field) => insertText(/** @type {HTMLElement} */ (field), text),
  set_value: ({ value }, element) => {
    const field = /** @type {HTMLInputElement} */ (element);
    pick(field, () => (field.value = value));
  },
  select_options: ({ indices }, element) => {
    const list = /** @type {HTMLSelectElement} */ (element);
    pick(list, () => [...list.options].forEach((option, index) => (option.selected = indices.includes(index))));
  },
  set_scroll_offset: ({ x, y }, element) => scrollingPartOf(element).scrollTo({ left: x ?? undefined, top: y ?? undefined, behavior: "instant" }),
  remove_extension_frames: removeExtensionFrames,
  expose_element: ({ key }, element) => {
    world.exposed = { key, element };
  },
};

/**
 * @param {Promise<unknown>} configured Resolves once the sensor has the user's secret selectors.
 * @param {() => void} flush Posts every change that has not been reported yet.
 */
export function answerQueries(configured, flush) {
  /**
   * @template {Kind} K
   * @param {Query<K>} query
   * @returns {Promise<AnswerEnvelope>}
   */
  const answer = async (query) => {
    await configured;
    if (!isObserving()) observeDocument();
    /** @type {K} */
    const kind = query.kind;
    if (FLUSHING_KINDS.includes(kind)) flush();
    const element = query.node ? elementOf(query.node) : document.documentElement;
    if (!element) return { gone: true };
    // The worker takes a missing answer to mean that the element has gone, so a handler without a result answers `true`.
    return { answer: (await HANDLERS[kind](query, element)) ?? true, posted: lastPosted(), page: [location.href, document.title] };
  };
  /** @type {Parameters<typeof chrome.runtime.onMessage.addListener>[0]} */
  const listener = (query, _, reply) => {
    answer(query).then((message) => reply(toText(message)), (error) => reply(toText({ failure: error.name })));
    return true;
  };
  chrome.runtime.onMessage.addListener(listener);
  onStop(() => chrome.runtime?.id && chrome.runtime.onMessage.removeListener(listener));
}

/**
 * Both sides handle JSON text far faster than a large object. Rust rejects lone surrogates, so they are replaced.
 * @param {AnswerEnvelope} message
 */
function toText(message) {
  const text = JSON.stringify(message);
  return text.includes("\\ud") ? text.replace(/\\(?:\\|ud[89a-f]..)/g, (escape) => (escape.length > 2 ? "\ufffd" : escape)) : text;
}
