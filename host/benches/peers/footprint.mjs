// What the extension costs by being there: its size, its memory, and its effect on a page load while nothing records.

import { mkdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import { work } from "./recording.mjs";
import { connectPerson, extensionMb, load, newFolder, startBrowser, startTabtrace, until } from "./stage.mjs";

/** Lets the browser collect the garbage of what went before. */
const SETTLE_MS = 3000;

/** @type {import("./stage.mjs").Measure} */
export async function footprint(plan, note) {
  const empty = await emptyExtensionMb(plan);
  const { browser, cli, close, home } = await startTabtrace(plan);
  for (const module of ["worker", "pages"]) note("module's kB", module, statSync(join(home, `extension/pkg/${module}_bg.wasm`)).size / 1000);
  /** @param {string} state */
  const noteMemory = (state) => sleep(SETTLE_MS).then(() => note("extension's memory", state, extensionMb(browser) - empty));
  const page = await connectPerson(browser);
  await page.goto(plan.orders);
  await noteMemory("idle");
  await cli("record", "start");
  for (let bout = 0; bout < 3; bout++) await work(page);
  await noteMemory("recording");
  await cli("record", "stop");
  for (const [size, url] of Object.entries(plan.pages)) {
    await cli("navigate", url);
    for (let round = 0; round < 3; round++) {
      await cli("click", `#buy-${round}`);
      await cli("snapshot", "--full");
    }
    await noteMemory(`driving ${size}`);
  }
  await close();
}

/** The memory of an extension whose service worker does nothing, beside the same page. @param {import("./stage.mjs").Plan} plan */
async function emptyExtensionMb(plan) {
  const folder = join(newFolder(plan), "empty");
  mkdirSync(folder);
  writeFileSync(join(folder, "manifest.json"), JSON.stringify({ manifest_version: 3, name: "Empty", version: "1", background: { service_worker: "worker.js" } }));
  writeFileSync(join(folder, "worker.js"), "");
  const browser = await startBrowser(plan, newFolder(plan), [`--load-extension=${folder}`]);
  await until("the empty extension", async () => extensionMb(browser) > 0);
  await load(browser, plan.orders);
  await sleep(SETTLE_MS);
  const megabytes = extensionMb(browser);
  await browser.close();
  return megabytes;
}

/** @type {import("./stage.mjs").Measure} */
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
