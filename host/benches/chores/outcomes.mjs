// Names the result of a run by comparing what Tabtrace reported with what the app's data shows.

/** @import { Finding } from "./judge.mjs" */

export const OUTCOME = Object.freeze({
  right: "right",
  notDistilled: "not distilled",
  noParameter: "no parameter",
  stopped: "stopped",
  stoppedAfterWriting: "stopped after a wrong or partial write",
  errored: "errored",
  doneButUnverified: "done but unverified",
  doneButReportedFailed: "done but reported failed",
  notDoneAndUnverified: "not done and unverified",
  falseSuccess: "FALSE SUCCESS",
  brokenDemonstration: "broken demonstration",
  brokenSetup: "broken setup",
});

/** @typedef {(typeof OUTCOME)[keyof typeof OUTCOME]} Outcome */

const [PASSED, FAILED, UNVERIFIED] = [0, 1, 3];

/** @type {(exitCode: number, finding: Finding) => Outcome} */
function outcomeOfUndoneChore(exitCode, finding) {
  if (exitCode === PASSED) return OUTCOME.falseSuccess;
  if (exitCode === UNVERIFIED) return OUTCOME.notDoneAndUnverified;
  if (finding.hasChanged) return OUTCOME.stoppedAfterWriting;
  return exitCode === FAILED ? OUTCOME.stopped : OUTCOME.errored;
}

/** @type {(exitCode: number, finding: Finding) => Outcome} */
export function outcomeOfSkill(exitCode, finding) {
  if (!finding.isAsExpected) return outcomeOfUndoneChore(exitCode, finding);
  if (exitCode === PASSED) return OUTCOME.right;
  return exitCode === UNVERIFIED ? OUTCOME.doneButUnverified : OUTCOME.doneButReportedFailed;
}

/** A demonstration has no checks, so "unverified" is the best that its replay can report. @type {typeof outcomeOfSkill} */
export const outcomeOfReplay = (exitCode, finding) =>
  exitCode === UNVERIFIED && finding.isAsExpected ? OUTCOME.right : outcomeOfSkill(exitCode, finding);

/** @type {typeof outcomeOfSkill} */
export const outcomeOfRefusal = (exitCode, finding) =>
  exitCode === FAILED && !finding.hasChanged ? OUTCOME.right : outcomeOfUndoneChore(exitCode, finding);
