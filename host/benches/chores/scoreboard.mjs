// Prints each run as it ends, and the totals at the end.

import { OUTCOME } from "./outcomes.mjs";

/**
 * @import { Outcome } from "./outcomes.mjs"
 * @typedef {{ app: string, chore: string, column: string, outcome: Outcome, detail?: string }} Result
 * @typedef {(chore: string, column: string, outcome: Outcome, detail?: string) => void} Report
 */

const TARGET_PERCENT = 80;
const LONGEST_DETAIL = 700;

/** @type {(line: string) => void} */
const print = (line) => void process.stdout.write(`${line}\n`);

/** @type {(results: Result[], outcome: Outcome) => number} */
const count = (results, outcome) => results.filter((result) => result.outcome === outcome).length;

/** @type {(results: Result[]) => string} */
const formatShare = (results) => (results.length > 0 ? `${count(results, OUTCOME.right)}/${results.length}` : "-");

export class Scoreboard {
  /** @type {Result[]} */
  #results = [];

  /** @param {Result} result */
  add(result) {
    this.#results.push(result);
    const { app, chore, column, outcome, detail } = result;
    const explanation = detail && outcome !== OUTCOME.right ? `: ${detail.replace(/\s+/g, " ").slice(0, LONGEST_DETAIL)}` : "";
    print(`${`${app}/${chore}`.padEnd(36)} ${column.padEnd(16)} ${outcome}${explanation}`);
  }

  /** @param {string[]} order The columns that may have results. */
  printTotals(order) {
    const all = this.#results;
    const columns = order.filter((column) => all.some((result) => result.column === column));
    /** @type {(title: string, cells: string[]) => void} */
    const printRow = (title, cells) => print(title.padEnd(14) + cells.map((cell) => cell.padStart(17)).join(""));
    /** @type {(title: string, results: Result[]) => void} */
    const printShares = (title, results) =>
      printRow(title, columns.map((column) => formatShare(results.filter((result) => result.column === column))));
    print("");
    printRow("Right runs", columns);
    for (const app of new Set(all.map((result) => result.app))) printShares(app, all.filter((result) => result.app === app));
    printShares("all", all);
    print("");
    for (const outcome of Object.values(OUTCOME)) {
      if (count(all, outcome) > 0) print(`${String(count(all, outcome)).padStart(5)} ${outcome}`);
    }
  }

  isAllRight() {
    return count(this.#results, OUTCOME.right) === this.#results.length;
  }

  /** Prints whether the target is met, and returns that. An app that did not run must not improve the share. */
  checkTarget() {
    const all = this.#results;
    const percent = (100 * count(all, OUTCOME.right)) / all.length;
    const falseSuccesses = count(all, OUTCOME.falseSuccess);
    const isMet = percent >= TARGET_PERCENT && falseSuccesses === 0 && count(all, OUTCOME.brokenSetup) === 0;
    const aim = `every app runs, at least ${TARGET_PERCENT}% are right, and no success is false`;
    print(`${isMet ? "met   " : "MISSED"} ${aim}: ${percent.toFixed(1)}% right, ${falseSuccesses} false`);
    return isMet;
  }
}
