//! Named pages: finding, opening, listing and forgetting them.

use serde_json::json;
use tabtrace_schema::{
    Error, ErrorCode, Result,
    drive::{Action, OpenPage, PageInfo, SwitchPage},
};

use super::{invalid, remote::Remote};
use crate::{
    chrome::{self, now},
    driver::{Access, Provenance, is_page_name, origin_of},
    recorder::{TabId, TabInfo},
    secrets::Redactor,
    worker::{Worker, signals::all_tabs},
};

const MAX_PAGES: usize = 100;
const VIEWPORT_SIDE: std::ops::RangeInclusive<u32> = 100..=7680;

impl Remote {
    pub(super) async fn pages_with_targets(&self) -> Result<Vec<PageInfo>> {
        #[derive(serde::Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Listed {
            id: String,
            tab_id: Option<TabId>,
        }
        let targets: Vec<Listed> = chrome::call("debugger.getTargets", ()).await.unwrap_or_default();
        self.with(move |worker| {
            let with_target = |page: PageInfo| {
                let tab = worker.memory.driving.named(&page.name).map(|page| page.tab);
                let target = targets.iter().find(|target| tab.is_some() && target.tab_id == tab);
                PageInfo { target_id: target.map(|target| target.id.clone()), ..page }
            };
            worker.page_infos().into_iter().map(with_target).collect()
        })
        .await
    }
}

impl Worker {
    pub(super) fn needs_grants(&self) -> bool {
        self.memory.driving.terms.as_ref().is_none_or(|terms| terms.needs_grants)
    }

    /// Brings the list up to date. In a launched browser every tab is a page.
    pub(super) async fn list_pages(&mut self) -> Result<()> {
        let mut tabs = all_tabs().await?;
        tabs.sort_by_key(|tab| tab.id);
        self.memory.driving.pages.retain(|page| tabs.iter().any(|tab| tab.id == page.tab));
        if !self.needs_grants() {
            tabs.iter().for_each(|tab| self.memory.driving.add(tab.id, None, Provenance::Found));
            let has_none = self.memory.driving.current.is_none();
            let unnamed = tabs.iter().filter(|tab| {
                self.memory.driving.page(tab.id).is_some_and(|page| page.provenance == Provenance::Found)
            });
            let front = unnamed.min_by_key(|tab| !tab.active).filter(|_| has_none).map(|tab| tab.id);
            self.memory.driving.current = front.or(self.memory.driving.current);
        }
        self.driver.listed = tabs;
        Ok(())
    }

    /// The address and title as a caller may see them.
    pub(super) fn shown_to_caller(&self, [url, title]: [String; 2]) -> [String; 2] {
        let rules = self.settings.rules();
        let redactor = self
            .memory
            .recorder
            .as_ref()
            .map_or(Redactor { known: &self.memory.driven_secrets, rules: &rules }, |recorder| recorder.redactor());
        match self.access(&url) {
            Access::Open => [redactor.url(&url, now()), redactor.shown(&title, "", now())],
            _ => [
                redactor
                    .url(&origin_of(&url).unwrap_or_else(|| url.split('?').next().unwrap_or_default().into()), now()),
                String::new(),
            ],
        }
    }

    pub(super) fn page_infos(&self) -> Vec<PageInfo> {
        let pages = self.memory.driving.pages.iter().enumerate();
        let infos =
            pages.filter(|(_, page)| page.is_active || self.memory.driving.run.is_none()).map(|(index, page)| {
                let listed = self
                    .driver
                    .listed
                    .iter()
                    .find(|tab| tab.id == page.tab)
                    .map(|tab| [tab.url.clone(), tab.title.clone()]);
                let known = self.memory.recorder.as_ref().and_then(|recorder| recorder.page_of(page.tab));
                let [url, title] = self.shown_to_caller(
                    known.filter(|[_, title]| listed.is_none() || !title.is_empty()).or(listed).unwrap_or_default(),
                );
                PageInfo {
                    index,
                    name: page.name.clone(),
                    url,
                    title,
                    current: self.memory.driving.current == Some(page.tab),
                    target_id: None,
                }
            });
        infos.collect()
    }

    /// The page with this name, or the current one.
    pub(super) async fn find_page(&mut self, name: Option<&str>) -> Result<Option<TabId>> {
        let find = |worker: &Self| {
            name.map_or(worker.memory.driving.current, |name| worker.memory.driving.named(name).map(|page| page.tab))
        };
        if find(self).is_none() {
            self.list_pages().await?;
        }
        let driving = &self.memory.driving;
        match find(self).and_then(|tab| driving.page(tab)) {
            Some(page) if driving.run.is_some() && !page.is_active => {
                Err(Error::new(ErrorCode::PageNotFound, "That page is not one of this run's."))
            }
            page => Ok(page.map(|page| page.tab)),
        }
    }

    pub(super) async fn page_named(&mut self, name: &str) -> Result<TabId> {
        self.find_page(Some(name)).await?.ok_or_else(|| self.no_page(Some(name)))
    }

    pub(super) fn no_page(&self, name: Option<&str>) -> Error {
        let names: Vec<_> = self.page_infos().into_iter().map(|page| page.name).collect();
        let what = name.map_or("There is no current page".into(), |name| format!("There is no page {name:?}"));
        let others = if names.is_empty() { String::new() } else { format!(" There are: {}.", names.join(", ")) };
        let message =
            format!("{what}. Navigate to open one, or have the person share a tab in Tabtrace's popup.{others}");
        Error::new(ErrorCode::PageNotFound, message).with_evidence(json!({ "pages": names }))
    }

    pub(super) async fn open_page(&mut self, open: &OpenPage) -> Result<TabId> {
        if open
            .viewport
            .is_some_and(|size| !VIEWPORT_SIDE.contains(&size.width) || !VIEWPORT_SIDE.contains(&size.height))
        {
            return Err(invalid(format!(
                "A viewport's sides go from {} to {} pixels.",
                VIEWPORT_SIDE.start(),
                VIEWPORT_SIDE.end()
            )));
        }
        let tab = match self.find_page(Some(&open.name)).await? {
            Some(tab) => tab,
            None => self.new_page(Some(open.name.clone())).await?,
        };
        self.memory.driving.page_mut(tab).into_iter().for_each(|page| page.viewport = open.viewport.or(page.viewport));
        Ok(tab)
    }

    /// Behind the person's tab. One without a name becomes the current page, and so does the first of all.
    pub(super) async fn new_page(&mut self, name: Option<String>) -> Result<TabId> {
        if name.as_deref().is_some_and(|name| !is_page_name(name)) {
            return Err(invalid("A page's name has up to 64 letters, digits, spaces, dots, dashes and underscores."));
        }
        if self.memory.driving.pages.iter().filter(|page| page.provenance == Provenance::Opened).count() >= MAX_PAGES {
            return Err(Error::new(
                ErrorCode::TooLarge,
                format!("Callers may have {MAX_PAGES} pages open. Close some."),
            ));
        }
        let tab: TabInfo = chrome::call("tabs.create", (json!({ "url": "about:blank", "active": false }),)).await?;
        if name.is_none() || self.memory.driving.pages.is_empty() {
            self.memory.driving.current = Some(tab.id);
        }
        self.memory.driving.add(tab.id, name, Provenance::Opened);
        self.memory.recorder.iter_mut().for_each(|recorder| recorder.tab_made(tab.id, now()));
        self.group(tab.id).await;
        Ok(tab.id)
    }

    /// A browser without tab groups does without.
    async fn group(&mut self, tab: TabId) {
        let join = |group| chrome::run("tabs.group", (json!({ "tabIds": [tab], "groupId": group }),));
        if let Some(group) = self.memory.driving.group
            && join(group).await.is_ok()
        {
            return;
        }
        self.memory.driving.group = chrome::call("tabs.group", (json!({ "tabIds": [tab] }),)).await.ok();
        if let Some(group) = self.memory.driving.group {
            drop(chrome::begin("tabGroups.update", (group, json!({ "title": "Tabtrace", "color": "cyan" }))));
        }
    }

    pub(super) async fn switch_page(&mut self, action: &Action) -> Result<TabId> {
        self.list_pages().await?;
        let pages = &self.memory.driving.pages;
        let (page, asked) = match action {
            Action::SwitchPage(SwitchPage { name: Some(name), .. }) => {
                (self.memory.driving.named(name), Some(name.clone()))
            }
            Action::SwitchPage(SwitchPage { index: Some(index), .. }) => (pages.get(*index), Some(index.to_string())),
            Action::SwitchPage(_) => return Err(invalid("Give the page's `name` or its `index`.")),
            _ => (pages.last(), None),
        };
        let tab = page.map(|page| page.tab).ok_or_else(|| self.no_page(asked.as_deref()))?;
        self.memory.driving.current = Some(tab);
        Ok(tab)
    }

    /// A page has opened a tab. It is the callers' if the page is theirs, or if a command made it do that.
    pub(in crate::worker) fn adopt_page(&mut self, tab: TabId, opener: TabId) {
        let Some(recorder) = &mut self.memory.recorder else { return };
        let is_runs = self.memory.driving.run.is_some();
        let has_client = self.memory.driving.client_tabs.contains(&opener);
        let is_callers = |page: &&crate::driver::Page| {
            is_runs || has_client || page.provenance != Provenance::Shared || recorder.acting_in(opener).is_some()
        };
        if self.memory.driving.page(opener).filter(is_callers).is_some_and(|page| page.is_active) {
            recorder.tab_adopted(tab);
            self.memory.driving.add(tab, None, Provenance::Opened);
            self.memory
                .driving
                .page_mut(tab)
                .into_iter()
                .for_each(|page| (page.is_active, page.was_driven) = (true, true));
            self.page_memory(opener).children.push(tab);
        }
    }

    pub(super) fn opener_of(&self, tab: TabId) -> Option<TabId> {
        self.driver.pages.iter().find(|(_, memory)| memory.children.contains(&tab)).map(|(&opener, _)| opener)
    }

    pub(in crate::worker) fn forget_page(&mut self, tab: TabId) {
        let video = self
            .memory
            .driving
            .page(tab)
            .and_then(|page| self.memory.videos.of_page(&page.name))
            .map(|video| video.id.clone());
        video.iter().for_each(|id| self.memory.videos.begin_stop(id, now()));
        // A pop-up that closes hands over to the page that opened it.
        let heir = self.opener_of(tab).filter(|_| self.memory.driving.current == Some(tab));
        self.report_closed_run_page(tab);
        self.interrupt_page(tab, Error::new(ErrorCode::PageNotFound, "The page has been closed."));
        self.memory.driving.remove(tab);
        self.memory.driving.current = heir.or(self.memory.driving.current);
        self.driver.pages.remove(&tab);
    }
}
