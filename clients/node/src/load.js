// Waits until a page has loaded and the requests that its scripts then make have finished.

import { setTimeout as sleep } from "node:timers/promises";

import { errors } from "playwright-core";

const QUIET_MS = 250;
const POLL_MS = 25;
/** The kinds of request to wait for. Event streams and media are left out, since they may never end. */
const AWAITED = ["document", "script", "stylesheet", "xhr", "fetch"];

/** @type {typeof import("../types/index.js").waitForPageLoad} */
export async function waitForPageLoad(page, { timeout = 10_000 } = {}) {
  const began = Date.now();
  const left = () => timeout - (Date.now() - began);
  /** @type {Set<import("playwright-core").Request>} */
  const pending = new Set();
  let lastActive = began;
  /** @param {import("playwright-core").Request} request */
  const sent = (request) => AWAITED.includes(request.resourceType()) && pending.add(request);
  /** @param {import("playwright-core").Request} request */
  const ended = (request) => {
    pending.delete(request);
    lastActive = Date.now();
  };
  page.on("request", sent).on("requestfinished", ended).on("requestfailed", ended);
  try {
    for (; left() > 0; await sleep(POLL_MS)) {
      await page.waitForLoadState("load", { timeout: Math.max(left(), 1) });
      if (pending.size === 0 && Date.now() - lastActive >= QUIET_MS) return { success: true, waitTimeMs: Date.now() - began };
    }
  } catch (error) {
    if (!(error instanceof errors.TimeoutError)) throw error;
  } finally {
    page.off("request", sent).off("requestfinished", ended).off("requestfailed", ended);
  }
  return { success: false, waitTimeMs: Date.now() - began };
}
