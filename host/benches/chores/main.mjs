// Measures skills and replays on real web apps. `--help` describes the options, and `catalog.mjs` how to add an app.

import { join } from "node:path";

import { Browser } from "./browser.mjs";
import { loadApp } from "./catalog.mjs";
import { MEASUREMENT_COLUMNS, Measurement } from "./measurement.mjs";
import { exitWithUsage, parseOptions } from "./options.mjs";
import { OUTCOME } from "./outcomes.mjs";
import { installOnce } from "./packages.mjs";
import { REHEARSAL_COLUMNS, rehearse } from "./rehearsal.mjs";
import { Scoreboard } from "./scoreboard.mjs";
import { Site } from "./site.mjs";
import { Stage } from "./stage.mjs";
import { Tabtrace } from "./tabtrace.mjs";
import { createWorkspace, keepEvidence, removeWorkspace } from "./workspace.mjs";

/**
 * @import { App, Chore } from "./catalog.mjs"
 * @import { Report } from "./scoreboard.mjs"
 */

const options = parseOptions();

/** @type {(name: string, app: App, chores: Chore[], report: Report) => Promise<void>} */
async function runApp(name, app, chores, report) {
  const installation = await installOnce(name, app, options.cache);
  const workspace = createWorkspace();
  const tabtrace = options.isDry ? undefined : new Tabtrace(options.binary, workspace);
  const cleanUp = () => {
    tabtrace?.shutDown();
    if (options.keep) keepEvidence(workspace, join(options.keep, name));
    removeWorkspace(workspace);
  };
  process.on("exit", cleanUp);
  let stage;
  try {
    const site = await Site.create(app, installation, workspace);
    stage = new Stage(app, site, workspace, (profile) => (tabtrace ? Browser.launchWithTabtrace(tabtrace, profile) : Browser.launchPlain(profile)));
    await (tabtrace ? new Measurement(stage, tabtrace, report).run(chores, options.modes) : rehearse(stage, chores, report));
  } finally {
    await stage?.close();
    process.off("exit", cleanUp);
    cleanUp();
  }
}

// Node runs the handlers of "exit", which end the servers and the browser, only if it exits by itself.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => process.exit(130));

const apps = await Promise.all(options.apps.map(async (name) => ({ name, app: await loadApp(name) })));
const unknownChore = options.only?.find((name) => !apps.some(({ app }) => app.chores.some((chore) => chore.name === name)));
if (unknownChore !== undefined) exitWithUsage(`None of these apps has the chore “${unknownChore}”.`);

const scoreboard = new Scoreboard();
for (const { name, app } of apps) {
  const chores = app.chores.filter((chore) => options.only?.includes(chore.name) ?? true);
  if (chores.length === 0) continue;
  /** @type {Report} */
  const report = (chore, column, outcome, detail) => scoreboard.add({ app: name, chore, column, outcome, detail });
  await runApp(name, app, chores, report).catch((error) => report("*", "setup", OUTCOME.brokenSetup, String(error)));
}
scoreboard.printTotals(options.isDry ? REHEARSAL_COLUMNS : MEASUREMENT_COLUMNS);
process.exit((options.isDry ? scoreboard.isAllRight() : scoreboard.checkTarget()) ? 0 : 1);
