//! Telling the recorder what happens to tabs, windows and downloads.

use tabtrace_schema::{Result, payload::PauseReason};

use super::{
    Recording,
    pop_ups::{NAMING_MS, PROMPT_NAMING_MS},
};
use crate::{
    driver::Owner,
    pixels::ScreenChange,
    platform::{BrowserEvent, Download, DownloadId, now, platform},
    recorder::TabId,
    worker::{foreground::Foreground, partition::Partition},
};

pub struct StartedDownload {
    pub id: DownloadId,
    pub ts: i64,
    pub url: String,
    /// The tab that the download seems to come from. Chrome does not say.
    pub tab: Option<TabId>,
}

impl Recording {
    /// Returns the download that the event announces, if any.
    pub async fn handle_browser_event(&mut self, event: BrowserEvent) -> Result<Option<StartedDownload>> {
        self.pop_ups.note(&event);
        if !self.session.has_recorder() {
            self.pop_ups.forget_downloads();
            return Ok(None);
        }
        let tab = match &event {
            &BrowserEvent::DownloadNamed { download, ts } => return self.attribute_download(download, ts).await,
            BrowserEvent::TabActivated { .. } | BrowserEvent::WindowFocused { .. } | BrowserEvent::FocusLost => {
                return self.follow_focus(event).await.map(|()| None);
            }
            BrowserEvent::TabOpened { tab, .. }
            | BrowserEvent::PageOpenedTab { tab, .. }
            | BrowserEvent::TabRetitled { tab, .. }
            | BrowserEvent::TabClosed { tab, .. } => *tab,
            BrowserEvent::NavigationBegan(navigation)
            | BrowserEvent::NavigationCommitted(navigation)
            | BrowserEvent::NavigationFailed(navigation)
            | BrowserEvent::RouteChanged(navigation, _) => navigation.tab_id,
        };
        let Partition { recorder, frames, .. } = self.session.partition_of_mut(tab);
        let Some(recorder) = recorder.as_mut() else { return Ok(None) };
        match event {
            BrowserEvent::TabOpened { opener, ts, .. } => recorder.tab_opened(tab, opener, ts),
            BrowserEvent::PageOpenedTab { opener, ts, .. } => recorder.tab_opened(tab, Some(opener), ts),
            BrowserEvent::TabRetitled { title, .. } => recorder.tab_retitled(tab, title),
            BrowserEvent::TabClosed { ts, .. } => recorder.tab_closed(tab, ts),
            BrowserEvent::NavigationBegan(navigation) => recorder.navigation_began(&navigation),
            BrowserEvent::NavigationCommitted(navigation) => {
                recorder.navigation_committed(&navigation);
                if navigation.frame_id == 0 && recorder.takes_screenshots() {
                    frames.note_change(tab, ScreenChange::at(now(), true));
                }
                // A page from the back-forward cache does not run content scripts again.
                if navigation.may_be_restored() && !recorder.is_outside_buffer(&navigation.url) {
                    drop(platform().inject_sensor(tab));
                }
            }
            BrowserEvent::NavigationFailed(navigation) => recorder.navigation_failed(&navigation),
            BrowserEvent::RouteChanged(navigation, trigger) => recorder.route_changed(&navigation, trigger),
            _ => {}
        }
        Ok(None)
    }

    /// Every recorder is told which tab is in front, if only to know that none of its own is.
    async fn follow_focus(&mut self, event: BrowserEvent) -> Result<()> {
        self.debugger.foreground = Foreground::read().await?;
        let front = match event {
            BrowserEvent::TabActivated { tab, ts } => Some((tab, ts)),
            BrowserEvent::WindowFocused { window, ts } => {
                platform().active_tab(Some(window)).await?.map(|tab| (tab.id, ts))
            }
            _ => None,
        };
        let Some((tab, ts)) = front else { return Ok(()) };
        for recorder in self.session.partitions_mut().filter_map(|partition| partition.recorder.as_mut()) {
            recorder.tab_activated(tab, ts);
        }
        Ok(())
    }

    /// Adds a download to one recording at most. A run's tab always has the debugger, which announces its downloads. So
    /// one that was not announced can be a run's only if it came from a pop-up.
    async fn attribute_download(&mut self, id: DownloadId, ts: i64) -> Result<Option<StartedDownload>> {
        let Some(Download { item, .. }) = platform().download(id).await? else { return Ok(None) };
        let announced = self.take_known_source([&item.url, &item.final_url], ts);
        let session = &mut self.session;
        let owner = announced.map(|tab| session.partition_of(tab).owner());
        let announced = announced.filter(|&tab| session.partition_of(tab).has_tab(tab));
        let may_be_source = |partition: &&Partition| match (owner, partition.owner()) {
            (Some(owner), own) => owner == own,
            (None, Owner::Run(_)) => self.pop_ups.just_loaded(ts).any(|tab| partition.has_tab(tab)),
            (None, Owner::Profile) => true,
        };
        let recorders = session.partitions().filter(may_be_source).filter_map(|partition| partition.recorder.as_ref());
        let sources = recorders.filter_map(|recorder| recorder.download_source(&item, announced, ts));
        let source = sources.max_by_key(|(_, last_input)| *last_input).map(|(tab, _)| tab);
        if let Some(tab) = source
            && let Some(recorder) = session.recorder_in_mut(tab)
        {
            recorder.download_began(&item, tab, ts);
        }
        Ok(Some(StartedDownload { id, ts, url: item.final_url, tab: announced.or(source) }))
    }

    /// The tab that a download came from, if a pop-up's navigation or the debugger tells.
    fn take_known_source(&mut self, urls: [&String; 2], ts: i64) -> Option<TabId> {
        let (pop_up, source) = self.pop_ups.take_download(urls, ts - PROMPT_NAMING_MS).unzip();
        let announced = self.debugger.cdp_events().take_announced_download(urls, pop_up);
        source.or(announced).or_else(|| Some(self.pop_ups.take_download(urls, ts - NAMING_MS)?.1))
    }

    pub async fn catch_up_with_tabs(&mut self, restarted: i64) -> Result<()> {
        let open = platform().all_tabs().await?;
        for recorder in self.session.partitions_mut().filter_map(|partition| partition.recorder.as_mut()) {
            recorder.reconcile(&open, restarted, now());
        }
        Ok(())
    }

    pub fn follow_screen_lock(&mut self, is_locked: bool) {
        *self.session.is_screen_locked = is_locked;
        // A caller's recording goes on, because the caller keeps working while the user is away.
        let Some(recorder) = self.session.main.recorder.as_mut().filter(|recorder| !recorder.is_scoped()) else {
            return;
        };
        if is_locked {
            recorder.pause(PauseReason::ScreenLocked, now());
        } else if recorder.pause_reason() == Some(PauseReason::ScreenLocked) {
            recorder.resume(now());
            self.session.main.frames.request_video_frames();
        }
    }
}
