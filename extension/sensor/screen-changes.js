// Tells the worker when the document may look different, so that it knows whether its last still is out of date.
// wasm/src/pixels/stills.rs decides when to take the next. While nobody is at work in the document, only the first
// change after each still is reported, so a page that changes by itself does not keep the worker awake.

import { onChanges } from "./dom-observer.js";
import { catchingErrors, on, onObject, onTrusted } from "./listeners.js";
import { send } from "./port.js";

const INTERVAL_MS = 100;
/** The user is taken to be at work for this long after any input, and after the page has begun to load. */
const ATTENTION_MS = 3000;

let isWanted = false;
let lastChange = 0;
/** The time of the first change since the last notice. */
let firstChange = 0;
let lastAttention = window === top ? Date.now() : 0;
/** The last notice. */
let reported = { ts: 0, is_attended: true };
/** No change since the last still has been reported. */
let isFirst = true;
let timer = 0;

export function listenForScreenChanges() {
  onChanges(noteScreenChange);
  for (const type of /** @type {const} */ (["input", "scroll", "resize", "toggle", "transitionend", "animationend"])) on(type, noteScreenChange);
  // The load event of an image does not reach the window.
  onObject(document, "load", noteScreenChange);
  for (const type of /** @type {const} */ (["pointermove", "pointerdown", "keydown", "beforeinput", "wheel"])) {
    onTrusted(type, () => {
      lastAttention = Date.now();
      report();
    });
  }
}

/** @param {boolean} wanted */
export function setReportingChanges(wanted) {
  isFirst ||= !isWanted;
  isWanted = wanted;
  report();
}

/** @param {number} ts The time of a change that has only now come to light. */
export function noteEarlierScreenChange(ts) {
  if (isWanted) send({ screen_change: { since: ts, ts, is_attended: true } });
}

function noteScreenChange() {
  lastChange = Date.now();
  firstChange ||= lastChange;
  report();
}

/** Call this when a still is asked for, and when it has come. A change from just before it may be missing from it, and so is reported too. */
export function restartScreenChanges() {
  isFirst = true;
  report();
  isFirst = true;
}

function report() {
  if (!isWanted || timer) return;
  const is_attended = Date.now() - lastAttention < ATTENTION_MS;
  const isNews = lastChange > reported.ts ? is_attended || isFirst : is_attended && !reported.is_attended;
  if (!isNews) return;
  reported = { ts: lastChange, is_attended };
  isFirst = false;
  send({ screen_change: { since: firstChange || lastChange, ...reported } });
  firstChange = 0;
  timer = setTimeout(catchingErrors(endPause), INTERVAL_MS);
}

function endPause() {
  timer = 0;
  report();
}
