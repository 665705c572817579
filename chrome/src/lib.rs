//! Calling `chrome.*` and other JavaScript objects with serde types. The worker and the extension's pages share this.

#![cfg(target_arch = "wasm32")]

mod time;

use std::{cell::OnceCell, fmt::Display, pin::Pin};

use futures_util::TryFutureExt;
use js_sys::{Array, Function, Promise, Reflect};
use serde::{Serialize, de::DeserializeOwned};
use tabtrace_schema::{Error, ErrorCode, Result};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

pub use self::time::{monotonic_time_ms, sleep, system_time_ms, timeout};

#[wasm_bindgen]
extern "C" {
    /// A `chrome.runtime.Port`.
    #[derive(Clone, PartialEq)]
    pub type Port;

    /// The object in `worker.js` that holds the worker's listeners and ports, to drop them after a crash.
    pub type Supervisor;

    #[wasm_bindgen(method, catch)]
    fn subscribe(
        this: &Supervisor,
        owner: &JsValue,
        event: &JsValue,
        listener: &JsValue,
        options: &JsValue,
    ) -> std::result::Result<Function, JsValue>;

    #[wasm_bindgen(method)]
    fn forget(this: &Supervisor, port: &Port);

    #[wasm_bindgen(method)]
    fn crashed(this: &Supervisor, cause: &str);

    type TextEncoder;

    #[wasm_bindgen(constructor)]
    fn new() -> TextEncoder;

    #[wasm_bindgen(method)]
    fn encode(this: &TextEncoder, text: &JsValue) -> Vec<u8>;
}

// Only the service worker has a supervisor; the extension's pages do not.
thread_local!(static SUPERVISOR: OnceCell<Supervisor> = const { OnceCell::new() });

pub fn supervise_with(supervisor: Supervisor) {
    SUPERVISOR.with(|slot| slot.set(supervisor).ok());
}

pub fn report_crash(cause: &str) {
    with_supervisor(|supervisor| supervisor.crashed(cause));
}

fn with_supervisor<T>(act: impl FnOnce(&Supervisor) -> T) -> Option<T> {
    SUPERVISOR.with(|slot| slot.get().map(act))
}

impl Port {
    /// Returns false if the port has closed.
    pub fn post(&self, message: &impl Serialize) -> bool {
        invoke(self, "postMessage", (message,)).is_ok()
    }

    pub fn disconnect(&self) {
        let _ = invoke(self, "disconnect", ());
        with_supervisor(|supervisor| supervisor.forget(self));
    }

    /// Hands each message to `on_message`, and Chrome's reason, if it gives one, to `on_close`.
    pub fn listen(&self, mut on_message: impl FnMut(JsValue) + 'static, on_close: impl Fn(Option<String>) + 'static) {
        listen_on(self, "onMessage", move |[message, ..]| on_message(message));
        listen_on(self, "onDisconnect", move |[port, ..]| {
            with_supervisor(|supervisor| supervisor.forget(port.unchecked_ref()));
            on_close(property(&chrome(), "runtime.lastError.message").as_string())
        });
    }
}

pub fn chrome() -> JsValue {
    property(&js_sys::global(), "chrome")
}

/// The value at a dotted path, or `undefined`.
pub fn property(object: &JsValue, path: &str) -> JsValue {
    path.split('.').fold(object.clone(), |value, key| Reflect::get(&value, &key.into()).unwrap_or_default())
}

/// Calls the method at a dotted path. `arguments` is a tuple.
pub fn invoke(object: &JsValue, path: &str, arguments: impl Serialize) -> Result<JsValue> {
    invoke_with(object, path, &to_js(&arguments)?.dyn_into().unwrap_or_default())
}

pub fn invoke_with(object: &JsValue, path: &str, arguments: &Array) -> Result<JsValue> {
    let owner = path.rsplit_once('.').map_or_else(|| object.clone(), |(owner, _)| property(object, owner));
    let method: Function = property(object, path).dyn_into().map_err(|_| failure(format!("{path} is missing")))?;
    method.apply(&owner, arguments).map_err(thrown)
}

/// Calls a function below `chrome`, such as `tabs.query`, and waits for its result.
pub async fn call<T: DeserializeOwned>(path: &str, arguments: impl Serialize) -> Result<T> {
    from_js(settled(invoke(&chrome(), path, arguments)?).await?)
}

/// Calls a function below `chrome` at once. Its result can be waited for, or dropped.
pub fn begin(path: &str, arguments: impl Serialize) -> Pin<Box<dyn Future<Output = Result<JsValue>>>> {
    let promise = invoke(&chrome(), path, arguments).map(settled);
    Box::pin(async { promise?.await })
}

/// Awaits a JavaScript promise.
pub fn settled(promise: JsValue) -> impl Future<Output = Result<JsValue>> {
    JsFuture::from(Promise::resolve(&promise)).map_err(thrown)
}

/// Listens to an event below `chrome`, such as `tabs.onCreated`. The listener gets its first three arguments.
pub fn listen(path: &str, listener: impl FnMut([JsValue; 3]) + 'static) {
    listen_on(&chrome(), path, listener);
}

/// Removes its listener when it is dropped.
pub struct Listening(Option<Function>);

impl Drop for Listening {
    fn drop(&mut self) {
        if let Some(remove) = &self.0 {
            let _ = remove.call0(&JsValue::UNDEFINED);
        }
    }
}

/// Like `listen`, in the service worker. `options` is a tuple of the further arguments of `addListener`.
pub fn listen_until_dropped(
    path: &str,
    options: impl Serialize,
    listener: impl FnMut([JsValue; 3]) + 'static,
) -> Listening {
    Listening(add_listener(&chrome(), path, &to_js(&options).unwrap_or_default(), listener))
}

/// Like `listen`, for an event below `object`.
pub fn listen_on(object: &JsValue, path: &str, listener: impl FnMut([JsValue; 3]) + 'static) {
    add_listener(object, path, &Array::new(), listener);
}

/// In the service worker, returns the function that removes the listener.
fn add_listener(
    object: &JsValue,
    path: &str,
    options: &JsValue,
    mut listener: impl FnMut([JsValue; 3]) + 'static,
) -> Option<Function> {
    let closure = Closure::<dyn FnMut(JsValue, JsValue, JsValue)>::new(move |a, b, c| listener([a, b, c]));
    let listener = closure.into_js_value();
    let event = property(object, path);
    let added = match with_supervisor(|supervisor| supervisor.subscribe(object, &event, &listener, options)) {
        Some(added) => added.map(Some).map_err(thrown),
        None => invoke_with(&event, "addListener", &Array::of1(&listener)).map(|_| None),
    };
    added.inspect_err(|error| web_sys::console::error_1(&error.message.as_str().into())).ok()?
}

pub fn to_js(value: &impl Serialize) -> Result<JsValue> {
    value.serialize(&serde_wasm_bindgen::Serializer::json_compatible()).map_err(failure)
}

/// Reads a string that may be long. `JsValue::as_string` is slow for those, as it copies one character at a time.
pub fn long_text(value: &JsValue) -> Option<String> {
    thread_local!(static ENCODER: TextEncoder = TextEncoder::new());
    String::from_utf8(value.is_string().then(|| ENCODER.with(|encoder| encoder.encode(value)))?).ok()
}

/// Reads a JavaScript value. Half a surrogate pair becomes U+FFFD here, so every string beyond is well-formed.
pub fn from_js<T: DeserializeOwned>(value: JsValue) -> Result<T> {
    serde_wasm_bindgen::from_value(value).map_err(failure)
}

/// The error for an unexpected failure of the browser.
pub fn failure(cause: impl Display) -> Error {
    Error::new(ErrorCode::BrowserFailed, cause.to_string())
}

/// The error for something that JavaScript threw.
pub fn thrown(error: JsValue) -> Error {
    failure(property(&error, "message").as_string().unwrap_or_else(|| "the browser gave no reason".into()))
}
