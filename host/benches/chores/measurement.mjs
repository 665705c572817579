// Records each chore of an app once, and has Tabtrace repeat it in each mode.

import { mkdirSync } from "node:fs";
import { join } from "node:path";

import { refusedValues } from "./catalog.mjs";
import { recordChore } from "./demonstration.mjs";
import { prepareJudge } from "./judge.mjs";
import { OUTCOME, outcomeOfRefusal, outcomeOfReplay, outcomeOfSkill } from "./outcomes.mjs";
import { bindByExample, bindByName, toParameterFlags, toSecretFlags } from "./parameters.mjs";

/**
 * @import { Chore, Values } from "./catalog.mjs"
 * @import { Outcome } from "./outcomes.mjs"
 * @import { Parameter } from "./parameters.mjs"
 * @import { Report } from "./scoreboard.mjs"
 * @import { Stage } from "./stage.mjs"
 * @import { Tabtrace } from "./tabtrace.mjs"
 */

export const MODES = ["told", "unaided", "replay"];

const PATIENCE_SECONDS = 4;

/** @type {(mode: string) => string} */
const refusalColumn = (mode) => `${mode} refusal`;

export const MEASUREMENT_COLUMNS = [...MODES, ...MODES.map(refusalColumn)];

export class Measurement {
  #stage;
  #tabtrace;
  #report;
  #needsReset = true;

  /**
   * @param {Stage} stage
   * @param {Tabtrace} tabtrace
   * @param {Report} report
   */
  constructor(stage, tabtrace, report) {
    this.#stage = stage;
    this.#tabtrace = tabtrace;
    this.#report = report;
  }

  /** @type {(chores: Chore[], modes: string[]) => Promise<void>} */
  async run(chores, modes) {
    /** @type {Map<Chore, string>} */
    const recordings = new Map();
    for (const chore of chores) {
      await this.#resetIfNeeded();
      try {
        recordings.set(chore, await recordChore(this.#stage, this.#tabtrace, chore));
      } catch (error) {
        for (const mode of modes) this.#reportWithoutRunning(chore, mode, OUTCOME.brokenDemonstration, String(error));
        this.#needsReset = true;
      }
    }
    for (const mode of modes) {
      this.#needsReset = true;
      for (const [chore, recording] of recordings) {
        await this.#resetIfNeeded();
        if (mode === "replay") await this.#measureReplay(chore, recording);
        else await this.#measureSkill(chore, mode, recording);
      }
    }
  }

  async #resetIfNeeded() {
    if (this.#needsReset) await this.#stage.reset();
    this.#needsReset = false;
  }

  /**
   * Every run that was planned counts, so the totals do not depend on how far Tabtrace got.
   * @type {(chore: Chore, mode: string, outcome: Outcome, detail: string) => void}
   */
  #reportWithoutRunning(chore, mode, outcome, detail) {
    if (chore.refused && mode !== "replay") this.#report(chore.name, refusalColumn(mode), outcome, detail);
    this.#report(chore.name, mode, outcome, detail);
  }

  /** @type {(chore: Chore, recording: string) => Promise<void>} */
  async #measureReplay(chore, recording) {
    const { secrets } = await this.#tabtrace.require("steps", recording);
    await this.#judgeRun(chore, "replay", ["replay", recording, "--yes", ...toSecretFlags(secrets)], outcomeOfReplay, chore.shown);
  }

  /** @type {(chore: Chore, mode: string, recording: string) => Promise<void>} */
  async #measureSkill(chore, mode, recording) {
    const isTold = mode === "told";
    const skills = join(this.#stage.workspace, "skills", mode);
    mkdirSync(skills, { recursive: true });
    const hints = isTold ? toParameterFlags(chore.shown) : [];
    const skill = await this.#tabtrace.call("skill", "distill", recording, "--no-model", "--output", join(skills, chore.name), ...hints);
    if (skill.exitCode !== 0) return this.#reportWithoutRunning(chore, mode, OUTCOME.notDistilled, skill.summary);

    /** @type {Parameter[]} */
    const parameters = skill.json.params;
    const { unbound, toParameters } = (isTold ? bindByName : bindByExample)(parameters, chore.shown);
    if (unbound.length > 0) {
      const offered = parameters.map(({ name, example }) => `${name}=${example}`).join(", ") || "none";
      const wanted = unbound.map((name) => `“${chore.shown[name]}”`).join(", ");
      return this.#reportWithoutRunning(chore, mode, OUTCOME.noParameter, `nothing takes ${wanted}; the skill has ${offered}`);
    }

    const secrets = toSecretFlags(parameters.filter(({ secret }) => secret));
    /** @type {(values: Values) => string[]} */
    const command = (values) => ["skill", "run", skill.json.path, "--no-model", "--yes", ...secrets, ...toParameterFlags(toParameters(values))];
    // The refusal comes first, while the refused value is the only thing that stands in the chore's way.
    if (chore.refused) await this.#judgeRun(chore, refusalColumn(mode), command(refusedValues(chore)), outcomeOfRefusal);
    await this.#resetIfNeeded();
    await this.#judgeRun(chore, mode, command(chore.asked), outcomeOfSkill, chore.asked);
  }

  /** @type {(chore: Chore, column: string, command: string[], nameOutcome: typeof outcomeOfSkill, values?: Values) => Promise<void>} */
  async #judgeRun(chore, column, command, nameOutcome, values) {
    await this.#stage.tidy();
    const judge = await prepareJudge(this.#stage.app, this.#stage.site, chore, values);
    const { exitCode, summary } = await this.#tabtrace.call(...command);
    const finding = await judge(PATIENCE_SECONDS);
    const isDataWrong = finding.hasChanged && !finding.isAsExpected;
    const evidence = isDataWrong ? ` [${finding.differences.join("; ")}]` : "";
    this.#report(chore.name, column, nameOutcome(exitCode, finding), summary + evidence);
    // A run that timed out may still be going on in the daemon, which the reset ends.
    this.#needsReset = isDataWrong || exitCode < 0;
  }
}
