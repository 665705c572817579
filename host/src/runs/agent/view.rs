//! Captures the run's page for the model: its snapshot and its screenshot.

use std::sync::Arc;

use serde_json::Value;
use tabtrace_schema::{
    EndReason, Screenshot,
    drive::{Action, ListPages, ModelScreenshot, Observation, Observe, Outcome, PageOptions},
    run::Need,
};
use tokio::task::block_in_place;

use super::{loop_detection::digest, screenshot_diff::BrightnessGrid};
use crate::{
    base::error::{Error, ErrorCode},
    runs::lifecycle::{Ending, Run, now},
    store::media,
};

#[derive(Default)]
pub struct PageView {
    pub url: String,
    /// The URL, the title, the tabs and the scroll position.
    pub heading: String,
    /// The page's snapshot, or a message that says why there is none.
    pub snapshot: String,
    pub picture: Option<ModelScreenshot>,
    pub brightness: Option<BrightnessGrid>,
    /// The screenshot as it is stored with the recording.
    pub screenshot: Option<Screenshot>,
}

impl PageView {
    /// Captures the page. A bot check is handed over to the user, and is never shown to the model.
    pub async fn of(run: &Arc<Run>, max_chars: usize) -> Result<Self, Ending> {
        let mut is_second_try = false;
        loop {
            let observe = Observe { on: PageOptions { page: Some(run.page()), ..PageOptions::default() }, max_chars };
            match run.as_call().drive::<Outcome<Observation>>(Action::Observe(observe)).await {
                Ok(Outcome { result: Observation { wall: Some(vendor), .. }, url, .. }) => {
                    let text = format!("A bot check ({vendor}) blocks {url}, and only a person may pass it.");
                    run.hand_over(Need::Challenge, &text, EndReason::AntibotBlocked(vendor.clone())).await?;
                }
                Ok(outcome) => return Ok(block_in_place(|| Self::new(run, outcome))),
                Err(Error { code: ErrorCode::PageNotFound, .. }) => {
                    let pages = run.command(ListPages::default()).await?;
                    let other = pages.pages.into_iter().rfind(|page| page.name != run.page());
                    run.set_page(
                        &other
                            .ok_or_else(|| Ending::gave_up(EndReason::PageClosed, "The run's last tab has closed."))?
                            .name,
                    );
                }
                // The worker may have been restarted, or the tab may be closing.
                Err(Error { code: ErrorCode::NoBrowser | ErrorCode::DebuggerUnavailable, .. }) if !is_second_try => {
                    is_second_try = true
                }
                Err(
                    error @ Error {
                        code:
                            ErrorCode::NoBrowser
                            | ErrorCode::Stopped
                            | ErrorCode::VersionMismatch
                            | ErrorCode::InvalidConfig,
                        ..
                    },
                ) => {
                    return Err(error.into());
                }
                Err(error) => {
                    let snapshot = format!("# The page cannot be read now: {}", Value::from(error.message));
                    return Ok(Self { heading: format!("Tab: {}", run.page()), snapshot, ..Self::default() });
                }
            }
        }
    }

    fn new(
        run: &Run,
        Outcome { result: Observation { snapshot, picture, scroll: [y, max_y], pages, .. }, url, title, page, .. }: Outcome<Observation>,
    ) -> Self {
        let mut heading = vec![format!("URL: {url}"), format!("Title: {}", Value::from(title))];
        heading.extend((max_y > 0).then(|| format!("Scrolled: {y} of {max_y} px")));
        if pages.len() > 1 {
            let tabs = pages.iter().map(|tab| {
                if tab.name == page { format!("{page} (this one)") } else { format!("{} {}", tab.name, tab.url) }
            });
            heading.push(format!("Tabs: {}", tabs.collect::<Vec<_>>().join(", ")));
        }
        let bytes = picture.as_ref().and_then(|picture| media::decode_jpeg(&picture.jpeg).ok());
        let screenshot =
            picture.as_ref().zip(bytes.as_ref()).and_then(|(ModelScreenshot { jpeg, width, height, .. }, bytes)| {
                let file = tabtrace_wasm::pixels::file_of(bytes);
                media::store_screenshot(&run.daemon.home, &run.daemon.budget, &run.id, &file, jpeg).ok()?;
                let ts = run.browser_clock.to_trace_time(now().0);
                Some(Screenshot { file, width: *width, height: *height, ts, target_box: None })
            });
        Self {
            url,
            heading: heading.join("\n"),
            snapshot,
            picture,
            brightness: bytes.and_then(|bytes| BrightnessGrid::of(&bytes)),
            screenshot,
        }
    }

    /// A hash of the page that ignores refs and the focus, so that a reload does not change it.
    pub fn digest(&self) -> u64 {
        let without_ref = |part: &'_ str| {
            part.trim_start_matches(|c: char| c.is_ascii_digit()).replace(" [focused]", "").replace(" [on-hover]", "")
        };
        digest((&self.heading, self.snapshot.split("[ref=e").map(without_ref).collect::<String>()))
    }
}

/// The role and name on the line of a snapshot that has this ref.
pub fn element<'a>(snapshot: &'a str, reference: &str) -> Option<&'a str> {
    let mark = format!(" [ref={reference}]");
    let line = snapshot.lines().find_map(|line| Some(line.split_once(&mark)?.0))?.trim_start_matches([' ', '-', '\'']);
    let name_end = line.rfind('"').map(|at| at + 1);
    Some(&line[..name_end.or(line.find(' ')).unwrap_or(line.len())])
}
