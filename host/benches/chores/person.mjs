// A person at the browser, who uses only the mouse and the keyboard and pauses to look at the page.

import { setTimeout as sleep } from "node:timers/promises";

/**
 * @import { Locator, Page } from "playwright-core"
 * @typedef {Locator | string} Target A string is a selector.
 * @typedef {Parameters<Locator["click"]>[0]} ClickOptions
 */

const GLANCE_MS = 600;
const KEY_INTERVAL_MS = 45;

export class Person {
  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    page.setDefaultTimeout(45_000);
    page.on("dialog", async (dialog) => {
      await sleep(GLANCE_MS);
      // The tab may have closed while the person was reading.
      await dialog.accept().catch(() => {});
    });
  }

  /** @type {(target: Target) => Locator} */
  #locate(target) {
    return typeof target === "string" ? this.page.locator(target) : target;
  }

  /**
   * Finds an element by its role and its whole name.
   * @type {(role: Parameters<Page["getByRole"]>[0], name: string | RegExp, within?: Target) => Locator}
   */
  find(role, name, within = ":root") {
    return this.#locate(within).getByRole(role, { name, exact: true });
  }

  /**
   * Finds the row, card or item in which some element has exactly this text.
   * @type {(selector: string, text: string) => Locator}
   */
  findWithText(selector, text) {
    return this.page.locator(selector).filter({ has: this.page.getByText(text, { exact: true }) });
  }

  /** @type {(target: Target) => Promise<{ x: number, y: number }>} */
  async #findCentre(target) {
    const box = await this.#locate(target).boundingBox();
    if (!box) throw new Error(`${target} is not on the screen.`);
    return { x: box.x + box.width / 2, y: box.y + box.height / 2 };
  }

  /** @param {Target} target */
  async #reach(target) {
    await this.see(target);
    // A page that is still drawing itself may replace the element on the way. The action that follows finds it again.
    try {
      const windowHeight = await this.page.evaluate(() => innerHeight);
      const { y: top } = await this.#findCentre(target);
      if (top < 0 || top > windowHeight) {
        await this.page.mouse.wheel(0, top - windowHeight / 2);
        await sleep(GLANCE_MS);
      }
      await this.#locate(target).scrollIntoViewIfNeeded();
      const { x, y } = await this.#findCentre(target);
      await this.page.mouse.move(x, y, { steps: 5 });
    } catch {}
    await sleep(150);
  }

  /** @param {Target} target */
  async see(target) {
    await this.#locate(target).waitFor();
  }

  async pause() {
    await sleep(GLANCE_MS);
  }

  /** @param {Target} target */
  async hover(target) {
    await this.#reach(target);
    await this.#locate(target).hover();
    await this.pause();
  }

  /** @type {(target: Target, options?: ClickOptions) => Promise<void>} */
  async click(target, options) {
    await this.#reach(target);
    await this.#locate(target).click({ delay: 50, ...options });
    await this.pause();
  }

  /** @param {Target} target */
  async doubleClick(target) {
    await this.click(target, { clickCount: 2 });
  }

  /** @param {Target} target */
  async rightClick(target) {
    await this.click(target, { button: "right" });
  }

  /** @type {(source: Target, destination: Target) => Promise<void>} */
  async drag(source, destination) {
    await this.#reach(source);
    const { x, y } = await this.#findCentre(destination);
    await this.page.mouse.down();
    await this.page.mouse.move(x, y, { steps: 20 });
    await this.pause();
    await this.page.mouse.up();
    await this.pause();
  }

  /** @param {string} key */
  async press(key) {
    await this.page.keyboard.press(key, { delay: KEY_INTERVAL_MS });
    await this.pause();
  }

  /** Types wherever the focus is. @param {string} text */
  async type(text) {
    await this.page.keyboard.type(text, { delay: KEY_INTERVAL_MS });
    await this.pause();
  }

  /** @type {(field: Target, text: string) => Promise<void>} */
  async typeInto(field, text) {
    await this.click(field);
    await this.type(text);
  }

  /** @type {(field: Target, text: string) => Promise<void>} */
  async overwrite(field, text) {
    await this.click(field);
    await this.press("ControlOrMeta+a");
    await this.type(text);
  }

  /**
   * Opens a native drop-down list. Its options are drawn outside the page, where only the keyboard reaches them.
   * @type {(list: Target, label: string) => Promise<void>}
   */
  async choose(list, label) {
    await this.#locate(list).locator("option", { hasText: label }).first().waitFor({ state: "attached" });
    await this.click(list);
    await this.type(label);
    await this.press("Enter");
  }
}
