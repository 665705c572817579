// The names of the rows in the long lists, and which of them a chore is for.

/**
 * @import { Chore } from "../chores/catalog.mjs"
 * @import { Site } from "../chores/site.mjs"
 */

/**
 * The value `rows` has the names of the rows. With `where`, the skill has to find the asked ones by that column and value.
 * @typedef {Chore & { where?: string }} LoopChore
 * @typedef {{ seed: (site: Site) => Promise<void>, chores: LoopChore[] }} LongLists
 */

const THINGS = ["Gate", "Pump", "Shed", "Fence", "Boiler", "Ladder"];
const FAULTS = ["leaks", "leaks again", "needs paint", "rattles", "is loose", "is stuck", "is rusty", "needs a sign", "was moved"];

/** Some names begin with the whole of another. */
export const NAMES = FAULTS.flatMap((fault) => THINGS.map((thing) => `${thing} ${fault}`));
/** Twenty rows, spread over the whole list. */
export const ASKED = NAMES.filter((_, at) => at % 8 === 0 || at % 8 === 3 || at % 8 === 5).slice(0, 20);
/** Two rows that are on different pages. */
export const SHOWN = [NAMES[49], NAMES[22]];

/** @type {(names: string[]) => string} */
export const joinRows = (names) => names.join("; ");

/** @type {(rows: string) => string[]} */
export const splitRows = (rows) => rows.split("; ");
