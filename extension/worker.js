// Starts synchronously: Chrome hands the event that woke the worker only to listeners that exist by the end of this
// script, so the module's bytes are inlined and not fetched.
import { BUILD, WASM_BASE64 } from "./pkg/inline.js";
import { initSync, start_worker } from "./pkg/tabtrace.js";

const binary = atob(WASM_BASE64);
const module = new Uint8Array(binary.length);
for (let i = 0; i < binary.length; i++) module[i] = binary.charCodeAt(i);
initSync({ module });
start_worker(BUILD);
