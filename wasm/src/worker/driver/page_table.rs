//! The pages that callers know by name: finding, opening, listing and forgetting them.

use std::{collections::HashMap, ops::RangeInclusive, rc::Rc};

use futures_util::lock::Mutex;
use serde_json::json;
use tabtrace_schema::{
    Error, ErrorCode, Result,
    drive::{Action, OpenPage, PageInfo, SwitchPage, Viewport},
    wire::ToDaemon,
};

use super::{
    page_access::redact_url_and_title,
    tasks::{Caller, TaskHandle},
};
use crate::{
    driver::{Cancellation, Driving, Owner, Page, Provenance, is_page_name},
    platform::{TabPlacement, now, platform},
    recorder::{TabId, TabInfo},
    snapshot::{Baselines, Refs},
    worker::{
        WorkerState,
        errors::{invalid, page_has_closed, page_is_taken},
        recording::Recording,
    },
};

const MAX_PAGES: usize = 100;
const VIEWPORT_SIDE: RangeInclusive<u32> = 100..=7680;

/// What is known of pages beyond `Driving::pages`, and is lost when the worker restarts.
#[derive(Default)]
pub struct PageTable {
    states: HashMap<TabId, PageState>,
    /// The browser's tabs as of the last [`Self::refresh`].
    tabs: Vec<TabInfo>,
}

pub struct PageState {
    /// Held by the command that is acting on the page, so that such commands run one at a time.
    pub lock: Rc<Mutex<()>>,
    /// The caller of the command that holds the lock.
    pub acting: Option<Caller>,
    /// Shared with the commands and questions that are about the page now.
    pub lost: Cancellation,
    pub refs: Refs,
    pub baselines: Baselines,
    /// The tabs that the page has opened.
    pub children: Vec<TabId>,
    /// The error code of a failed load. In a new tab, a load can fail before the debugger is there to see it.
    pub failure: Option<String>,
    /// True once a recorded element has been found with other markup than it was recorded with.
    pub has_other_markup: bool,
}

impl PageTable {
    pub fn get(&self, tab: TabId) -> Option<&PageState> {
        self.states.get(&tab)
    }

    pub fn get_mut(&mut self, tab: TabId) -> Option<&mut PageState> {
        self.states.get_mut(&tab)
    }

    /// Creates the state if the page has none yet.
    pub fn state_of(&mut self, recording: &Recording, tab: TabId) -> &mut PageState {
        self.states.entry(tab).or_insert_with(|| PageState {
            lock: Rc::default(),
            acting: None,
            lost: Cancellation::default(),
            refs: Refs::after(recording.session.driving.page(tab).map_or(0, |page| page.last_ref)),
            baselines: Baselines::default(),
            children: Vec::new(),
            failure: None,
            has_other_markup: false,
        })
    }

    /// The tabs in which a command is running. Each command holds on to its page's lock, even if it does not take it.
    pub fn tabs_in_use(&self) -> impl Iterator<Item = TabId> {
        self.states.iter().filter(|(_, page)| Rc::strong_count(&page.lock) > 1).map(|(&tab, _)| tab)
    }

    /// Whether a command that is not a run's is acting on a page.
    pub fn has_acting_caller(&self, recording: &Recording) -> bool {
        self.states.iter().any(|(&tab, page)| page.acting.is_some() && recording.session.driving.run_in(tab).is_none())
    }

    /// The caller of the command or the CDP client that is working in the tab. A question that the page's navigation
    /// raises belongs to that caller, and is withdrawn when that caller leaves.
    pub fn caller_in(&self, recording: &Recording, tab: TabId) -> Caller {
        let of_command = self.get(tab).and_then(|page| page.acting.clone());
        of_command.or_else(|| recording.debugger.clients().caller_in(tab)).unwrap_or_default()
    }

    pub fn opener_of(&self, tab: TabId) -> Option<TabId> {
        self.states.iter().find(|(_, page)| page.children.contains(&tab)).map(|(&opener, _)| opener)
    }

    /// Ends the page's running commands and withdraws its questions. Later commands are not affected.
    pub fn interrupt(&mut self, tab: TabId, reason: Error) {
        if let Some(page) = self.get_mut(tab) {
            std::mem::take(&mut page.lost).cancel(reason);
        }
    }

    pub fn note_load(&mut self, recording: &Recording, tab: TabId, failure: Option<&str>) {
        if recording.session.driving.page(tab).is_some() && failure != Some("net::ERR_ABORTED") {
            self.state_of(recording, tab).failure = failure.map(String::from);
        }
    }

    /// Drops the pages whose tabs have closed. In a browser that Tabtrace launched, every tab also becomes a page.
    pub async fn refresh(&mut self, recording: &mut Recording, owner: Owner) -> Result<()> {
        let needs_grants = owner != Owner::Profile || recording.session.driving.needs_grants();
        self.refresh_with(recording, needs_grants).await
    }

    pub async fn refresh_with(&mut self, recording: &mut Recording, needs_grants: bool) -> Result<()> {
        self.tabs = platform().all_tabs().await?;
        self.tabs.sort_by_key(|tab| tab.id);
        let driving = &mut *recording.session.driving;
        // A run's page stays until the event that it has closed, which the daemon has to be told of.
        driving.pages.retain(|page| page.owner != Owner::Profile || self.tabs.iter().any(|tab| tab.id == page.tab));
        if needs_grants {
            return Ok(());
        }
        for tab in &self.tabs {
            driving.add(tab.id, None, Provenance::Found);
        }
        if driving.current.is_none() {
            let is_free = |page: &Page| page.provenance == Provenance::Found && page.owner == Owner::Profile;
            let is_found = |tab: &&TabInfo| driving.page(tab.id).is_some_and(is_free);
            driving.current = self.tabs.iter().filter(is_found).min_by_key(|tab| !tab.active).map(|tab| tab.id);
        }
        Ok(())
    }

    /// Lists the pages as the owner sees them, which leaves out everyone else's.
    pub fn infos(&self, recording: &Recording, owner: Owner) -> Vec<PageInfo> {
        let driving = &recording.session.driving;
        let mut infos = Vec::new();
        for (index, page) in driving.pages.iter().enumerate().filter(|(_, page)| page.owner == owner) {
            let listed =
                self.tabs.iter().find(|tab| tab.id == page.tab).map(|tab| [tab.url.clone(), tab.title.clone()]);
            let recorded = recording.session.recorder_in(page.tab).and_then(|recorder| recorder.page_of(page.tab));
            let newest = recorded.filter(|[_, title]| listed.is_none() || !title.is_empty()).or(listed);
            let [url, title] = redact_url_and_title(recording, owner, newest.unwrap_or_default());
            let current = driving.current_of(owner) == Some(page.tab);
            infos.push(PageInfo { index, name: page.name.clone(), url, title, current, target_id: None });
        }
        infos
    }

    /// Finds the page with this name, or without a name, the current page.
    pub async fn find(&mut self, recording: &mut Recording, owner: Owner, name: Option<&str>) -> Result<Option<TabId>> {
        let look_up = |driving: &Driving| match name {
            Some(name) => driving.named(name).map(|page| page.tab),
            None => driving.current_of(owner),
        };
        if look_up(&recording.session.driving).is_none() {
            self.refresh(recording, owner).await?;
        }
        let driving = &recording.session.driving;
        look_up(driving).and_then(|tab| driving.page(tab)).map(|page| require_owner(page, owner)).transpose()
    }

    pub async fn require_named(&mut self, recording: &mut Recording, owner: Owner, name: &str) -> Result<TabId> {
        self.find(recording, owner, Some(name)).await?.ok_or_else(|| self.not_found(recording, owner, Some(name)))
    }

    pub fn not_found(&self, recording: &Recording, owner: Owner, name: Option<&str>) -> Error {
        let names: Vec<_> = self.infos(recording, owner).into_iter().map(|page| page.name).collect();
        let what = name.map_or("There is no current page".into(), |name| format!("There is no page {name:?}"));
        let others = if names.is_empty() { String::new() } else { format!(" There are: {}.", names.join(", ")) };
        let message =
            format!("{what}. Navigate to open one, or have the person share a tab in Tabtrace's popup.{others}");
        Error::new(ErrorCode::PageNotFound, message).with_evidence(json!({ "pages": names }))
    }

    /// Opens a page with this name unless there is one, and sets its viewport.
    pub async fn open_named(&mut self, recording: &mut Recording, owner: Owner, open: &OpenPage) -> Result<TabId> {
        let fits = |Viewport { width, height }| VIEWPORT_SIDE.contains(&width) && VIEWPORT_SIDE.contains(&height);
        if !open.viewport.is_none_or(fits) {
            let (least, most) = VIEWPORT_SIDE.into_inner();
            return Err(invalid(format!("A viewport's sides go from {least} to {most} pixels.")));
        }
        let tab = match self.find(recording, owner, Some(&open.name)).await? {
            Some(tab) => tab,
            None => open_tab(recording, owner, Some(open.name.clone())).await?,
        };
        if let Some(page) = recording.session.driving.page_mut(tab) {
            page.viewport = open.viewport.or(page.viewport);
        }
        Ok(tab)
    }

    pub async fn switch(&mut self, recording: &mut Recording, owner: Owner, action: &Action) -> Result<TabId> {
        self.refresh(recording, owner).await?;
        let driving = &recording.session.driving;
        let (page, asked_for) = match action {
            Action::SwitchPage(SwitchPage { name: Some(name), .. }) => (driving.named(name), Some(name.clone())),
            Action::SwitchPage(SwitchPage { index: Some(index), .. }) => {
                (driving.pages.get(*index), Some(index.to_string()))
            }
            Action::SwitchPage(_) => return Err(invalid("Give the page's `name` or its `index`.")),
            _ => (driving.pages.iter().rfind(|page| page.owner == owner), None),
        };
        let tab = require_owner(page.ok_or_else(|| self.not_found(recording, owner, asked_for.as_deref()))?, owner)?;
        recording.session.driving.set_current(tab);
        Ok(tab)
    }

    /// Makes a tab that a driven page has opened a driven page too. If the opener is a tab that the user shared, the user
    /// may have opened the new tab, so it is adopted only while a caller is working in the opener.
    pub fn adopt(&mut self, recording: &mut Recording, tab: TabId, opener: TabId) {
        let session = &recording.session;
        let Some(recorder) = session.recorder_in(opener) else { return };
        let Some(&Page { owner, provenance, .. }) = session.driving.page(opener).filter(|page| page.is_active) else {
            return;
        };
        let is_caller_working = owner != Owner::Profile
            || session.driving.client_tabs.contains(&opener)
            || recorder.acting_in(opener).is_some();
        if provenance == Provenance::Shared && !is_caller_working {
            return;
        }
        // Chrome brings a pop-up to the front, which must not interrupt a user who is working in another tab.
        if let Some(front) = recorder.front_before(tab).filter(|&front| session.driving.owner_of(front) != owner)
            && owner != Owner::Profile
        {
            drop(platform().activate_tab(front));
        }
        recording.move_tab(tab, owner, true);
        if let Some(recorder) = recording.session.recorder_mut(owner) {
            recorder.tab_adopted(tab);
        }
        let driving = &mut *recording.session.driving;
        driving.add(tab, None, Provenance::Opened);
        driving.set_owner(tab, owner);
        driving.activate_page(tab);
        self.state_of(recording, opener).children.push(tab);
    }

    pub fn forget(&mut self, recording: &mut Recording, tab: TabId) {
        report_closed_run_page(recording, tab);
        stop_page_video(recording, tab);
        let driving = &mut *recording.session.driving;
        // When the current page is a pop-up, its opener becomes the current page again.
        let owner = driving.owner_of(tab);
        let successor =
            self.opener_of(tab).filter(|&it| driving.current_of(owner) == Some(tab) && driving.owner_of(it) == owner);
        self.interrupt(tab, page_has_closed());
        driving.remove(tab);
        if let Some(successor) = successor {
            driving.set_current(successor);
        }
        self.states.remove(&tab);
    }

    /// Returns a shared tab to the user. The tab stays open.
    pub fn give_back(&mut self, recording: &mut Recording, tab: TabId) {
        self.forget(recording, tab);
        if let Some(recorder) = recording.session.recorder_in_mut(tab) {
            recorder.release_tab(tab, now());
        }
        recording.move_tab(tab, Owner::Profile, false);
    }
}

fn require_owner(page: &Page, owner: Owner) -> Result<TabId> {
    match owner {
        _ if page.owner == owner => Ok(page.tab),
        Owner::Profile => Err(page_is_taken()),
        Owner::Run(_) => Err(Error::new(ErrorCode::PageNotFound, "That page is not one of this run's.")),
    }
}

pub fn stop_page_video(Recording { session, .. }: &mut Recording, tab: TabId) {
    let video = session.driving.page(tab).and_then(|page| session.partition_of(tab).videos.of_page(&page.name));
    if let Some(id) = video.map(|video| video.id.clone()) {
        session.partition_of_mut(tab).videos.begin_stop(&id, now());
    }
}

/// Opens a blank page in a background tab. It becomes the owner's current page if it has no name, or is their first.
pub async fn open_tab(recording: &mut Recording, owner: Owner, name: Option<String>) -> Result<TabId> {
    if name.as_deref().is_some_and(|name| !is_page_name(name)) {
        return Err(invalid("A page's name has up to 64 letters, digits, spaces, dots, dashes and underscores."));
    }
    let driving = &mut *recording.session.driving;
    if driving.pages.iter().filter(|page| page.provenance == Provenance::Opened).count() >= MAX_PAGES {
        return Err(Error::new(ErrorCode::TooLarge, format!("Callers may have {MAX_PAGES} pages open. Close some.")));
    }
    let tab = platform().create_tab("about:blank", TabPlacement::Background).await?.id;
    let is_current = name.is_none() || driving.pages.iter().all(|page| page.owner != owner);
    driving.add(tab, name, Provenance::Opened);
    driving.set_owner(tab, owner);
    if is_current {
        driving.set_current(tab);
    }
    add_to_tab_group(driving, tab).await;
    if let Some(recorder) = recording.session.recorder_mut(owner) {
        recorder.blank_tab_opened(tab, now());
    }
    Ok(tab)
}

/// Failures are ignored, since not every browser has tab groups.
async fn add_to_tab_group(driving: &mut Driving, tab: TabId) {
    if driving.group.is_some() && platform().group_tab(tab, driving.group).await.is_ok() {
        return;
    }
    driving.group = platform().group_tab(tab, None).await.ok();
    if let Some(group) = driving.group {
        drop(platform().label_tab_group(group, "Tabtrace", "cyan"));
    }
}

/// The daemon has to know, because the run may be waiting for the user to do something in that page.
fn report_closed_run_page(Recording { session, host, .. }: &Recording, tab: TabId) {
    if let Some(page) = session.driving.page(tab).filter(|page| page.owner != Owner::Profile)
        && let (Some(link), Some(session_id)) =
            (host.link(), session.partition(page.owner).and_then(|it| it.session_id()))
    {
        let is_last = session.driving.active_of(page.owner).count() == 1;
        link.send(&ToDaemon::RunPageClosed { session_id: session_id.into(), page: page.name.clone(), is_last });
    }
}

/// Lists the pages together with the ids by which CDP clients know them.
pub async fn list_with_target_ids(task: &TaskHandle) -> Result<Vec<PageInfo>> {
    let targets = platform().debugger_targets().await.unwrap_or_default();
    task.with_state(|WorkerState { recording, driver }| {
        let mut infos = driver.pages.infos(recording, task.owner);
        for info in &mut infos {
            let tab = recording.session.driving.pages[info.index].tab;
            info.target_id = targets.iter().find(|target| target.tab_id == Some(tab)).map(|target| target.id.clone());
        }
        infos
    })
    .await
}
