// The user's own script, for `observe`: it files a claim with Playwright, and checks the confirmation that it downloads.

import { readFileSync } from "node:fs";

import { chromium } from "playwright-core";

const [url, receipt] = process.argv.slice(2);
const name = `observed${process.env.TABTRACE_ATTEMPT}`;
const browser = await chromium.connectOverCDP(process.env.TABTRACE_CDP_URL ?? "");
const page = await browser.contexts()[0].newPage();
await page.goto(url);
await page.fill("#claimant", name);
const session = await page.context().newCDPSession(page);
const { result } = await session.send("Runtime.evaluate", { expression: "receipt" });
await session.send("DOM.setFileInputFiles", { objectId: result.objectId, files: [receipt] });
await page.click("#send");
const [download] = await Promise.all([page.waitForEvent("download"), page.click("#copy")]);
process.exit(readFileSync(await download.path(), "utf8") === name ? 0 : 1);
