//! JavaScript's clocks and timers.

use std::pin::pin;

use futures_util::{
    FutureExt,
    future::{Either, select},
};
use js_sys::{Date, Function, Promise};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = performance, js_name = now)]
    fn performance_now() -> f64;

    #[wasm_bindgen(js_name = setTimeout)]
    fn set_timeout(callback: &Function, ms: f64);
}

/// Milliseconds since the Unix epoch.
pub fn system_time_ms() -> i64 {
    Date::now() as i64
}

/// Milliseconds since an arbitrary moment, on a clock that is never set.
pub fn monotonic_time_ms() -> i64 {
    performance_now() as i64
}

/// The timer starts at once, and not when the future is first polled.
pub fn sleep(ms: i64) -> impl Future<Output = ()> {
    JsFuture::from(Promise::new(&mut |resolve, _| set_timeout(&resolve, ms as f64))).map(drop)
}

/// Returns the output of `future`, or `None` if it takes longer than `ms`.
pub async fn timeout<T>(ms: i64, future: impl Future<Output = T>) -> Option<T> {
    match select(pin!(future), pin!(sleep(ms))).await {
        Either::Left((output, _)) => Some(output),
        Either::Right(_) => None,
    }
}
