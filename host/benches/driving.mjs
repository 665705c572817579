// The timed part of driving.py. It reads its plan from standard input, and checks that each action took effect.

import assert from "node:assert";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

const WARM_UP = 3;
/** Lets what one tool does after an action end before the other is timed. */
const REST_MS = 500;

const plan = await json(process.stdin);

/** @type {(path: string, body?: object) => Promise<any>} */
async function rest(path, body) {
  const input = body ? { method: "POST", body: JSON.stringify(body) } : {};
  const reply = await (await fetch(plan.rest + path, { headers: { authorization: `Bearer ${plan.token}` }, ...input })).json();
  assert(reply.success, reply.error);
  return reply;
}

const browser = await chromium.launch({ executablePath: plan.browser, args: ["--disable-gpu"] });
const page = await browser.newPage({ viewport: { width: 1280, height: 720 } });
await page.goto(plan.page);
await rest("/navigate", { url: plan.page });

const tools = {
  tabtrace: {
    snapshot: async () => (await rest("/snapshot?full=true")).snapshot,
    click: (selector) => rest("/click", { selector }),
    type: (text) => rest("/type", { selector: "#search", text }),
    evaluate: async (code) => (await rest("/execute/inline", { code })).result,
  },
  playwright: {
    snapshot: () => page.ariaSnapshot({ mode: "ai" }),
    click: (selector) => page.click(selector),
    type: (text) => page.fill("#search", text),
    evaluate: (code) => page.evaluate(code),
  },
};

const times = Object.fromEntries(Object.keys(tools).map((name) => [name, { snapshot: [], click: [], type: [] }]));
for (let round = 1; round <= WARM_UP + plan.rounds; round++) {
  for (const [name, tool] of Object.entries(tools)) {
    const timed = async (action, input) => {
      await sleep(REST_MS);
      const began = performance.now();
      const result = await tool[action](input);
      if (round > WARM_UP) times[name][action].push(performance.now() - began);
      return result;
    };
    await timed("click", `#buy-${round % 8}`);
    await timed("type", `kettle ${round}`);
    const snapshot = await timed("snapshot");
    assert(snapshot.includes(`kettle ${round}`) && snapshot.includes("Customer 20"), name);
    assert.equal(await tool.evaluate("count.textContent"), String(round), name);
  }
}
const elements = await page.evaluate("document.querySelectorAll('*').length");
await browser.close();
process.stdout.write(`${JSON.stringify({ ...times, elements })}\n`);
