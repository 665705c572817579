// Snapshots, clicks, typing, memory and the cold start of each tool, in turns.

import assert from "node:assert";
import { setTimeout as sleep } from "node:timers/promises";

import { residentMb } from "./stage.mjs";
import { makers } from "./tools.mjs";

const WARM_UP = 2;
/** Lets what one tool does after an action end before the next is timed. */
const REST_MS = 700;
/** The page notes when it gets the input. What a tool takes beyond that is its wait for the outcome. */
const WITNESS = "for (const type of ['click', 'input']) addEventListener(type, () => { window.gotAt = Date.now() }, true)";

/** @type {(plan: import("./stage.mjs").Plan, note: import("./stage.mjs").Note) => Promise<void>} */
export async function driving(plan, note) {
  const tools = [];
  for (const [name, make] of Object.entries(makers)) tools.push({ name, ...(await make(plan)) });
  for (const [size, url] of Object.entries(plan.pages)) {
    for (const tool of tools) await tool.go(url).then(() => tool.browser.evaluate(WITNESS));
    for (let round = 1; round <= WARM_UP + plan.rounds; round++) {
      for (const tool of tools) await act(tool, round, (measure, value) => round > WARM_UP && note(`${measure}, ${size}`, tool.name, value));
    }
  }
  for (const tool of tools) await tool.go(Object.values(plan.pages)[0]);
  for (let round = 1; round <= plan.rounds; round++) {
    for (const tool of tools) {
      await tool.stop();
      // No tool's own timer is then met at the same point each time.
      await sleep(2 * REST_MS + round * 37);
      const began = performance.now();
      assert.match(await tool.start(), /Kettle number 3/, tool.name);
      note("cold start", tool.name, performance.now() - began);
    }
  }
  for (const tool of tools) await tool.close();
}

/** @type {(tool: import("./tools.mjs").Tool & { name: string }, round: number, note: (measure: string, value: number) => void) => Promise<void>} */
async function act(tool, round, note) {
  /** @type {(measure: string, action: () => Promise<any>) => Promise<{ result: any, at: number, took: number }>} */
  const timed = async (measure, action) => {
    await sleep(REST_MS);
    const [at, began] = [Date.now(), performance.now()];
    const [result, took] = [await action(), performance.now() - began];
    note(measure, took);
    return { result, at, took };
  };
  const text = `kettle ${round}`;
  for (const [measure, action] of Object.entries({ click: () => tool.click(`#buy-${round % 8}`), type: () => tool.type("#search", text) })) {
    const { at } = await timed(measure, action);
    note(`${measure}'s dispatch`, (await tool.browser.evaluate("gotAt")) - at);
  }
  assert.deepEqual(await tool.browser.evaluate("[count.textContent, search.value]"), [String(round), text], tool.name);
  if (tool.unsettled) {
    await timed("click without settling", () => tool.unsettled.click("#buy-8"));
    await timed("type without settling", () => tool.unsettled.type("#search", `${text}!`));
    assert.deepEqual(await tool.browser.evaluate("[count.textContent--, search.value]"), [round + 1, `${text}!`]);
  }
  const full = await timed("full snapshot", tool.full);
  const lastRow = await tool.browser.evaluate("document.querySelector('tr:last-child').cells[1].textContent");
  assert(full.result.includes(text) && full.result.includes(lastRow), tool.name);
  if (tool.brief) assert((await timed("default snapshot", tool.brief)).result.includes(text));
  else note("default snapshot", full.took);
  for (const [measure, pids] of Object.entries(await tool.processes())) note(measure, residentMb(pids));
}
