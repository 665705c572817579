// Runs each kind of series on a real Selenium Grid, loses a node halfway, and ends a series in each way that it can end.
// It fails unless every claim of every case holds.

import { rmSync } from "node:fs";
import { resolve } from "node:path";
import { parseArgs } from "node:util";

import { holdsWithin } from "../chores/waiting.mjs";
import { CASES } from "./cases.mjs";
import { Stage } from "./stage.mjs";

const USAGE = `usage: scripts/bench grid [--size EVEN_NUMBER_FROM_8] [--only ${Object.keys(CASES).join(",")}]`;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { size: { type: "string", default: "20" }, only: { type: "string" }, help: { type: "boolean" } },
});
const [size, names] = [Number(values.size), values.only?.split(",") ?? Object.keys(CASES)];
if (values.help || !(size >= 8 && size % 2 === 0) || !names.every((name) => Object.hasOwn(CASES, name))) {
  console.error(USAGE);
  process.exit(values.help ? 0 : 2);
}
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

const stage = new Stage(resolve(positionals[0]));
await stage.demonstrate();
let failures = 0;
process.stdout.write("| Case | Seen | Result |\n|---|---|---|\n");
for (const name of names) {
  const grid = await stage.newGrid(name);
  const { saw, holds } = await CASES[name](stage, grid, size, name).catch((error) => ({ saw: `${error}`, holds: { "the case ran": false } }));
  const { sessions } = await stage.require("list");
  const all = {
    ...holds,
    "no session is left open": await holdsWithin(60, grid.isIdle),
    "every trace in the local store has its end": sessions.every((/** @type {any} */ session) => session.ended_at),
    "no password or cookie is stored or printed": !stage.hasLeaked(),
  };
  const failed = Object.entries(all).flatMap(([claim, isTrue]) => (isTrue ? [] : [claim]));
  failures += failed.length;
  process.stdout.write(`| ${name} | ${saw} | ${failed.length ? `NOT TRUE: ${failed.join("; ")}` : "holds"} |\n`);
}
if (failures) console.error(`The home and the logs are in ${stage.folder}.`);
else process.on("exit", () => rmSync(stage.folder, { recursive: true, force: true, maxRetries: 10 }));
process.exit(failures ? 1 : 0);
