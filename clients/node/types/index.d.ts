import type { ElementHandle, Page } from "playwright-core";

export interface ConnectOptions {
  /** The daemon's address. By default `TABTRACE_URL`, or else what `tabtrace token` gives. */
  url?: string;
  /** By default `TABTRACE_TOKEN`, or else what `tabtrace token` gives. */
  token?: string;
  /** The browser profile, where several are connected. By default `TABTRACE_PROFILE`. */
  profile?: string;
  /** The `tabtrace` program, if it is not on the `PATH`. */
  program?: string;
}

/** Fails if no browser is connected to the daemon. */
export function connect(url?: string | ConnectOptions): Promise<Client>;

export interface Client {
  /** The page of this name, which is opened if there is none. It outlives this process. */
  page(name: string, options?: { viewport?: { width: number; height: number } }): Promise<Page>;
  /** The names of all pages. */
  list(): Promise<string[]>;
  close(name: string): Promise<void>;
  /** The browser and its pages stay open. */
  disconnect(): Promise<void>;
  /** Begins a video of the page. */
  startRecording(name: string, options?: RecordingOptions): Promise<void>;
  /** Returns once the files are written. */
  stopRecording(name: string): Promise<Recording>;
  getRecordingStatus(name: string): Promise<RecordingStatus>;
  getConsoleLogs(name: string): Promise<ConsoleLog[]>;
  clearConsoleLogs(name: string): Promise<void>;
  /** The page as redacted YAML, with a ref for all that can be used. */
  getAISnapshot(name: string): Promise<string>;
  /** The element behind a ref of a snapshot, such as `e3`. Fails with `stale_ref` if it has gone. */
  selectSnapshotRef(name: string, ref: string): Promise<ElementHandle>;
  /** Has the built-in agent do a task, beginning in the page. */
  run(name: string, task: string, options?: RunOptions): Promise<RunResult>;
  /** Any REST route. Gives the reply, or fails with its error. */
  request(method: "GET" | "POST" | "DELETE", path: string, input?: Record<string, unknown>): Promise<any>;
}

export interface RecordingOptions {
  /** 1280 by default. */
  maxWidth?: number;
  /** 720 by default. */
  maxHeight?: number;
  /** Of each frame's JPEG; 80 by default. */
  quality?: number;
  everyNthFrame?: number;
  captureConsoleLogs?: boolean;
  extractKeyFrames?: boolean;
  /** 5 by default. */
  keyFrameCount?: number;
}

export interface Recording {
  /** Null without ffmpeg, and then `note` says so. */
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
    /** Regular expressions. */
    blockedURLPatterns?: string[];
    /** Beside that of the page in which it begins. */
    allowedOrigins?: string[];
  };
  /** Final checks, which give the verdict. */
  expect?: { url?: string[]; title?: string[]; text?: string[]; element?: string[]; data?: string[]; judge?: boolean };
  /** A JSON Schema that `extractedData` has to fit. */
  schema?: object;
  /** Stops the run, which then gives a result with the reason `user_stop`. */
  signal?: AbortSignal;
}

export interface RunResult {
  /** It has passed its checks; or there are none, and the agent says that it is done. */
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
  /** For `tabtrace report`. */
  sessionId: string;
  status: "passed" | "failed" | "unverified" | "errored";
  reason: string;
  checks: { kind: string; expected: string; actual: string; passed: boolean | null; decides: boolean }[];
}

/** `client.run`, with options that are given once. */
export class PerceptionLoop {
  constructor(options?: RunOptions);
  run(client: Client, name: string, task: string): Promise<RunResult>;
}

/**
 * Waits until the page has loaded and no request has ended for a moment. A page that never rests is no error.
 * Gives whether it came to rest within `timeout`, which is 10,000 ms by default.
 */
export function waitForPageLoad(page: Page, options?: { timeout?: number }): Promise<{ success: boolean; waitTimeMs: number }>;

export class TabtraceError extends Error {
  constructor(code: string, message: string, evidence?: unknown);
  /** Stable, such as `page_not_found`. */
  code: string;
  evidence?: unknown;
}
