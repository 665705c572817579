//! Holding a run's step until the person has approved it. It is judged here, on the very element that is about to get
//! the input, whatever the model called it.

use serde_json::json;
use tabtrace_schema::{Result, Target, run::Need};

use super::job::{Job, stale};
use crate::{
    driver::{
        answers::Stakes,
        risk::{self, Surroundings},
    },
    snapshot::Handle,
};
use crate::{platform::now, worker::driver::permission};

const MAX_LABEL_CHARS: usize = 120;

impl Job {
    /// Vets a click on the step's target, or a key in an element. Gives whether the person was asked: the page may have changed
    /// meanwhile, so the target has to be found and vetted again, and passes if it is still the same.
    pub(super) async fn had_to_ask(&self, handle: &Handle, key: Option<&str>) -> Result<bool> {
        if !self.is_runs {
            return Ok(false);
        }
        let stakes: Stakes = self.ask_of(handle, "stakes", json!({})).await?;
        let (step, document, key) =
            (self.step.borrow().clone().unwrap_or_default(), handle.document.clone(), key.map(String::from));
        // Keys go to whatever has the focus, which need not be the step's target.
        let focused = match key {
            Some(_) => Some(self.spot(handle).await?.spot.capture),
            None => None,
        };
        let judged = self.with_recorder(move |recorder, _| {
            let focused = focused.and_then(|capture| recorder.target_of(&document, capture, now()));
            let submitter = stakes.submitter.and_then(|capture| recorder.target_of(&document, capture, now()));
            let around = Surroundings { dialog: stakes.dialog.as_deref(), submitter: submitter.as_ref() };
            let step = recorder.command_step(&step)?;
            let target = focused.as_ref().unwrap_or(&step.target);
            let (need, deed) = match &key {
                Some(key) => (risk::of_key(key, target, &step.before, &around)?, format!("Press {key} in")),
                None => (risk::of_click(target, &step.before, &around)?, "Click".into()),
            };
            let submits =
                submitter.filter(|_| key.is_some()).map(|button| format!(", which presses {}", label(&button)));
            let row = target.context.as_deref().map(|row| format!(" in {}", quoted(row)));
            let deed = format!("{deed} {}{}", label(target), submits.or(row).unwrap_or_default());
            Some((need, deed))
        });
        let Some((need, deed)) = judged.await? else { return Ok(false) };
        let approval = Some((handle.clone(), deed.clone()));
        if *self.approved.borrow() == approval {
            return Ok(false);
        }
        // One that changes while the person reads the question would be asked about for ever.
        if self.approved.replace(approval).is_some() {
            return Err(stale());
        }
        self.await_approval(need, deed).await.map(|()| true)
    }

    /// Waits for the person's approval of a deed, such as `Click “Pay”`.
    pub(super) async fn await_approval(&self, need: Need, deed: String) -> Result<()> {
        let text = self.with_recorder(move |recorder, tab| {
            let site = recorder.page_of(tab).and_then(|[url, _]| crate::driver::origin_of(&url));
            let site = site.map(|site| format!(" at {site}")).unwrap_or_default();
            recorder.redactor().text(&format!("{deed}{site}? This looks like {}.", risk::in_words(need)))
        });
        let outcome = permission::request_approval(&self.task, need, text.await?, None).await;
        self.restart_clock();
        self.check_stop().and(outcome)
    }
}

fn label(target: &Target) -> String {
    let reads = [Some(&target.name), target.text.as_ref(), Some(&target.selector)];
    quoted(reads.into_iter().flatten().find(|text| !text.is_empty()).map_or("", String::as_str))
}

pub fn quoted(text: &str) -> String {
    let end = text.char_indices().nth(MAX_LABEL_CHARS).map_or(text.len(), |(end, _)| end);
    format!("“{}{}”", text[..end].replace(['“', '”', '\n'], " "), if end < text.len() { "…" } else { "" })
}
