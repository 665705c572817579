// A scripted model that files one claim in each conversation, under a name that no other conversation uses.

import { createServer } from "node:http";
import { text } from "node:stream/consumers";

import { listenOnLoopback } from "../chores/processes.mjs";

let conversations = 0;

/** @type {(request: string) => { name: string, input: object }} */
function nextCall(request) {
  const ref = (/** @type {string} */ name) => new RegExp(`${name}\\\\" [^\\\\]*?\\[ref=(e\\d+)\\]`).exec(request)?.[1];
  const calls = request.match(/"type":"tool_use"/g)?.length ?? 0;
  if (calls === 0) return { name: "type", input: { ref: ref("Claimant"), text: `attempt${++conversations}` } };
  if (calls === 1) return { name: "click", input: { ref: ref("Send") } };
  return { name: "done", input: { success: true, summary: "Sent" } };
}

const server = createServer(async (request, response) => {
  const call = { type: "tool_use", id: `call_${performance.now()}`.replace(".", "_"), ...nextCall(await text(request)) };
  const reply = { content: [call], stop_reason: "tool_use", usage: { input_tokens: 1, output_tokens: 1 } };
  response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(reply));
}).unref();

export const MODEL_URL = `http://127.0.0.1:${await listenOnLoopback(server)}`;
