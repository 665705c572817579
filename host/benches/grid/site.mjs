// The app that the series work in, which is their judge: it keeps every claim that it receives, and from which node.

import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

import { listenOnLoopback } from "../chores/processes.mjs";

/** @typedef {{ name: string, receipt: string, node: string }} Claim */

export const PASSWORD = "made-up-Password-4";
export const SESSION = "made-up-session-5";
const ANSWER_MS = 500;

const LOGIN = `<title>Sign in</title><form method=post action=/login><label>Password <input type=password name=password></label><button>Sign in</button></form>`;
const FORM = `<title>Claims</title><h1>New claim</h1>
<label>Claimant <input id=claimant></label> <label>Receipt <input id=receipt type=file></label> <button id=send>Send</button>
<p id=said role=status></p><a id=copy hidden>Confirmation</a>
<script>send.onclick = async () => {
  const body = JSON.stringify({ name: claimant.value, receipt: (await receipt.files[0]?.text()) ?? "" });
  await fetch("/claims", { method: "POST", headers: { "content-type": "application/json" }, body });
  said.append("Claim received");
  Object.assign(copy, { hidden: false, href: "/confirmation?name=" + claimant.value });
}</script>`;

export class Site {
  /** @type {Claim[]} */
  claims = [];
  /** Called when a claim has been stored and is not yet answered. @type {(claim: Claim) => void} */
  onClaim = () => {};
  url = "";
  #server = createServer((request, response) => void this.#answer(request, response).catch(() => response.destroy()));

  async start() {
    this.url = `http://127.0.0.1:${await listenOnLoopback(this.#server)}`;
    return this;
  }

  async stop() {
    this.#server.closeAllConnections();
    await once(this.#server.close(), "close");
  }

  /** @type {(request: import("node:http").IncomingMessage, response: import("node:http").ServerResponse) => Promise<unknown>} */
  async #answer(request, response) {
    const { pathname, searchParams } = new URL(request.url ?? "/", this.url);
    const body = await text(request);
    const page = (/** @type {string} */ html) => response.writeHead(200, { "content-type": "text/html" }).end(`<!doctype html>${html}`);
    if (pathname === "/login" && body === `password=${PASSWORD}`) {
      return response.writeHead(303, { location: "/", "set-cookie": `session=${SESSION}; HttpOnly` }).end();
    }
    if (pathname === "/login") return page(LOGIN);
    if (request.headers.cookie !== `session=${SESSION}`) return response.writeHead(303, { location: "/login" }).end();
    if (pathname === "/confirmation") {
      const headers = { "content-type": "text/plain", "content-disposition": "attachment; filename=confirmation.txt" };
      return response.writeHead(200, headers).end(searchParams.get("name"));
    }
    if (pathname !== "/claims") return page(FORM);
    const claim = { ...JSON.parse(body), node: request.headers["user-agent"] };
    this.claims.push(claim);
    this.onClaim(claim);
    await sleep(ANSWER_MS);
    return response.writeHead(200, { "content-type": "application/json" }).end("{}");
  }
}
