// Measures skills and replays on real web apps. `--help` describes the options, and `catalog.mjs` how to add an app.

import { withApp } from "./app-run.mjs";
import { loadApp } from "./catalog.mjs";
import { MEASUREMENT_COLUMNS, Measurement } from "./measurement.mjs";
import { exitWithUsage, parseOptions } from "./options.mjs";
import { OUTCOME } from "./outcomes.mjs";
import { REHEARSAL_COLUMNS, rehearse } from "./rehearsal.mjs";
import { Scoreboard } from "./scoreboard.mjs";

/** @import { Report } from "./scoreboard.mjs" */

const options = parseOptions();

const apps = await Promise.all(options.apps.map(async (name) => ({ name, app: await loadApp(name) })));
const unknownChore = options.only?.find((name) => !apps.some(({ app }) => app.chores.some((chore) => chore.name === name)));
if (unknownChore !== undefined) exitWithUsage(`None of these apps has the chore “${unknownChore}”.`);

const scoreboard = new Scoreboard();
for (const { name, app } of apps) {
  const chores = app.chores.filter((chore) => options.only?.includes(chore.name) ?? true);
  if (chores.length === 0) continue;
  /** @type {Report} */
  const report = (chore, column, outcome, detail) => scoreboard.add({ app: name, chore, column, outcome, detail });
  await withApp(name, app, options, (stage, tabtrace) =>
    options.isDry ? rehearse(stage, chores, report) : new Measurement(stage, tabtrace, report).run(chores, options.modes),
  ).catch((error) => report("*", "setup", OUTCOME.brokenSetup, String(error)));
}
scoreboard.printTotals(options.isDry ? REHEARSAL_COLUMNS : MEASUREMENT_COLUMNS);
process.exit((options.isDry ? scoreboard.isAllRight() : scoreboard.checkTarget()) ? 0 : 1);
