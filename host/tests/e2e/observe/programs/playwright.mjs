// A Playwright script that knows nothing of Tabtrace but its address. The argument is the code to run in a new page.

import { chromium } from "playwright-core";

const browser = await chromium.connectOverCDP(String(process.env.TABTRACE_CDP_URL), { timeout: 60_000 });
const page = await browser.contexts()[0].newPage();
page.setDefaultTimeout(60_000);

/**
 * @param {string} route
 * @param {object} event
 */
async function report(route, event) {
  const headers = { authorization: `Bearer ${process.env.TABTRACE_TOKEN}` };
  const reply = await fetch(`${process.env.TABTRACE_URL}/record/${route}`, { method: "POST", headers, body: JSON.stringify(event) });
  if (!reply.ok) throw new Error(await reply.text());
}

const AsyncFunction = Object.getPrototypeOf(report).constructor;
await new AsyncFunction("page", "site", "report", process.argv[2])(page, process.env.SITE, report);
await browser.close();
