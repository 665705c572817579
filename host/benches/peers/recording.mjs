// What a recorder costs the machine while a person works at a person's pace, and while nothing happens.
//
// Playwright plays the person in every case, since its tracing records only its own actions. The CPU time is that of the
// browser, the daemon, the relay and ffmpeg. Playwright's own process is never counted.

import assert from "node:assert";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import { connectPerson, cpuMs, family, newFolder, startTabtrace } from "./stage.mjs";

/**
 * @typedef {import("playwright-core").Page} Page
 * @typedef {{ begin: () => Promise<unknown>, end: () => Promise<unknown> }} Recorder
 */

const CLICKS = 5;
/** Lets a recorder finish its start before it is measured. */
const LEAD_MS = 1500;
const REST_MS = 5000;
const LEFT_TABS = 4;
const RRWEB = readFileSync(new URL("node_modules/rrweb/dist/rrweb.umd.min.cjs", import.meta.url), "utf8");

/** @type {import("./stage.mjs").Measure} */
export async function recording(plan, note) {
  const tabtrace = await startTabtrace(plan);
  const page = await connectPerson(tabtrace.browser);
  const cpuOf = await cpuMeter(tabtrace);
  const recorders = await recordersFor(plan, tabtrace, page);
  // The first round only warms up.
  for (let round = 0; round <= plan.rounds; round++) {
    for (const [name, { begin, end }] of Object.entries(recorders)) {
      await page.goto(plan.orders);
      await begin();
      await sleep(LEAD_MS);
      const spent = await cpuOf(() => work(page));
      if (round > 0) note("CPU at work", name, spent);
      await end();
    }
  }
  await tabtrace.close();
}

/** A recorded page that stands still, with four animated tabs that the person has left. @type {import("./stage.mjs").Measure} */
export async function resting(plan, note) {
  const tabtrace = await startTabtrace(plan);
  const page = await connectPerson(tabtrace.browser);
  const cpuOf = await cpuMeter(tabtrace);
  for (const name of ["none", "Tabtrace, defaults"]) {
    await page.goto(plan.orders);
    if (name !== "none") await tabtrace.cli("record", "start");
    const tabs = [];
    while (tabs.length < LEFT_TABS) {
      const tab = await page.context().newPage();
      await tab.goto(plan.animated);
      await tab.click("button");
      tabs.push(tab);
    }
    await page.bringToFront();
    await page.click("h1");
    await sleep(2 * REST_MS);
    for (let round = 1; round <= plan.rounds; round++) note("CPU at rest", name, await cpuOf(() => sleep(REST_MS)));
    if (name !== "none") assert.equal((await tabtrace.cli("stats", (await tabtrace.cli("record", "stop")).session_id)).by_type.click, LEFT_TABS + 1);
    for (const tab of tabs) await tab.close();
  }
  await tabtrace.close();
}

/** @type {(tabtrace: import("./stage.mjs").Tabtrace) => Promise<(act: () => Promise<unknown>) => Promise<number>>} */
async function cpuMeter({ browser, cli }) {
  const roots = [browser.pid, (await cli("status")).daemon_pid];
  const spent = () => cpuMs([...new Set(roots.flatMap(family))]);
  return async (act) => {
    const before = spent();
    await act();
    return spent() - before;
  };
}

/** @type {(plan: import("./stage.mjs").Plan, tabtrace: import("./stage.mjs").Tabtrace, page: Page) => Promise<Record<string, Recorder>>} */
async function recordersFor(plan, { cli }, page) {
  /** @param {string[]} flags */
  const ours = (...flags) => ({
    begin: () => cli("record", "start", ...flags),
    end: async () => {
      const { session_id, video_path } = await cli("record", "stop");
      const { click = 0, check = 0, type, scroll } = (await cli("stats", session_id)).by_type;
      assert.deepEqual([click + check, type, scroll, Boolean(video_path)], [CLICKS + 1, 1, 1, flags.length === 0]);
    },
  });
  const cdp = await page.context().newCDPSession(page);
  cdp.on("Page.screencastFrame", ({ sessionId }) => cdp.send("Page.screencastFrameAck", { sessionId }));
  const { tracing } = page.context();
  return {
    none: { begin: async () => {}, end: async () => {} },
    "Tabtrace, steps only": ours("--no-cdp"),
    "Tabtrace, no video": ours("--no-video"),
    "Tabtrace, defaults": ours(),
    rrweb: {
      begin: () => page.evaluate(`${RRWEB}; window.events = []; void rrweb.record({ emit: (event) => events.push(event) })`),
      end: async () => assert((await page.evaluate("events.length")) > 20),
    },
    "Playwright's tracing": {
      begin: () => tracing.start({ screenshots: true, snapshots: true }),
      end: () => tracing.stop({ path: join(newFolder(plan), "trace.zip") }),
    },
    "a plain screencast": {
      begin: () => cdp.send("Page.startScreencast", { format: "jpeg", quality: 80, maxWidth: 1280, maxHeight: 720 }),
      end: () => cdp.send("Page.stopScreencast"),
    },
  };
}

/** About ten seconds of typing, clicking and scrolling. @type {(page: Page) => Promise<void>} */
export async function work(page) {
  await page.mouse.click(200, 90);
  await page.focus("#note");
  await page.keyboard.type("Ring the supplier today", { delay: 120 });
  for (let row = 0; row < CLICKS; row++) {
    await page.mouse.move(20, 130 + 25 * row, { steps: 6 });
    await page.mouse.down();
    await page.mouse.up();
    await sleep(600);
  }
  for (let turn = 0; turn < 4; turn++) {
    await page.mouse.wheel(0, 300);
    await sleep(400);
  }
  await sleep(2500);
}
