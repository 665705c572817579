// Collects the facts that the antibot rules in wasm/src/antibot/ ask for. This file knows no vendor, and never reports
// the value of a cookie or a field. Only visibility is worked out here, because that needs the live layout.

import { selfAndAncestors, shadowRootOf } from "./nodes.js";

/**
 * @typedef {object} AntibotQuery
 * @property {string[]} selectors
 * @property {string[]} fields Selectors of the fields into which a widget writes its response token.
 * @property {{hosts: string[], part: string}[]} addresses
 * @property {string[]} parameters
 * @property {string[]} markers
 * @property {string[]} cookies Prefixes of cookie names.
 * @property {string[]} titles
 * @property {string[]} phrases
 * @property {number} small_elements
 * @property {number} small_characters
 * @property {number} settle_ms
 * @property {number} max_entries
 */

/** @typedef {{key: string, element: Element}} Watched */

const MIN_PAUSE_MS = 200;
const MAX_PAUSE_MS = 2000;
/** The pause between two scans is this many times as long as a scan, which limits them to 1% of the main thread. */
const PAUSE_FACTOR = 100;
/** A vendor's script sets its marker near its start. A match further in is page data that quotes the marker. */
const SCRIPT_HEAD = 1000;
const MAX_PER_SELECTOR = 8;
const MAX_WALKED_ELEMENTS = 5000;
/** How many ancestors of a widget's frame are searched for its response field. */
const FIELD_REACH = 4;
const CHANGES = { childList: true, subtree: true, attributeFilter: ["id", "class", "name", "src"] };

// This state outlives a watch, which starts again after a pause and with each new worker.
/** @type {WeakMap<Element, number>} When each element that is still displayed first came into view. */
const shownSince = new WeakMap();
let hasReported = false;
let hasHadLayout = false;
/** @type {number | undefined} */
let firstScanAt;

/**
 * Reports the document's facts now and whenever they change.
 * @param {AntibotQuery} query
 * @param {(facts: object) => void} report
 * @returns {() => void} Stops watching.
 */
export function watchAntibot(query, report) {
  const listening = new AbortController();
  const observer = new MutationObserver(changed);
  /** @type {ReturnType<typeof readDom> | null} */
  let found = null;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let timer;
  let pause = MIN_PAUSE_MS;
  let last = "";

  // One mutation is enough to schedule a scan. The observer stays off until then, so that a busy page pays nothing
  // more.
  function changed() {
    observer.disconnect();
    found = null;
    timer ??= setTimeout(scan, pause);
  }

  function rescan() {
    found = null;
    scan();
  }

  function scan() {
    const started = performance.now();
    clearTimeout(timer);
    if (!found) {
      found = readDom(query);
      for (const root of found.roots) observer.observe(root, CHANGES);
    }
    const { elements, frames, fields, copied, isEmpty } = found;
    /** @param {Watched} watched */
    const factsOf = ({ key, element }) => ({
      key,
      ...measure(element, query.settle_ms),
      filled: isFilled(element, fields),
    });
    // A new cross-site frame can have no viewport yet, or a viewport in which not even its root element has a box.
    hasHadLayout ||= innerWidth * innerHeight > 0 && !!document.documentElement?.checkVisibility();
    firstScanAt ??= started;
    // The rules ask only about the age of a frame, or of a document with no layout. Others are not reported again.
    const isNew = !isEmpty && (window !== window.top || !hasHadLayout) && started - firstScanAt < query.settle_ms;
    const facts = { ...copied, is_new: isNew, has_no_layout: !hasHadLayout, elements: elements.map(factsOf), frames: frames.map(factsOf) };
    pause = Math.min(Math.max((performance.now() - started) * PAUSE_FACTOR, MIN_PAUSE_MS), MAX_PAUSE_MS);
    // No event fires when a script fills a field or a style sheet reveals a box, so the few matches are polled.
    timer = isNew || elements.length + frames.length > 0 ? setTimeout(scan, pause) : undefined;

    const text = JSON.stringify(facts);
    const isFirstReportDue = window === window.top && !copied.loading;
    if (text === last || (isEmpty && !hasReported && !isFirstReportDue)) return;
    last = text;
    hasReported = true;
    report(facts);
  }

  const { signal } = listening;
  document.addEventListener("DOMContentLoaded", rescan, { signal });
  addEventListener("load", changed, { signal });
  addEventListener(
    "pageshow",
    (event) => {
      if (!event.persisted) return;
      // To the worker, a page restored from the back/forward cache is a new page, so it is reported again.
      last = "";
      changed();
    },
    { signal },
  );
  scan();
  return () => {
    listening.abort();
    observer.disconnect();
    clearTimeout(timer);
  };
}

/**
 * Collects the facts that can change only when the DOM does.
 * @param {AntibotQuery} query
 */
function readDom(query) {
  const loading = document.readyState === "loading";
  const { scripts, markers } = readScripts(query);
  // Searching for shadow roots is slow, and without a vendor's script nothing would draw a widget in one.
  const isWorthWalking = scripts.length > 0 && !document.getElementsByTagName("*").item(MAX_WALKED_ELEMENTS);
  const roots = isWorthWalking ? rootsFrom(document) : [document];
  // One query for each selector: the browser has fast paths for a lone id, class or tag, and none for a list.
  const fields = query.fields.flatMap((selector) => findAll(roots, selector).slice(0, MAX_PER_SELECTOR));
  const elements = query.selectors
    .flatMap((key) => {
      const matches = findAll(roots, key).slice(0, MAX_PER_SELECTOR);
      return matches.map((element) => ({ key, element }));
    })
    .slice(0, query.max_entries);
  const frames = findAll([...new Set([...roots, ...rootsBeside(fields)])], "iframe")
    .flatMap((element) =>
      element instanceof HTMLIFrameElement && isAskedFor(element.src, query)
        ? [{ key: stripped(element.src, query), element }]
        : [],
    )
    .slice(0, query.max_entries);

  const small = loading ? null : readSmallPage(query);
  const phrases = query.phrases.filter((phrase) => small?.text.includes(phrase));
  const cookies = cookieNames(query);
  const isEmpty =
    [elements, frames, scripts, markers, phrases, cookies].every((list) => list.length === 0) &&
    !isAskedFor(location.href, query);
  const copied = {
    url: isEmpty ? location.origin : stripped(location.href, query),
    loading,
    size: small && !isEmpty ? { elements: small.elements, characters: small.text.length } : null,
    title: query.titles.find((title) => title === document.title) ?? null,
    scripts,
    markers,
    phrases,
    cookies,
  };
  return { roots, elements, frames, fields, copied, isEmpty };
}

/**
 * @param {ParentNode[]} roots
 * @param {string} selector
 */
function findAll(roots, selector) {
  return roots.flatMap((root) => [...root.querySelectorAll(selector)]);
}

/**
 * The document and the shadow roots of its custom elements, at any depth.
 * @param {Document} top
 */
function rootsFrom(top) {
  /** @type {(Document | ShadowRoot)[]} */
  const roots = [top];
  for (const root of roots) {
    const walker = top.createTreeWalker(root, NodeFilter.SHOW_ELEMENT);
    while (walker.nextNode()) {
      const element = /** @type {Element} */ (walker.currentNode);
      const shadow = element.localName.includes("-") ? shadowRootOf(element) : element.shadowRoot;
      if (shadow) roots.push(shadow);
    }
  }
  return roots;
}

/**
 * A widget may keep its frame in a closed shadow root, on the parent or a sibling of its response field.
 * @param {Element[]} fields
 */
function rootsBeside(fields) {
  const hosts = fields.flatMap((one) => [one.parentElement, one.previousElementSibling, one.nextElementSibling]);
  return hosts.flatMap((host) => (host && shadowRootOf(host)) ?? []);
}

/** @param {AntibotQuery} query */
function readScripts(query) {
  const scripts = new Set();
  const markers = new Set();
  for (const script of document.querySelectorAll("script")) {
    const { src, type, firstChild } = script;
    if (src) {
      if (scripts.size < query.max_entries && isAskedFor(src, query)) scripts.add(stripped(src, query));
    } else if (firstChild instanceof Text && /^$|javascript|^module$/i.test(type)) {
      const head = firstChild.substringData(0, SCRIPT_HEAD);
      for (const marker of query.markers) if (head.includes(marker)) markers.add(marker);
    }
  }
  return { scripts: [...scripts], markers: [...markers] };
}

/**
 * The text of a document that is small enough to be a block page, or null as soon as it proves to be larger.
 * @param {AntibotQuery} query
 */
function readSmallPage(query) {
  const all = document.getElementsByTagName("*");
  if (!document.body || all.item(query.small_elements)) return null;
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  let text = "";
  while (walker.nextNode()) {
    const node = /** @type {Text} */ (walker.currentNode);
    if (node.parentElement?.matches("script, style, noscript, iframe, textarea")) continue;
    if (node.length + text.length > query.small_characters) return null;
    const words = node.data.replace(/\s+/g, " ").trim();
    if (words) text += text ? ` ${words}` : words;
  }
  return { elements: all.length, text };
}

/**
 * The matching cookie names of the main document. A frame's cookies belong to a third party, and are not read.
 * @param {AntibotQuery} query
 */
function cookieNames(query) {
  // Reading `document.cookie` throws in a sandboxed document, which has an opaque origin.
  if (window !== window.top || window.origin === "null") return [];
  const names = document.cookie.split("; ").map((cookie) => cookie.slice(0, Math.max(cookie.indexOf("="), 0)));
  return names.filter((name) => query.cookies.some((start) => name.startsWith(start))).slice(0, query.max_entries);
}

/**
 * @param {string} url
 * @param {AntibotQuery} query
 */
function isAskedFor(url, query) {
  if (!url.startsWith("http")) return false;
  return query.addresses.some(
    ({ hosts, part }) => url.includes(part) && (hosts.length === 0 || hosts.some((host) => url.includes(host))),
  );
}

/**
 * The URL with only the parameters that the rules read. The others may hold tokens.
 * @param {string} text
 * @param {AntibotQuery} query
 */
function stripped(text, query) {
  if (!URL.canParse(text)) return "";
  const url = new URL(text);
  const all = [...url.searchParams, ...new URLSearchParams(url.hash.slice(1))];
  return `${url.origin}${url.pathname}?${new URLSearchParams(all.filter(([key]) => query.parameters.includes(key)))}`;
}

/**
 * @param {Element} element
 * @param {number} settleMs
 */
function measure(element, settleMs) {
  // A hidden input has no box, so the widget's wrapper around it is measured instead. A form is not such a wrapper.
  const wrapper = element.matches(":not(form, body) > input[type=hidden]") ? element.parentElement : null;
  const boxed = wrapper ?? element;
  const box = boxed.getBoundingClientRect();
  const isDisplayed =
    box.width * box.height > 0 && boxed.checkVisibility({ opacityProperty: true, visibilityProperty: true });
  const isInView = box.bottom > 0 && box.right > 0 && box.top < innerHeight && box.left < innerWidth;
  if (!isDisplayed || innerWidth * innerHeight <= 1 || isOutOfReach(boxed, box, isInView)) shownSince.delete(element);
  else if (isInView && !shownSince.has(element)) shownSince.set(element, performance.now());

  const since = shownSince.get(element);
  return {
    width: Math.round(box.width),
    height: Math.round(box.height),
    shown: since !== undefined,
    settled: since !== undefined && performance.now() - since >= settleMs,
  };
}

/**
 * Whether the element is clipped by a collapsed ancestor, or is placed where no scrolling can reach it.
 * @param {Element} element
 * @param {DOMRect} box
 * @param {boolean} isInView
 */
function isOutOfReach(element, box, isInView) {
  let { bottom, right } = box;
  let escapes = false;
  for (const around of selfAndAncestors(element)) {
    bottom += around.scrollTop;
    right += around.scrollLeft;
    const { overflow, position } = getComputedStyle(around);
    const isFolded = overflow !== "visible" && around.clientWidth * around.clientHeight <= 1;
    // The body's overflow applies to the viewport, and a positioned box may escape an ancestor's clipping.
    if (isFolded && !escapes && around !== document.body) return true;
    escapes = position === "fixed" || position === "absolute" || (escapes && position === "static");
    if (position === "fixed") return !isInView;
  }
  return !isInView && (bottom <= 0 || right <= 0);
}

/**
 * Whether the response field nearest to the element has a value. A page can have several widgets.
 * @param {Element} element
 * @param {Element[]} fields
 */
function isFilled(element, fields) {
  for (const around of selfAndAncestors(element).slice(0, FIELD_REACH + 1)) {
    const near = fields.filter((field) => around.contains(field));
    if (near.length > 0) return near.some((field) => "value" in field && field.value !== "");
  }
  return false;
}
