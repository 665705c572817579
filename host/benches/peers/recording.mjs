// What a recorder costs the page while a person works, and what the extension costs a page load while nothing records.

import assert from "node:assert";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

import { about, cpuMs, family, load, residentMb, startBrowser, startTabtrace } from "./stage.mjs";

/**
 * @typedef {import("./stage.mjs").Browser} Browser
 * @typedef {(plan: import("./stage.mjs").Plan, note: import("./stage.mjs").Note) => Promise<void>} Measure
 */

/** Each is five clicks and five keys, so there are 100 actions. */
const BOUTS = 10;
const CLICK_PAUSE_MS = 120;
const KEY_PAUSE_MS = 60;
/** A step's page is read once it has settled. */
const TAIL_MS = 1000;
const RRWEB = readFileSync(new URL("node_modules/rrweb/dist/rrweb.umd.min.cjs", import.meta.url), "utf8");

/** @type {Measure} */
export async function recording(plan, note) {
  const [plain, { browser, cli, close }] = [await startBrowser(plan), await startTabtrace(plan)];
  /** @param {string[]} flags */
  const ours = (...flags) => ({
    browser,
    begin: () => cli("record", "start", ...flags),
    end: async () => {
      const encoders = family((await cli("status")).daemon_pid).filter((pid) => about(pid, "comm").startsWith("ffmpeg"));
      if (encoders.length) note("ffmpeg's memory", "Tabtrace", residentMb(encoders));
      const { session_id, video_path } = await cli("record", "stop");
      assert.equal((await cli("stats", session_id)).by_type.click, BOUTS * 5);
      assert.equal(Boolean(video_path), flags.length === 0);
    },
  });
  const recorders = {
    none: { browser: plain, begin: async () => {}, end: async () => {} },
    "Tabtrace, steps": ours("--no-cdp"),
    rrweb: {
      browser: plain,
      begin: () => plain.evaluate(`${RRWEB}; window.events = []; void rrweb.record({ emit: (event) => events.push(event) })`),
      end: async () => assert((await plain.evaluate("events.length")) > BOUTS * 10),
    },
    "Tabtrace, all": ours(),
  };
  for (let round = 1; round <= plan.rounds; round++) {
    for (const [name, { browser, begin, end }] of Object.entries(recorders)) {
      await load(browser, plan.middling);
      await browser.send("Performance.enable", { timeDomain: "threadTicks" });
      await begin();
      await sleep(TAIL_MS);
      const before = await spent(browser);
      await work(browser);
      const after = await spent(browser);
      note("page's CPU", name, after.page - before.page);
      note("browser's CPU", name, after.browser - before.browser);
      await browser.send("Performance.disable");
      await end();
    }
  }
  await Promise.all([plain.close(), close()]);
}

/** @type {(browser: Browser) => Promise<{ page: number, browser: number }>} */
async function spent({ send, pid }) {
  const { metrics } = await send("Performance.getMetrics");
  return { page: metrics.find(({ name }) => name === "TaskDuration").value * 1000, browser: cpuMs(family(pid)) };
}

/** @type {(browser: Browser) => Promise<void>} */
async function work({ send, evaluate }) {
  const places = await evaluate(`["#buy-0", "#buy-1", "#buy-2", "#buy-3", "#search"]
    .map((selector) => document.querySelector(selector).getBoundingClientRect()).map(({ x, y }) => ({ x: x + 8, y: y + 8 }))`);
  for (let bout = 0; bout < BOUTS; bout++) {
    for (const place of places) {
      await send("Input.dispatchMouseEvent", { type: "mouseMoved", ...place });
      for (const type of ["mousePressed", "mouseReleased"]) await send("Input.dispatchMouseEvent", { type, ...place, button: "left", clickCount: 1 });
      await sleep(CLICK_PAUSE_MS);
    }
    for (const key of "glass") {
      await send("Input.dispatchKeyEvent", { type: "keyDown", key, text: key });
      await send("Input.dispatchKeyEvent", { type: "keyUp", key });
      await sleep(KEY_PAUSE_MS);
    }
  }
  await sleep(TAIL_MS);
  assert.deepEqual(await evaluate("[count.textContent, search.value.length]"), [String(BOUTS * 4), BOUTS * 5]);
}

/** @type {Measure} */
export async function idle(plan, note) {
  const [plain, { browser, close }] = [await startBrowser(plan), await startTabtrace(plan)];
  for (let round = -2; round < plan.rounds * 4; round++) {
    for (const [name, each] of Object.entries({ none: plain, Tabtrace: browser })) {
      await sleep(300);
      await load(each, plan.middling);
      if (round >= 0) note("page load", name, await each.evaluate("performance.getEntriesByType('navigation')[0].loadEventStart"));
    }
  }
  await Promise.all([plain.close(), close()]);
}
