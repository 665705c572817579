// Runs programs, and ends the servers among them however the benchmark ends.

import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync } from "node:fs";
import { createServer } from "node:net";

import { holdsWithin } from "./waiting.mjs";

/**
 * @typedef {{ cwd?: string, env?: NodeJS.ProcessEnv, input?: string, timeout?: number }} RunOptions
 * @typedef {{ hasEnded: () => boolean, stop: () => Promise<void> }} Server
 */

/** @type {Set<number>} */
const runningGroups = new Set();

process.on("exit", () => runningGroups.forEach((group) => signalGroup(group, "SIGKILL")));

/** Returns whether the group still had a process. @type {(group: number, signal: NodeJS.Signals | 0) => boolean} */
function signalGroup(group, signal) {
  try {
    return process.kill(-group, signal);
  } catch {
    return false;
  }
}

/**
 * The exit code is -1 if the program did not start or was killed.
 * @type {(command: string[], options?: RunOptions) => Promise<{ exitCode: number, output: string, errors: string }>}
 */
export const attempt = ([program, ...words], { input, ...options } = {}) =>
  new Promise((resolve) => {
    const child = execFile(program, words, { ...options, maxBuffer: 1 << 28 }, (error, output, errors) => {
      const exitCode = typeof error?.code === "number" ? error.code : -1;
      resolve({ exitCode: error ? exitCode : 0, output, errors: errors || (error?.message ?? "") });
    });
    // A program may end without reading its input, and its exit code then says why.
    child.stdin?.on("error", () => {}).end(input);
  });

/** @type {(command: string[], options?: RunOptions) => Promise<string>} */
export async function run(command, options) {
  const { exitCode, output, errors } = await attempt(command, options);
  if (exitCode !== 0) throw new Error(`${command[0]} ended with ${exitCode}: ${output.slice(-1000)}${errors.slice(-2000)}`);
  return output;
}

/**
 * The server gets a process group of its own, so that its workers end with it.
 * @type {(command: string[], options: RunOptions, logFile: string) => Server}
 */
export function startServer([program, ...words], options, logFile) {
  const log = openSync(logFile, "a");
  const child = spawn(program, words, { ...options, detached: true, stdio: ["ignore", log, log] });
  closeSync(log);
  const group = child.pid;
  child.on("error", () => {});
  if (!group) throw new Error(`${program} could not be started.`);
  runningGroups.add(group);
  const hasEnded = () => child.exitCode !== null || child.signalCode !== null;
  const stop = async () => {
    // A database needs time to write its files, which are copied next.
    signalGroup(group, "SIGTERM");
    await holdsWithin(15, hasEnded);
    signalGroup(group, "SIGKILL");
    await holdsWithin(3, () => !signalGroup(group, 0));
    runningGroups.delete(group);
  };
  return { hasEnded, stop };
}

/** @type {(server: import("node:net").Server, port?: number) => Promise<number>} */
export async function listenOnLoopback(server, port = 0) {
  await once(server.listen(port, "127.0.0.1"), "listening");
  return /** @type {import("node:net").AddressInfo} */ (server.address()).port;
}

/** @type {(count: number) => Promise<number[]>} */
export async function findFreePorts(count) {
  const servers = Array.from({ length: count }, () => createServer());
  const ports = await Promise.all(servers.map((server) => listenOnLoopback(server)));
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}
