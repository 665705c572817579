// The official MCP client, started on the command in the arguments. It takes `[method, parameters]` on each line of
// standard input, and answers each with a line.

import { createInterface } from "node:readline";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [command, ...args] = process.argv.slice(2);
const client = new Client({ name: "tabtrace-tests", version: "0" });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));

/** The tool call that was begun last, and the progress that it has reported. */
let begun = { abort: new AbortController(), progress: [], result: Promise.resolve() };
const OWN_METHODS = {
  beginTool(parameters) {
    const [abort, progress] = [new AbortController(), []];
    const options = { signal: abort.signal, onprogress: ({ message }) => progress.push(message) };
    begun = { abort, progress, result: client.callTool(parameters, undefined, options).catch((error) => ({ thrown: String(error) })) };
  },
  cancelTool: () => begun.abort.abort(),
  toolProgress: () => begun.progress,
  toolResult: () => begun.result,
};

for await (const line of createInterface({ input: process.stdin })) {
  const [method, parameters] = JSON.parse(line);
  try {
    const answer = method in OWN_METHODS ? OWN_METHODS[method](parameters) : client[method](parameters ?? undefined);
    process.stdout.write(`${JSON.stringify((await answer) ?? null)}\n`);
  } catch (error) {
    process.stdout.write(`${JSON.stringify({ thrown: String(error) })}\n`);
  }
}
await client.close();
