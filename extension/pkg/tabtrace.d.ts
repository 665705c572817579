// What the extension's scripts use of the module that host/build.rs generates with wasm-bindgen.

export default function init(): Promise<unknown>;
export function initSync(options: { module: BufferSource }): unknown;
export function start_library(): void;
export function start_panel(): void;
export function start_popup(): void;
export function start_worker(build: string, supervisor: object, crashes: { at: number; cause: string }[]): void;
export function __wbg_reset_state(): void;
