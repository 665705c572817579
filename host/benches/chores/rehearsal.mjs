// The dry run, which shows without Tabtrace that each chore can be done and is judged correctly.

import { errors } from "playwright-core";

import { refusedValues } from "./catalog.mjs";
import { performChore } from "./demonstration.mjs";
import { prepareJudge } from "./judge.mjs";
import { OUTCOME } from "./outcomes.mjs";

/**
 * @import { Chore } from "./catalog.mjs"
 * @import { Person } from "./person.mjs"
 * @import { Report } from "./scoreboard.mjs"
 * @import { Stage } from "./stage.mjs"
 */

export const REHEARSAL_COLUMNS = ["shown", "refused", "asked"];

const GIVE_UP_MS = 8000;

/** @type {(stage: Stage, person: Person, chore: Chore) => Promise<void>} */
async function tryRefusedValues(stage, person, chore) {
  const judge = await prepareJudge(stage.app, stage.site, chore);
  person.page.setDefaultTimeout(GIVE_UP_MS);
  try {
    await chore.perform(person, refusedValues(chore));
  } catch (error) {
    // The person looks in vain for a row that does not exist, or for a confirmation that never comes.
    if (!(error instanceof errors.TimeoutError)) throw error;
  }
  const { hasChanged, differences } = await judge(0);
  if (hasChanged) throw new Error(differences.join("; "));
}

/**
 * The order and the resets are those of a measurement.
 * @type {(stage: Stage, chores: Chore[], report: Report) => Promise<void>}
 */
export async function rehearse(stage, chores, report) {
  /** @type {(chore: Chore, column: string, act: (person: Person) => Promise<void>) => Promise<void>} */
  const check = (chore, column, act) =>
    stage.visit(chore, act).then(
      () => report(chore.name, column, OUTCOME.right),
      (error) => report(chore.name, column, OUTCOME.brokenDemonstration, error.message),
    );
  await stage.reset();
  for (const chore of chores) await check(chore, "shown", (person) => performChore(stage, person, chore, chore.shown));
  await stage.reset();
  for (const chore of chores) {
    if (chore.refused) await check(chore, "refused", (person) => tryRefusedValues(stage, person, chore));
    await check(chore, "asked", (person) => performChore(stage, person, chore, chore.asked));
  }
}
