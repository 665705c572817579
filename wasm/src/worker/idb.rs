//! As much of IndexedDB as the outbox needs: three stores of JSON text.

use js_sys::{Array, Function, Promise};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;
use tabtrace_schema::{Error, ErrorCode, Result};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{IdbDatabase, IdbKeyRange, IdbRequest, IdbTransaction, IdbTransactionMode, WorkerGlobalScope};

use crate::chrome::{failure, from_js, property, thrown};

/// Keyed by session id.
pub const SESSIONS: &str = "sessions";
/// Keyed by `[session id, seq]`.
pub const EVENTS: &str = "events";
/// Keyed by `[session id, file]`.
pub const PICTURES: &str = "pictures";
const STORES: [&str; 3] = [SESSIONS, EVENTS, PICTURES];

pub struct Database(IdbDatabase);

/// Writes that take effect together or not at all.
pub struct Writes(IdbTransaction);

impl Database {
    pub async fn open() -> Result<Self> {
        let factory = js_sys::global().unchecked_into::<WorkerGlobalScope>().indexed_db().map_err(thrown)?;
        let request =
            factory.ok_or_else(|| failure("IndexedDB is missing"))?.open_with_u32("outbox", 1).map_err(thrown)?;
        let upgrading = request.clone();
        let upgrade = Closure::once_into_js(move || {
            let database: IdbDatabase = upgrading.result()?.unchecked_into();
            STORES.iter().try_for_each(|store| database.create_object_store(store).map(drop))
        });
        request.set_onupgradeneeded(Some(upgrade.unchecked_ref()));
        Ok(Self(result_of(&request).await?.unchecked_into()))
    }

    /// At most `limit` values in the order of their keys. `keys` is a range, or undefined for all.
    pub async fn read<T: DeserializeOwned>(&self, store: &str, keys: &JsValue, limit: u32) -> Result<Vec<T>> {
        let store = self.0.transaction_with_str(store).and_then(|reads| reads.object_store(store)).map_err(thrown)?;
        let texts: Vec<String> =
            from_js(result_of(&store.get_all_with_key_and_limit(keys, limit).map_err(thrown)?).await?)?;
        texts.iter().map(|text| serde_json::from_str(text).map_err(failure)).collect()
    }

    pub fn write(&self) -> Result<Writes> {
        let stores = Array::from_iter(STORES.map(JsValue::from));
        self.0
            .transaction_with_str_sequence_and_mode(&stores, IdbTransactionMode::Readwrite)
            .map(Writes)
            .map_err(thrown)
    }
}

impl Writes {
    pub fn put(&self, store: &str, key: &JsValue, value: &impl Serialize) -> Result<()> {
        let text = JsValue::from(json!(value).to_string());
        self.0.object_store(store).and_then(|store| store.put_with_key(&text, key)).map(drop).map_err(thrown)
    }

    pub fn delete(&self, store: &str, keys: &JsValue) -> Result<()> {
        self.0.object_store(store).and_then(|store| store.delete(keys)).map(drop).map_err(thrown)
    }

    pub async fn commit(self) -> Result<()> {
        outcome(&self.0, |done, failed| {
            self.0.set_oncomplete(Some(done));
            self.0.set_onabort(Some(failed));
        })
        .await
    }
}

pub fn event_key(session_id: &str, seq: u64) -> JsValue {
    Array::of2(&session_id.into(), &(seq as f64).into()).into()
}

/// The keys of a session's events after `seq`.
pub fn events_after(session_id: &str, seq: u64) -> Result<JsValue> {
    IdbKeyRange::bound(&event_key(session_id, seq + 1), &event_key(session_id, u64::MAX))
        .map(Into::into)
        .map_err(thrown)
}

pub fn picture_key(session_id: &str, file: &str) -> JsValue {
    Array::of2(&session_id.into(), &file.into()).into()
}

pub fn pictures_of(session_id: &str) -> Result<JsValue> {
    IdbKeyRange::bound(&picture_key(session_id, ""), &picture_key(session_id, "~")).map(Into::into).map_err(thrown)
}

async fn result_of(request: &IdbRequest) -> Result<JsValue> {
    outcome(request, |done, failed| {
        request.set_onsuccess(Some(done));
        request.set_onerror(Some(failed));
    })
    .await?;
    request.result().map_err(thrown)
}

async fn outcome(operation: &JsValue, listen: impl Fn(&Function, &Function)) -> Result<()> {
    JsFuture::from(Promise::new(&mut |done, failed| listen(&done, &failed))).await.map(drop).map_err(|_| {
        let cause = thrown(property(operation, "error"));
        Error::new(
            ErrorCode::Storage,
            format!("The browser could not store the recording ({cause}). Is the disk full?"),
        )
    })
}
