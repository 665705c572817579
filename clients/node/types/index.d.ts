import type { ElementHandle, Page } from "playwright-core";

export interface ConnectOptions {
  /** The daemon's address. Defaults to `TABTRACE_URL`, or else the one that `tabtrace token` prints. */
  url?: string;
  /** The daemon's token. Defaults to `TABTRACE_TOKEN`, or else the one that `tabtrace token` prints. */
  token?: string;
  /** The browser profile to use if several are connected. Defaults to `TABTRACE_PROFILE`. */
  profile?: string;
  /** The `tabtrace` program, if it is not on the `PATH`. */
  program?: string;
}

/** Connects to the daemon. Fails if no browser is connected to it. */
export function connect(url?: string | ConnectOptions): Promise<Client>;

export interface Client {
  /** Returns the page with this name, opening it if necessary. The page outlives this process. */
  page(name: string, options?: { viewport?: { width: number; height: number } }): Promise<Page>;
  /** The names of all pages. */
  list(): Promise<string[]>;
  close(name: string): Promise<void>;
  /** Disconnects this client. The browser and its pages stay open. */
  disconnect(): Promise<void>;
  /** Starts a video of the page. */
  startRecording(name: string, options?: RecordingOptions): Promise<void>;
  /** Stops the video, and resolves once its files are written. */
  stopRecording(name: string): Promise<Recording>;
  getRecordingStatus(name: string): Promise<RecordingStatus>;
  getConsoleLogs(name: string): Promise<ConsoleLog[]>;
  clearConsoleLogs(name: string): Promise<void>;
  /** Returns the page as redacted YAML, with a ref for every interactive element. */
  getAISnapshot(name: string): Promise<string>;
  /** Returns the element for a snapshot's ref, such as `e3`. Fails with `stale_ref` if the element is gone. */
  selectSnapshotRef(name: string, ref: string): Promise<ElementHandle>;
  /** Runs the built-in agent on a task, starting in this page. */
  run(name: string, task: string, options?: RunOptions): Promise<RunResult>;
  /** Calls any REST route. Resolves to the reply, or rejects with its error. */
  request(method: "GET" | "POST" | "DELETE", path: string, input?: Record<string, unknown>): Promise<any>;
}

export interface RecordingOptions {
  /** 1280 by default. */
  maxWidth?: number;
  /** 720 by default. */
  maxHeight?: number;
  /** The JPEG quality of each frame; 80 by default. */
  quality?: number;
  everyNthFrame?: number;
  captureConsoleLogs?: boolean;
  extractKeyFrames?: boolean;
  /** 5 by default. */
  keyFrameCount?: number;
}

export interface Recording {
  /** Null if ffmpeg is missing, which `note` then explains. */
  videoPath: string | null;
  durationMs: number;
  frameCount: number;
  consoleLogs: ConsoleLog[];
  keyFramePaths: string[];
  summaryPath: string | null;
  note: string | null;
}

export interface RecordingStatus {
  isRecording: boolean;
  startedAt: string | null;
  frameCount: number;
  note: string | null;
}

export interface ConsoleLog {
  timestamp: string;
  level: "debug" | "log" | "info" | "warn" | "error";
  text: string;
  url: string;
}

export interface RunOptions {
  model?: string;
  maxCycles?: number;
  maxConsecutiveErrors?: number;
  maxSnapshotChars?: number;
  settleTimeMs?: number;
  apiTimeoutMs?: number;
  /** These can lower the limits in `config.toml`, and never raise them. */
  budget?: {
    maxCycles?: number;
    maxTokens?: number;
    maxCostUSD?: number;
    /** Another name for `maxCostUSD`. */
    maxEstimatedCostUSD?: number;
    maxDurationMs?: number;
  };
  safety?: {
    readOnlyMode?: boolean;
    /** Regular expressions for URLs that the run may not visit. */
    blockedURLPatterns?: string[];
    /** Origins that the run may use in addition to that of its first page. */
    allowedOrigins?: string[];
  };
  /** Final checks, which decide the verdict. */
  expect?: { url?: string[]; title?: string[]; text?: string[]; element?: string[]; data?: string[]; judge?: boolean };
  /** A JSON Schema that `extractedData` has to fit. */
  schema?: object;
  /** Aborting stops the run, which then resolves with the reason `user_stop`. */
  signal?: AbortSignal;
}

export interface RunResult {
  /** True if the run passed its checks, or has no checks and the agent reports that it is done. */
  success: boolean;
  summary: string;
  cycles: number;
  extractedData?: any;
  budgetUsed: {
    cycles: number;
    estimatedTokens: number;
    /** Null where the model's price is unknown. */
    estimatedCostUSD: number | null;
    durationMs: number;
  };
  /** The recording's id, as `tabtrace report` takes it. */
  sessionId: string;
  status: "passed" | "failed" | "unverified" | "errored";
  reason: string;
  checks: { kind: string; expected: string; actual: string; passed: boolean | null; decides: boolean }[];
}

/** A wrapper around `client.run` that keeps one set of options. */
export class PerceptionLoop {
  constructor(options?: RunOptions);
  run(client: Client, name: string, task: string): Promise<RunResult>;
}

/**
 * Waits until the page has loaded and its requests have been idle for a moment. A timeout is not an error: `success`
 * says whether the page became idle within `timeout`, which is 10,000 ms by default.
 */
export function waitForPageLoad(page: Page, options?: { timeout?: number }): Promise<{ success: boolean; waitTimeMs: number }>;

export class TabtraceError extends Error {
  constructor(code: string, message: string, evidence?: unknown);
  /** A stable code, such as `page_not_found`. */
  code: string;
  evidence?: unknown;
}
