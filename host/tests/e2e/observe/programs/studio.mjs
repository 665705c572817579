// Programs that a user of the Node client would write, each as a function. The first argument names one, and the second is
// the site's address. What it returns is printed as JSON.

import { once } from "node:events";

import { PerceptionLoop, TabtraceError, connect, waitForPageLoad } from "tabtrace";

const [name, site] = process.argv.slice(2);
const client = await connect();

/** @param {() => Promise<unknown>} attempt */
const codeOf = (attempt) => attempt().then(
  () => "no error",
  (error) => (error instanceof TabtraceError ? error.code : String(error)),
);

/** @type {Record<string, () => Promise<unknown>>} */
const programs = {
  async visit() {
    const tab = await client.page("visit");
    await tab.goto(`${site}/`);
    const loaded = await waitForPageLoad(tab, { timeout: 60_000 });
    await client.startRecording("visit");
    const during = await client.getRecordingStatus("visit");
    await tab.click("a");
    await waitForPageLoad(tab);
    await tab.screenshot({ path: "visit.png" });
    const video = await client.stopRecording("visit");
    return { loaded, during, video, after: await client.getRecordingStatus("visit") };
  },

  async again() {
    const [names, title] = [await client.list(), await (await client.page("visit")).title()];
    await client.close("visit");
    return { names, title, left: await client.list() };
  },

  async login() {
    const tab = await client.page("account");
    await client.startRecording("account");
    await tab.goto(`${site}/login`);
    await waitForPageLoad(tab);
    await tab.fill("input[name=email]", "ada@shop.example");
    await tab.fill("input[name=password]", String(process.env.SHOP_PASSWORD));
    await tab.click("button[type=submit]");
    await waitForPageLoad(tab, { timeout: 60_000 });
    return { heading: await tab.textContent("h1"), video: await client.stopRecording("account") };
  },

  async bug() {
    const tab = await client.page("bug");
    await tab.goto(`${site}/bug`);
    await client.startRecording("bug", { keyFrameCount: 2, quality: 60 });
    await Promise.all([tab.waitForEvent("pageerror"), tab.click("#break")]);
    const logs = await client.getConsoleLogs("bug");
    const video = await client.stopRecording("bug");
    await tab.screenshot({ path: "bug.png" });
    await client.clearConsoleLogs("bug");
    const cleared = await client.getConsoleLogs("bug");
    await client.startRecording("bug");
    return { logs, video, cleared, stoppedAtOnce: await client.stopRecording("bug") };
  },

  async gallery() {
    const tab = await client.page("gallery", { viewport: { width: 375, height: 600 } });
    await client.startRecording("gallery");
    for (const [number, path] of ["/", "/about", "/tall"].entries()) {
      await tab.goto(site + path);
      await waitForPageLoad(tab);
      await tab.screenshot({ path: `gallery/${number}.png`, fullPage: true });
    }
    return { video: await client.stopRecording("gallery") };
  },

  async refs() {
    const tab = await client.page("refs");
    await tab.goto(`${site}/refs`);
    const snapshot = await client.getAISnapshot("refs");
    const refs = [...snapshot.matchAll(/button "Pick" \[ref=(e\d+)/g)].map((match) => match[1]);
    const picked = [];
    for (const ref of refs.slice(0, -1)) {
      const element = await client.selectSnapshotRef("refs", ref);
      await element.click();
      picked.push(await element.getAttribute("data-picked"));
    }
    const closed = await codeOf(() => client.selectSnapshotRef("refs", String(refs.at(-1))));
    await tab.reload();
    const mistakes = [
      () => client.selectSnapshotRef("refs", refs[0]),
      () => client.getAISnapshot("nowhere"),
      () => client.page("no/name"),
      () => client.stopRecording("refs"),
      () => connect("http://shop.example"),
      () => connect(`http://127.0.0.1:${new URL(site).port}`),
      () => connect({ program: "./no-such-program" }),
      () => client.run("refs", "Anything", /** @type {any} */ ({ safety: { readonly: true } })),
    ];
    const codes = [];
    for (const mistake of mistakes) codes.push(await codeOf(mistake));
    return { picked, closed, codes };
  },

  async agent() {
    const tab = await client.page("agent");
    await tab.goto(`${site}/`);
    const loop = new PerceptionLoop({ maxCycles: 5, budget: { maxEstimatedCostUSD: 0.5 }, expect: { title: ["About"] } });
    const result = await loop.run(client, "agent", "Find out who runs the shop");
    return { result, heading: await (await client.page("agent")).textContent("h1") };
  },
};

const text = JSON.stringify(await programs[name]());
await client.disconnect();
if (!process.stdout.write(text)) await once(process.stdout, "drain");
