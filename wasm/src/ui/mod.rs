use wasm_bindgen::prelude::*;

#[wasm_bindgen]
pub fn start_popup() {}
