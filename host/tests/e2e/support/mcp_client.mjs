// The official MCP client, started on the command in the arguments. It takes `[method, parameters]` on each line of
// standard input, and answers each with a line.

import { createInterface } from "node:readline";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [command, ...args] = process.argv.slice(2);
const client = new Client({ name: "tabtrace-tests", version: "0" });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));

for await (const line of createInterface({ input: process.stdin })) {
  const [method, parameters] = JSON.parse(line);
  try {
    process.stdout.write(`${JSON.stringify(await client[method](parameters ?? undefined))}\n`);
  } catch (error) {
    process.stdout.write(`${JSON.stringify({ thrown: String(error) })}\n`);
  }
}
await client.close();
