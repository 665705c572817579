// Measures loops on real web apps: a chore that is shown on two rows has to be done for twenty, over three pages.

import { mkdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

import { withApp } from "../chores/app-run.mjs";
import { loadApp } from "../chores/catalog.mjs";
import { recordChore } from "../chores/demonstration.mjs";
import { prepareJudge } from "../chores/judge.mjs";
import { OUTCOME, outcomeOfSkill } from "../chores/outcomes.mjs";
import { bindByExample, toParameterFlags } from "../chores/parameters.mjs";
import { splitRows } from "./rows.mjs";

/**
 * @import { App } from "../chores/catalog.mjs"
 * @import { Stage } from "../chores/stage.mjs"
 * @import { Tabtrace } from "../chores/tabtrace.mjs"
 * @import { LongLists, LoopChore } from "./rows.mjs"
 */

const APP_NAMES = ["gitea", "redmine", "wordpress"];
const PATIENCE_SECONDS = 4;
const DRY_RUN = 3;
const TEXT = /** @type {const} */ ({ type: "string" });

const { values: options, positionals } = parseArgs({ allowPositionals: true, options: { apps: TEXT, only: TEXT, cache: TEXT, keep: TEXT } });
const binary = resolve(positionals[0]);
const cache = resolve(options.cache ?? fileURLToPath(new URL("../../../target/chores", import.meta.url)));

/**
 * The skill is made with no help, but for the column to go by. A dry run has to list exactly the rows, and change nothing.
 * @type {(stage: Stage, tabtrace: Tabtrace, chore: LoopChore) => Promise<[outcome: string, detail: string]>}
 */
async function measure(stage, tabtrace, chore) {
  const recording = await recordChore(stage, tabtrace, chore);
  const folder = join(stage.workspace, "skills");
  mkdirSync(folder, { recursive: true });
  const filter = chore.where ? ["--where", chore.where] : [];
  const skill = await tabtrace.call("skill", "distill", recording, "--no-model", "--output", join(folder, chore.name), ...filter);
  if (skill.exitCode !== 0) return [OUTCOME.notDistilled, skill.summary];
  if (!skill.json.loop) return [OUTCOME.notDistilled, "The skill has no loop."];
  const { rows: _, ...others } = chore.shown;
  const { unbound, toParameters } = bindByExample(skill.json.params, chore.where ? others : chore.shown);
  if (unbound.length > 0) return [OUTCOME.noParameter, `Nothing takes ${unbound.join(", ")}.`];
  const command = ["skill", "run", skill.json.path, "--no-model", "--yes", ...toParameterFlags(toParameters(chore.asked))];

  await stage.tidy();
  const judgeDryRun = await prepareJudge(stage.app, stage.site, chore);
  const dryRun = await tabtrace.call(...command, "--dry-run");
  /** @type {{ row: string, status: string }[]} */
  const rows = dryRun.json.rows ?? [];
  const listed = rows.filter(({ status }) => status === "would_do").map(({ row }) => row);
  if ((await judgeDryRun(0)).hasChanged) return [OUTCOME.stoppedAfterWriting, "The dry run has written."];
  const isListRight = dryRun.exitCode === DRY_RUN && String(listed.sort()) === String(splitRows(chore.asked.rows).sort());
  if (!isListRight) return ["wrong dry run", dryRun.summary];

  await stage.tidy();
  const judge = await prepareJudge(stage.app, stage.site, chore, chore.asked);
  const { exitCode, summary, json } = await tabtrace.call(...command);
  const finding = await judge(PATIENCE_SECONDS);
  const seconds = Math.round(json.budget_used?.duration_ms / 1000);
  return [outcomeOfSkill(exitCode, finding), `${summary} (${seconds} s) ${finding.differences.slice(0, 3).join("; ")}`];
}

/** @type {(name: string) => Promise<string[]>} */
async function measureApp(name) {
  const base = await loadApp(name);
  /** @type {LongLists} */
  const lists = (await import(`./apps/${name}.mjs`)).default;
  /** @type {App} */
  const app = { ...base, seed: (site) => base.seed(site).then(() => lists.seed(site)) };
  const chores = lists.chores.filter((chore) => options.only?.split(",").includes(chore.name) ?? true);
  if (chores.length === 0) return [];
  return withApp(name, app, { binary, cache, keep: options.keep }, async (stage, tabtrace) => {
    const outcomes = [];
    for (const chore of chores) {
      await stage.reset();
      const [outcome, detail] = await measure(stage, tabtrace, chore).catch((error) => [OUTCOME.brokenDemonstration, String(error)]);
      process.stdout.write(`${name} ${chore.name}: ${outcome}. ${detail}\n`);
      outcomes.push(outcome);
    }
    return outcomes;
  });
}

const outcomes = [];
for (const name of options.apps?.split(",") ?? APP_NAMES) outcomes.push(...(await measureApp(name)));
const right = outcomes.filter((outcome) => outcome === OUTCOME.right).length;
process.stdout.write(`${right} of ${outcomes.length} chores were right.\n`);
process.exit(right > 0 && right === outcomes.length ? 0 : 1);
