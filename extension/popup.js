import init, { start_popup } from "./pkg/tabtrace.js";

await init();
start_popup();
