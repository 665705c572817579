// The browsers of `buffer.py`. It reads its plan on standard input, and writes the samples as JSON.

import { readFileSync, readdirSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import { cpuMs, extensionMb, extensionProcesses, load, residentMb, startTabtrace, timeOf, until } from "./peers/stage.mjs";

const STEP_INTERVAL_MS = 4000;
const SAMPLE_INTERVAL_MS = 30_000;

/** @type {import("./peers/stage.mjs").Plan & { minutes: number }} */
const plan = JSON.parse(readFileSync(0, "utf8"));

/** An app whose text, cookie and URL keep changing, which polls, and whose every third save fails and throws. */
const server = createServer((request, response) => {
  const random = () => crypto.randomUUID();
  if (request.url?.startsWith("/api/")) {
    const fails = request.url === "/api/save?fails";
    response.writeHead(fails ? 500 : 200, { "content-type": "application/json" });
    return void response.end(JSON.stringify(fails ? { message: `Conflict ${random()}` } : { rows: Array.from({ length: 20 }, random) }));
  }
  const rows = Array.from({ length: 100 }, (_, n) => `<tr><td>Order ${n}<td>${random()}<td><button>Edit</button>`);
  response.writeHead(200, { "content-type": "text/html", "set-cookie": `session=${random().replaceAll("-", "")}; HttpOnly` });
  response.end(`<!doctype html><h1>Orders</h1><input id=note aria-label=Note><input type=password aria-label=Password>
    <button id=save>Save</button> <a id=next href=/orders/${random()}>Next</a><p id=news></p><table>${rows.join("")}</table><script>
    let saves = 0;
    setInterval(async () => (news.textContent = (await (await fetch("/api/poll")).json()).rows[0]), 2000);
    save.onclick = async () => {
      const reply = await fetch(++saves % 3 ? "/api/save" : "/api/save?fails", { method: "POST", body: JSON.stringify({ note: note.value }) });
      note.value = "";
      console.log("Saved", (await reply.json()).rows.length);
    };</script>`);
});
await new Promise((resolve) => server.listen(0, "127.0.0.1", () => resolve(null)));
const origin = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`;

/**
 * Chrome keeps the names of an origin's files in a LevelDB under `Paths`, whose log grows until Chrome compacts it.
 * @type {(folder: string, isIndex: boolean) => number}
 */
function megabytesIn(folder, isIndex) {
  const sizeOf = (/** @type {string} */ name) => statSync(join(folder, name), { throwIfNoEntry: false })?.size ?? 0;
  const names = readdirSync(folder, { recursive: true, encoding: "utf8" });
  const isCounted = (/** @type {string} */ name) => /File System|IndexedDB|Extension Settings/.test(name) && name.includes("Paths") === isIndex;
  return names.filter(isCounted).reduce((sum, name) => sum + sizeOf(name), 0) / 2 ** 20;
}

/** @type {(browser: import("./peers/stage.mjs").Browser, selector: string) => Promise<void>} */
async function click({ evaluate, send }, selector) {
  await until(selector, () => evaluate(`document.querySelector("${selector}")?.checkVisibility()`).catch(() => false));
  const { x, y, width, height } = await evaluate(`document.querySelector("${selector}").getBoundingClientRect().toJSON()`);
  for (const type of ["mousePressed", "mouseReleased"]) {
    await send("Input.dispatchMouseEvent", { type, x: x + width / 2, y: y + height / 2, button: "left", clickCount: 1 });
  }
}

/** Sends what the popup's switches send. @type {(tabtrace: import("./peers/stage.mjs").Tabtrace, usesDebugger: boolean) => Promise<void>} */
async function switchOn({ browser }, usesDebugger) {
  const targets = await (await fetch(`http://127.0.0.1:${browser.port}/json`)).json();
  await load(browser, new URL("popup.html", targets.find((/** @type {any} */ it) => it.url.endsWith("/worker.js")).url).href);
  const changes = [{ type: "debugger", is_on: usesDebugger }, { type: "site", origin, is_on: true }];
  await browser.evaluate(`for (const change of ${JSON.stringify(changes)}) chrome.runtime.connect({ name: "popup" }).postMessage({ type: "change_buffer", change })`);
  await until("the buffer", () => browser.evaluate("chrome.scripting.getRegisteredContentScripts().then((scripts) => scripts.length)"));
}

/** @param {boolean} usesDebugger */
async function run(usesDebugger) {
  const tabtrace = await startTabtrace(plan);
  const { browser, cli } = tabtrace;
  await switchOn(tabtrace, usesDebugger);
  await load(browser, origin);
  /** @type {Record<string, number[]>} */
  const samples = { "extension's memory, MB": [], "browser's memory, MB": [], "files, MB": [], "Chrome's index, MB": [], "extension's CPU, %": [] };
  let lastCpuMs = cpuMs(extensionProcesses(browser));
  const sampling = setInterval(() => {
    const usedMs = cpuMs(extensionProcesses(browser)) - lastCpuMs;
    lastCpuMs += usedMs;
    const disk = [false, true].map((isIndex) => megabytesIn(tabtrace.profile, isIndex));
    const values = [extensionMb(browser), residentMb([browser.pid]), ...disk, (100 * usedMs) / SAMPLE_INTERVAL_MS];
    Object.values(samples).forEach((list, index) => list.push(values[index]));
  }, SAMPLE_INTERVAL_MS);
  let steps = 0;
  for (const end = Date.now() + plan.minutes * 60_000; Date.now() < end; await sleep(STEP_INTERVAL_MS)) {
    steps += 1;
    if (steps % 15 === 0) await click(browser, "#next");
    else if (steps % 3 === 1) await click(browser, "#note");
    else if (steps % 3 === 2) await browser.send("Input.insertText", { text: `Note number ${steps}` });
    else await click(browser, "#save");
  }
  clearInterval(sampling);
  /** @type {any} */
  let recording;
  const saveMs = await timeOf(async () => (recording = await cli("record", "save")));
  await tabtrace.close();
  return { steps, samples, saveMs, saved: `${recording.events} events over ${Math.round(recording.elapsed_ms / 1000)} s` };
}

const [without, withDebugger] = await Promise.all([run(false), run(true)]);
server.close();
process.stdout.write(JSON.stringify({ "without the debugger": without, "with the debugger": withDebugger }));
