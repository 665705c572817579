//! Navigations of a tab's main frame, and downloads.

use serde::{Deserialize, Serialize};
use tabtrace_schema::{
    Actor, Payload, REDACTED,
    payload::{Download, Nav, NavTrigger},
};
use url::Url;

use super::{DocumentId, Recorder, TabId, TabInfo, tabs::is_own_page};

/// A download may begin this long after the step that asked for it.
const DOWNLOAD_DELAY_MS: i64 = 60_000;
/// A navigation that is replaced by another, or turns into a download, fails with this and leaves the page as it was.
const ABORTED: &str = "net::ERR_ABORTED";
/// Browsers let no extension run on their own stores.
const CLOSED_HOSTS: &[&str] = &["chromewebstore.google.com", "microsoftedge.microsoft.com"];

/// The details of a `chrome.webNavigation` event.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Navigation {
    pub tab_id: TabId,
    pub frame_id: i64,
    pub document_id: Option<DocumentId>,
    pub url: String,
    #[serde(deserialize_with = "crate::clock::fractional_millis")]
    pub time_stamp: f64,
    pub transition_type: String,
    pub transition_qualifiers: Vec<String>,
    pub error: Option<String>,
}

/// A navigation that has begun and not yet arrived.
#[derive(Serialize, Deserialize)]
pub struct PendingNavigation {
    pub url: String,
    ts: i64,
    cause: Option<String>,
}

/// A `chrome.downloads.DownloadItem`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DownloadItem {
    pub url: String,
    pub final_url: String,
    pub referrer: String,
    pub filename: String,
    pub mime: String,
    pub by_extension_id: Option<String>,
}

impl Navigation {
    /// A navigation whose events were missed, and that is known only from the tab's current URL.
    pub(super) fn unexplained(tab: &TabInfo, now: i64) -> Self {
        Self { tab_id: tab.id, url: tab.url.clone(), time_stamp: now as f64, ..Self::default() }
    }

    pub fn ts(&self) -> i64 {
        self.time_stamp as i64
    }

    /// The navigation ended without a new page, for example because its response is a download.
    pub fn is_aborted(&self) -> bool {
        self.error.as_deref() == Some(ABORTED)
    }

    fn has(&self, qualifier: &str) -> bool {
        self.transition_qualifiers.iter().any(|has| has == qualifier)
    }

    /// The page may have come from the back/forward cache, where it missed the start of the recording.
    pub fn may_be_restored(&self) -> bool {
        self.frame_id == 0 && self.has("forward_back")
    }

    fn trigger(&self) -> NavTrigger {
        match self.transition_type.as_str() {
            _ if self.has("forward_back") => NavTrigger::BackForward,
            "reload" => NavTrigger::Reload,
            _ if self.has("client_redirect") => NavTrigger::Redirect,
            "link" if !self.has("from_address_bar") => NavTrigger::Link,
            "form_submit" => NavTrigger::FormSubmit,
            "link" | "typed" | "generated" | "keyword" | "keyword_generated" | "auto_bookmark" => NavTrigger::Typed,
            _ => NavTrigger::Other,
        }
    }
}

impl Recorder {
    pub fn navigation_began(&mut self, navigation: &Navigation) {
        if navigation.frame_id == 0 {
            let tab = self.tab(navigation.tab_id);
            tab.pending_navigation = Some(PendingNavigation {
                url: navigation.url.clone(),
                ts: navigation.ts(),
                cause: tab.cause_of(navigation.ts()),
            });
        }
    }

    pub fn navigation_committed(&mut self, navigation: &Navigation) {
        if navigation.frame_id != 0 {
            return;
        }
        let id = navigation.tab_id;
        let ts = navigation.ts();
        // A page that loaded while the worker was down can be left again before its sensor connects.
        let is_heard = navigation.document_id.as_ref().is_some_and(|document| self.documents.contains_key(document));
        let awaits_reconnect = ts < self.restarted && navigation.url.starts_with("http") && !is_heard;
        self.page_left(id, ts);
        self.tab(id).awaits_reconnect = awaits_reconnect;
        if let Some(document) = &navigation.document_id {
            self.set_main_document(id, document, ts);
        }
        let tab = self.tab(id);
        tab.committed = ts;
        tab.title.clear();
        let pending_navigation = tab.pending_navigation.take();
        // Chrome reports a script's `location.reload()` as a redirect.
        let is_reload = navigation.trigger() == NavTrigger::Redirect && tab.url == navigation.url;
        self.navigated(
            navigation,
            if is_reload { NavTrigger::Reload } else { navigation.trigger() },
            pending_navigation,
        );
    }

    pub(super) fn page_left(&mut self, id: TabId, ts: i64) {
        if std::mem::take(&mut self.tab(id).awaits_reconnect) {
            self.tab(id).input_lost = Some(ts);
            let detail = "The page was left while the extension was restarting; its last input may be missing.";
            self.gap(id, ts, "worker_restarted", detail, None);
        }
    }

    pub fn navigation_failed(&mut self, navigation: &Navigation) {
        if !navigation.is_aborted() {
            self.navigation_committed(navigation);
        } else if navigation.frame_id == 0 {
            self.tab(navigation.tab_id).pending_navigation.take_if(|begun| begun.url == navigation.url);
        }
    }

    /// Notes that the URL changed within the same document. `trigger` is `History` or `Fragment`.
    pub fn route_changed(&mut self, navigation: &Navigation, trigger: NavTrigger) {
        if navigation.frame_id == 0 && self.tab(navigation.tab_id).url != navigation.url {
            let trigger = if navigation.has("forward_back") { NavTrigger::BackForward } else { trigger };
            self.navigated(navigation, trigger, None);
        }
    }

    fn navigated(
        &mut self,
        navigation: &Navigation,
        trigger: NavTrigger,
        pending_navigation: Option<PendingNavigation>,
    ) {
        let id = navigation.tab_id;
        let ts = navigation.ts();
        let from = std::mem::replace(&mut self.tab(id).url, navigation.url.clone());
        let was_scripted = std::mem::take(&mut self.tab(id).is_scripting) || navigation.has("client_redirect");
        let asked = self.tab(id).client_activity.take_arrival(ts);
        // A caller's tab is opened blank, so that the debugger is attached before its first request.
        let is_blank_start = self.tab(id).is_driven && from == "about:blank" && navigation.url == from;
        if is_blank_start
            || !self.is_recording_at(ts)
            || !self.is_in_scope(id)
            || self.is_hidden(&navigation.url)
            || is_own_page(&navigation.url)
        {
            return;
        }
        let is_by_hand = matches!(trigger, NavTrigger::Typed | NavTrigger::Reload | NavTrigger::BackForward)
            && !was_scripted
            && self.acting_in(id).is_none();
        let is_new = self.tab(id).number.is_none();
        let is_in_front = self.front == Some(id);
        let creation = self.tab(id).creation.filter(|_| is_new);
        let opener = creation.and_then(|creation| Some((self.tabs.get(&creation.opener?)?, creation.ts)));
        // Chrome also reloads tabs by itself, so only an address that the user entered adds a tab to the recording.
        let is_first = is_new && self.tabs.get(&id).is_some_and(|tab| tab.joins_on_leaving);
        let is_buffered = self.is_buffered(&navigation.url);
        if is_new && opener.is_none() && !is_first && !is_buffered && !(is_in_front && trigger == NavTrigger::Typed) {
            return;
        }
        // The step that led away from an excluded site is not in the trace.
        let is_unseen_step = (self.rules.is_excluded(&from) || self.is_outside_buffer(&from))
            && matches!(trigger, NavTrigger::Link | NavTrigger::FormSubmit)
            && !was_scripted;
        let is_by_hand = is_by_hand || is_unseen_step || is_new_tab_page(&navigation.url);
        let cause = match (opener, &pending_navigation) {
            _ if asked.is_some() => asked.clone().flatten(),
            _ if is_by_hand => None,
            _ if self.acting_in(id).is_some() => self.acting_in(id).map(str::to_owned),
            (Some((opener, created)), _) => opener.cause_of(created),
            (None, Some(pending_navigation)) => pending_navigation.cause.clone(),
            (None, None) => self.tab(id).cause_of(ts),
        };
        // Chrome names the front tab as the opener of a tab that the user opens with Ctrl+T.
        if is_new
            && is_by_hand
            && let Some(creation) = &mut self.tab(id).creation
        {
            creation.opener = None;
        }
        self.join(id, ts);
        if is_first && self.current.is_none() {
            self.current = Some(id);
        } else if is_in_front && self.acting_in(id).is_none() && !self.is_scoped && asked.is_none() {
            self.switch_to(id, ts);
        }
        match (&cause, &pending_navigation) {
            (Some(cause), _) => self.tab(id).causes.prolong(cause, ts),
            (None, Some(pending_navigation)) if is_by_hand => self.tab(id).causes.cut(pending_navigation.ts),
            _ => {}
        }
        let is_allowed = |url: &String| !url.is_empty() && !self.is_hidden(url);
        let redirected_from =
            pending_navigation.map(|pending_navigation| pending_navigation.url).filter(|url| *url != navigation.url);
        let redirected_from = redirected_from.filter(|url| navigation.has("server_redirect") && is_allowed(url));
        let from = Some(from).filter(|from| is_allowed(from) && creation.is_none());
        let nav = Nav { from, to: navigation.url.clone(), trigger, redirected_from, error: navigation.error.clone() };
        let actor = if is_by_hand || cause.is_some() { Actor::Human } else { Actor::Page };
        self.add_nav(id, nav, if asked.is_some() { Actor::Client } else { actor }, cause, ts);
    }

    /// Records a `nav` for the page that a tab is already showing.
    pub(super) fn add_arrival(&mut self, id: TabId, trigger: NavTrigger, ts: i64) {
        self.add_arrival_by(id, trigger, Actor::Human, ts);
    }

    pub(super) fn add_arrival_by(&mut self, id: TabId, trigger: NavTrigger, actor: Actor, ts: i64) {
        let nav = Nav { from: None, to: self.tab(id).url.clone(), trigger, redirected_from: None, error: None };
        self.add_nav(id, nav, actor, None, ts);
    }

    fn add_nav(&mut self, id: TabId, nav: Nav, actor: Actor, cause: Option<String>, ts: i64) {
        let number = self.tab(id).number;
        let is_closed = is_closed_to_extensions(&nav.to) || is_closed_by_edge(&self.browser, &nav.to);
        let is_route = matches!(nav.trigger, NavTrigger::History | NavTrigger::Fragment);
        let entry = self.timeline.add_event(ts, actor, number, Payload::Nav(nav));
        entry.cause = cause;
        entry.awaits_keys = is_route.then_some(id);
        if is_closed {
            let detail = "The browser lets no extension into this page, so nothing done on it is recorded.";
            self.gap(id, ts, "page_not_recordable", detail, None);
        }
    }

    /// Chrome does not say which tab a download came from, unless the debugger has `announced` it. This returns the best
    /// matching recorded tab, and the time of its last step.
    pub fn download_source(
        &self,
        item: &DownloadItem,
        announced: Option<TabId>,
        ts: i64,
    ) -> Option<(TabId, Option<i64>)> {
        let addresses = [&item.url, &item.final_url, &item.referrer];
        if item.by_extension_id.is_some()
            || !self.is_recording_at(ts)
            || addresses.iter().any(|url| self.rules.is_excluded(url))
        {
            return None;
        }
        // The referrer may be cut down to its origin, and a `blob:` address has the origin that made it.
        let origin = |url: &str| Url::parse(url).ok().map(|url| url.origin()).filter(url::Origin::is_tuple);
        let maker = origin(&item.referrer).or_else(|| origin(&item.url).filter(|_| item.url.starts_with("blob:")));
        if maker.is_none() && self.is_outside_buffer(&item.url) && !item.url.starts_with("data:") {
            return None;
        }
        let is_from = |id: TabId| {
            let mut documents = self.documents.values().filter(|document| document.source.tab == id);
            announced == Some(id)
                || documents.any(|document| origin(&document.source.origin) == maker)
                || maker.is_none() && (self.front == Some(id) || self.acting_in(id).is_some())
        };
        let candidates = self.tabs.keys().filter(|&&id| is_from(id)).filter_map(|&id| Some((id, self.recorded(id)?)));
        let last_inputs = candidates.map(|(id, tab)| (id, tab.last_step.as_ref().map(|(_, last_input)| *last_input)));
        let (id, last_input) = last_inputs.max_by_key(|&(id, last_input)| (announced == Some(id), last_input))?;
        let has_step = last_input.is_some_and(|last_input| ts - last_input < DOWNLOAD_DELAY_MS);
        (has_step || self.front.and_then(|id| self.recorded(id)).is_some()).then_some((id, last_input))
    }

    pub fn download_began(&mut self, item: &DownloadItem, id: TabId, ts: i64) {
        let Some(tab) = self.recorded(id) else { return };
        let step = tab.last_step.as_ref().filter(|(_, last_input)| ts - last_input < DOWNLOAD_DELAY_MS);
        let is_secret = self.rules.is_secret_site(&tab.url);
        let filename = if is_secret { REDACTED } else { item.filename.rsplit(['/', '\\']).next().unwrap_or_default() };
        let download = Download { url: item.url.clone(), filename: filename.into(), mime: item.mime.clone() };
        let number = tab.number;
        let cause = step.map(|(id, _)| id.clone());
        let actor = if cause.is_some() { Actor::Human } else { Actor::Page };
        self.timeline.add_event(ts, actor, number, Payload::Download(download)).cause = cause;
    }
}

fn is_closed_to_extensions(url: &str) -> bool {
    let Ok(url) = Url::parse(url) else { return false };
    let host = url.host_str().unwrap_or_default();
    match url.scheme() {
        "http" | "https" => CLOSED_HOSTS.contains(&host),
        "about" | "blob" | "data" | "file" => false,
        _ => !is_new_tab_page(url.as_str()),
    }
}

/// From version 150, Edge also keeps extensions out of Microsoft 365's pages:
/// <https://github.com/microsoft/MicrosoftEdge-Extensions/issues/644>
fn is_closed_by_edge(browser: &str, url: &str) -> bool {
    let version = browser.strip_prefix("Microsoft Edge ").and_then(|version| version.parse::<u32>().ok());
    version.is_some_and(|version| version >= 150)
        && Url::parse(url).is_ok_and(|url| url.host_str().is_some_and(|host| host.ends_with(".cloud.microsoft")))
}

fn is_new_tab_page(url: &str) -> bool {
    let is_own = |url: Url| {
        !url.scheme().starts_with("http")
            && matches!(url.host_str(), Some("newtab" | "new-tab-page" | "new-tab-page-third-party"))
    };
    Url::parse(url).is_ok_and(is_own)
}

/// Whether the debugger may attach to a tab at this URL, which is empty in a tab that has only just opened.
pub fn is_debuggable(url: &str) -> bool {
    let is_web =
        ["http:", "https:", "file:", "blob:", "data:", "about:blank"].iter().any(|start| url.starts_with(start));
    url.is_empty() || (is_web && !is_closed_to_extensions(url))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::recorder::tests::Fixture;

    #[test]
    fn microsoft_365_is_a_gap_only_in_an_edge_that_closes_it_to_extensions() {
        for (browser, url, is_gap) in [
            ("Microsoft Edge 150", "https://m365.cloud.microsoft/chat", true),
            ("Microsoft Edge 149", "https://m365.cloud.microsoft/chat", false),
            ("Google Chrome 156", "https://m365.cloud.microsoft/chat", false),
            ("Microsoft Edge 150", "https://m365.cloud.microsoft.shop.test/", false),
        ] {
            let mut fixture = Fixture::new();
            fixture.recorder.browser = browser.into();
            let (url, time_stamp) = (url.to_owned(), fixture.now as f64);
            fixture.recorder.navigation_committed(&Navigation { tab_id: 7, url, time_stamp, ..Navigation::default() });
            fixture.wait(10_000);
            let mut gaps = fixture.events.iter().filter(|event| event.kind == "gap");
            let has_gap = gaps.any(|gap| gap.data["cause"] == "page_not_recordable");
            assert_eq!(has_gap, is_gap, "{browser}");
        }
    }
}
