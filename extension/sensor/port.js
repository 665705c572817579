// The port to the service worker. A message is queued until the worker acknowledges it, and is sent again after a
// reconnect.

import { PORT_NAME } from "./generated-constants.js";

const MAX_UNACKNOWLEDGED = 2000;
const MAX_RETRY_MS = 2000;

/** @typedef {{ kind: string, [field: string]: any }} Order */

/** @type {{ n: number }[]} */
let unacknowledged = [];
// Numbering starts from the clock, so that it keeps rising when a second sensor follows this one in the same document.
let lastNumber = Date.now() * 1000;
let lost = 0;
let retryMs = 0;
let isConfigured = false;
/** @type {chrome.runtime.Port | null} */
let port = null;
/** @type {((order: Order) => void) | null} */
let orderHandler = null;

/** Whether the extension that injected this sensor has since been reloaded or removed. */
export function isExtensionGone() {
  return !chrome.runtime?.id;
}

/**
 * Sends a numbered message at once, and queues it until it is acknowledged.
 * @param {string} kind
 * @param {object} [facts]
 * @returns {number} The message's number, or Infinity if it was dropped.
 */
export function post(kind, facts = {}) {
  if (!orderHandler) return Infinity;
  if (unacknowledged.length >= MAX_UNACKNOWLEDGED) {
    lost++;
    return Infinity;
  }
  const message = { n: ++lastNumber, ts: Date.now(), configured: isConfigured, kind, ...facts };
  unacknowledged.push(message);
  send(message);
  return message.n;
}

/** The number of the last message, or 0 once all are acknowledged. */
export function lastPosted() {
  return unacknowledged.at(-1)?.n ?? 0;
}

/**
 * Sends a message once, with no retry.
 * @param {object} message
 */
export function send(message) {
  try {
    port?.postMessage(message);
  } catch {
    reconnect();
  }
}

/** @param {(order: Order) => void} onOrder */
export function open(onOrder) {
  orderHandler = onOrder;
  reconnect();
}

export function close() {
  orderHandler = null;
  unacknowledged = [];
  if (!isExtensionGone()) port?.disconnect();
  port = null;
}

export function reconnect() {
  if (!orderHandler) return;
  if (isExtensionGone()) return orderHandler({ kind: "stop" });
  port?.disconnect();
  const opened = (port = chrome.runtime.connect({ name: PORT_NAME }));
  opened.onMessage.addListener(receive);
  opened.onDisconnect.addListener(() => {
    void chrome.runtime.lastError;
    if (port !== opened) return;
    port = null;
    // The first retry is immediate: a timer may be throttled, and connecting is what wakes a killed worker.
    if (retryMs === 0) reconnect();
    else setTimeout(() => port ?? reconnect(), retryMs);
    retryMs = Math.min(retryMs * 2 + 50, MAX_RETRY_MS);
  });
  for (const message of unacknowledged) opened.postMessage(message);
}

/** @param {Order} order */
function receive(order) {
  retryMs = 0;
  if (order.kind === "configure") isConfigured = true;
  orderHandler?.(order);
  if (order.kind !== "ack") return;
  unacknowledged = unacknowledged.filter((message) => message.n > order.n);
  if (lost > 0) {
    const count = lost;
    lost = 0;
    post("lost", { count });
  }
}
