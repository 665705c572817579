// Observes a recorded document and its shadow roots. It reports fields, frames and listed text to the worker as they
// come and go, and passes mutations on to the other modules.

import { capture } from "./capture.js";
import { findAll, isConnected, openRootOf, parentNodeOf, queryAll, tagOf, textOf } from "./dom.js";
import { FIELDS, notePassword, reportFields } from "./fields.js";
import { MAX_KNOWN_FIELDS } from "./generated-constants.js";
import { catchingErrors, listenIn, onStop } from "./listeners.js";
import { maskListedElement } from "./masked-elements.js";
import { selfAndAncestors, shadowRootOf } from "./nodes.js";
import { post } from "./port.js";
import { listedIn } from "./secret-selectors.js";
import { noteControls, reportControls } from "./untyped-values.js";

const FRAMES = "iframe, frame";
/** Each of these elements can embed a document, which may have a secret field. */
const VIEWS = `${FRAMES}, object, embed, fencedframe`;
/** Looking up a closed root is slow. Of the built-in elements, only those that look empty are likely hosts. */
const LIKELY_HOSTS = "div:empty, span:empty, section:empty, main:empty";
const REVEALING_ATTRIBUTES = ["class", "style", "hidden", "open", "aria-expanded", "aria-hidden", "data-state", "role", "aria-live", "aria-invalid"];
const MAX_FRAMES = 50;
const MAX_HOSTS_WITHOUT_ROOT = 500;
const DELAY_MS = 30;

/** @type {WeakSet<Node>} */
const observed = new WeakSet();
/** @type {Set<Element | ShadowRoot>} The subtrees that were added since the last scan. */
const unscanned = new Set();
/** @type {Set<Element>} */
const frames = new Set();
/** @type {Set<Element>} */
const views = new Set();
/**
 * Custom elements that may get their shadow root later.
 * @type {Set<Element>}
 */
const hostsWithoutRoot = new Set();
/** @type {((records: MutationRecord[]) => void)[]} */
const subscribers = [];
/** @type {(root: Document | ShadowRoot) => void} */
let onTree = () => {};
/** @type {Map<Element, ShadowRoot>} */
const roots = new Map();
let lastChange = 0;
let changeCounter = 0;
let timer = 0;

const changes = new MutationObserver(catchingErrors(noteChanges));
const types = new MutationObserver(catchingErrors(noteTypes));
onStop(() => [changes, types].forEach((observer) => observer.disconnect()));

/** @param {(records: MutationRecord[]) => void} subscriber */
export function onChanges(subscriber) {
  subscribers.push(subscriber);
}

/** @param {typeof onTree} listener Is called for each document or shadow root that starts to be observed. */
export function onNewTree(listener) {
  onTree = listener;
}

/** The time since the document last changed, capped at a minute. */
export function quietMs() {
  return Math.min(Date.now() - lastChange, 60_000);
}

/** A counter that rises with each batch of mutations. Reading it also delivers the pending ones to subscribers. */
export function changeCount() {
  noteChanges(changes.takeRecords());
  return changeCounter;
}

/** @param {Element} host */
export function knownRootOf(host) {
  return roots.get(host) ?? openRootOf(host);
}

/** Searches for closed roots again. One may be attached long after its host was scanned, and no observer reports it. */
export function findClosedRoots() {
  for (const root of [document, ...knownRoots()]) for (const element of queryAll(root, LIKELY_HOSTS)) observeShadowRoot(shadowRootOf(element));
  flushDomChanges();
}

/** The shadow roots that have been found, open or closed. */
export function knownRoots() {
  return [...roots.values()].filter(isConnected);
}

export function isObserving() {
  return observed.has(document);
}

/** Scans the whole document, and observes it from then on. */
export function observeDocument() {
  observe(document);
  if (document.documentElement) unscanned.add(document.documentElement);
  flushDomChanges();
}

/**
 * Posts all pending changes, so that the worker knows of every secret field before it gets input on `element`.
 * @param {Element} element
 */
export function flushBeforeInput(element) {
  if (!isObserving()) observeDocument();
  for (const parent of selfAndAncestors(element).map(parentNodeOf)) if (parent instanceof ShadowRoot) observeShadowRoot(parent);
  flushDomChanges();
}

/** Scans the subtrees that were added, and posts their fields, listed text and frames. */
export function flushDomChanges() {
  noteTypes(types.takeRecords());
  noteChanges(changes.takeRecords());
  clearTimeout(timer);
  timer = 0;
  for (const host of hostsWithoutRoot) if (!host.isConnected || observeShadowRoot(shadowRootOf(host))) hostsWithoutRoot.delete(host);

  /** @type {Element[]} */
  const fields = [];
  /** @type {Element[]} */
  const listed = [];
  let framesChanged = false;
  // Shadow roots that are found on the way join the set, so this same loop scans them.
  for (const scope of unscanned) {
    const parent = parentNodeOf(scope);
    if (!isConnected(scope) || (parent instanceof Element && unscanned.has(parent))) continue;
    fields.push(...findAll(scope, FIELDS));
    listed.push(...listedIn(scope));
    findHosts(scope);
    for (const view of findAll(scope, VIEWS)) views.add(view);
    for (const frame of findAll(scope, FRAMES)) framesChanged = frames.size < MAX_FRAMES && !!frames.add(frame);
  }
  unscanned.clear();
  for (const host of roots.keys()) if (!isConnected(host)) roots.delete(host);
  for (const frame of frames) if (!frame.isConnected) framesChanged = frames.delete(frame);

  reportFields(fields);
  noteControls(fields);
  reportControls();
  listed.forEach(maskListedElement);
  const texts = [...new Set(listed.map((element) => textOf(element)?.trim().slice(0, 1000)))].filter(Boolean);
  if (texts.length > 0) post("listed", { texts: texts.slice(0, MAX_KNOWN_FIELDS) });
  if (framesChanged) post("frames", { frames: [...frames].map(frameFacts) });
}

/** The elements that embed a document, each with its index in `window.frames`, or -1. */
export function liveFrames() {
  for (const view of views) if (!view.isConnected) views.delete(view);
  const positions = new Map(Array.from({ length: window.length }, (_, index) => [window[index], index]));
  return [...views].flatMap((element) => {
    const { contentWindow } = /** @type {HTMLIFrameElement} */ (element);
    // An <object> without a window shows an image.
    return contentWindow === null ? [] : [{ element, index: positions.get(contentWindow) ?? -1 }];
  });
}

/** The index of this document's frame in each document above it, outermost first. It is -1 in a shadow tree. */
export function framePath() {
  const path = [];
  for (let view = /** @type {Window} */ (window); view !== view.parent; view = view.parent) path.unshift(indexIn(view.parent, view));
  return path;
}

/**
 * @param {Window} parent
 * @param {Window | null} child
 */
function indexIn(parent, child) {
  return Array.from({ length: parent.length }, (_, index) => parent[index]).indexOf(/** @type {Window} */ (child));
}

/** @param {Element} element */
function frameFacts(element) {
  const frame = /** @type {HTMLIFrameElement} */ (element);
  return { index: indexIn(window, frame.contentWindow), src: frame.src, capture: capture(frame) };
}

/** @param {Element | ShadowRoot} scope */
function findHosts(scope) {
  for (const element of findAll(scope, "*")) {
    const isCustom = tagOf(element).includes("-");
    const hasRoot = observeShadowRoot(isCustom ? shadowRootOf(element) : openRootOf(element));
    if (isCustom && !hasRoot && hostsWithoutRoot.size < MAX_HOSTS_WITHOUT_ROOT) hostsWithoutRoot.add(element);
  }
  for (const element of findAll(scope, LIKELY_HOSTS)) observeShadowRoot(shadowRootOf(element));
}

/**
 * Starts to observe a shadow root, unless that is already done.
 * @param {ShadowRoot | null} root
 * @returns {boolean} Whether there is a root.
 */
function observeShadowRoot(root) {
  if (!root) return false;
  roots.set(root.host, root);
  if (!observed.has(root)) {
    observe(root);
    listenIn(root);
    unscanned.add(root);
  }
  return true;
}

/** @param {Document | ShadowRoot} root */
function observe(root) {
  observed.add(root);
  onTree(root);
  changes.observe(root, { subtree: true, childList: true, characterData: true, attributeFilter: REVEALING_ATTRIBUTES });
  types.observe(root, { subtree: true, attributeFilter: ["type", "autocomplete"], attributeOldValue: true });
}

/** @param {MutationRecord[]} records */
function noteChanges(records) {
  if (records.length === 0) return;
  lastChange = Date.now();
  changeCounter++;
  for (const record of records) {
    if (record.type !== "childList") continue;
    for (const node of record.addedNodes) if (node instanceof Element) unscanned.add(node);
    timer ||= setTimeout(catchingErrors(flushDomChanges), DELAY_MS);
  }
  for (const subscriber of subscribers) subscriber(records);
}

/** @param {MutationRecord[]} records */
function noteTypes(records) {
  const inputs = records.filter((record) => record.target instanceof HTMLInputElement);
  for (const { target, oldValue } of inputs) {
    if (oldValue?.toLowerCase() === "password") notePassword(/** @type {Element} */ (target));
  }
  reportFields(inputs.map((record) => /** @type {Element} */ (record.target)));
}
