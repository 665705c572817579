import init, { start_popup } from "./pkg/pages.js";

await init();
start_popup();
