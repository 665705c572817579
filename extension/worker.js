// Starts the WASM module in the service worker, and restarts it after a panic.
//
// The start is synchronous, with the module's bytes inlined rather than fetched, because Chrome delivers the event that
// woke the worker only to listeners that exist by the end of this script.
//
// A panic leaves the module unusable. A service worker cannot end itself
// (https://github.com/w3c/webextensions/issues/311), and reloading the extension would lose the recording. So this
// script tracks the module's listeners and ports, drops them as if the worker had been killed, and starts a new
// instance. The Rust code in wasm/src/worker/ decides how to recover.
import { BUILD, wasmBase64 } from "./pkg/inline.js";
import { __wbg_reset_state as resetInstance, initSync, start_worker } from "./pkg/worker.js";
import { relayPorts } from "./relay-ports.js";

const CRASHES_KEPT = 20;
/** Part of the error that wasm-bindgen throws when a timer or a promise calls back into a replaced instance. */
const STALE_CALLBACK = "previous WASM instance";

/** @typedef {(...parameters: unknown[]) => void} Listener */
/** @typedef {{ addListener(listener: Listener, ...options: unknown[]): void, removeListener(listener: Listener): void }} ChromeEvent */

/** @type {{ at: number, cause: string }[]} */
const crashes = [];
/** @type {Set<() => void>} The function that removes each listener. */
const subscriptions = new Set();
/** @type {Set<chrome.runtime.Port>} */
const ports = new Set();
let hasCrashed = false;

const supervisor = {
  /**
   * @param {typeof chrome | chrome.runtime.Port} owner
   * @param {ChromeEvent} event
   * @param {Listener} listener
   * @param {unknown[]} options The further arguments of `addListener`.
   * @returns {() => void} Removes the listener.
   */
  subscribe(owner, event, listener, options) {
    /** @type {Listener} Chrome swallows what a listener throws, so no `error` event would follow. */
    const guarded = (...parameters) => {
      try {
        listener(...parameters);
      } catch (error) {
        onUncaught(error);
      }
    };
    const remove = () => {
      subscriptions.delete(remove);
      event.removeListener(guarded);
    };
    event.addListener(guarded, ...options);
    if ("postMessage" in owner) ports.add(owner);
    else subscriptions.add(remove);
    return remove;
  },

  /** @param {chrome.runtime.Port} port */
  forget(port) {
    ports.delete(port);
  },

  /** @param {string} cause */
  crashed(cause) {
    if (hasCrashed) return;
    hasCrashed = true;
    console.error(`Tabtrace's worker crashed, and starts again: ${cause}`);
    crashes.push({ at: performance.now(), cause });
    crashes.splice(0, crashes.length - CRASHES_KEPT);
    // A microtask runs after the crashed instance has left the stack, and before the next event.
    queueMicrotask(restart);
  },
};

/** @param {unknown} error Its message is not logged, as it may quote a page. */
function onUncaught(error) {
  if (!String(error).includes(STALE_CALLBACK)) supervisor.crashed(`uncaught ${error instanceof Error ? error.name : "exception"}`);
}

function restart() {
  for (const remove of subscriptions) remove();
  for (const port of ports) port.disconnect();
  ports.clear();
  resetInstance();
  hasCrashed = false;
  start_worker(BUILD, supervisor, crashes);
}

addEventListener("error", (event) => {
  event.preventDefault();
  onUncaught(event.error);
});
addEventListener("unhandledrejection", (event) => {
  if (String(event.reason).includes(STALE_CALLBACK)) event.preventDefault();
});

Object.assign(globalThis, { relayPorts });
initSync({ module: Uint8Array.fromBase64(wasmBase64()) });
start_worker(BUILD, supervisor, crashes);
