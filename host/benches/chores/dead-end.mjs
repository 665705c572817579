// A server on loopback that refuses everything. It is the apps' proxy and Tabtrace's model, so neither reaches the internet.

import { createServer } from "node:http";

import { listenOnLoopback } from "./processes.mjs";

const server = createServer((_, response) => response.writeHead(403).end("The benchmark stays on this machine.")).unref();

export const DEAD_END_URL = `http://127.0.0.1:${await listenOnLoopback(server)}`;
