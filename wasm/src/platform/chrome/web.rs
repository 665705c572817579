//! The worker's own `fetch`.

use js_sys::{Array, Reflect, Uint8Array, global};
use serde_json::json;
use tabtrace_chrome::{invoke, invoke_with, property, settled, thrown, to_js};
use tabtrace_schema::Result;
use wasm_bindgen::JsCast;

use super::ChromePlatform;
use crate::platform::{FetchRequest, Pending, Web, failure};

impl Web for ChromePlatform {
    fn get_from_web(&self, request: FetchRequest) -> Pending<Vec<u8>> {
        Box::pin(get(request))
    }
}

async fn get(FetchRequest { url, sends_cookies, max_bytes, timeout_ms }: FetchRequest) -> Result<Vec<u8>> {
    let credentials = if sends_cookies { "include" } else { "omit" };
    let options = to_js(&json!({ "redirect": "error", "cache": "no-store", "credentials": credentials }))?;
    let signal = invoke(&global(), "AbortSignal.timeout", (timeout_ms as f64,))?;
    Reflect::set(&options, &"signal".into(), &signal).map_err(thrown)?;
    let response = settled(invoke_with(&global(), "fetch", &Array::of2(&url.into(), &options))?).await?;
    let reader = invoke(&response, "body.getReader", ())?;

    // The chunks stay in JavaScript until all are there, because a WASM module never gives memory back.
    let (mut chunks, mut size) = (Vec::new(), 0);
    while size <= max_bytes && property(&response, "ok").is_truthy() {
        let Ok(chunk) = property(&settled(invoke(&reader, "read", ())?).await?, "value").dyn_into::<Uint8Array>()
        else {
            let mut body = Vec::with_capacity(size);
            body.extend(chunks.iter().flat_map(Uint8Array::to_vec));
            return Ok(body);
        };
        size += chunk.length() as usize;
        chunks.push(chunk);
    }
    settled(invoke(&reader, "cancel", ())?).await?;
    Err(failure("the server refused the request, or its answer is too large"))
}
