// How many commands a second one caller gets done, and eight callers with a page each.

import assert from "node:assert";
import { setTimeout as sleep } from "node:timers/promises";

import { restClient, startTabtrace, timeOf } from "./stage.mjs";

const CALLERS = 8;
const COMMANDS = 96;
const REST_MS = 2000;

/** @type {import("./stage.mjs").Measure} */
export async function callers(plan, note) {
  const { cli, close } = await startTabtrace(plan);
  const rest = await restClient(cli);
  const pages = Array.from({ length: CALLERS }, (_, at) => `page-${at}`);
  for (const page of pages) await rest("/navigate", { page, url: Object.values(plan.pages)[0] });
  /** @type {(page: string, commands: number) => Promise<void>} */
  const call = async (page, commands) => {
    for (let done = 0; done < commands; done += 3) {
      await rest("/click", { page, selector: "#buy-0" });
      await rest("/type", { page, selector: "#search", text: `kettle ${done}` });
      assert((await rest(`/snapshot?page=${page}`)).snapshot.includes(`kettle ${done}`));
    }
  };
  for (let round = 0; round <= plan.rounds; round++) {
    for (const [name, busy] of Object.entries({ "one caller": pages.slice(0, 1), "eight callers": pages })) {
      const took = await timeOf(() => Promise.all(busy.map((page) => call(page, COMMANDS / busy.length))));
      if (round > 0) note("commands a second", name, (COMMANDS * 1000) / took);
      await sleep(REST_MS);
    }
  }
  await close();
}
