import init, { start_panel } from "./pkg/pages.js";

await init();
start_panel();
