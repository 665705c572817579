// Compares `tabtrace table --all-pages` with the database behind each of some real lists.

import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { isDeepStrictEqual, parseArgs } from "node:util";

import { withApp } from "../chores/app-run.mjs";
import { LATER_LISTS, LISTS } from "./lists.mjs";

/**
 * @import { Site } from "../chores/site.mjs"
 * @import { List } from "./lists.mjs"
 * @typedef {{ columns: string[], rows: Record<string, string>[], pages: number, stopped_short?: { message: string } }} Content
 */

const ALL_LISTS = [...LISTS, ...LATER_LISTS];
const USAGE = `Compares \`table --all-pages\` with the databases of real apps. It needs Debian.

usage: node host/benches/tables/main.mjs PATH_OF_TABTRACE [OPTIONS]

  --lists A,B    The lists, from ${ALL_LISTS.map(({ name }) => name).join(", ")}
  --cache DIR    Where the apps are installed. The default is target/chores.
  --keep DIR     Keeps the results, a screenshot, the logs and Tabtrace's home in DIR/LIST.`;

const text = /** @type {const} */ ({ type: "string" });
const { values: options, positionals } = parseArgs({ allowPositionals: true, options: { lists: text, cache: text, keep: text, help: { type: "boolean" } } });
const chosen = ALL_LISTS.filter(({ name }) => options.lists?.split(",").includes(name) ?? true);
if (options.help || positionals.length !== 1 || chosen.length !== (options.lists?.split(",").length ?? chosen.length)) {
  console.error(USAGE);
  process.exit(options.help ? 0 : 2);
}
const cache = resolve(options.cache ?? fileURLToPath(new URL("../../../target/chores", import.meta.url)));

/**
 * Each of the database's columns has to be a whole column of the result, with every row in its place.
 * @type {(list: List, content: Content, expected: Record<string, unknown>[]) => string[]}
 */
function findFaults(list, { columns, rows, stopped_short }, expected) {
  const faults = stopped_short ? [`It stopped short: ${stopped_short.message}`] : [];
  if (rows.length !== expected.length || expected.length === 0) return [...faults, `It has ${rows.length} rows, and the database ${expected.length}.`];
  for (const name of Object.keys(expected[0])) {
    const values = expected.map((row) => String(row[name]));
    const isEqual = (/** @type {string} */ column) => isDeepStrictEqual(rows.map((row) => row[column]), values);
    if (list.hasHeadings ? isEqual(name) : columns.some(isEqual)) continue;
    const at = Math.max(0, values.findIndex((value, row) => (list.hasHeadings ? rows[row][name] !== value : !Object.values(rows[row]).includes(value))));
    faults.push(`${name} should be ${JSON.stringify(values[at])} in row ${at + 1}, which is ${JSON.stringify(rows[at])}.`);
  }
  return faults;
}

/** @param {string} line */
const print = (line) => process.stdout.write(`${line}\n`);

/** @type {(list: List) => Promise<boolean>} */
function measure(list) {
  const app = { ...list.app, seed: (/** @type {Site} */ site) => list.app.seed(site).then(async () => void (await list.fill?.(site))) };
  return withApp(list.name, app, { binary: resolve(positionals[0]), cache, keep: options.keep }, async (stage, tabtrace) => {
    const { site } = stage;
    await stage.reset();
    await stage.tidy();
    const [expected, dataBefore] = [await list.read(site), await app.read(site)];
    await tabtrace.require("navigate", site.url + list.path);
    await tabtrace.require("screenshot");
    const { exitCode, json, summary } = await tabtrace.call("table", "--all-pages");
    const faults = exitCode === 0 ? findFaults(list, json, expected) : [summary];
    if (!isDeepStrictEqual([expected, dataBefore], [await list.read(site), await app.read(site)])) faults.push("The app's data has changed.");
    const extent = exitCode === 0 ? `${json.rows.length} rows, ${json.pages} pages, ${(json.duration_ms / 1000).toFixed(1)} s; ${json.columns.join(" | ")}` : "";
    print([`${list.name.padEnd(12)}${faults.length === 0 ? "equal" : "WRONG"}  ${extent}`, ...faults].join("\n    "));
    return faults.length === 0;
  });
}

let equal = 0;
for (const list of chosen) {
  try {
    if (await measure(list)) equal++;
  } catch (error) {
    print(`${list.name.padEnd(12)}broken setup: ${error}`);
  }
}
print(`${equal} of ${chosen.length} lists equal their databases.`);
process.exit(equal === chosen.length ? 0 : 1);
