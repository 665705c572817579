// Keeps the worker informed of a recorded document's fields, frames and listed text, as they come and go.

import { capture } from "./capture.js";
import { noteControls, reportControls } from "./controls.js";
import { findAll, isConnected, openRootOf, parentNodeOf, queryAll, tagOf, textOf } from "./dom.js";
import { FIELDS, notePassword, reportFields } from "./fields.js";
import { guardText } from "./guard.js";
import { post } from "./link.js";
import { atEnd, contained, listenIn } from "./listen.js";
import { lineOf, listedIn, shadowRootOf } from "./nodes.js";

const FRAMES = "iframe, frame";
/** Each of these can show a document, and with it a secret field. */
const VIEWS = `${FRAMES}, object, embed, fencedframe`;
/** Asking for a closed root is slow. Of the built-in elements, those that look empty are the likely hosts. */
const LIKELY_HOSTS = "div:empty, span:empty, section:empty, main:empty";
const REVEALING_ATTRIBUTES = ["class", "style", "hidden", "open", "aria-expanded", "aria-hidden", "data-state", "role", "aria-live"];
const MAX_FRAMES = 50;
const MAX_BARE_HOSTS = 500;
/** The worker remembers no more than this. */
const MAX_LISTED = 500;
const DELAY_MS = 30;

/** @type {WeakSet<Node>} */
const observed = new WeakSet();
/** @type {Set<Element | ShadowRoot>} */
const unread = new Set();
/** @type {Set<Element>} */
const frames = new Set();
/** @type {Set<Element>} */
const views = new Set();
/**
 * Custom elements that may get their shadow root later.
 * @type {Set<Element>}
 */
const bareHosts = new Set();
/** @type {((records: MutationRecord[]) => void)[]} */
const subscribers = [];
/** @type {(root: Document | ShadowRoot) => void} */
let onTree = () => {};
/** @type {Map<Element, ShadowRoot>} */
const roots = new Map();
let lastChange = 0;
let changeCounter = 0;
let timer = 0;

const changes = new MutationObserver(contained(noteChanges));
const types = new MutationObserver(contained(noteTypes));
atEnd(() => [changes, types].forEach((observer) => observer.disconnect()));

/** @param {(records: MutationRecord[]) => void} subscriber */
export function onChanges(subscriber) {
  subscribers.push(subscriber);
}

/** @param {typeof onTree} listener Hears of each tree that is to be read whole. */
export function onNewTree(listener) {
  onTree = listener;
}

/** For how long the document has been as it is. */
export function quietMs() {
  return Math.min(Date.now() - lastChange, 60_000);
}

export function changeCount() {
  noteChanges(changes.takeRecords());
  return changeCounter;
}

/** @param {Element} host */
export function knownRootOf(host) {
  return roots.get(host) ?? openRootOf(host);
}

/** A closed root may be given to an element long after that was read, and no observer tells of it. */
export function findClosedRoots() {
  for (const root of [document, ...knownRoots()]) for (const element of queryAll(root, LIKELY_HOSTS)) enter(shadowRootOf(element));
  catchUp();
}

/** The shadow roots that have been found, open or closed. */
export function knownRoots() {
  return [...roots.values()].filter(isConnected);
}

export function isWatching() {
  return observed.has(document);
}

/** Reads the whole document, and follows it from then on. */
export function watch() {
  observe(document);
  if (document.documentElement) unread.add(document.documentElement);
  catchUp();
}

/**
 * Makes sure that the worker knows all that there is to know before it hears of something done to `element`.
 * @param {Element} element
 */
export function prepareFor(element) {
  if (!isWatching()) watch();
  for (const parent of lineOf(element).map(parentNodeOf)) if (parent instanceof ShadowRoot) enter(parent);
  catchUp();
}

export function catchUp() {
  noteTypes(types.takeRecords());
  noteChanges(changes.takeRecords());
  clearTimeout(timer);
  timer = 0;
  for (const host of bareHosts) if (!host.isConnected || enter(shadowRootOf(host))) bareHosts.delete(host);

  const [fields, listed] = /** @type {Element[][]} */ ([[], []]);
  let framesChanged = false;
  // Roots that turn up on the way join the set, and are reached by this same loop.
  for (const scope of unread) {
    const parent = parentNodeOf(scope);
    if (!isConnected(scope) || (parent instanceof Element && unread.has(parent))) continue;
    fields.push(...findAll(scope, FIELDS));
    listed.push(...listedIn(scope));
    findHosts(scope);
    for (const view of findAll(scope, VIEWS)) views.add(view);
    for (const frame of findAll(scope, FRAMES)) framesChanged = frames.size < MAX_FRAMES && !!frames.add(frame);
  }
  unread.clear();
  for (const host of roots.keys()) if (!isConnected(host)) roots.delete(host);
  for (const frame of frames) if (!frame.isConnected) framesChanged = frames.delete(frame);

  reportFields(fields);
  noteControls(fields);
  reportControls();
  listed.forEach(guardText);
  const texts = [...new Set(listed.map((element) => textOf(element)?.trim().slice(0, 1000)))].filter(Boolean);
  if (texts.length > 0) post("listed", { texts: texts.slice(0, MAX_LISTED) });
  if (framesChanged) post("frames", { frames: [...frames].map(frameFacts) });
}

/** All that shows another document, each with its position among this document's frames. */
export function liveFrames() {
  for (const view of views) if (!view.isConnected) views.delete(view);
  const positions = new Map(Array.from({ length: window.length }, (_, index) => [window[index], index]));
  return [...views].flatMap((element) => {
    const { contentWindow } = /** @type {HTMLIFrameElement} */ (element);
    // An <object> without a window shows an image.
    return contentWindow === null ? [] : [{ element, index: positions.get(contentWindow) ?? -1 }];
  });
}

/** The position of this document's frame in each of the documents above it, outermost first; -1 in a shadow tree. */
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
    const entered = enter(isCustom ? shadowRootOf(element) : openRootOf(element));
    if (isCustom && !entered && bareHosts.size < MAX_BARE_HOSTS) bareHosts.add(element);
  }
  for (const element of findAll(scope, LIKELY_HOSTS)) enter(shadowRootOf(element));
}

/**
 * @param {ShadowRoot | null} root
 * @returns {boolean} Whether there is a root.
 */
function enter(root) {
  if (!root) return false;
  roots.set(root.host, root);
  if (!observed.has(root)) {
    observe(root);
    listenIn(root);
    unread.add(root);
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
    for (const node of record.addedNodes) if (node instanceof Element) unread.add(node);
    timer ||= setTimeout(contained(catchUp), DELAY_MS);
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
