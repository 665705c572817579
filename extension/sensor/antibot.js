// Copies the facts that the antibot rules ask for. It knows no vendor, and no cookie's or field's value leaves it.

import { lineOf, shadowRootOf } from "./nodes.js";

/**
 * @typedef {object} AntibotQuery
 * @property {string[]} selectors
 * @property {string[]} fields Selectors of response fields.
 * @property {{hosts: string[], part: string}[]} addresses
 * @property {string[]} parameters
 * @property {string[]} markers
 * @property {string[]} cookies The starts of names.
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
/** The pause after a look is this many times as long as the look. */
const PAUSE_FACTOR = 100;
/** A vendor's script sets its marker at once. Further in, it is a page's data that quotes it. */
const SCRIPT_HEAD = 1000;
const MAX_PER_SELECTOR = 8;
const MAX_WALKED_ELEMENTS = 5000;
/** How many levels above a widget's frame its response field may hang. */
const FIELD_REACH = 4;
const CHANGES = { childList: true, subtree: true, attributeFilter: ["id", "class", "name", "src"] };

// This state outlives a watch, which starts again after a pause and with each new worker.
/** @type {WeakMap<Element, number>} When each element that is still displayed first came into view. */
const shownSince = new WeakMap();
let hasReported = false;
let hasHadViewport = false;
/** @type {number | undefined} */
let firstLookAt;

/**
 * Reports the document's facts now and whenever they change.
 * @param {AntibotQuery} query
 * @param {(facts: object) => void} report
 * @returns {() => void} Stops watching.
 */
export function watchAntibot(query, report) {
  const listening = new AbortController();
  const observer = new MutationObserver(changed);
  /** @type {ReturnType<typeof survey> | null} */
  let found = null;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let timer;
  let pause = MIN_PAUSE_MS;
  let last = "";

  // One mutation is enough to know that a look is due. Until then, a busy page pays for no more records.
  function changed() {
    observer.disconnect();
    found = null;
    timer ??= setTimeout(look, pause);
  }

  function lookAfresh() {
    found = null;
    look();
  }

  function look() {
    const started = performance.now();
    clearTimeout(timer);
    if (!found) {
      found = survey(query);
      for (const root of found.roots) observer.observe(root, CHANGES);
    }
    const { elements, frames, fields, copied, isEmpty } = found;
    /** @param {Watched} watched */
    const sight = ({ key, element }) => ({
      key,
      ...measure(element, query.settle_ms),
      filled: isFilled(element, fields),
    });
    // A frame in another process starts with a viewport of 0 by 0, and learns its size from its parent later.
    hasHadViewport ||= innerWidth * innerHeight > 0;
    firstLookAt ??= started;
    // The rules ask only about the age of a frame or an unsized document, so others need no second report.
    const isNew = !isEmpty && (window !== window.top || !hasHadViewport) && started - firstLookAt < query.settle_ms;
    const facts = { ...copied, is_new: isNew, is_unsized: !hasHadViewport, elements: elements.map(sight), frames: frames.map(sight) };
    pause = Math.min(Math.max((performance.now() - started) * PAUSE_FACTOR, MIN_PAUSE_MS), MAX_PAUSE_MS);
    // No event fires when a script fills a field or a style sheet reveals a box, so the few matches are polled.
    timer = isNew || elements.length + frames.length > 0 ? setTimeout(look, pause) : undefined;

    const text = JSON.stringify(facts);
    const isOwed = window === window.top && !copied.loading;
    if (text === last || (isEmpty && !hasReported && !isOwed)) return;
    last = text;
    hasReported = true;
    report(facts);
  }

  const { signal } = listening;
  document.addEventListener("DOMContentLoaded", lookAfresh, { signal });
  addEventListener("load", changed, { signal });
  addEventListener(
    "pageshow",
    (event) => {
      if (!event.persisted) return;
      // Back from the cache, this is a new page to the worker.
      last = "";
      changed();
    },
    { signal },
  );
  look();
  return () => {
    listening.abort();
    observer.disconnect();
    clearTimeout(timer);
  };
}

/**
 * All that only a change to the DOM can alter.
 * @param {AntibotQuery} query
 */
function survey(query) {
  const loading = document.readyState === "loading";
  const { scripts, markers } = readScripts(query);
  // A walk for shadow roots is dear, and without a vendor's script nothing draws a widget in one.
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
 * A widget may keep its frame in a closed root, on the parent or a neighbour of its response field.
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
 * The text of a document that is small enough to be a wall. It gives up as soon as it sees that this is none.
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
 * Only the main document's: a frame's cookies are a third party's business.
 * @param {AntibotQuery} query
 */
function cookieNames(query) {
  // A sandboxed document has an opaque origin, and throws when asked.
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
 * The URL with none but the parameters that the rules read. The others hold tokens.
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
  // A hidden input has no box, so the wrapper that its widget made stands for it. A form is no such wrapper.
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
 * Whether the box is folded away in an ancestor, or parked where no scrolling leads.
 * @param {Element} element
 * @param {DOMRect} box
 * @param {boolean} isInView
 */
function isOutOfReach(element, box, isInView) {
  let { bottom, right } = box;
  let escapes = false;
  for (const around of lineOf(element)) {
    bottom += around.scrollTop;
    right += around.scrollLeft;
    const { overflow, position } = getComputedStyle(around);
    const isFolded = overflow !== "visible" && around.clientWidth * around.clientHeight <= 1;
    // The body's overflow is the viewport's, and a positioned box may lie outside of what clips its parent.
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
  for (const around of lineOf(element).slice(0, FIELD_REACH + 1)) {
    const near = fields.filter((field) => around.contains(field));
    if (near.length > 0) return near.some((field) => "value" in field && field.value !== "");
  }
  return false;
}
