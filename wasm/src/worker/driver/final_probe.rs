//! The final checks of a script that closes its page before it ends. The page is probed just before it closes, and the
//! checks are made on that result.

use tabtrace_schema::{Result, drive::ProbedPage};

use super::{commands, tasks::TaskHandle};
use crate::{
    driver::Selector,
    platform::platform,
    recorder::TabId,
    worker::{WorkerState, errors::invalid, recording::Recording},
};

#[derive(Default)]
pub struct FinalProbe {
    /// The recording that the probe was requested for.
    session_id: Option<String>,
    selectors: Vec<String>,
    result: Option<ProbedPage>,
}

impl FinalProbe {
    /// Fails for an invalid selector, so that the user learns of it before the script runs.
    pub async fn request(&mut self, recording: &Recording, selectors: Vec<String>) -> Result<()> {
        let as_css = |selector: &String| match Selector::parse(selector) {
            Selector::Css(css) => Some(css.to_owned()),
            _ => None,
        };
        let css: Vec<_> = selectors.iter().filter_map(as_css).collect();
        if !css.is_empty()
            && let Some(selector) = platform().open_offscreen_page().await?.invalid_selectors(&css).await?.first()
        {
            return Err(invalid(format!("{selector:?} is not a CSS selector. Correct the check.")));
        }
        *self = Self { session_id: recording.session.main.session_id().map(String::from), selectors, result: None };
        Ok(())
    }

    fn is_requested(&self, recording: &Recording) -> bool {
        self.session_id.is_some() && self.session_id.as_deref() == recording.session.main.session_id()
    }

    pub fn result(&self, recording: &Recording, selectors: &[String]) -> Option<ProbedPage> {
        self.result.clone().filter(|_| self.is_requested(recording) && self.selectors == selectors)
    }
}

/// Probes the tab if a probe was requested and this is the recording's current tab.
pub async fn probe_closing_tab(task: &TaskHandle, tab: TabId) {
    let prepare = |WorkerState { recording, driver }: &mut WorkerState| {
        let is_current = recording.session.main.recorder.as_ref()?.current_tab() == Some(tab);
        let is_wanted = is_current && driver.final_probe.is_requested(recording);
        is_wanted.then(|| (driver.tab_to_probe(recording, tab), driver.final_probe.selectors.clone()))
    };
    let Ok(Some((tab, selectors))) = task.with_state(prepare).await else { return };
    let result = commands::probe(&tab, &selectors).await.ok();
    let keep = |WorkerState { recording, driver }: &mut WorkerState| {
        if driver.final_probe.is_requested(recording) {
            driver.final_probe.result = result;
        }
    };
    task.with_state(keep).await.ok();
}
