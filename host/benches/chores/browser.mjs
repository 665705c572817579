// The browsers in which a chore is done: the one that Tabtrace launches, and a plain one for a dry run.

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

import { Person } from "./person.mjs";
import { findFreePorts } from "./processes.mjs";
import { waitFor } from "./waiting.mjs";

/** @import { Tabtrace } from "./tabtrace.mjs" */

const FLAGS = [
  "--window-size=1500,1050",
  "--lang=en-US",
  "--disable-quic",
  "--no-proxy-server",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

function findChromium() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const candidates = ["chromium", "chromium-browser"].flatMap((name) => folders.map((folder) => join(folder, name)));
  return process.env.TABTRACE_BROWSER ?? candidates.find((path) => existsSync(path));
}

export class Browser {
  #address;

  /** @type {(port: number) => string[]} */
  static #listFlags = (port) => [...FLAGS, `--remote-debugging-port=${port}`];

  /**
   * @param {number} port
   * @param {() => Promise<unknown>} close
   */
  constructor(port, close) {
    this.#address = `http://127.0.0.1:${port}`;
    this.close = close;
  }

  /** @type {(tabtrace: Tabtrace, profile: string) => Promise<Browser>} */
  static async launchWithTabtrace(tabtrace, profile) {
    const [port] = await findFreePorts(1);
    await tabtrace.require("launch", "--headless", "--user-data-dir", profile, "--", ...Browser.#listFlags(port));
    return new Browser(port, () => tabtrace.call("shutdown"));
  }

  /** @type {(profile: string) => Promise<Browser>} */
  static async launchPlain(profile) {
    const [port] = await findFreePorts(1);
    const args = [...Browser.#listFlags(port), "--disable-gpu"];
    const options = { executablePath: findChromium(), args, viewport: null, ignoreDefaultArgs: ["--hide-scrollbars"] };
    const context = await chromium.launchPersistentContext(profile, options);
    // Without a listener, this connection would dismiss the dialogs that the person has to answer.
    context.on("dialog", () => {});
    return new Browser(port, () => context.close());
  }

  /** @type {() => Promise<string[]>} */
  async #listTabs() {
    /** @type {{ id: string, type: string, url: string }[]} */
    const targets = await (await fetch(`${this.#address}/json/list`)).json();
    return targets.filter(({ type, url }) => type === "page" && !url.startsWith("chrome-extension:")).map(({ id }) => id);
  }

  /** Leaves one blank tab, so that no earlier page goes on talking to the app. */
  async closeTabs() {
    const oldTabs = await this.#listTabs();
    await fetch(`${this.#address}/json/new?about:blank`, { method: "PUT" });
    await waitFor("the tabs to close", async () => {
      const remaining = (await this.#listTabs()).filter((id) => oldTabs.includes(id));
      for (const id of remaining) await fetch(`${this.#address}/json/close/${id}`);
      return remaining.length === 0;
    });
  }

  /**
   * Playwright is connected only while the person acts, so it has no effect on Tabtrace's own runs.
   * @template T
   * @param {(person: Person) => Promise<T>} act
   */
  async withPerson(act) {
    await this.closeTabs();
    const connection = await chromium.connectOverCDP(this.#address);
    try {
      const page = connection.contexts()[0].pages().find((candidate) => candidate.url() === "about:blank");
      if (!page) throw new Error("The browser has no blank tab.");
      await page.bringToFront();
      return await act(new Person(page));
    } finally {
      await connection.close();
    }
  }
}
