// What the cases share: a home with a skill and a saved login, the site, and a new Grid for each case.

import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";

import { findProgram, killWithDescendants, startGrid } from "../../tests/e2e/remote/grid.mjs";
import { MODEL_URL } from "./model.mjs";
import { PASSWORD, SESSION, Site } from "./site.mjs";

/**
 * @typedef {{ exitCode: number | null, json: any, errors: string, seconds: number }} Answer
 * @typedef {import("../../tests/e2e/remote/grid.mjs").Grid} Grid
 */

const GRID_LOGIN = { username: "tester", password: "made-up-Grid-7" };
export const GRID_HEADERS = { authorization: `Basic ${btoa(`${GRID_LOGIN.username}:${GRID_LOGIN.password}`)}` };

export class Stage {
  folder = mkdtempSync(join(tmpdir(), "tabtrace-grid-"));
  site = new Site();
  skill = "";
  recording = "";
  /** @type {Grid | undefined} */
  #grid;
  #binary;
  #printed = "";
  #browser = process.env.TABTRACE_BROWSER ?? findProgram("chromium");
  #env = {
    PATH: process.env.PATH,
    HOME: this.folder,
    TABTRACE_BROWSER: this.#browser,
    TABTRACE_HOME: join(this.folder, "home"),
    TABTRACE_PORT: "0",
    ANTHROPIC_BASE_URL: MODEL_URL,
    ANTHROPIC_API_KEY: "dummy",
    GRID_URL: "",
  };

  /** @param {string} binary */
  constructor(binary) {
    this.#binary = binary;
    process.on("exit", () => spawnSync(binary, ["shutdown"], { env: this.#env, stdio: "ignore" }));
  }

  /** @type {(...words: string[]) => { pid: number, answer: Promise<Answer> }} */
  start(...words) {
    const began = performance.now();
    const child = spawn(this.#binary, ["--json", ...words], { env: this.#env, cwd: this.folder, stdio: ["ignore", "pipe", "pipe"] });
    const answer = Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]).then(([output, errors]) => {
      this.#printed += output + errors;
      writeFileSync(join(this.folder, "printed.log"), this.#printed);
      return { exitCode: child.exitCode, json: JSON.parse(output || "{}"), errors, seconds: (performance.now() - began) / 1000 };
    });
    return { pid: child.pid ?? NaN, answer };
  }

  /** @type {(...words: string[]) => Promise<any>} */
  async require(...words) {
    const { exitCode, json, errors } = await this.start(...words).answer;
    if (exitCode !== 0) throw new Error(`tabtrace ${words.join(" ")} ended with ${exitCode}: ${JSON.stringify(json)} ${errors}`);
    return json;
  }

  /** Writes a receipt whose content is its claimant's name, and returns its path. @param {string} name */
  receipt(name) {
    const path = join(this.folder, "receipts", `${name}.txt`);
    writeFileSync(path, `receipt of ${name}`);
    return path;
  }

  /** Signs in and files one claim in a browser on this machine, which is then closed. */
  async demonstrate() {
    await this.site.start();
    for (const name of ["receipts", "home"]) mkdirSync(join(this.folder, name));
    writeFileSync(join(this.folder, "home/config.toml"), `[policy]\nupload_folders = [${JSON.stringify(join(this.folder, "receipts"))}]`);
    await this.require("launch", "--headless", "--", "--host-resolver-rules=MAP * 127.0.0.1", "--no-proxy-server");
    await this.require("navigate", this.site.url);
    await this.require("type", "[name=password]", PASSWORD, "--submit");
    await this.require("state", "save", "-o", "auth.json");
    await this.require("record", "start", "--no-video", "--task", "File a claim");
    await this.require("navigate", `${this.site.url}/new`);
    await this.require("type", "#claimant", "shown");
    await this.require("upload", "#receipt", this.receipt("shown"));
    await this.require("click", "#send");
    await this.require("wait", "--text", "Claim received");
    await this.require("download", "#copy");
    this.recording = (await this.require("record", "stop")).session_id;
    this.skill = (await this.require("skill", "distill", this.recording, "--no-model")).path;
    await this.require("shutdown");
  }

  /** Replaces the Grid with a new one, and forgets the claims so far. @type {(name: string) => Promise<Grid>} */
  async newGrid(name) {
    if (this.#grid) [this.#grid.hubPid, ...this.#grid.nodes.map((node) => node.pid)].forEach(killWithDescendants);
    this.#grid = await startGrid(join(this.folder, "grids", name), this.#browser, GRID_LOGIN);
    this.#env.GRID_URL = this.#grid.url.replace("://", `://${GRID_LOGIN.username}:${GRID_LOGIN.password}@`);
    Object.assign(this.site, { claims: [], onClaim: () => {} });
    return this.#grid;
  }

  /** Whether a password or the login's cookie is in any output, or in the home apart from the launched browser's profile. */
  hasLeaked() {
    const home = readdirSync(this.#env.TABTRACE_HOME, { recursive: true, withFileTypes: true });
    const files = home.filter((entry) => entry.isFile() && !entry.parentPath.includes("/home/profiles"));
    const contents = [this.#printed, ...files.map((file) => readFileSync(join(file.parentPath, file.name), "latin1"))];
    return contents.some((content) => [GRID_LOGIN.password, PASSWORD, SESSION].some((secret) => content.includes(secret)));
  }
}
