// The timed part of peers.py. It reads its plan from standard input, and prints every sample.

import { json } from "node:stream/consumers";

import { callers } from "./callers.mjs";
import { driving } from "./driving.mjs";
import { encoders } from "./encoders.mjs";
import { footprint, idle } from "./footprint.mjs";
import { huge } from "./huge.mjs";
import { recording, resting } from "./recording.mjs";
import { skill } from "./skill.mjs";

// Each browser and daemon that is started adds a listener that ends it.
process.setMaxListeners(0);

const MEASURES = { recording, resting, encoders, footprint, idle, driving, huge, callers, skill };

const plan = await json(process.stdin);
const samples = {};
for (const name of plan.measures) {
  console.warn(`Measuring: ${name}`);
  await MEASURES[name](plan, (measure, tool, value) => ((samples[measure] ??= {})[tool] ??= []).push(value));
}
process.stdout.write(`${JSON.stringify(samples)}\n`, () => process.exit());
