// One running copy of an app, with data that can be put back as it was seeded.

import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

import { DEAD_END_URL } from "./dead-end.mjs";
import { findFreePorts, run, startServer } from "./processes.mjs";
import { waitFor } from "./waiting.mjs";

/**
 * @import { App } from "./catalog.mjs"
 * @import { RunOptions } from "./processes.mjs"
 * @import { Row } from "./tables.mjs"
 */

// Some apps fetch news or tips, and have no setting against it.
const PROXY_SETTINGS = { http_proxy: DEAD_END_URL, https_proxy: DEAD_END_URL, no_proxy: "127.0.0.1" };

export class Site {
  /** @type {(() => unknown)[]} */
  #stoppers = [];
  #app;
  #seededData;
  #logFile;

  /**
   * @param {App} app
   * @param {string} installation
   * @param {string} workspace
   * @param {number[]} ports
   */
  constructor(app, installation, workspace, [port, ...sparePorts]) {
    this.#app = app;
    this.#seededData = join(workspace, "seeded-data");
    this.#logFile = join(workspace, "servers.log");
    this.installation = installation;
    this.data = join(workspace, "data");
    this.port = port;
    this.sparePorts = sparePorts;
    this.url = `http://127.0.0.1:${port}`;
  }

  /** @type {(app: App, installation: string, workspace: string) => Promise<Site>} */
  static async create(app, installation, workspace) {
    const site = new Site(app, installation, workspace, await findFreePorts(3));
    mkdirSync(site.data);
    await app.seed(site).finally(() => site.stop());
    await run(["cp", "-a", site.data, site.#seededData]);
    return site;
  }

  /** The address and the times in the data stay the same, so a recording finds the pages that it was made on. */
  async reset() {
    await this.stop();
    rmSync(this.data, { recursive: true, maxRetries: 3 });
    await run(["cp", "-a", this.#seededData, this.data]);
    await this.#app.start(this);
  }

  async stop() {
    for (const stop of this.#stoppers.splice(0).reverse()) await stop();
  }

  /** @param {() => unknown} stop */
  onStop(stop) {
    this.#stoppers.push(stop);
  }

  /** @type {(path: string, text: string) => void} */
  write(path, text) {
    mkdirSync(dirname(join(this.data, path)), { recursive: true });
    writeFileSync(join(this.data, path), text);
  }

  /** An app inherits nothing from the user's environment but the path. @type {(options: RunOptions) => RunOptions} */
  #isolate(options) {
    const path = [join(this.installation, "venv/bin"), join(this.installation, "env/bin"), process.env.PATH, "/usr/sbin"].join(":");
    return { cwd: this.data, ...options, env: { PATH: path, HOME: this.data, LANG: "C.UTF-8", TZ: "UTC", ...PROXY_SETTINGS, ...options.env } };
  }

  /** @type {(command: string[], options?: RunOptions) => Promise<string>} */
  run(command, options = {}) {
    return run(command, this.#isolate(options));
  }

  /** @type {(command: string[], isReady: () => unknown, options?: RunOptions) => Promise<void>} */
  async serve(command, isReady, options = {}) {
    const server = startServer(command, this.#isolate(options), this.#logFile);
    this.onStop(server.stop);
    await waitFor(`${command[0]} to start`, () => server.hasEnded() || isReady());
    if (server.hasEnded()) throw new Error(`${command[0]} has ended: ${readFileSync(this.#logFile, "utf8").slice(-2000)}`);
  }

  /** @type {(path: string) => Promise<boolean>} */
  async answers(path) {
    const response = await fetch(this.url + path, { redirect: "manual", signal: AbortSignal.timeout(30_000) });
    await response.arrayBuffer();
    return response.status < 400;
  }

  /**
   * Calls the app's JSON API.
   * @type {(method: string, path: string, body?: unknown, headers?: Record<string, string>) => Promise<any>}
   */
  async request(method, path, body, headers) {
    const options = { method, body: JSON.stringify(body), headers: { "Content-Type": "application/json", ...headers } };
    const response = await fetch(this.url + path, options);
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path} was answered with ${response.status}: ${text.slice(0, 500)}`);
    return text ? JSON.parse(text) : null;
  }

  /** Gives a table for each query. @type {(file: string, queries: Record<string, string>) => Promise<Record<string, Row[]>>} */
  async querySqlite(file, queries) {
    /** @type {Record<string, Row[]>} */
    const tables = {};
    for (const [name, query] of Object.entries(queries)) {
      tables[name] = JSON.parse((await this.run(["sqlite3", "-json", "-cmd", ".timeout 10000", file, query])) || "[]");
    }
    return tables;
  }
}
