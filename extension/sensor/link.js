// The line to the service worker. A message is kept until the worker acknowledges it, and sent again after a break.

const MAX_UNACKNOWLEDGED = 2000;
const MAX_RETRY_MS = 2000;

/** @typedef {{ kind: string, [field: string]: any }} Order */

/** @type {{ n: number }[]} */
let unacknowledged = [];
// Numbers start at the clock, so that they keep rising when a second sensor follows this one in the same document.
let lastNumber = Date.now() * 1000;
let lost = 0;
let retryMs = 0;
let isConfigured = false;
/** @type {chrome.runtime.Port | null} */
let port = null;
/** @type {((order: Order) => void) | null} */
let obey = null;

/** Whether the extension that injected this sensor is still the one that is running. */
export function isOrphan() {
  return !chrome.runtime?.id;
}

/**
 * Posts a message at once.
 * @param {string} kind
 * @param {object} [facts]
 * @returns {number} Its number, which is infinite for one that will never be acknowledged.
 */
export function post(kind, facts = {}) {
  if (!obey) return Infinity;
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
 * Sends a message that is not kept for sending again.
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
  obey = onOrder;
  reconnect();
}

export function close() {
  obey = null;
  unacknowledged = [];
  if (!isOrphan()) port?.disconnect();
  port = null;
}

export function reconnect() {
  if (!obey) return;
  if (isOrphan()) return obey({ kind: "stop" });
  port?.disconnect();
  const opened = (port = chrome.runtime.connect({ name: "sensor" }));
  opened.onMessage.addListener(receive);
  opened.onDisconnect.addListener(() => {
    void chrome.runtime.lastError;
    if (port !== opened) return;
    port = null;
    // The first try is immediate: a timer may be throttled, and connecting is what wakes a killed worker.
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
  obey?.(order);
  if (order.kind !== "ack") return;
  unacknowledged = unacknowledged.filter((message) => message.n > order.n);
  if (lost > 0) {
    const count = lost;
    lost = 0;
    post("lost", { count });
  }
}
