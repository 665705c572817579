// How the person finds a row in a list that has several pages.

/**
 * @import { Locator } from "playwright-core"
 * @import { Person } from "../chores/person.mjs"
 */

/** Turns the pages until the row is there, and returns it. @type {(person: Person, row: Locator, next: Locator) => Promise<Locator>} */
export async function turnTo(person, row, next) {
  await person.page.waitForLoadState();
  while ((await row.count()) === 0) {
    await person.click(next);
    await person.page.waitForLoadState();
    await person.pause();
  }
  return row;
}
