// One script for both libraries. Each operation gives what it observed, which must not depend on the connection.
import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";

/**
 * @typedef {{ browser: any, page: any, url: (path: string, host?: string) => string, upload: string }} Scene
 * @typedef {Record<string, (scene: Scene) => Promise<unknown>>} Operations
 */

/** @type {(emitter: any, event: string, fits?: (it: any) => boolean) => Promise<any>} */
const next = (emitter, event, fits = () => true) =>
  new Promise((resolve) => emitter.on(event, (/** @type {any} */ it) => fits(it) && resolve(it)));
/** @type {(scope: any, selector: string) => Promise<string>} */
const text = (scope, selector) => scope.$eval(selector, (/** @type {Element} */ element) => element.textContent);
/** @type {(page: any) => Promise<any>} */
const farFrame = async (page) => (await page.$("#far")).contentFrame();
/** @type {(png: Uint8Array) => number[]} */
const sizeOf = (png) => [16, 20].map((at) => Buffer.from(png).readUInt32BE(at));
/** @type {(page: any) => Promise<string[]>} */
const chosen = (page) => page.evaluate("Promise.all([...file.files].flatMap((it) => [it.name, it.text()]))");
/** @type {(page: any, path: string) => Promise<string>} */
const fetched = (page, path) => page.evaluate(`fetch("${path}").then((it) => it.text(), () => "failed")`);

/** @type {Operations} */
const common = {
  goto: async ({ page, url }) => [(await page.goto(url("/"))).status(), await page.title(), page.url()],
  version: async ({ browser }) => browser.version(),
  content: async ({ page }) => (await page.content()).length,
  evaluate: ({ page }) => page.evaluate((/** @type {number} */ n) => [n * 2, "é😀", null, 0.1, 2 ** 40], 21),
  thrown: ({ page }) => page.evaluate("null.x").catch((/** @type {Error} */ error) => /reading 'x'/.test(error.message)),
  handle: async ({ page }) => (await (await page.evaluateHandle("({ a: [1, 2] })")).getProperty("a")).jsonValue(),
  click: async ({ page }) => (await page.click("#count"), text(page, "#count")),
  hover: async ({ page }) => (await page.hover("#hover"), page.evaluate("getComputedStyle(hover, '::after').content")),
  keys: async ({ page }) => {
    await page.type("#name", "Adaa");
    await page.keyboard.press("Backspace");
    return page.$eval("#name", (/** @type {HTMLInputElement} */ input) => input.value);
  },
  scroll: async ({ page }) => (await page.click("#low"), text(page, "#low")),
  wheel: async ({ page }) => {
    await page.evaluate("scrollTo(0, 0)");
    await page.mouse.move(5, 5);
    await page.mouse.wheel(...("route" in page ? [0, 300] : [{ deltaY: 300 }]));
    await page.waitForFunction("scrollY === 300");
    return page.evaluate("scrollTo(0, 0), scrollY");
  },
  frames: async ({ page }) => page.frames().map((/** @type {any} */ frame) => frame.url()).sort(),
  "click in a cross-process frame": async ({ page }) => {
    const frame = await farFrame(page);
    await frame.click("button");
    return [await text(frame, "button"), await frame.evaluate("origin")];
  },
  "frame in that frame": async ({ page }) => text(await (await (await farFrame(page)).$("iframe")).contentFrame(), "h1"),
  dialog: async ({ page }) => {
    const answered = next(page, "dialog").then(async (dialog) => (await dialog.accept("Grace"), dialog.message()));
    await page.click("#ask");
    return [await answered, await text(page, "#ask")];
  },
  console: async ({ page }) => {
    const [line] = await Promise.all([next(page, "console", (it) => it.type() === "info"), page.evaluate("console.info('seen', { n: 1 })")]);
    return line.args()[1].jsonValue();
  },
  "page error": async ({ page }) =>
    (await Promise.all([next(page, "pageerror"), page.evaluate("void setTimeout(() => { throw Error('late') })")]))[0].message,
  "exposed function": async ({ page }) => {
    await page.exposeFunction("add", (/** @type {number} */ a, /** @type {number} */ b) => a + b);
    return [await page.evaluate("add(2, 3)"), await (await farFrame(page)).evaluate("add(4, 5)")];
  },
  response: async ({ page, url }) => {
    const [response] = await Promise.all([page.waitForResponse(url("/data")), fetched(page, "/data")]);
    return [response.status(), response.headers()["content-type"], await response.json()];
  },
  "3 MB each way": async ({ page }) => {
    const sent = '"\\é\n😀'.repeat(400_000);
    return (await page.evaluate((/** @type {string} */ it) => `${it}!`, sent)) === `${sent}!`;
  },
  "3 MB body": async ({ page, url }) => {
    const [response] = await Promise.all([page.waitForResponse(url("/large")), page.evaluate("fetch('/large').then((it) => it.text()).then(() => 0)")]);
    return (await response.text()).length;
  },
  worker: async ({ page }) => {
    const started = next(page, "route" in page ? "worker" : "workercreated");
    await page.evaluate("new Promise((done) => ((globalThis.kept = new Worker('/worker.js')).onmessage = () => done()))");
    return (await started).evaluate("self.location.pathname");
  },
  "element screenshot": async ({ page }) => createHash("sha256").update(await (await page.$("#swatch")).screenshot()).digest("hex"),
  "viewport and screenshots": async ({ page }) => {
    await (page.setViewportSize ?? page.setViewport).call(page, { width: 640, height: 480 });
    return [sizeOf(await page.screenshot()), sizeOf(await page.screenshot({ fullPage: true }))[1] > 2000];
  },
  pdf: async ({ page }) => Buffer.from(await page.pdf()).toString("latin1", 0, 5),
  "pop-up": async ({ page }) => {
    const [popup] = await Promise.all([next(page, "popup"), page.click("#open")]);
    await popup.waitForSelector("h1");
    const seen = [popup.url(), await text(popup, "h1"), await popup.evaluate("opener !== null")];
    await Promise.all([next(popup, "close"), popup.evaluate("void setTimeout(close)").catch(() => {})]);
    return seen;
  },
  "link to a new tab": async ({ page }) => {
    const [tab] = await Promise.all([next(page, "popup"), page.click("#blank")]);
    await tab.waitForSelector("h1");
    const title = await tab.title();
    await tab.close();
    await page.bringToFront();
    return [title, tab.isClosed()];
  },
};

/**
 * These come last. Puppeteer waits for ever when it sends a setting to a nested frame that has gone.
 * @type {Operations}
 */
const leaving = {
  "frame changes its process": async ({ page, url }) => {
    await page.goto(url("/"));
    // Chrome itself never answers a `goto` that takes a frame into its parent's process.
    await page.evaluate(`new Promise((done) => { far.onload = () => done(); far.src = "${url("/next", "a.test")}" })`);
    const frame = await farFrame(page);
    const near = await frame.evaluate("location.host");
    await frame.goto(url("/frame", "c.test"));
    return [near, await frame.evaluate("location.host")];
  },
  "link, back and forward": async ({ page }) => {
    await Promise.all([page.waitForNavigation(), page.click("#next")]);
    await page.goBack();
    const back = page.url();
    await page.goForward();
    return [back, await page.title()];
  },
  redirect: async ({ page, url }) => [(await page.goto(url("/moved"))).url(), (await page.reload()).status()],
  "not found": async ({ page, url }) => (await page.goto(url("/gone"))).status(),
  "set content": async ({ page }) => (await page.setContent("<h1>Made here</h1>"), text(page, "h1")),
  "init script": async ({ page, url }) => {
    await (page.addInitScript ?? page.evaluateOnNewDocument).call(page, "globalThis.early = document.readyState");
    await page.goto(url("/"));
    return [await page.evaluate("early"), await (await farFrame(page)).evaluate("early")];
  },
};

/** @type {Operations} */
const playwright = {
  fill: async ({ page }) => (await page.getByLabel("Name").fill("Grace"), page.inputValue("#name")),
  "check and select": async ({ page }) => (await page.check("#gift"), [await page.isChecked("#gift"), await page.selectOption("#size", "L")]),
  "double click": async ({ page }) => (await page.dblclick("#count"), page.getAttribute("#count", "data-twice")),
  drag: async ({ page }) => (await page.dragAndDrop("#source", "#bin"), text(page, "#bin")),
  shadow: ({ page }) => page.getByText("In the shadow").innerText(),
  "aria snapshot": ({ page }) => page.locator("form").ariaSnapshot(),
  upload: async ({ page, upload }) => (await page.setInputFiles("#file", upload), chosen(page)),
  "file chooser": async ({ page }) => {
    const [chooser] = await Promise.all([page.waitForEvent("filechooser"), page.click("#file")]);
    await chooser.setFiles({ name: "made.txt", mimeType: "text/plain", buffer: Buffer.from("made") });
    return chosen(page);
  },
  download: async ({ page }) => {
    const [download] = await Promise.all([page.waitForEvent("download"), page.click("#report")]);
    return [download.suggestedFilename(), await readFile(await download.path(), "utf8")];
  },
  routes: async ({ page, url }) => {
    await page.route("**/mock", (/** @type {any} */ route) => route.fulfill({ body: "m".repeat(2_000_000) }));
    await page.route("**/dropped", (/** @type {any} */ route) => route.abort());
    await page.route("**/other", (/** @type {any} */ route) => route.continue({ url: url("/data") }));
    await page.route("**/made", (/** @type {any} */ route) => route.fulfill({ contentType: "text/html", body: "<title>Made</title>" }));
    const seen = [(await fetched(page, "/mock")).length, await fetched(page, "/dropped"), await fetched(page, "/other")];
    seen.push((await fetched(await farFrame(page), "/mock")).length);
    await page.goto(url("/made"));
    await page.unrouteAll();
    return [...seen, await page.title(), await fetched(page, "/data")];
  },
  cookies: async ({ page, url }) => {
    await page.context().addCookies([{ name: "flavour", value: "oat", url: url("/") }]);
    const seen = [await page.evaluate("document.cookie"), (await page.context().cookies()).map((/** @type {any} */ it) => it.domain)];
    await page.context().clearCookies();
    return [...seen, await page.evaluate("document.cookie")];
  },
  media: async ({ page }) => (await page.emulateMedia({ colorScheme: "dark" }), page.evaluate("matchMedia('(prefers-color-scheme: dark)').matches")),
  offline: async ({ page }) => {
    await page.context().setOffline(true);
    const seen = await fetched(page, "/data");
    await page.context().setOffline(false);
    return seen;
  },
  "own session": async ({ page }) => {
    const session = await page.context().newCDPSession(page);
    const { targetInfo } = await session.send("Target.getTargetInfo");
    const { result } = await session.send("Runtime.evaluate", { expression: "6 * 7" });
    await session.detach();
    return [targetInfo.type, targetInfo.url, result.value];
  },
};

/** @type {Operations} */
const puppeteer = {
  select: ({ page }) => page.select("#size", "M"),
  "aria query": async ({ page }) => (await page.locator("::-p-aria(Gift)").click(), page.evaluate("gift.checked")),
  shadow: ({ page }) => text(page, "#host >>> b"),
  accessibility: async ({ page }) => (await page.accessibility.snapshot({ root: await page.$("h1") })).name,
  upload: async ({ page, upload }) => (await (await page.$("#file")).uploadFile(upload), chosen(page)),
  "file chooser": async ({ page, upload }) => {
    await page.evaluate("file.value = ''");
    const [chooser] = await Promise.all([page.waitForFileChooser(), page.click("#file")]);
    await chooser.accept([upload]);
    return chosen(page);
  },
  interception: async ({ page, url }) => {
    /** @param {any} request */
    const route = (request) => {
      if (request.url().endsWith("/mock")) return request.respond({ body: "m".repeat(2_000_000) });
      if (request.url().endsWith("/dropped")) return request.abort();
      return request.continue(request.url().endsWith("/other") ? { url: url("/data") } : {});
    };
    await page.setRequestInterception(true);
    page.on("request", route);
    const seen = [(await fetched(page, "/mock")).length, await fetched(page, "/dropped"), await fetched(page, "/other")];
    seen.push((await fetched(await farFrame(page), "/mock")).length);
    await page.setRequestInterception(false);
    page.off("request", route);
    return [...seen, await fetched(page, "/data")];
  },
  cookies: async ({ browser, page }) => {
    await browser.setCookie({ name: "flavour", value: "oat", domain: "a.test" });
    const seen = [await page.evaluate("document.cookie"), (await browser.cookies()).map((/** @type {any} */ it) => it.domain)];
    await page.deleteCookie({ name: "flavour" });
    return [...seen, await page.evaluate("document.cookie")];
  },
  emulation: async ({ page }) => {
    await page.emulateTimezone("Asia/Tokyo");
    await page.setUserAgent({ userAgent: "Parity/1" });
    return page.evaluate("[new Date(0).getHours(), navigator.userAgent]");
  },
  metrics: async ({ page }) => (await page.metrics()).Nodes > 10,
  "style coverage": async ({ page }) => {
    await page.coverage.startCSSCoverage();
    await page.addStyleTag({ url: "/style.css" });
    // A rule counts as used only once styles have been computed with it.
    await page.evaluate("getComputedStyle(document.querySelector('h1')).color");
    return (await page.coverage.stopCSSCoverage()).find((/** @type {any} */ it) => it.url.endsWith(".css")).ranges;
  },
  screencast: async ({ page }) => {
    const session = await page.createCDPSession();
    const [frame] = await Promise.all([next(session, "Page.screencastFrame"), session.send("Page.startScreencast", { format: "png", maxWidth: 320 })]);
    await session.detach();
    const png = Buffer.from(frame.data, "base64");
    return [png.toString("latin1", 1, 4), sizeOf(png)[0]];
  },
  targets: async ({ browser, page }) => [(await browser.pages()).includes(page), page.target().type(), page.target().url()],
};

export const operations = { playwright: { ...common, ...playwright, ...leaving }, puppeteer: { ...common, ...puppeteer, ...leaving } };
