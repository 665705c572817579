// Tabtrace's command line, with a home of its own.

import { spawnSync } from "node:child_process";
import { appendFileSync } from "node:fs";
import { join } from "node:path";

import { DEAD_END_URL } from "./dead-end.mjs";
import { attempt } from "./processes.mjs";

/** @typedef {{ exitCode: number, json: any, summary: string }} Answer */

const COMMAND_TIMEOUT_MS = 900_000;

/** @type {(text: string) => any} */
function parseOutput(text) {
  try {
    return JSON.parse(text);
  } catch {
    return {};
  }
}

export class Tabtrace {
  #binary;
  #workspace;
  #env;

  /**
   * @param {string} binary
   * @param {string} workspace
   */
  constructor(binary, workspace) {
    this.#binary = binary;
    this.#workspace = workspace;
    this.#env = {
      PATH: process.env.PATH,
      HOME: workspace,
      TABTRACE_BROWSER: process.env.TABTRACE_BROWSER,
      TABTRACE_HOME: join(workspace, "home"),
      TABTRACE_PORT: "0",
      ANTHROPIC_BASE_URL: DEAD_END_URL,
      ANTHROPIC_API_KEY: "dummy",
      CHORE_SECRET: "made-up-Secret-2",
    };
  }

  /** @type {(...words: string[]) => Promise<Answer>} */
  async call(...words) {
    const options = { env: this.#env, cwd: this.#workspace, timeout: COMMAND_TIMEOUT_MS };
    const { exitCode, output, errors } = await attempt([this.#binary, "--json", ...words], options);
    const json = parseOutput(output);
    appendFileSync(join(this.#workspace, "commands.jsonl"), `${JSON.stringify({ words, exitCode, json, errors })}\n`);
    return { exitCode, json, summary: String(json.summary ?? json.error?.message ?? json.error ?? errors) };
  }

  /** For a command without which the benchmark cannot go on. @type {(...words: string[]) => Promise<any>} */
  async require(...words) {
    const { exitCode, json, summary } = await this.call(...words);
    if (exitCode !== 0) throw new Error(`tabtrace ${words[0]} ended with ${exitCode}: ${summary}`);
    return json;
  }

  /** This blocks, so that it also works while the benchmark exits on a signal. */
  shutDown() {
    spawnSync(this.#binary, ["shutdown"], { env: this.#env, stdio: "ignore", timeout: 30_000 });
  }
}
