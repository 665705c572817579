import init, { start_library } from "./pkg/tabtrace.js";

await init();
start_library();
