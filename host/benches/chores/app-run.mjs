// Sets one app up in a workspace of its own, and takes it down again on every way out.

import { join } from "node:path";

import { Browser } from "./browser.mjs";
import { installOnce } from "./packages.mjs";
import { Site } from "./site.mjs";
import { Stage } from "./stage.mjs";
import { Tabtrace } from "./tabtrace.mjs";
import { createWorkspace, keepEvidence, removeWorkspace } from "./workspace.mjs";

/** @import { App } from "./catalog.mjs" */

// Node runs the handlers of "exit", which end the servers and the browser, only if it exits by itself.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => process.exit(130));

/**
 * With `isDry`, the browser has no extension, and `tabtrace` is not to be used.
 * @template T
 * @param {string} name
 * @param {App} app
 * @param {{ binary: string, cache: string, keep?: string, isDry?: boolean }} options
 * @param {(stage: Stage, tabtrace: Tabtrace) => Promise<T>} work
 * @returns {Promise<T>}
 */
export async function withApp(name, app, { binary, cache, keep, isDry }, work) {
  const installation = await installOnce(name, app, cache);
  const workspace = createWorkspace();
  const tabtrace = new Tabtrace(binary, workspace);
  const cleanUp = () => {
    if (!isDry) tabtrace.shutDown();
    if (keep) keepEvidence(workspace, join(keep, name));
    removeWorkspace(workspace);
  };
  process.on("exit", cleanUp);
  let stage;
  try {
    const site = await Site.create(app, installation, workspace);
    stage = new Stage(app, site, workspace, (profile) => (isDry ? Browser.launchPlain(profile) : Browser.launchWithTabtrace(tabtrace, profile)));
    return await work(stage, tabtrace);
  } finally {
    await stage?.close();
    process.off("exit", cleanUp);
    cleanUp();
  }
}
