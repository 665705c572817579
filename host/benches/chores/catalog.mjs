// What an app's file has to provide. Every file in `apps/` is an app, so adding one needs no other change.

import { readdirSync } from "node:fs";
import { basename } from "node:path";

/**
 * @import { Person } from "./person.mjs"
 * @import { Site } from "./site.mjs"
 * @import { Tables } from "./tables.mjs"
 */

/** @typedef {Record<string, string>} Values Each value is a text that the person types or sees. */

/**
 * The chores of an app change different rows, so that one which fails does not make the next one harder.
 * @typedef {object} Chore
 * @property {string} name
 * @property {string} task What the person says they are about to do.
 * @property {string} startPath The page that is open when the recording starts.
 * @property {Values} shown The values of the demonstration.
 * @property {Values} asked The values that the skill is run with.
 * @property {Values} [refused] With these in place of the asked values, the chore cannot be done.
 * @property {(person: Person, values: Values) => Promise<void>} perform
 * @property {(tables: Tables, values: Values) => void} change Makes in a copy of the app's data the change that the chore should make.
 */

/**
 * @typedef {object} App
 * @property {(folder: string) => Promise<void>} install Runs once for a cache. The folder is only read afterwards.
 * @property {(site: Site) => Promise<void>} seed Writes the settings and the sample data, to which every reset returns.
 * @property {(site: Site) => Promise<void>} start
 * @property {(person: Person, site: Site) => Promise<void>} signIn Also dismisses what the app shows only on a first visit.
 * @property {(site: Site) => Promise<void>} [tidy] Forgets the open documents or filters that an earlier chore left on the server.
 * @property {(site: Site) => Promise<Tables>} read Gives the data that a person could change, without times and generated ids.
 * @property {Chore[]} chores
 */

export const APP_NAMES = readdirSync(new URL("apps", import.meta.url)).map((file) => basename(file, ".mjs")).sort();

/** @type {(name: string) => Promise<App>} */
export const loadApp = async (name) => (await import(`./apps/${name}.mjs`)).default;

/** @type {(chore: Chore) => Values} */
export const refusedValues = (chore) => ({ ...chore.asked, ...chore.refused });
