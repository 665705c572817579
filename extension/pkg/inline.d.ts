// What host/build.rs writes into inline.js.

export const BUILD: string;
export function wasmBase64(): string;
