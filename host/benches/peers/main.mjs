// The timed part of peers.py. It reads its plan from standard input, and prints every sample.

import { json } from "node:stream/consumers";

import { driving } from "./driving.mjs";
import { idle, recording } from "./recording.mjs";

const plan = await json(process.stdin);
const samples = {};
for (const name of plan.measures) {
  console.warn(`Measuring: ${name}`);
  await { driving, recording, idle }[name](plan, (measure, tool, value) => ((samples[measure] ??= {})[tool] ??= []).push(value));
}
process.stdout.write(`${JSON.stringify(samples)}\n`, () => process.exit());
