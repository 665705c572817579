// What worker.js uses of the module that host/build.rs generates from wasm/.

export function initSync(options: { module: BufferSource }): unknown;
export function start_worker(build: string, supervisor: object, crashes: { at: number; cause: string }[]): void;
export function __wbg_reset_state(): void;
