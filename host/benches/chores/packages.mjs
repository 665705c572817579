// Installs the apps from their package registries.

import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { attempt, run } from "./processes.mjs";

/** @import { App } from "./catalog.mjs" */

const SERVICE_POLICY = "/usr/sbin/policy-rc.d";
const SERVICE_IS_FORBIDDEN = 101;

/** Returns the app's folder in the cache. @type {(name: string, app: App, cache: string) => Promise<string>} */
export async function installOnce(name, app, cache) {
  const folder = join(cache, name);
  const receipt = join(folder, "installed.txt");
  if (existsSync(receipt)) return folder;
  console.warn(`Installing ${name} in ${folder}`);
  const began = Date.now();
  mkdirSync(folder, { recursive: true });
  await app.install(folder);
  writeFileSync(receipt, `The installation took ${Math.round((Date.now() - began) / 1000)} s.\n`);
  return folder;
}

/**
 * Debian starts the servers that it installs, and some listen on every address. So this installs only where the system's
 * policy forbids that, as it does in a container, and leaves the decision to the user elsewhere.
 * @type {(...names: string[]) => Promise<void>}
 */
export async function installDebianPackages(...names) {
  const states = await attempt(["dpkg-query", "--show", "--showformat=${db:Status-Status}\n", ...names]);
  if (states.exitCode === 0 && states.output.trim().split("\n").every((state) => state === "installed")) return;
  const words = ["install", "--no-install-recommends", ...names];
  const policy = await attempt([SERVICE_POLICY, "any-service", "start"]);
  if (process.getuid?.() !== 0 || policy.exitCode !== SERVICE_IS_FORBIDDEN) {
    throw new Error(`Debian packages are missing. Run “apt-get ${words.join(" ")}” as root, and disable any service that it starts.`);
  }
  const apt = ["apt-get", "--yes", "-qq", "-o", "DPkg::Lock::Timeout=900"];
  await run([...apt, "update"]);
  await run([...apt, ...words], { env: { ...process.env, DEBIAN_FRONTEND: "noninteractive" } });
}

/** The programs go to `venv/bin` in the folder. @type {(folder: string, ...requirements: string[]) => Promise<void>} */
export async function installPythonPackages(folder, ...requirements) {
  if (!existsSync(join(folder, "venv/bin/pip"))) await run(["python3", "-m", "venv", join(folder, "venv")]);
  await run([join(folder, "venv/bin/python"), "-m", "pip", "install", "--quiet", "--disable-pip-version-check", ...requirements]);
}

/** The programs go to `env/bin` in the folder. @type {(folder: string, requirement: string) => Promise<void>} */
export async function installCondaPackage(folder, requirement) {
  const prefix = join(folder, "env");
  await run(["micromamba", "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge", requirement]);
}

/** @type {(folder: string, requirement: string) => Promise<void>} */
export async function installNodePackage(folder, requirement) {
  await run(["npm", "install", "--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund", requirement]);
}
