// Finds the daemon and calls its REST routes.

import { execFile } from "node:child_process";
import { promisify } from "node:util";

import { TabtraceError } from "./error.js";

const LOCAL_HOSTS = ["127.0.0.1", "localhost"];

export class Daemon {
  #url;
  #token;

  /**
   * @param {URL} url
   * @param {string} token
   * @param {string | undefined} profile
   */
  constructor(url, token, profile) {
    this.#url = url;
    this.#token = token;
    this.profile = profile;
  }

  /** @param {import("../types/index.js").ConnectOptions} options */
  static async find({ url, token, profile = process.env.TABTRACE_PROFILE || undefined, program = "tabtrace" }) {
    const asked = url === undefined ? undefined : localAddress(url);
    if (token && asked) return new Daemon(asked, token, profile);
    const { TABTRACE_URL, TABTRACE_TOKEN } = process.env;
    const known = TABTRACE_URL && TABTRACE_TOKEN ? { url: TABTRACE_URL, token: TABTRACE_TOKEN } : await readToken(program);
    const own = localAddress(known.url);
    // Never send the daemon's token to another port, where some other program may be listening.
    if (asked && asked.port !== own.port) {
      throw new TabtraceError("invalid_input", `Tabtrace is at ${own.origin}, not ${asked.origin}. Leave the address out, or give its token too.`);
    }
    return new Daemon(own, token ?? known.token, profile);
  }

  get cdpUrl() {
    const query = new URLSearchParams({ token: this.#token, ...(this.profile && { profile: this.profile }) });
    return `ws://${this.#url.host}/cdp?${query}`;
  }

  /** @type {import("../types/index.js").Client["request"]} */
  async request(method, path, input = {}) {
    if (!path.startsWith("/")) throw new TabtraceError("invalid_input", `A route begins with a slash, and ${JSON.stringify(path)} does not.`);
    const address = new URL(this.#url.origin + path);
    const given = Object.entries(input).filter(([, value]) => value !== undefined);
    if (method !== "POST") for (const [name, value] of given) address.searchParams.set(name, String(value));
    const body = method === "POST" ? { body: JSON.stringify(input) } : {};
    const response = await fetch(address, { method, headers: { authorization: `Bearer ${this.#token}` }, ...body }).catch((error) => {
      throw new TabtraceError("daemon_unavailable", `Tabtrace does not answer at ${this.#url.origin} (${error.cause?.code ?? error.message}). Connect again.`);
    });
    /** @type {any} */
    const reply = await response.json().catch(() => {
      throw new TabtraceError("invalid_input", `${method} ${path} gives no JSON (status ${response.status}).`);
    });
    if (!response.ok) throw new TabtraceError(reply.code, reply.error, reply.evidence);
    return reply;
  }
}

/** @param {string} text */
function localAddress(text) {
  const url = URL.canParse(text) ? new URL(text) : null;
  if (url?.protocol === "http:" && LOCAL_HOSTS.includes(url.hostname)) return url;
  throw new TabtraceError("invalid_input", `${JSON.stringify(text)} is no address of Tabtrace, which looks like http://127.0.0.1:3456.`);
}

/**
 * Gets the daemon's address and token from `tabtrace token`, which starts the daemon if necessary.
 * @param {string} program
 * @returns {Promise<{ url: string, token: string }>}
 */
async function readToken(program) {
  const { stdout } = await promisify(execFile)(program, ["--json", "token"]).catch((error) => {
    if (error.stdout?.startsWith("{")) return error;
    throw new TabtraceError("not_installed", `Cannot run ${program} (${error.code}). Put Tabtrace on the PATH, or give its path as \`program\`.`);
  });
  const reply = JSON.parse(stdout);
  if (!reply.success) throw new TabtraceError(reply.code, reply.error);
  return reply;
}
