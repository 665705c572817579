// Waits for conditions, since the benchmark has to give the same results on a busy machine.

import { setTimeout as sleep } from "node:timers/promises";

/**
 * An error counts as "not yet", because a server that is starting refuses connections.
 * @type {(seconds: number, holds: () => unknown) => Promise<boolean>}
 */
export async function holdsWithin(seconds, holds) {
  const deadline = Date.now() + seconds * 1000;
  do {
    if (await Promise.resolve().then(holds).catch(() => false)) return true;
    await sleep(400);
  } while (Date.now() < deadline);
  return false;
}

/** @type {(what: string, holds: () => unknown) => Promise<void>} */
export async function waitFor(what, holds) {
  if (!(await holdsWithin(120, holds))) throw new Error(`Waited two minutes for ${what}.`);
}
