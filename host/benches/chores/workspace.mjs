// The temporary folder in which one app is measured.

import { chmodSync, cpSync, lstatSync, mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const EVIDENCE = /^(home|skills|.*\.(jsonl|log|png))$/;

/** It is never in the folder for `--keep`, whose path may be too long for a Unix socket. */
export function createWorkspace() {
  const workspace = mkdtempSync(join(tmpdir(), "tabtrace-chores-"));
  // A mail server does not run as root, and has to reach its own folder in here.
  chmodSync(workspace, 0o711);
  return workspace;
}

/** @type {(workspace: string, destination: string) => void} */
export function keepEvidence(workspace, destination) {
  mkdirSync(destination, { recursive: true });
  for (const name of readdirSync(workspace).filter((entry) => EVIDENCE.test(entry))) {
    rmSync(join(destination, name), { recursive: true, force: true });
    cpSync(join(workspace, name), join(destination, name), { recursive: true, filter: (path) => !lstatSync(path).isSocket() });
  }
}

/** @type {(workspace: string) => void} */
export const removeWorkspace = (workspace) => rmSync(workspace, { recursive: true, force: true, maxRetries: 10 });
