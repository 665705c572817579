// Each tool with its defaults, on a browser of its own, through the interface that a program would use.

import assert from "node:assert";
import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { chromium } from "playwright-core";

import { about, newFolder, restClient, run, startBrowser, startTabtrace, until } from "./stage.mjs";

/**
 * @typedef {object} Tool
 * @property {import("./stage.mjs").Browser} browser
 * @property {() => Promise<string>} start From nothing of its own running to the text of a snapshot.
 * @property {() => Promise<unknown>} stop Leaves the browser open.
 * @property {() => Promise<unknown>} close
 * @property {(url: string) => Promise<unknown>} go
 * @property {() => Promise<string>} full
 * @property {() => Promise<string>} [brief] Its default snapshot, where that is not the full one.
 * @property {(selector: string) => Promise<unknown>} click
 * @property {(selector: string, text: string) => Promise<unknown>} type
 * @property {Pick<Tool, "click" | "type">} [unsettled] Its actions when it is asked not to wait for the page to settle.
 * @property {() => Promise<Record<string, number[]>>} processes
 *
 * @typedef {(plan: import("./stage.mjs").Plan) => Promise<Tool>} Maker
 */

const MODULES = join(import.meta.dirname, "node_modules");

/** @type {Maker} */
async function tabtrace(plan) {
  const { browser, cli, close } = await startTabtrace(plan);
  let rest;
  return {
    browser,
    close,
    start: async () => (await cli("snapshot")).snapshot,
    stop: async () => (await cli("browser", "stop"), cli("shutdown")),
    go: async (url) => ((rest = await restClient(cli)), rest("/navigate", { url })),
    full: async () => (await rest("/snapshot?full=true")).snapshot,
    brief: async () => (await rest("/snapshot")).snapshot,
    click: (selector) => rest("/click", { selector }),
    type: (selector, text) => rest("/type", { selector, text }),
    unsettled: {
      click: (selector) => rest("/click", { selector, noSettle: true }),
      type: (selector, text) => rest("/type", { selector, text, noSettle: true }),
    },
    processes: async () => {
      const { daemon_pid, profiles } = await cli("status");
      return { memory: [daemon_pid, profiles[0].relay_pid] };
    },
  };
}

/** It is a library, so its start and its memory are those of a program that does nothing else. @type {Maker} */
async function playwright(plan) {
  const browser = await startBrowser(plan);
  const endpoint = `http://127.0.0.1:${browser.port}`;
  const program = `const browser = await (await import(${JSON.stringify(import.meta.resolve("playwright-core"))})).chromium.connectOverCDP("${endpoint}");
    process.stdout.write(await browser.contexts()[0].pages()[0].ariaSnapshot({ mode: "ai" }), () => process.exit())`;
  let connection, page;
  return {
    browser,
    close: browser.close,
    start: () => run(process.execPath, ["--input-type=module", "--eval", program], {}),
    stop: async () => (await connection?.close(), (connection = undefined)),
    go: async (url) => {
      connection ??= await chromium.connectOverCDP(endpoint);
      await (page = connection.contexts()[0].pages()[0]).goto(url);
    },
    full: () => page.ariaSnapshot({ mode: "ai" }),
    click: (selector) => page.click(selector),
    type: (selector, text) => page.fill(selector, text),
    processes: async () => ({ memory: [process.pid] }),
  };
}

/** @type {Maker} */
async function playwrightMcp(plan) {
  const browser = await startBrowser(plan);
  const args = [join(MODULES, "@playwright/mcp/cli.js"), "--cdp-endpoint", `http://127.0.0.1:${browser.port}`];
  let client, transport;
  /** @type {(name: string, input?: object) => Promise<string>} */
  const call = async (name, input = {}) => {
    if (!client) {
      transport = new StdioClientTransport({ command: process.execPath, args, cwd: newFolder(plan), env: { HOME: plan.folder } });
      await (client = new Client({ name: "bench", version: "0" })).connect(transport);
    }
    const { content, isError } = await client.callTool({ name, arguments: input });
    assert(!isError, content[0].text);
    return content[0].text;
  };
  const stop = async () => (await client?.close(), (client = undefined));
  return {
    browser,
    stop,
    close: async () => (await stop(), browser.close()),
    start: () => call("browser_snapshot"),
    go: (url) => call("browser_navigate", { url }),
    full: () => call("browser_snapshot"),
    click: (target) => call("browser_click", { target }),
    type: (target, text) => call("browser_type", { target, text }),
    processes: async () => ({ memory: [transport.pid] }),
  };
}

/** @type {Maker} */
async function agentBrowser(plan) {
  const [browser, folder] = [await startBrowser(plan), newFolder(plan)];
  const program = join(MODULES, `agent-browser/bin/agent-browser-${process.platform}-${process.arch}`);
  chmodSync(program, 0o755);
  const env = { HOME: folder, AGENT_BROWSER_SOCKET_DIR: folder, AGENT_BROWSER_CDP: browser.port, AGENT_BROWSER_NO_VERSION_CHECK: "1" };
  /** @param {string[]} words */
  const cli = (...words) => run(program, words, env);
  const daemon = () => Number(readFileSync(join(folder, "default.pid"), "utf8"));
  const stop = async () => {
    const pid = daemon();
    await cli("close");
    await until("its daemon to end", async () => !about(pid, "cmdline"));
  };
  return {
    browser,
    stop,
    close: async () => (await cli("close"), browser.close()),
    start: () => cli("snapshot"),
    go: (url) => cli("open", url),
    full: () => cli("snapshot"),
    click: (selector) => cli("click", selector),
    type: (selector, text) => cli("fill", selector, text),
    processes: async () => ({ memory: [daemon()] }),
  };
}

export const makers = { Tabtrace: tabtrace, "playwright-core": playwright, "Playwright MCP": playwrightMcp, "agent-browser": agentBrowser };
