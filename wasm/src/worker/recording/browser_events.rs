//! Telling the recorder what happens to tabs, windows and downloads.

use tabtrace_schema::{Result, payload::PauseReason};

use super::Recording;
use crate::{
    pixels::ScreenChange,
    platform::{BrowserEvent, DownloadId, now, platform},
    recorder::TabId,
    worker::foreground::Foreground,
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
        let Some(recorder) = self.session.recorder.as_mut() else { return Ok(None) };
        if matches!(
            event,
            BrowserEvent::TabActivated { .. } | BrowserEvent::WindowFocused { .. } | BrowserEvent::FocusLost
        ) {
            self.debugger.foreground = Foreground::read().await?;
        }
        match event {
            BrowserEvent::FocusLost => {}
            BrowserEvent::TabOpened { tab, opener, ts } => recorder.tab_opened(tab, opener, ts),
            BrowserEvent::PageOpenedTab { tab, opener, ts } => recorder.tab_opened(tab, Some(opener), ts),
            BrowserEvent::TabActivated { tab, ts } => recorder.tab_activated(tab, ts),
            BrowserEvent::WindowFocused { window, ts } => {
                if let Some(tab) = platform().active_tab(Some(window)).await? {
                    recorder.tab_activated(tab.id, ts);
                }
            }
            BrowserEvent::TabRetitled { tab, title } => recorder.tab_retitled(tab, title),
            BrowserEvent::TabClosed { tab, ts } => recorder.tab_closed(tab, ts),
            BrowserEvent::NavigationBegan(navigation) => recorder.navigation_began(&navigation),
            BrowserEvent::NavigationCommitted(navigation) => {
                recorder.navigation_committed(&navigation);
                if navigation.frame_id == 0 && recorder.takes_screenshots() {
                    self.frames.note_change(navigation.tab_id, ScreenChange::at(now(), true));
                }
                // A page from the back-forward cache does not run content scripts again.
                if navigation.may_be_restored() && !recorder.is_outside_buffer(&navigation.url) {
                    drop(platform().inject_sensor(navigation.tab_id));
                }
            }
            BrowserEvent::NavigationFailed(navigation) => recorder.navigation_failed(&navigation),
            BrowserEvent::RouteChanged(navigation, trigger) => recorder.route_changed(&navigation, trigger),
            BrowserEvent::DownloadNamed { download: id, ts } => {
                let Some(download) = platform().download(id).await? else { return Ok(None) };
                let tab = recorder.download_began(&download.item, ts);
                return Ok(Some(StartedDownload { id, ts, url: download.item.final_url, tab }));
            }
        }
        Ok(None)
    }

    pub async fn catch_up_with_tabs(&mut self, restarted: i64) -> Result<()> {
        if let Some(recorder) = self.session.recorder.as_mut() {
            recorder.reconcile(&platform().all_tabs().await?, restarted, now());
        }
        Ok(())
    }

    pub fn follow_screen_lock(&mut self, is_locked: bool) {
        *self.session.is_screen_locked = is_locked;
        // A caller's recording goes on, because the caller keeps working while the user is away.
        let Some(recorder) = self.session.recorder.as_mut().filter(|recorder| !recorder.is_scoped()) else { return };
        if is_locked {
            recorder.pause(PauseReason::ScreenLocked, now());
        } else if recorder.pause_reason() == Some(PauseReason::ScreenLocked) {
            recorder.resume(now());
            self.frames.request_video_frames();
        }
    }
}
