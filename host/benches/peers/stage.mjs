// Browsers that start alike, Tabtrace beside one of them, and readings that no measured tool takes part in.

import assert from "node:assert";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { chromium } from "playwright-core";
import { WebSocket } from "ws";

/**
 * @typedef {{ binary: string, browser: string, folder: string, pages: Record<string, string>, middling: string, huge: string, orders: string, animated: string, rounds: number, measures: string[] }} Plan
 * @typedef {(measure: string, tool: string, value: number) => void} Note
 * @typedef {(plan: Plan, note: Note) => Promise<void>} Measure
 * @typedef {(method: string, params?: object) => Promise<any>} Send
 * @typedef {{ pid: number, port: string, send: Send, evaluate: (code: string) => Promise<any>, close: () => Promise<unknown> }} Browser
 * @typedef {{ browser: Browser, home: string, profile: string, cli: (...words: string[]) => Promise<any>, close: () => Promise<unknown> }} Tabtrace
 */

// As `tabtrace launch --headless` starts its own.
const FLAGS = ["--headless", "--disable-gpu", "--window-size=1280,860", "--no-first-run", "--disable-background-networking", "--password-store=basic"];
const TICKS_A_SECOND = 100;

/** @type {(program: string, words: string[], env: NodeJS.ProcessEnv) => Promise<string>} */
export const run = async (program, words, env) => (await promisify(execFile)(program, words, { env, maxBuffer: 1 << 28 })).stdout;

/** @type {(plan: Plan) => string} */
export const newFolder = (plan) => mkdtempSync(join(plan.folder, "t"));

/** @type {(what: string, holds: () => Promise<unknown>) => Promise<void>} */
export async function until(what, holds) {
  for (const deadline = Date.now() + 60_000; !(await holds()); await sleep(50)) assert(Date.now() < deadline, `waited for ${what}`);
}

/** @type {(plan: Plan, profile?: string, flags?: string[], env?: NodeJS.ProcessEnv) => Promise<Browser>} */
export async function startBrowser(plan, profile = newFolder(plan), flags = [], env = {}) {
  const words = [...FLAGS, ...flags, "--remote-debugging-port=0", `--user-data-dir=${profile}`, "about:blank"];
  if (process.getuid?.() === 0) words.unshift("--no-sandbox");
  const child = spawn(plan.browser, words, { env: { PATH: process.env.PATH, HOME: plan.folder, ...env }, stdio: ["ignore", "ignore", "pipe"] });
  process.on("exit", () => child.kill());
  const port = await new Promise((resolve, reject) => {
    createInterface({ input: child.stderr }).on("line", (line) => line.includes("ws://") && resolve(line.match(/:(\d+)\//)?.[1]));
    child.on("exit", () => reject(new Error("The browser has ended.")));
  });
  let page;
  await until("a tab", async () => (page = (await (await fetch(`http://127.0.0.1:${port}/json`)).json()).find((it) => it.type === "page")));
  const socket = new WebSocket(page.webSocketDebuggerUrl);
  await once(socket, "open");
  const waiting = [];
  socket.on("message", (text) => {
    const { id, result, error } = JSON.parse(text);
    waiting[id]?.(error ? Promise.reject(new Error(error.message)) : result);
  });
  /** @type {Send} */
  const send = (method, params) => new Promise((resolve) => socket.send(JSON.stringify({ id: waiting.push(resolve) - 1, method, params })));
  /** @param {string} expression */
  const evaluate = async (expression) => {
    const { result, exceptionDetails } = await send("Runtime.evaluate", { expression, returnByValue: true, awaitPromise: true });
    assert(!exceptionDetails, result.description);
    return result.value;
  };
  return { pid: Number(child.pid), port, send, evaluate, close: async () => child.kill() && once(child, "exit") };
}

/** @type {(browser: Browser, url: string) => Promise<void>} */
export async function load(browser, url) {
  await browser.send("Page.navigate", { url });
  await browser.evaluate("new Promise((done) => document.readyState === 'complete' ? done() : addEventListener('load', () => setTimeout(done)))");
}

/** The browser is trusted as a launched one is, but outlives `shutdown` as the person's own does. @type {(plan: Plan) => Promise<Tabtrace>} */
export async function startTabtrace(plan) {
  const [home, profile] = [newFolder(plan), newFolder(plan)];
  const env = { PATH: process.env.PATH, HOME: plan.folder, TABTRACE_HOME: home, TABTRACE_PORT: "0" };
  /** @param {string[]} words */
  const cli = async (...words) => JSON.parse(await run(plan.binary, ["--json", ...words], env));
  await cli("install", "--user-data-dir", profile);
  const browser = await startBrowser(plan, profile, [`--load-extension=${home}/extension`], { ...env, TABTRACE_USER_DATA_DIR: profile });
  await until("the extension", async () => (await cli("status")).profiles.length);
  return { browser, home, profile, cli, close: async () => (await browser.close(), cli("shutdown")) };
}

/** Calls the REST API, and gives the reply. @type {(cli: Tabtrace["cli"]) => Promise<(path: string, body?: object) => Promise<any>>} */
export async function restClient(cli) {
  const { url, token } = await cli("token");
  return async (path, body) => {
    const input = body ? { method: "POST", body: JSON.stringify(body) } : {};
    const reply = await (await fetch(url + path, { headers: { authorization: `Bearer ${token}` }, ...input })).json();
    assert(reply.success, reply.error);
    return reply;
  };
}

/** Without `noDefaults`, Playwright would make every tab behave as if it were in front. @type {(browser: Browser) => Promise<import("playwright-core").Page>} */
export async function connectPerson({ port }) {
  const [context] = (await chromium.connectOverCDP(`http://127.0.0.1:${port}`, { noDefaults: true })).contexts();
  return context.pages()[0];
}

/** @type {(act: () => Promise<unknown>) => Promise<number>} */
export async function timeOf(act) {
  const began = performance.now();
  await act();
  return performance.now() - began;
}

/** Empty for a process that has ended. @type {(pid: number | string, file: string) => string} */
export function about(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return "";
  }
}

/** The fields of `stat` from the state on. @type {(pid: number | string) => number[]} */
const stat = (pid) => about(pid, "stat").replace(/^.*\) /, "").split(" ").map(Number);

/** With the process itself. @type {(root: number) => number[]} */
export function family(root) {
  const parents = readdirSync("/proc").filter(Number).map((pid) => [Number(pid), stat(pid)[1]]);
  const members = [root];
  for (const member of members) members.push(...parents.filter(([, parent]) => parent === member).map(([pid]) => pid));
  return members;
}

/** @type {(pids: number[]) => number} */
export const residentMb = (pids) => pids.reduce((sum, pid) => sum + Number(about(pid, "status").match(/VmRSS:\s+(\d+)/)?.[1] ?? 0) / 1024, 0);

/** @type {(browser: Browser) => number[]} */
export const extensionProcesses = (browser) => family(browser.pid).filter((pid) => about(pid, "cmdline").includes("--extension-process"));

/** The proportional set size (PSS) of the browser's extension process. @type {(browser: Browser) => number} */
export function extensionMb(browser) {
  return extensionProcesses(browser).reduce((sum, pid) => sum + Number(about(pid, "smaps_rollup").match(/^Pss:\s+(\d+)/m)?.[1] ?? 0) / 1024, 0);
}

/** @type {(pids: number[]) => number} */
export const cpuMs = (pids) => pids.map(stat).reduce((sum, fields) => sum + ((fields[11] + fields[12] || 0) * 1000) / TICKS_A_SECOND, 0);
