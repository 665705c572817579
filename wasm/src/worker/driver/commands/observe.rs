//! Looking at a page for a run: all that the agent is shown, and what final checks and handovers go by.

use futures_util::future::join3;
use serde_json::json;
use tabtrace_schema::{
    ErrorCode, Result,
    drive::{self, Observation, Obstacle, Probed, Scrolled},
};

use super::job::Job;
use crate::{
    driver::{Access, answers::Scroller},
    snapshot::Handle,
};
use crate::{
    platform::now,
    worker::WorkerState,
    worker::driver::new_tab_guard::BLOCKED,
    worker::driver::page_access::{Documents, documents_of},
};

impl Job {
    pub(super) async fn observe(&self, input: &drive::Observe) -> Result<Observation> {
        // First by itself, so that the person is asked only once.
        let documents = match self.documents().await {
            Err(error) if error.code == ErrorCode::NavigationFailed => {
                let [url, _] = self.with_recorder(|recorder, tab| recorder.page_of(tab)).await?.unwrap_or_default();
                // The rule for new tabs has stopped it, and its origin has been approved since.
                if self.load_failure().await?.as_deref() != Some(BLOCKED) {
                    return Err(error);
                }
                self.navigate(&url).await?;
                self.settle(now()).await?;
                self.documents().await?
            }
            documents => documents?,
        };
        let wanted = drive::Snapshot { max_chars: Some(input.max_chars), ..drive::Snapshot::default() };
        let (outline, picture, scroll) = join3(self.snapshot(&wanted), self.sight(), self.scroll_of(&documents)).await;
        let around = |worker: &mut WorkerState, tab| {
            (
                worker.driver.pages.infos(&worker.recording),
                worker.recording.session.recorder.as_ref().and_then(|recorder| recorder.wall_in(tab)),
            )
        };
        let (pages, wall) = self.with(around).await?;
        Ok(Observation {
            snapshot: outline?.snapshot,
            picture: picture.ok(),
            scroll: scroll.unwrap_or_default(),
            pages,
            wall,
        })
    }

    async fn scroll_of(&self, documents: &Documents) -> Option<[i64; 2]> {
        let document = documents.open.first()?.id.as_str();
        // Finding an inner scroller takes hit tests, which are slow in a large page.
        let page: Scrolled = self.ask(document, json!({ "kind": "offset" })).await.ok()?;
        if page.max_y > 0 {
            return Some([page.y, page.max_y]);
        }
        let scroller: Scroller = self.ask(document, json!({ "kind": "scroller" })).await.ok()?;
        let scroller = Handle { document: document.into(), node: scroller.node };
        self.ask_of::<Scrolled>(&scroller, "offset", json!({})).await.ok().map(|at| [at.y, at.max_y])
    }

    /// Asks the person nothing, and needs no debugger, so it also serves a person's own recording.
    pub async fn probe(&self, selectors: &[String]) -> Result<Probed> {
        let is_runs = self.is_runs;
        let look = move |worker: &mut WorkerState, tab| {
            let recorder = worker.recording.session.recorder.as_ref()?;
            let [url, title] = recorder.page_of(tab)?;
            let mut open = recorder.readable_in(tab);
            let mut is_open = !open.is_empty();
            if is_runs {
                let (access, _, documents) = documents_of(&worker.recording, tab);
                (open, is_open) = (documents.unwrap_or_default().open, access == Access::Open);
            }
            let redactor = recorder.redactor();
            let (url, title) = if is_open {
                (redactor.url(&url, now()), redactor.shown(&title, "", now()))
            } else {
                Default::default()
            };
            let probed =
                Probed { url, title, is_open, obstacle: recorder.wall_in(tab).map(Obstacle::Wall), shown: Vec::new() };
            Some((probed, recorder.login_fields(&open), open))
        };
        let Some((mut probed, fields, open)) = self.with(look).await? else { return Ok(Probed::default()) };
        let documents = Documents { open, closed: Vec::new() };
        for selector in selectors {
            probed.shown.push(match self.has_visible(&documents, selector).await {
                Err(error) if error.code == ErrorCode::InvalidInput => return Err(error),
                found => found.ok().filter(|_| !documents.open.is_empty()),
            });
        }
        for (document, node, obstacle) in fields {
            let field = Handle { document: document.into(), node };
            if probed.obstacle.is_none() && self.ask_of(&field, "visible", json!({})).await == Ok(true) {
                probed.obstacle = Some(obstacle);
            }
        }
        // With no picture to cover, the sensor does not report a field while it is empty.
        for (selector, obstacle) in
            [("[autocomplete~=one-time-code i]", Obstacle::Code), ("input[type=password i]", Obstacle::Login)]
        {
            if probed.obstacle.is_none() && self.has_visible(&documents, selector).await == Ok(true) {
                probed.obstacle = Some(obstacle);
            }
        }
        Ok(probed)
    }

    async fn has_visible(&self, documents: &Documents, selector: &str) -> Result<bool> {
        Ok(self.matches(documents, selector).await?.iter().any(|(_, found)| found.visible))
    }
}
