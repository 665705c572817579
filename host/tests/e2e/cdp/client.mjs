// Runs each line of standard input as the body of an async function, and answers with a line of JSON.
// Globals last from line to line.
import { createInterface } from "node:readline";
import { runInThisContext } from "node:vm";
import { chromium } from "playwright-core";
import puppeteer from "puppeteer-core";

Object.assign(globalThis, { chromium, puppeteer, load: (/** @type {string} */ name) => import(name) });

for await (const line of createInterface({ input: process.stdin })) {
  const answer = await runInThisContext(`(async () => { ${JSON.parse(line)} })`)().then(
    (/** @type {unknown} */ value) => ({ value }),
    (/** @type {Error} */ error) => ({ thrown: error.message }),
  );
  process.stdout.write(`${JSON.stringify(answer)}\n`);
}
