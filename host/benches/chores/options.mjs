// The benchmark's command line.

import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

import { APP_NAMES } from "./catalog.mjs";
import { MODES } from "./measurement.mjs";

const DEFAULT_CACHE = fileURLToPath(new URL("../../../target/chores", import.meta.url));

const USAGE = `Measures skills and replays on real web apps, and judges each run by the app's own data. It needs Debian.

usage: node host/benches/chores/main.mjs PATH_OF_TABTRACE [OPTIONS]

  --apps A,B     The apps, from ${APP_NAMES.join(", ")}
  --only A,B     The chores, as they are named in the output
  --modes A,B    The modes:
                   told      The distiller is told which values vary, and the skill runs with other values.
                   unaided   The distiller has to find the parameters, and the skill runs with other values.
                   replay    The recording is replayed.
  --dry          Checks the chores and their judges in plain Chromium, without Tabtrace.
  --cache DIR    Where the apps are installed. The default is target/chores.
  --keep DIR     Keeps the traces, skills, logs and Tabtrace's home in DIR/APP, in place of those that it kept before.`;

/** @type {(message: string) => never} */
export function exitWithUsage(message) {
  console.error(`${message}\n\n${USAGE}`);
  process.exit(2);
}

/** @type {(text: string | undefined, known: string[]) => string[]} */
function parseChoices(text, known) {
  const choices = text?.split(",") ?? known;
  const unknown = choices.find((choice) => !known.includes(choice));
  if (unknown !== undefined) exitWithUsage(`“${unknown}” is not one of ${known.join(", ")}.`);
  return [...new Set(choices)];
}

function parseWords() {
  const [text, flag] = /** @type {const} */ ([{ type: "string" }, { type: "boolean" }]);
  try {
    return parseArgs({ allowPositionals: true, options: { apps: text, only: text, modes: text, cache: text, keep: text, dry: flag, help: flag } });
  } catch (error) {
    return exitWithUsage(String(error));
  }
}

export function parseOptions() {
  const { values, positionals } = parseWords();
  if (values.help) {
    process.stdout.write(`${USAGE}\n`);
    process.exit(0);
  }
  if (positionals.length !== 1 && !values.dry) exitWithUsage("Give the path of one Tabtrace binary.");
  return {
    binary: resolve(positionals[0] ?? ""),
    apps: parseChoices(values.apps, APP_NAMES),
    only: values.only?.split(","),
    modes: parseChoices(values.modes, MODES),
    isDry: values.dry ?? false,
    cache: resolve(values.cache ?? DEFAULT_CACHE),
    keep: values.keep && resolve(values.keep),
  };
}
