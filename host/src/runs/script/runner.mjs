// Runs a caller's Playwright code, in Tabtrace's home. The job is one line of JSON on standard input, and the outcome
// is written to the file named by the first argument. mod.rs defines both formats.

import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { createInterface } from "node:readline";

const require = createRequire(join(process.cwd(), "script.js"));
const lines = createInterface({ input: process.stdin }).on("close", () => process.exit(1));
/** @type {{ code: string, cdpUrl: string, targetId: string }} */
const job = JSON.parse((await once(lines, "line"))[0]);

/** The kind of outcome that a failure is reported as, which depends on how far the script has got. */
let failure = "no_playwright";
let hasEnded = false;

/** @param {object} outcome */
function end(outcome) {
  if (hasEnded) return;
  // The daemon's JSON parser rejects a lone surrogate.
  const text = JSON.stringify(outcome, (_, value) => (typeof value === "string" ? Buffer.from(value).toString() : value));
  writeFileSync(process.argv[1], text === "{}" ? '{"result":null}' : text, { mode: 0o600 });
  hasEnded = true;
  process.stdout.write("", () => process.stderr.write("", () => process.exit(0)));
}

/** @param {unknown} error */
function fail(error) {
  const words = error instanceof Error ? `${error.name}: ${error.message}` : String(error);
  // Playwright's message contains colour codes, and the CDP URL with its token.
  const plain = words.replaceAll(job.cdpUrl, "the endpoint").replaceAll("\u001b", "").replace(/\[\d+m/g, "");
  end({ [failure]: failure === "no_playwright" ? plain.split("\n")[0] : plain });
}

/** @param {import("playwright-core").BrowserContext} context */
async function pageIn(context) {
  for (const page of context.pages()) {
    const session = await context.newCDPSession(page);
    const { targetInfo } = await session.send("Target.getTargetInfo");
    await session.detach();
    if (targetInfo.targetId === job.targetId) return page;
  }
  throw new Error("The page has closed, or is not open to callers.");
}

process.on("uncaughtException", fail);
try {
  /** @type {typeof import("playwright-core")} */
  const { chromium } = require("playwright-core");
  failure = "thrown";
  const AsyncFunction = Object.getPrototypeOf(async () => {}).constructor;
  const script = new AsyncFunction("page", "context", "browser", "require", job.code);
  failure = "no_connection";
  const browser = await chromium.connectOverCDP(job.cdpUrl, { timeout: 0 });
  const [context] = browser.contexts();
  const page = await pageIn(context);
  failure = "thrown";
  end({ result: await script(page, context, browser, require) });
} catch (error) {
  fail(error);
}
