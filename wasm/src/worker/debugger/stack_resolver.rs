//! Gets the source maps that an error's stack needs, and keeps them in memory for a short time.
//!
//! Only the `Debugger` domain knows each script's map, whether a comment or a header names it, and also for evaluated
//! text and for scripts that were loaded before the recording. But it slows a page and pauses it at `debugger;`. So it is
//! enabled, which makes it list the scripts, and disabled by the very next request. Where the rolling buffer has no
//! debugger, the script is downloaded and its comment is read.

use std::{
    cell::RefCell,
    collections::{HashMap, VecDeque},
    rc::Rc,
};

use futures_util::{
    FutureExt,
    future::{LocalBoxFuture, Shared, join_all},
};
use tabtrace_schema::traffic::ResolvedStack;

use super::Session;
use crate::{
    cdp::protocol::debugger,
    platform::{FetchRequest, RawJson, cdp_call, cdp_send, now, platform, sleep, spawn, timeout},
    recorder::TabId,
    source_maps::{self, MAX_MAP_BYTES, MapAccess, MapSource, MappedScript, Script, SourceMap, StackJob},
    traffic::stack,
};

const MAX_SCRIPTS_PER_STACK: usize = 8;
/// A stack is resolved with the maps that have arrived by then. The recorder waits a little longer.
const STACK_TIMEOUT_MS: i64 = 3500;
/// A map that is too late for one error can still serve the next.
const LOAD_TIMEOUT_MS: i64 = 15_000;
/// If the page has navigated just after the error, the next page has probably loaded the same script by then.
const SECOND_LISTING_MS: i64 = 500;
const MAP_KEPT_MS: i64 = 120_000;
/// How long it is remembered that a script has no map.
const NO_MAP_KEPT_MS: i64 = 600_000;
const MAX_KEPT_SCRIPTS: usize = 64;
const MAX_KEPT_BYTES: usize = 32 << 20;
/// In this time, the scripts are listed and maps are downloaded at most so often, in all tabs together.
const BUDGET_MS: i64 = 300_000;
const MAX_LISTINGS: usize = 30;
const MAX_DOWNLOADS: usize = 40;

type Loading = Shared<LocalBoxFuture<'static, Option<Rc<MappedScript>>>>;

#[derive(Clone, Default)]
pub struct StackResolver(Rc<RefCell<State>>);

#[derive(Default)]
struct State {
    /// Oldest first.
    kept: VecDeque<KeptScript>,
    listings: Vec<Rc<Listing>>,
    listing_times: VecDeque<i64>,
    download_times: VecDeque<i64>,
}

struct KeptScript {
    tab: TabId,
    session: Session,
    name: String,
    since: i64,
    loading: Loading,
}

/// A search for some scripts among those that the browser lists.
struct Listing {
    tab: TabId,
    session: Session,
    names: Vec<String>,
    found: RefCell<HashMap<String, Script>>,
}

impl StackResolver {
    pub fn resolve(&self, job: StackJob) -> impl Future<Output = Option<ResolvedStack>> + use<> {
        let mut names = Vec::new();
        for frame in stack::frames(&job.stack).filter(|frame| !frame.url.starts_with("chrome-extension:")) {
            if names.len() < MAX_SCRIPTS_PER_STACK && !names.contains(&frame.url) {
                names.push(frame.url);
            }
        }
        let unknown = names.iter().filter(|name| self.loading_of(&job, name).is_none());
        let unknown = unknown.map(|&name| name.to_owned()).collect();
        if job.has_debugger {
            self.begin_loading(&job, unknown)
        } else {
            self.begin_downloading(&job, unknown)
        }
        let loadings = names.into_iter().filter_map(|name| Some((name.to_owned(), self.loading_of(&job, name)?)));
        let in_time = |(name, loading)| async { Some((name, timeout(STACK_TIMEOUT_MS, loading).await??)) };
        let loaded = join_all(loadings.map(in_time).collect::<Vec<_>>());
        async move {
            let scripts: HashMap<String, Rc<MappedScript>> = loaded.await.into_iter().flatten().collect();
            source_maps::resolve(&job.stack, |name| scripts.get(name).map(Rc::as_ref))
        }
    }

    /// Takes a `Debugger.scriptParsed` event.
    pub fn note_script(&self, tab: TabId, session: &Session, params: &RawJson) {
        let name = params.text("url");
        let state = self.0.borrow();
        for listing in
            state.listings.iter().filter(|it| it.tab == tab && it.session == *session && it.names.contains(&name))
        {
            let start = |field| params.read(field).filter(|_| !params.is_true("hasSourceURL")).unwrap_or(0);
            let script = Script {
                name: name.clone(),
                loaded_from: params.text("embedderName"),
                map_url: params.get("sourceMapURL").as_large_string().unwrap_or_default(),
                start: (start("startLine"), start("startColumn")),
            };
            let mut found = listing.found.borrow_mut();
            // A script that was loaded again replaces the earlier one. A document's other inline scripts do not.
            if !script.map_url.is_empty() || !found.contains_key(&name) {
                found.insert(name.clone(), script);
            }
        }
    }

    /// The next page may have another script at the same address.
    pub fn forget_tab(&self, tab: TabId) {
        self.0.borrow_mut().kept.retain(|kept| kept.tab != tab);
    }

    fn loading_of(&self, job: &StackJob, name: &str) -> Option<Loading> {
        let state = self.0.borrow();
        let kept =
            state.kept.iter().find(|kept| kept.tab == job.tab && kept.session == job.session && kept.name == name)?;
        Some(kept.loading.clone())
    }

    fn begin_loading(&self, job: &StackJob, names: Vec<String>) {
        if names.is_empty() || !spend(&mut self.0.borrow_mut().listing_times, MAX_LISTINGS) {
            return;
        }
        let listing = Rc::new(Listing { tab: job.tab, session: job.session.clone(), names, found: RefCell::default() });
        self.0.borrow_mut().listings.push(listing.clone());
        let first_listing = list_scripts(&listing).boxed_local().shared();
        let last_listing = self.clone().finish_listing(listing.clone(), first_listing.clone()).boxed_local().shared();
        spawn(last_listing.clone());
        for name in listing.names.clone() {
            let (resolver, access, listing) = (self.clone(), job.access.clone(), listing.clone());
            let (first_listing, last_listing, wanted) = (first_listing.clone(), last_listing.clone(), name.clone());
            let load = async move {
                first_listing.await;
                if !listing.found.borrow().contains_key(&wanted) {
                    last_listing.await;
                }
                let script = listing.found.borrow_mut().get_mut(&wanted).map(std::mem::take)?;
                resolver.load(script, &access).await.map(Rc::new)
            };
            self.keep(job, name, load);
        }
    }

    fn begin_downloading(&self, job: &StackJob, names: Vec<String>) {
        for name in names {
            let Some(source) = job.access.source_of_script(&name) else { continue };
            let (resolver, access, url) = (self.clone(), job.access.clone(), name.clone());
            let load = async move {
                let script = Script::downloaded(&url, &resolver.content_of(source).await?);
                resolver.load(script, &access).await.map(Rc::new)
            };
            self.keep(job, name, load);
        }
    }

    async fn finish_listing(self, listing: Rc<Listing>, first_listing: impl Future<Output = ()>) {
        first_listing.await;
        let lacks = |name: &String| name.starts_with("http") && !listing.found.borrow().contains_key(name);
        if listing.names.iter().any(lacks) {
            sleep(SECOND_LISTING_MS).await;
            if listing.names.iter().any(lacks) {
                list_scripts(&listing).await;
            }
        }
        self.0.borrow_mut().listings.retain(|other| !Rc::ptr_eq(other, &listing));
    }

    async fn load(&self, script: Script, access: &MapAccess) -> Option<MappedScript> {
        let (source, base) = access.source_of(&script)?;
        Some(MappedScript { map: SourceMap::parse(&self.content_of(source).await?, base)?, start: script.start })
    }

    async fn content_of(&self, source: MapSource) -> Option<Vec<u8>> {
        match source {
            MapSource::Inline(json) => Some(json),
            MapSource::Remote { url, sends_cookies } => {
                spend(&mut self.0.borrow_mut().download_times, MAX_DOWNLOADS).then_some(())?;
                let request = FetchRequest {
                    url: url.into(),
                    sends_cookies,
                    max_bytes: MAX_MAP_BYTES,
                    timeout_ms: LOAD_TIMEOUT_MS,
                };
                platform().get_from_web(request).await.ok()
            }
        }
    }

    fn keep(&self, job: &StackJob, name: String, load: impl Future<Output = Option<Rc<MappedScript>>> + 'static) {
        let (resolver, loading) = (self.clone(), load.boxed_local().shared());
        let script =
            KeptScript { tab: job.tab, session: job.session.clone(), name, since: now(), loading: loading.clone() };
        self.0.borrow_mut().kept.push_back(script);
        spawn(async move {
            let kept_ms = if loading.await.is_some() { MAP_KEPT_MS } else { NO_MAP_KEPT_MS };
            resolver.evict();
            sleep(kept_ms).await;
            resolver.evict();
        });
    }

    fn evict(&self) {
        let bytes = |kept: &KeptScript| kept.loading.peek().and_then(Option::as_ref).map(|script| script.map.bytes);
        let kept = &mut self.0.borrow_mut().kept;
        kept.retain(|kept| now() - kept.since < if bytes(kept).is_some() { MAP_KEPT_MS } else { NO_MAP_KEPT_MS });
        while kept.len() > MAX_KEPT_SCRIPTS || kept.iter().filter_map(bytes).sum::<usize>() > MAX_KEPT_BYTES {
            kept.pop_front();
        }
    }
}

/// Sends both requests at once, so that a page that pauses in between is resumed whatever becomes of the worker.
fn list_scripts(listing: &Listing) -> impl Future<Output = ()> + use<> {
    cdp_send(listing.tab, listing.session.as_deref(), debugger::Enable { max_scripts_cache_size: 0 });
    let disabled = cdp_call(listing.tab, listing.session.as_deref(), debugger::Disable {});
    timeout(LOAD_TIMEOUT_MS, disabled).map(drop)
}

/// Notes one more use, and returns false if the budget has none left.
fn spend(times: &mut VecDeque<i64>, most: usize) -> bool {
    times.retain(|time| now() - time < BUDGET_MS);
    let is_allowed = times.len() < most;
    times.extend(is_allowed.then(now));
    is_allowed
}
