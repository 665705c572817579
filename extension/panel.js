import init, { start_panel } from "./pkg/tabtrace.js";

await init();
start_panel();
