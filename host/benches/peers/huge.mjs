// A page of 200,000 elements: how much a recording slows the person's steps, and how `find` compares with a snapshot.

import assert from "node:assert";
import { setTimeout as sleep } from "node:timers/promises";

import { load, restClient, startTabtrace, timeOf } from "./stage.mjs";

const TARGETS = ["#buy-0", "#buy-1", "#buy-2", "#buy-3", "#search"];
const CLICK_PAUSE_MS = 700;
const KEY_PAUSE_MS = 150;
/** A recording begins by reading the whole page once. */
const LEAD_MS = 4000;

/** @type {import("./stage.mjs").Measure} */
export async function huge(plan, note) {
  const { browser, cli, close } = await startTabtrace(plan);
  await load(browser, plan.huge);
  await stepsTime(browser);
  for (let round = 1; round <= plan.rounds; round++) {
    note("steps on 200000", "none", await stepsTime(browser));
    await cli("record", "start");
    await sleep(LEAD_MS);
    note("steps on 200000", "Tabtrace, defaults", await stepsTime(browser));
    assert.equal((await cli("stats", (await cli("record", "stop")).session_id)).by_type.click, TARGETS.length);
  }

  const rest = await restClient(cli);
  const readings = {
    "default snapshot": async () => assert.match((await rest("/snapshot")).snapshot, /Kettle number 3/),
    "find by text": async () => assert.equal((await rest("/find?text=Customer+11111")).total, 1),
    "full snapshot": async () => assert.match((await rest("/snapshot?full=true")).snapshot, /Customer 11111/),
    "find by role": async () => assert.equal((await rest("/find?role=button")).total, 12_000),
  };
  for (let round = 0; round <= plan.rounds; round++) {
    for (const [name, read] of Object.entries(readings)) {
      const took = await timeOf(read);
      if (round > 0) note("reading 200000", name, took);
    }
  }
  await close();
}

/** The time from each input to the frame that shows it, added up. @type {(browser: import("./stage.mjs").Browser) => Promise<number>} */
async function stepsTime({ send, evaluate }) {
  const places = await evaluate(`${JSON.stringify(TARGETS)}
    .map((selector) => document.querySelector(selector).getBoundingClientRect()).map(({ x, y }) => ({ x: x + 8, y: y + 8 }))`);
  /** @type {(method: string, events: object[]) => Promise<number>} */
  const timeToFrame = (method, events) =>
    timeOf(async () => {
      for (const event of events) await send(method, event);
      await evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))");
    });
  let total = 0;
  for (const place of places) {
    await send("Input.dispatchMouseEvent", { type: "mouseMoved", ...place });
    await sleep(CLICK_PAUSE_MS);
    total += await timeToFrame("Input.dispatchMouseEvent", ["mousePressed", "mouseReleased"].map((type) => ({ type, ...place, button: "left", clickCount: 1 })));
    await sleep(KEY_PAUSE_MS);
  }
  for (const key of "glass") {
    total += await timeToFrame("Input.dispatchKeyEvent", [{ type: "keyDown", key, text: key }, { type: "keyUp", key }]);
    await sleep(KEY_PAUSE_MS);
  }
  return total;
}
