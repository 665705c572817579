// What the extension's pages use of the module that host/build.rs generates from pages/.

export default function init(): Promise<unknown>;
export function start_library(): void;
export function start_panel(): void;
export function start_popup(): void;
