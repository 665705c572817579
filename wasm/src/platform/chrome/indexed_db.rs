//! The outbox's database in IndexedDB: three object stores of JSON text.

use futures_util::future::{LocalBoxFuture, try_join_all};
use js_sys::{Array, Function, Promise};
use serde::Deserialize;
use tabtrace_chrome::{from_js, invoke, long_text, property, settled, thrown};
use tabtrace_schema::{Error, ErrorCode, Result};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{
    IdbDatabase, IdbFactory, IdbKeyRange, IdbObjectStore, IdbRequest, IdbTransaction, IdbTransactionMode,
    WorkerGlobalScope,
};

use crate::platform::{Key, KeyRange, OutboxDatabase, Write, failure, sleep, spawn};

/// Keyed by session id.
const SESSIONS: &str = "sessions";
/// Keyed by `[session id, seq]`.
const EVENTS: &str = "events";
/// Keyed by `[session id, file]`.
const PICTURES: &str = "pictures";
const STORES: [&str; 3] = [SESSIONS, EVENTS, PICTURES];

/// Each rebuild creates a database with the next generation number. The first generation has no number in its name.
const NAME: &str = "outbox";
const COPY_BATCH_SIZE: usize = 50;
/// Chrome keeps all of an origin's databases in one LevelDB. Deleting any database, even an empty one, makes Chrome flush
/// its log to a table, compact the tables around that database, and remove the files that earlier compactions replaced.
/// That work runs in the background and skips the flush about once in fifty times. A rebuild therefore creates empty
/// spare databases and deletes them one by one, to make Chrome repeat it.
const SPARE_NAME: &str = "spare";
const SPARES_AFTER: usize = 3;
const SPARE_INTERVAL_MS: i64 = 700;

pub struct Database {
    connection: IdbDatabase,
    generation: u32,
}

/// Writes that take effect together or not at all.
struct Transaction(IdbTransaction);

impl Database {
    /// Opens the oldest generation. A newer one is the copy of a rebuild that was interrupted, and is deleted.
    pub async fn open() -> Result<Self> {
        #[derive(Deserialize)]
        struct Listed {
            name: String,
        }
        let listed: Vec<Listed> = from_js(settled(invoke(&factory()?.into(), "databases", ())?).await?)?;
        let spares = listed.iter().map(|database| database.name.clone()).filter(|name| name.starts_with(SPARE_NAME));
        delete_one_by_one(spares.collect());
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

    async fn replace_with_copy(&mut self, keeps_picture: &dyn Fn(&str, &str) -> bool) -> Result<()> {
        delete(self.generation + 1).await?;
        // The spares are created before the copy, so that their LevelDB keys lie between the old keys and the new ones.
        let spares: Vec<String> = (0..=SPARES_AFTER).map(|n| format!("{SPARE_NAME}{}-{n}", self.generation)).collect();
        try_join_all(spares.iter().map(|name| create_empty(name))).await?;
        let copy = Self::open_generation(self.generation + 1).await?;
        let is_kept = |store: &str, key: &JsValue| {
            store != PICTURES
                || from_js::<(String, String)>(key.clone()).is_ok_and(|(id, file)| keeps_picture(&id, &file))
        };
        // A compaction skips a table that it has just written, so one deletion first flushes the values into a table.
        if let Err(error) = self.copy_to(&copy, is_kept).await.and(delete_named(&spares[0]).await) {
            copy.connection.close();
            return Err(error);
        }
        let old = std::mem::replace(self, copy);
        old.connection.close();
        delete(old.generation).await?;
        delete_one_by_one(spares[1..].to_vec());
        Ok(())
    }

    async fn copy_to(&self, copy: &Self, is_kept: impl Fn(&str, &JsValue) -> bool) -> Result<()> {
        for name in STORES {
            let keys: Array = result_of(&self.store(name)?.get_all_keys().map_err(thrown)?).await?.unchecked_into();
            let keys: Vec<JsValue> = keys.iter().filter(|key| is_kept(name, key)).collect();
            for keys in keys.chunks(COPY_BATCH_SIZE) {
                let store = self.store(name)?;
                let requests = keys
                    .iter()
                    .map(|key| store.get(key))
                    .collect::<std::result::Result<Vec<_>, _>>()
                    .map_err(thrown)?;
                let values = try_join_all(requests.iter().map(result_of)).await?;
                let writes = copy.begin_write()?;
                keys.iter().zip(values).try_for_each(|(key, value)| writes.put(name, key, &value))?;
                writes.commit().await?;
            }
        }
        Ok(())
    }

    fn store(&self, name: &str) -> Result<IdbObjectStore> {
        self.connection.transaction_with_str(name).and_then(|reads| reads.object_store(name)).map_err(thrown)
    }

    fn begin_write(&self) -> Result<Transaction> {
        let stores = Array::from_iter(STORES.map(JsValue::from));
        self.connection
            .transaction_with_str_sequence_and_mode(&stores, IdbTransactionMode::Readwrite)
            .map(Transaction)
            .map_err(thrown)
    }
}

impl OutboxDatabase for Database {
    fn read(&self, keys: KeyRange, limit: u32) -> LocalBoxFuture<'_, Result<Vec<String>>> {
        Box::pin(async move {
            let (store, range) = locate_range(&keys)?;
            let request = self.store(store)?.get_all_with_key_and_limit(&range, limit).map_err(thrown)?;
            let texts: Array = result_of(&request).await?.unchecked_into();
            Ok(texts.iter().filter_map(|text| long_text(&text)).collect())
        })
    }

    fn write(&self, writes: Vec<Write>) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(async move {
            let transaction = self.begin_write()?;
            for write in writes {
                match write {
                    Write::Put(key, text) => {
                        let (store, key) = locate(&key);
                        transaction.put(store, &key, &text.into())?;
                    }
                    Write::Delete(keys) => {
                        let (store, range) = locate_range(&keys)?;
                        transaction.delete(store, &range)?;
                    }
                }
            }
            transaction.commit().await
        })
    }

    fn rebuild<'a>(&'a mut self, keeps_picture: &'a dyn Fn(&str, &str) -> bool) -> LocalBoxFuture<'a, Result<()>> {
        Box::pin(self.replace_with_copy(keeps_picture))
    }
}

impl Transaction {
    fn put(&self, store: &str, key: &JsValue, text: &JsValue) -> Result<()> {
        self.0.object_store(store).and_then(|store| store.put_with_key(text, key)).map(drop).map_err(thrown)
    }

    fn delete(&self, store: &str, keys: &JsValue) -> Result<()> {
        self.0.object_store(store).and_then(|store| store.delete(keys)).map(drop).map_err(thrown)
    }

    async fn commit(self) -> Result<()> {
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

/// If the worker ends first, the next worker deletes the spares that are left.
fn delete_one_by_one(spares: Vec<String>) {
    spawn(async move {
        for name in spares {
            sleep(SPARE_INTERVAL_MS).await;
            delete_named(&name).await.ok();
        }
    });
}

/// Returns the name of the object store and the IndexedDB key.
fn locate(key: &Key) -> (&'static str, JsValue) {
    match key {
        Key::Session { session_id } => (SESSIONS, session_id.into()),
        Key::Event { session_id, seq } => (EVENTS, pair(session_id, *seq as f64)),
        Key::Picture { session_id, file } => (PICTURES, pair(session_id, file)),
    }
}

fn locate_range(keys: &KeyRange) -> Result<(&'static str, JsValue)> {
    let between = |lower: JsValue, upper: JsValue| IdbKeyRange::bound(&lower, &upper).map(Into::into).map_err(thrown);
    Ok(match keys {
        KeyRange::Only(key) => locate(key),
        KeyRange::AllSessions => (SESSIONS, JsValue::UNDEFINED),
        KeyRange::EventsAfter { session_id, seq } => {
            (EVENTS, between(pair(session_id, (seq + 1) as f64), pair(session_id, f64::MAX))?)
        }
        KeyRange::PicturesOf { session_id } => (PICTURES, between(pair(session_id, ""), pair(session_id, "~"))?),
    })
}

fn pair(session_id: &str, second: impl Into<JsValue>) -> JsValue {
    Array::of2(&session_id.into(), &second.into()).into()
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
