// The timed part of cdp.py. It reads its plan from standard input, and checks that each action took effect.

import assert from "node:assert";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

const WARM_UP = 2;
/** Lets what one browser does after the flow end before the other is timed. */
const REST_MS = 1500;
const CLICKS = 8;

const plan = await json(process.stdin);

/** @type {Record<string, (page: import("playwright-core").Page) => Promise<unknown>>} */
const parts = {
  navigate: (page) => page.goto(plan.page),
  type: async (page) => {
    await page.getByLabel("Search").fill("glass");
    await page.getByLabel("Search").pressSequentially(" kettle");
    await page.getByLabel("Password").fill("correct horse");
  },
  click: async (page) => {
    for (let product = 0; product < CLICKS; product++) await page.click(`#buy-${product}`);
  },
  read: async (page) => {
    assert.equal(await page.textContent("#count"), String(CLICKS));
    assert.match(await page.inputValue("#search"), /kettle/);
    assert.match(await page.locator("table").ariaSnapshot(), /Customer 20/);
  },
  link: async (page) => {
    await page.getByRole("link", { name: "Kettle number 3", exact: true }).click();
    await page.waitForURL("**/product/3");
  },
  screenshot: async (page) => assert((await page.screenshot()).length > 1000),
};

// As `tabtrace launch --headless` starts its own.
const flags = ["--headless", "--disable-gpu", "--window-size=1280,860", "--no-first-run", "--disable-background-networking", "--password-store=basic"];
if (process.getuid?.() === 0) flags.push("--no-sandbox");
const plain = spawn(plan.browser, [...flags, "--remote-debugging-port=0", `--user-data-dir=${plan.profile}`, "about:blank"], { stdio: ["ignore", "ignore", "pipe"] });
try {
  const port = await new Promise((resolve, reject) => {
    createInterface({ input: plain.stderr }).on("line", (line) => line.includes("ws://") && resolve(line.split(" ").at(-1)));
    plain.on("exit", () => reject(new Error("The browser has ended.")));
  });
  const ways = { tabtrace: await chromium.connectOverCDP(plan.endpoint), direct: await chromium.connectOverCDP(port) };
  const times = { tabtrace: {}, direct: {} };
  for (let round = 1; round <= WARM_UP + plan.rounds; round++) {
    for (const [way, browser] of Object.entries(ways)) {
      /** @type {<T>(part: string, act: () => Promise<T>) => Promise<T>} */
      const timed = async (part, act) => {
        const began = performance.now();
        const result = await act();
        if (round > WARM_UP) (times[way][part] ??= []).push(performance.now() - began);
        return result;
      };
      await sleep(REST_MS);
      await timed("flow", async () => {
        const page = await timed("open", () => browser.contexts()[0].newPage());
        await page.setViewportSize({ width: 1280, height: 720 });
        for (const [part, act] of Object.entries(parts)) await timed(part, () => act(page));
        await timed("close", () => page.close());
      });
    }
  }
  for (const browser of Object.values(ways)) await browser.close();
  process.stdout.write(`${JSON.stringify(times)}\n`);
} finally {
  if (plain.kill()) await once(plain, "exit");
}
