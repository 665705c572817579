// The person does a chore, with or without a recording.

import { join } from "node:path";

import { prepareJudge } from "./judge.mjs";

/**
 * @import { Chore, Values } from "./catalog.mjs"
 * @import { Person } from "./person.mjs"
 * @import { Stage } from "./stage.mjs"
 * @import { Tabtrace } from "./tabtrace.mjs"
 */

const PATIENCE_SECONDS = 20;

/**
 * Returns once the result is there, as a person would wait for it, and throws if the app's data is not as expected.
 * @type {(stage: Stage, person: Person, chore: Chore, values: Values) => Promise<void>}
 */
export async function performChore(stage, person, chore, values) {
  const judge = await prepareJudge(stage.app, stage.site, chore, values);
  await chore.perform(person, values);
  const { isAsExpected, differences } = await judge(PATIENCE_SECONDS);
  if (!isAsExpected) throw new Error(differences.join("; "));
  await person.page.waitForLoadState();
  await person.pause();
}

/**
 * Returns the id of the recording, whose trace is left in the workspace.
 * @type {(stage: Stage, tabtrace: Tabtrace, chore: Chore) => Promise<string>}
 */
export const recordChore = (stage, tabtrace, chore) =>
  stage.visit(chore, async (person) => {
    await tabtrace.require("record", "start", "--task", chore.task);
    try {
      await performChore(stage, person, chore, chore.shown);
    } catch (error) {
      await tabtrace.call("record", "stop");
      throw error;
    }
    const { session_id: recording } = await tabtrace.require("record", "stop");
    await tabtrace.require("export", recording, "--output", join(stage.workspace, `${chore.name}.jsonl`));
    return recording;
  });
