// What host/build.rs writes into inline.js.

export const BUILD: string;
export const WASM_BASE64: string;
