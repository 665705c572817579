// Decides by the app's own data what an attempt at a chore has done.

import { setTimeout as sleep } from "node:timers/promises";

import { listDifferences } from "./tables.mjs";
import { holdsWithin } from "./waiting.mjs";

/**
 * @import { App, Chore, Values } from "./catalog.mjs"
 * @import { Site } from "./site.mjs"
 */

/**
 * @typedef {object} Finding
 * @property {boolean} isAsExpected The data has the expected change, and no other.
 * @property {boolean} hasChanged
 * @property {string[]} differences
 */

const LATE_WRITE_MS = 1500;

/**
 * Notes the data before an attempt, and returns the function that judges it afterwards. Without values, nothing may change.
 * @type {(app: App, site: Site, chore: Chore, values?: Values) => Promise<(patienceSeconds: number) => Promise<Finding>>}
 */
export async function prepareJudge(app, site, chore, values) {
  const before = await app.read(site);
  const expected = structuredClone(before);
  if (values) {
    chore.change(expected, values);
    if (listDifferences(expected, before).length === 0) throw new Error("The chore counts as done before it has begun.");
  }
  return async (patienceSeconds) => {
    await holdsWithin(patienceSeconds, async () => listDifferences(expected, await app.read(site)).length === 0);
    // A second, unwanted write may still be on its way.
    await sleep(LATE_WRITE_MS);
    const after = await app.read(site);
    const differences = listDifferences(expected, after);
    return { isAsExpected: differences.length === 0, hasChanged: listDifferences(before, after).length > 0, differences };
  };
}
