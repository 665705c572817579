// Starts synchronously: Chrome hands the event that woke the worker only to listeners that exist by the end of this
// script, so the module's bytes are inlined and not fetched.
import { BUILD, WASM_BASE64 } from "./pkg/inline.js";
import { initSync, start_worker } from "./pkg/tabtrace.js";

initSync({ module: Uint8Array.fromBase64(WASM_BASE64) });
start_worker(BUILD);
