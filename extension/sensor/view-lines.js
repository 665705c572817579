// Posts the lines of the page's view, but only when they have changed. Most inputs leave them as they were, and they are
// by far the largest part of a snapshot.

import { post } from "./port.js";

/** @type {{ lines: string[][], n: number } | null} */
let posted = null;

/**
 * Replaces the view's lines with the number of the message that has them.
 * @template {{ lines: string[][] }} View
 * @param {View} view
 */
export function withPostedLines({ lines, ...rest }) {
  if (!posted || posted.n === Infinity || !areSame(posted.lines, lines)) posted = { lines, n: post("lines", { lines }) };
  return posted.n === Infinity ? null : { ...rest, lines_from: posted.n };
}

/** A worker that configures the sensor may be a new one, which has none of the earlier lines. */
export function forgetPostedLines() {
  posted = null;
}

/** @type {(one: string[][], other: string[][]) => boolean} */
function areSame(one, other) {
  return one === other || (one.length === other.length && one.every((line, at) => line.length === other[at].length && line.every((text, part) => text === other[at][part])));
}
