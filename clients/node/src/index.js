// The client's entry point. Each method is documented in types/index.d.ts.

import { run } from "./agent.js";
import { Daemon } from "./daemon.js";
import { elementAt } from "./elements.js";
import { TabtraceError } from "./error.js";
import { Pages } from "./pages.js";

export { PerceptionLoop } from "./agent.js";
export { waitForPageLoad } from "./load.js";
export { TabtraceError };

/** @type {typeof import("../types/index.js").connect} */
export async function connect(options = {}) {
  const daemon = await Daemon.find(typeof options === "string" ? { url: options } : options);
  const pages = new Pages(daemon.cdpUrl);

  /** @type {import("../types/index.js").Client["request"]} */
  const call = async (method, path, input) => {
    const { success: _, ...reply } = await daemon.request(method, path, { ...input, profile: daemon.profile });
    return reply;
  };
  const routeOf = (/** @type {string} */ name, rest = "") => `/pages/${encodeURIComponent(name)}${rest}`;
  /** @returns {Promise<{ name: string, target_id?: string }[]>} */
  const listed = async () => (await call("GET", "/pages")).pages;
  /** @param {string} name */
  const named = async (name) => {
    const target = (await listed()).find((page) => page.name === name)?.target_id;
    if (!target) throw new TabtraceError("page_not_found", `There is no page ${JSON.stringify(name)}. Open it with page().`);
    return pages.find(target);
  };

  await listed();
  return {
    page: async (name, { viewport } = {}) => {
      await call("POST", "/pages", { name, viewport });
      const page = await named(name);
      // Playwright needs to know the viewport's size too, since it uses that for screenshots.
      if (viewport) await page.setViewportSize(viewport);
      return page;
    },
    list: async () => (await listed()).map((page) => page.name),
    close: async (name) => void (await call("DELETE", routeOf(name))),
    disconnect: () => pages.disconnect(),
    startRecording: async (name, options) => void (await call("POST", routeOf(name, "/recording/start"), { ...options })),
    stopRecording: (name) => call("POST", routeOf(name, "/recording/stop")),
    getRecordingStatus: (name) => call("GET", routeOf(name, "/recording/status")),
    getConsoleLogs: async (name) => (await call("GET", routeOf(name, "/console"))).logs,
    clearConsoleLogs: async (name) => void (await call("DELETE", routeOf(name, "/console"))),
    getAISnapshot: async (name) => (await call("GET", "/snapshot", { page: name })).snapshot,
    selectSnapshotRef: async (name, ref) => {
      const page = await named(name);
      return elementAt(page, (await call("GET", "/describe", { page: name, ref })).target);
    },
    run: (name, task, options) => run(daemon, name, task, options),
    request: (method, path, input) => daemon.request(method, path, input),
  };
}
