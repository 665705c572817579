// Holds Playwright's CDP connection, and finds the Playwright page for a CDP target.

import { setTimeout as sleep } from "node:timers/promises";

import { chromium } from "playwright-core";

import { TabtraceError } from "./error.js";

/** @import { Browser, Page } from "playwright-core" */

/** How long to wait for Playwright to learn of a page that has just been opened. */
const APPEAR_MS = 30_000;
const POLL_MS = 20;

export class Pages {
  #cdpUrl;
  /** @type {Promise<Browser> | undefined} */
  #browser;
  /** @type {WeakMap<Page, string>} */
  #targets = new WeakMap();

  /** @param {string} cdpUrl */
  constructor(cdpUrl) {
    this.#cdpUrl = cdpUrl;
  }

  /** @param {string} targetId */
  async find(targetId) {
    for (const began = Date.now(); Date.now() - began < APPEAR_MS; await sleep(POLL_MS)) {
      const pages = (await this.#connected()).contexts().flatMap((context) => context.pages());
      for (const page of pages) if ((await this.#targetOf(page)) === targetId) return page;
    }
    throw new TabtraceError("page_not_found", "The page has closed, or shows something that is not open to callers.");
  }

  async disconnect() {
    const browser = await this.#browser?.catch(() => undefined);
    await browser?.close();
  }

  #connected() {
    const forget = () => (this.#browser = undefined);
    return (this.#browser ??= chromium.connectOverCDP(this.#cdpUrl).then(
      (browser) => browser.on("disconnected", forget),
      (error) => {
        forget();
        throw new TabtraceError("browser_failed", error.message.replace(/token=[^&\s]+/g, "token=…"));
      },
    ));
  }

  /** @param {Page} page */
  async #targetOf(page) {
    if (this.#targets.has(page)) return this.#targets.get(page);
    try {
      const session = await page.context().newCDPSession(page);
      this.#targets.set(page, (await session.send("Target.getTargetInfo")).targetInfo.targetId);
      await session.detach();
    } catch (error) {
      if (!page.isClosed()) throw error;
    }
    return this.#targets.get(page);
  }
}
