use wasm_bindgen::prelude::*;

#[wasm_bindgen]
pub fn start_worker(_build: String) {}
