//! As much of IndexedDB as the outbox needs: three stores of JSON text.

use futures_util::future::try_join_all;
use js_sys::{Array, Function, Promise};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::json;
use tabtrace_schema::{Error, ErrorCode, Result};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::{
    IdbDatabase, IdbFactory, IdbKeyRange, IdbObjectStore, IdbRequest, IdbTransaction, IdbTransactionMode,
    WorkerGlobalScope,
};

use crate::chrome::{failure, from_js, invoke, property, settled, sleep, thrown};

/// Keyed by session id.
pub const SESSIONS: &str = "sessions";
/// Keyed by `[session id, seq]`.
pub const EVENTS: &str = "events";
/// Keyed by `[session id, file]`.
pub const PICTURES: &str = "pictures";
const STORES: [&str; 3] = [SESSIONS, EVENTS, PICTURES];

/// Each rebuilding makes the next generation. The first has no number in its name.
const NAME: &str = "outbox";
const VALUES_A_COPY: usize = 50;
/// Chrome keeps all of an origin's databases in one LevelDB. Deleting one, even an empty one, has it write its log to a
/// table, compact the tables around that database, and remove the files that earlier compactions replaced. That runs in
/// the background and skips the first step about once in fifty times, so a rebuilding makes empty databases to repeat it.
const SPARE_NAME: &str = "spare";
const SPARES_AFTER: usize = 3;
const SPARE_INTERVAL_MS: i64 = 700;

pub struct Database {
    connection: IdbDatabase,
    generation: u32,
}

/// Writes that take effect together or not at all.
pub struct Writes(IdbTransaction);

impl Database {
    /// A later generation beside the oldest is a copy that was not completed.
    pub async fn open() -> Result<Self> {
        #[derive(Deserialize)]
        struct Listed {
            name: String,
        }
        let listed: Vec<Listed> = from_js(settled(invoke(&factory()?.into(), "databases", ())?).await?)?;
        let spares = listed.iter().map(|database| database.name.clone()).filter(|name| name.starts_with(SPARE_NAME));
        delete_in_turn(spares.collect());
        let suffixes = listed.iter().filter_map(|database| database.name.strip_prefix(NAME));
        let mut generations: Vec<u32> = suffixes.map(|suffix| suffix.parse().unwrap_or(0)).collect();
        generations.sort_unstable();
        for &unfinished in generations.iter().skip(1) {
            delete(unfinished).await?;
        }
        Self::open_generation(generations.first().copied().unwrap_or(0)).await
    }

    async fn open_generation(generation: u32) -> Result<Self> {
        let request = factory()?.open_with_u32(&name_of(generation), 1).map_err(thrown)?;
        let upgrading = request.clone();
        let upgrade = Closure::once_into_js(move || {
            let database: IdbDatabase = upgrading.result()?.unchecked_into();
            STORES.iter().try_for_each(|store| database.create_object_store(store).map(drop))
        });
        request.set_onupgradeneeded(Some(upgrade.unchecked_ref()));
        Ok(Self { connection: result_of(&request).await?.unchecked_into(), generation })
    }

    /// Copies all into a new database and deletes this one. Only that makes Chrome drop overwritten values from its
    /// files. `keeps_picture` is given a picture's session id and file.
    pub async fn rebuild(&mut self, keeps_picture: impl Fn(&str, &str) -> bool) -> Result<()> {
        delete(self.generation + 1).await?;
        // Made ahead of the copy, their keys lie between its keys and the old ones, and so in the same tables.
        let spares: Vec<String> = (0..=SPARES_AFTER).map(|n| format!("{SPARE_NAME}{}-{n}", self.generation)).collect();
        try_join_all(spares.iter().map(|name| create_empty(name))).await?;
        let copy = Self::open_generation(self.generation + 1).await?;
        let is_kept = |store: &str, key: &JsValue| {
            store != PICTURES
                || from_js::<(String, String)>(key.clone()).is_ok_and(|(id, file)| keeps_picture(&id, &file))
        };
        // A compaction passes over a table that it has only just written, so the values have to be in one before it.
        if let Err(error) = self.copy_to(&copy, is_kept).await.and(delete_named(&spares[0]).await) {
            copy.connection.close();
            return Err(error);
        }
        let old = std::mem::replace(self, copy);
        old.connection.close();
        delete(old.generation).await?;
        delete_in_turn(spares[1..].to_vec());
        Ok(())
    }

    async fn copy_to(&self, copy: &Self, is_kept: impl Fn(&str, &JsValue) -> bool) -> Result<()> {
        for name in STORES {
            let keys: Array = result_of(&self.store(name)?.get_all_keys().map_err(thrown)?).await?.unchecked_into();
            let keys: Vec<JsValue> = keys.iter().filter(|key| is_kept(name, key)).collect();
            for keys in keys.chunks(VALUES_A_COPY) {
                let store = self.store(name)?;
                let requests = keys
                    .iter()
                    .map(|key| store.get(key))
                    .collect::<std::result::Result<Vec<_>, _>>()
                    .map_err(thrown)?;
                let values = try_join_all(requests.iter().map(result_of)).await?;
                let writes = copy.write()?;
                keys.iter().zip(values).try_for_each(|(key, value)| writes.put_text(name, key, &value))?;
                writes.commit().await?;
            }
        }
        Ok(())
    }

    fn store(&self, name: &str) -> Result<IdbObjectStore> {
        self.connection.transaction_with_str(name).and_then(|reads| reads.object_store(name)).map_err(thrown)
    }

    /// At most `limit` values in the order of their keys. `keys` is a range, or undefined for all.
    pub async fn read<T: DeserializeOwned>(&self, store: &str, keys: &JsValue, limit: u32) -> Result<Vec<T>> {
        let store = self.store(store)?;
        let texts: Vec<String> =
            from_js(result_of(&store.get_all_with_key_and_limit(keys, limit).map_err(thrown)?).await?)?;
        texts.iter().map(|text| serde_json::from_str(text).map_err(failure)).collect()
    }

    pub fn write(&self) -> Result<Writes> {
        let stores = Array::from_iter(STORES.map(JsValue::from));
        self.connection
            .transaction_with_str_sequence_and_mode(&stores, IdbTransactionMode::Readwrite)
            .map(Writes)
            .map_err(thrown)
    }
}

impl Writes {
    pub fn put(&self, store: &str, key: &JsValue, value: &impl Serialize) -> Result<()> {
        self.put_text(store, key, &json!(value).to_string().into())
    }

    fn put_text(&self, store: &str, key: &JsValue, text: &JsValue) -> Result<()> {
        self.0.object_store(store).and_then(|store| store.put_with_key(text, key)).map(drop).map_err(thrown)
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

fn factory() -> Result<IdbFactory> {
    let factory = js_sys::global().unchecked_into::<WorkerGlobalScope>().indexed_db().map_err(thrown)?;
    factory.ok_or_else(|| failure("IndexedDB is missing"))
}

fn name_of(generation: u32) -> String {
    if generation == 0 { NAME.into() } else { format!("{NAME}{generation}") }
}

async fn delete(generation: u32) -> Result<()> {
    delete_named(&name_of(generation)).await
}

async fn delete_named(name: &str) -> Result<()> {
    let request = factory()?.delete_database(name).map_err(thrown)?;
    result_of(&request).await.map(drop)
}

async fn create_empty(name: &str) -> Result<()> {
    let request = factory()?.open(name).map_err(thrown)?;
    result_of(&request).await?.unchecked_into::<IdbDatabase>().close();
    Ok(())
}

/// A spare that is left over is deleted by the next worker.
fn delete_in_turn(spares: Vec<String>) {
    spawn_local(async move {
        for name in spares {
            sleep(SPARE_INTERVAL_MS).await;
            delete_named(&name).await.ok();
        }
    });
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
