import init, { start_library } from "./pkg/pages.js";

await init();
start_library();
