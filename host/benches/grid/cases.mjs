// The cases. Each returns what it saw, and the claims about it that have to hold.

import { existsSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

import { killWithDescendants, signalWithDescendants } from "../../tests/e2e/remote/grid.mjs";
import { holdsWithin, waitFor } from "../chores/waiting.mjs";
import { GRID_HEADERS } from "./stage.mjs";

/**
 * @typedef {import("./stage.mjs").Stage} Stage
 * @typedef {import("./stage.mjs").Grid} Grid
 * @typedef {{ saw: string, holds: Record<string, boolean> }} Result
 * @typedef {(stage: Stage, grid: Grid, size: number, name: string) => Promise<Result>} Case
 */

const ON_GRID = ["--grid", "env:GRID_URL", "--state", "auth.json"];
const OBSERVED = fileURLToPath(new URL("observed.mjs", import.meta.url));

/**
 * Ends the node that sends this claim, at the worst moment: the server has stored the claim, and has not answered.
 * @type {(stage: Stage, grid: Grid, number: number, end?: (pid: number) => void) => { name: string }}
 */
function loseNodeAtClaim({ site }, grid, number, end = killWithDescendants) {
  const lost = { name: "" };
  site.onClaim = (claim) => {
    const node = grid.nodes.find(({ userAgent }) => userAgent === claim.node);
    if (site.claims.length !== number || !node) return;
    lost.name = claim.name;
    grid.forget(node);
    end(node.pid);
  };
  return lost;
}

/** @type {(stage: Stage, name: string, size: number, jobs?: number) => string[]} */
function batchArguments(stage, name, size, jobs = 2) {
  const names = Array.from({ length: size }, (_, at) => `${name}${at + 1}`);
  writeFileSync(join(stage.folder, `${name}.csv`), ["claimant,receipt", ...names.map((own) => `${own},${stage.receipt(own)}`)].join("\n"));
  const series = ["--each", `${name}.csv`, "--jobs", `${jobs}`, "--downloads", `${name}-downloads`];
  return ["skill", "run", stage.skill, "--no-model", "--yes", ...series, ...ON_GRID];
}

/** @type {(stage: Stage, folder: string) => string[]} */
function downloadsIn(stage, folder) {
  const path = join(stage.folder, folder);
  return existsSync(path) ? readdirSync(path).map((file) => readFileSync(join(path, file), "utf8")) : [];
}

/** @type {(stage: Stage) => boolean} */
const isNoClaimDoubled = ({ site }) => new Set(site.claims.map((claim) => claim.name)).size === site.claims.length;
/** @type {(stage: Stage) => number} */
const nodesUsed = ({ site }) => new Set(site.claims.map((claim) => claim.node)).size;
/** @type {(runs: any[]) => string} */
const tally = (runs) => [...new Set(runs.map((run) => run.reason))].map((reason) => `${runs.filter((run) => run.reason === reason).length} ${reason}`).join(", ");

/** @type {(end?: (pid: number) => void) => Case} */
const batch = (end) => async (stage, grid, size, name) => {
  const lost = loseNodeAtClaim(stage, grid, size / 2, end);
  const words = batchArguments(stage, name, size);
  const { json, seconds } = await stage.start(...words).answer;
  const again = await stage.start(...words).answer;
  const { claims } = stage.site;
  const lostRow = readFileSync(json.results, "utf8").split("\n").find((line) => line.startsWith(`${lost.name},`)) ?? "";
  const kept = claims.map((claim) => claim.name).filter((own) => own !== lost.name);
  return {
    saw: `${json.passed} passed, ${json.errored} errored, ${claims.length} claims from ${nodesUsed(stage)} nodes, ${seconds.toFixed(0)} s`,
    holds: {
      "every row but the lost one passed": json.passed === size - 1 && json.errored === 1 && nodesUsed(stage) === 2,
      "the lost row says so": /browser_closed.*lost this row's browser/.test(lostRow),
      "the server has each row once, also after a second start": claims.length === size && isNoClaimDoubled(stage) && again.json.skipped === size,
      "each claim has its own upload": claims.every((claim) => claim.receipt === `receipt of ${claim.name}`),
      "each download came back": `${downloadsIn(stage, `${name}-downloads`).toSorted()}` === `${kept.toSorted()}`,
    },
  };
};

/** @type {(stage: Stage, size: number, words: string[], name: string) => Promise<Result>} */
async function attempts(stage, size, words, name) {
  const { json, seconds } = await stage.start(...words).answer;
  const reasons = json.attempts.map((/** @type {any} */ attempt) => attempt.reason);
  const reports = readdirSync(join(stage.folder, name));
  return {
    saw: `${tally(json.attempts)}, ${stage.site.claims.length} claims from ${nodesUsed(stage)} nodes, ${seconds.toFixed(0)} s`,
    holds: {
      "every attempt but the lost one passed": json.passed === size - 1 && nodesUsed(stage) === 2,
      "the lost attempt says so": reasons.filter((/** @type {string} */ reason) => reason === "browser_closed").length === 1,
      "the server has each attempt once": stage.site.claims.length === size && isNoClaimDoubled(stage),
      "there is one report, with a page for each attempt": reports.filter((file) => file.endsWith(".html")).length === size + 1,
    },
  };
}

/** @type {Case} */
function evaluation(stage, grid, size, name) {
  loseNodeAtClaim(stage, grid, size / 2);
  const task = ["File a claim", "--url", stage.site.url, "--expect-text", "Claim received", "--yes"];
  return attempts(stage, size, ["eval", ...task, "--runs", `${size}`, "--jobs", "2", "-o", name, ...ON_GRID], name);
}

/** @type {Case} */
async function observation(stage, grid, size, name) {
  loseNodeAtClaim(stage, grid, size / 2);
  const series = ["--runs", `${size}`, "--jobs", "2", "-o", name, "--downloads", `${name}-downloads`, ...ON_GRID];
  const command = ["node", OBSERVED, stage.site.url, stage.receipt("script")];
  const { saw, holds } = await attempts(stage, size, ["observe", "--task", "File a claim", "--expect-text", "Claim received", ...series, "--", ...command], name);
  return { saw, holds: { ...holds, "each claim has the upload": stage.site.claims.every((claim) => claim.receipt === "receipt of script") } };
}

/** @type {Case} */
async function replay(stage, grid, size, name) {
  loseNodeAtClaim(stage, grid, size / 2);
  const series = ["--runs", `${size}`, "--jobs", "2", "--downloads", `${name}-downloads`, ...ON_GRID];
  const { json, seconds } = await stage.start("replay", stage.recording, "--upload", stage.receipt("shown"), "--yes", ...series).answer;
  const downloads = downloadsIn(stage, `${name}-downloads`).length;
  return {
    saw: `${tally(json.runs)}, ${stage.site.claims.length} claims from ${nodesUsed(stage)} nodes, ${downloads} downloads, ${seconds.toFixed(0)} s`,
    holds: {
      "every run but the lost one went as recorded": json.runs.filter((/** @type {any} */ run) => run.reproduced).length === size - 1,
      "the server has each run once": stage.site.claims.length === size,
      // The lost node may take the download of its last whole run with it.
      "downloads that no command waited for came back": downloads >= size - 2,
    },
  };
}

/** Three jobs on two slots, so one request is still in the queue when the signal comes. @type {(signal: NodeJS.Signals) => Case} */
const signalled = (signal) => async (stage, grid, size, name) => {
  const words = batchArguments(stage, name, size, 3);
  const { pid, answer } = stage.start(...words);
  await waitFor("both nodes to work and a job to be queued", async () => nodesUsed(stage) === 2 && (await grid.queued()) === 1);
  process.kill(pid, signal);
  await answer;
  const isClosed = await holdsWithin(60, grid.isIdle);
  const before = stage.site.claims.length;
  const { json } = await stage.start(...words).answer;
  return {
    saw: `${before} claims before it; after a second start ${json.passed} passed, ${json.errored} errored`,
    holds: {
      "the sessions were closed, and the queued one too": isClosed,
      "a second start does the rest, and nothing twice": json.left === 0 && json.passed >= size - 2 && isNoClaimDoubled(stage),
    },
  };
};

/** Somebody else has both slots until after the series has been stopped. @type {Case} */
async function lateSession(stage, grid, size, name) {
  const headers = { ...GRID_HEADERS, "content-type": "application/json; charset=utf-8" };
  const body = JSON.stringify({ capabilities: { alwaysMatch: { browserName: "chrome", "goog:chromeOptions": { args: ["--headless"] } } } });
  const open = async () => /** @type {any} */ (await (await fetch(`${grid.url}/session`, { method: "POST", headers, body })).json()).value.sessionId;
  const others = await Promise.all(grid.nodes.map(open));
  const { pid, answer } = stage.start(...batchArguments(stage, name, size));
  await waitFor("the job to be queued", async () => (await grid.queued()) === 1);
  const began = performance.now();
  process.kill(pid, "SIGINT");
  await answer;
  const seconds = (performance.now() - began) / 1000;
  for (const id of others) await fetch(`${grid.url}/session/${id}`, { method: "DELETE", headers });
  const wasGranted = await holdsWithin(60, () => grid.sessionsEver() === others.length + 1);
  return {
    saw: `the command ended ${seconds.toFixed(1)} s after Ctrl-C, with its request still queued`,
    holds: { "the session was granted later": wasGranted, "no row ran": stage.site.claims.length === 0 },
  };
}

/** Without the login, the first row meets the sign-in page, which ends the series. @type {Case} */
async function missingLogin(stage, _, size, name) {
  const { json } = await stage.start(...batchArguments(stage, name, size).slice(0, -2)).answer;
  return {
    saw: `cut short (${json.cut_short?.reason}), ${json.left} not run`,
    holds: { "the series was cut short": json.left > 0 && stage.site.claims.length === 0 },
  };
}

/** @type {Record<string, Case>} */
export const CASES = {
  batch: batch(),
  eval: evaluation,
  replay,
  observe: observation,
  // As when a machine loses its power: no socket is closed.
  frozen: batch((pid) => signalWithDescendants(pid, "SIGSTOP")),
  sigint: signalled("SIGINT"),
  sigterm: signalled("SIGTERM"),
  sigkill: signalled("SIGKILL"),
  late: lateSession,
  error: missingLogin,
};
