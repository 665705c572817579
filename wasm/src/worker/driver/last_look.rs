//! Scripts close their page before they end. Its final checks are made on a last look, taken just before that.

use tabtrace_schema::{Error, ErrorCode, Result, drive::Probed};

use super::{
    PROBE_WAIT_MS,
    job::Job,
    remote::{Caller, Remote},
};
use crate::{
    driver::Selector,
    recorder::TabId,
    worker::{Worker, offscreen::Offscreen},
};

pub struct LastLook {
    session_id: String,
    selectors: Vec<String>,
    seen: Option<Probed>,
}

impl Worker {
    /// Refuses a selector that is none, before there is a page to try it in.
    pub(in crate::worker) async fn keep_last_look(&mut self, selectors: Vec<String>) -> Result<()> {
        let as_css = |selector: &String| match Selector::parse(selector) {
            Selector::Css(css) => Some(css.to_owned()),
            _ => None,
        };
        let css: Vec<_> = selectors.iter().filter_map(as_css).collect();
        if !css.is_empty()
            && let Some(invalid) = Offscreen::open().await?.invalid_selectors(&css).await?.first()
        {
            return Err(Error::new(
                ErrorCode::InvalidInput,
                format!("{invalid:?} is not a CSS selector. Correct the check."),
            ));
        }
        let session_id = self.memory.session_id().unwrap_or_default().into();
        self.driver.last_look = Some(LastLook { session_id, selectors, seen: None });
        Ok(())
    }

    fn wanted_look(&mut self) -> Option<&mut LastLook> {
        self.driver.last_look.as_mut().filter(|look| Some(look.session_id.as_str()) == self.memory.session_id())
    }

    pub(super) fn last_look(&mut self, selectors: &[String]) -> Option<Probed> {
        self.wanted_look().filter(|look| look.selectors == selectors)?.seen.clone()
    }
}

impl Remote {
    pub(super) async fn look_before_closing(&self, tab: TabId) -> Option<()> {
        let prepare = move |worker: &mut Worker| {
            let selectors = worker.wanted_look()?.selectors.clone();
            let is_current = worker.memory.recorder.as_ref()?.current_tab() == Some(tab);
            is_current
                .then(|| (Job::new(worker, tab, Some(PROBE_WAIT_MS), Caller::default()).without_debugger(), selectors))
        };
        let (job, selectors) = self.with(prepare).await.ok()??;
        let seen = job.probe(&selectors).await.ok();
        self.with(move |worker| worker.wanted_look().map(|look| look.seen = seen)).await.ok()?
    }
}
