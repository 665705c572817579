// An app and a browser that is signed in to it.

import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

/**
 * @import { Browser } from "./browser.mjs"
 * @import { App, Chore } from "./catalog.mjs"
 * @import { Person } from "./person.mjs"
 * @import { Site } from "./site.mjs"
 */

const FIRST_LOOK_MS = 2000;

export class Stage {
  /** @type {Browser | undefined} */
  #browser;
  #launchBrowser;

  /**
   * @param {App} app
   * @param {Site} site
   * @param {string} workspace
   * @param {(profile: string) => Promise<Browser>} launchBrowser
   */
  constructor(app, site, workspace, launchBrowser) {
    this.app = app;
    this.site = site;
    this.workspace = workspace;
    this.#launchBrowser = launchBrowser;
  }

  get browser() {
    if (!this.#browser) throw new Error("The browser has not been launched.");
    return this.#browser;
  }

  /** The profile is new as well, because apps keep drafts and preferences in the browser. */
  async reset() {
    await this.close();
    await this.site.reset();
    const profile = join(this.workspace, "profile");
    rmSync(profile, { recursive: true, force: true, maxRetries: 10 });
    mkdirSync(profile);
    this.#browser = await this.#launchBrowser(profile);
    await this.browser.withPerson((person) => this.app.signIn(person, this.site));
  }

  async tidy() {
    await this.browser.closeTabs();
    await this.app.tidy?.(this.site);
  }

  /**
   * Opens the chore's first page for the person, and leaves a screenshot in the workspace if they fail.
   * @template T
   * @param {Chore} chore
   * @param {(person: Person) => Promise<T>} act
   */
  async visit(chore, act) {
    await this.tidy();
    return this.browser.withPerson(async (person) => {
      try {
        await person.page.goto(this.site.url + chore.startPath);
        await sleep(FIRST_LOOK_MS);
        return await act(person);
      } catch (error) {
        await person.page.screenshot({ path: join(this.workspace, `${chore.name}.png`), timeout: 10_000 }).catch(() => {});
        throw error;
      }
    });
  }

  async close() {
    await this.#browser?.close();
    this.#browser = undefined;
    await this.site.stop();
  }
}
