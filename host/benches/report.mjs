// The browser's half of report.py: reads a plan from standard input and prints the times.

import { json } from "node:stream/consumers";
import { chromium } from "playwright-core";

const plan = await json(process.stdin);
const browser = await chromium.launch({ executablePath: plan.browser });
const times = { open: [], loaded: [], step: [], search: [], network: [] };

for (let round = 0; round < plan.rounds; round++) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  /** From `act` until the frame after the one in which `isDone` holds. */
  const time = async (act, isDone, argument) => {
    const began = performance.now();
    await act();
    await page.waitForFunction(isDone, argument);
    await page.evaluate(() => new Promise((painted) => requestAnimationFrame(() => setTimeout(painted))));
    return performance.now() - began;
  };
  const showsStep = (number) =>
    document.querySelector("#about h2 a")?.textContent === `Step ${number}` &&
    [...document.querySelectorAll("#about img")].filter((image) => image.naturalWidth).length === 2;

  // Step 1 opens the first page, and has no entry in this recording.
  const last = plan.steps + 1;
  const began = performance.now();
  times.open.push(await time(() => page.goto(plan.url, { waitUntil: "commit" }), showsStep, plan.opening));
  await page.waitForLoadState();
  times.loaded.push(performance.now() - began);
  await page.evaluate((anchor) => (location.hash = anchor), `step-${last}`);
  await page.waitForFunction(showsStep, last);
  times.step.push(await time(() => page.keyboard.press("k"), showsStep, last - 1));
  await page.keyboard.press("/");
  times.search.push(await time(() => page.keyboard.insertText("#kettle-7"), () => document.querySelector("output").value));
  const openNetwork = () => page.evaluate(() => (location.hash = "network"));
  times.network.push(await time(openNetwork, () => document.querySelector("#requests")));
  await page.close();
}
await browser.close();
process.stdout.write(JSON.stringify(times));
