// Starts a run of the built-in agent, and polls it until it ends.

import { TabtraceError } from "./error.js";

/** @import { Client, RunOptions, RunResult } from "../types/index.js" */

const WAIT_MS = 60_000;

/** For each option, its field in `POST /runs`. */
const FIELDS = {
  model: "model",
  maxCycles: "max_cycles",
  maxConsecutiveErrors: "max_consecutive_errors",
  maxSnapshotChars: "max_snapshot_chars",
  settleTimeMs: "settle_time_ms",
  apiTimeoutMs: "api_timeout_ms",
  schema: "schema",
  budget: { maxCycles: "budget_cycles", maxTokens: "max_tokens", maxCostUSD: "max_cost_usd", maxEstimatedCostUSD: "max_cost_usd", maxDurationMs: "max_duration_ms" },
  safety: { readOnlyMode: "read_only", blockedURLPatterns: "block", allowedOrigins: "allow" },
  expect: { url: "expect_url", title: "expect_title", text: "expect_text", element: "expect_element", data: "expect_data", judge: "judge" },
};

/**
 * @param {import("./daemon.js").Daemon} daemon
 * @param {string} page
 * @param {string} task
 * @param {RunOptions} [options]
 * @returns {Promise<RunResult>}
 */
export async function run(daemon, page, task, { signal, ...options } = {}) {
  signal?.throwIfAborted();
  let progress = await daemon.request("POST", "/runs", { task, page, profile: daemon.profile, ...fieldsOf(options, FIELDS) });
  const path = `/runs/${progress.session_id}`;
  // A failure here can be ignored, since the polling request below then fails too.
  const stop = () => void daemon.request("POST", `${path}/cancel`).catch(() => {});
  if (signal?.aborted) stop();
  signal?.addEventListener("abort", stop);
  try {
    while (!progress.result) progress = await daemon.request("GET", path, { wait: WAIT_MS });
  } finally {
    signal?.removeEventListener("abort", stop);
  }
  const { success, summary, cycles, status, reason, extracted_data: data, budget_used: used } = progress.result;
  const budgetUsed = { cycles: used.cycles, estimatedTokens: used.estimated_tokens, estimatedCostUSD: used.estimated_cost_usd, durationMs: used.duration_ms };
  return { success, summary, cycles, extractedData: data ?? undefined, budgetUsed, sessionId: progress.session_id, status, reason, checks: progress.checks ?? [] };
}

/**
 * Maps options to request fields. An unknown option is an error, since it may be a misspelt budget or safety rule.
 * @param {object} options
 * @param {Record<string, string | Record<string, string>>} fields
 * @returns {Record<string, unknown>}
 */
function fieldsOf(options, fields) {
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  const entries = given.flatMap(([name, value]) => {
    if (!Object.hasOwn(fields, name)) throw new TabtraceError("invalid_input", `There is no option ${name}. There are: ${Object.keys(fields).join(", ")}.`);
    const field = fields[name];
    return typeof field === "string" ? [[field, value]] : Object.entries(fieldsOf(value, field));
  });
  return Object.fromEntries(entries);
}

export class PerceptionLoop {
  #options;

  /** @param {RunOptions} [options] */
  constructor(options) {
    this.#options = options;
  }

  /**
   * @param {Client} client
   * @param {string} name
   * @param {string} task
   */
  run(client, name, task) {
    return client.run(name, task, this.#options);
  }
}
