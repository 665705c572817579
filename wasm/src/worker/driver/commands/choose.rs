//! Choosing from a list.

use serde::de::IgnoredAny;
use serde_json::json;
use tabtrace_schema::{
    Error, ErrorCode, REDACTED, Result,
    drive::{self, Entered},
    payload::{self, Choice},
};

use super::{act::aim_at, actionability::Demands, approval::quoted, job::Job};
use crate::{
    capture::Capture,
    driver::{answers::Options, risk},
    recorder::StepAction,
};
use crate::{platform::now, worker::errors::invalid};

const MAX_OPTIONS_TOLD: usize = 30;

impl Job {
    pub(super) async fn select(&self, input: &drive::Select) -> Result<Entered> {
        let demands = Demands { control: Some("select"), pointed_at: false, ..Demands::POINTER };
        let aimed = self.aim(&aim_at(&input.selector), demands).await?;
        if aimed.facts.is_none_or(|facts| facts.kind != "select") {
            return Err(Error::new(
                ErrorCode::TargetNotEditable,
                "The element is no <select>. Click it, and then click the option.",
            ));
        }
        let list = &aimed.handle;
        let mut wanted = Vec::new();
        for given in input.value.iter().chain(&input.values) {
            let (filled, _) = self.fill_secrets(list, given).await?;
            if let Some(secret) = filled.clone() {
                let list = list.clone();
                self.with_recorder(move |recorder, _| {
                    recorder.declare_secret(&list.document, list.node, &secret, now())
                })
                .await?;
            }
            wanted.push(filled.unwrap_or_else(|| given.clone()));
        }
        // Options often arrive after the choice in another list.
        let (options, places) = loop {
            let options: Options = self.ask_of(list, "options", json!({})).await?;
            if wanted.len() != 1 && !options.multiple {
                return Err(invalid("Give one `value`: this list takes one option."));
            }
            match wanted.iter().map(|wanted| options.place_of(wanted)).collect::<Result<Option<Vec<_>>>>()? {
                Some(places) => break (options, places),
                None if self.is_late_for_target() => return Err(self.no_such_option(options).await?),
                None => self.pause_a_frame().await?,
            }
        };
        let chosen: Vec<_> = places
            .iter()
            .map(|&at| Choice { value: options.options[at].value.clone(), text: options.options[at].text.clone() })
            .collect();
        let mut text = chosen.iter().map(|choice| choice.text.as_str()).collect::<Vec<_>>().join(", ");
        let step = move |_: &_, redacted| {
            let chosen = if redacted { vec![Choice { value: REDACTED.into(), text: REDACTED.into() }] } else { chosen };
            let Choice { value, text } = chosen.first().cloned().unwrap_or_default();
            StepAction::Select(payload::Select { value, text, redacted, chosen: options.multiple.then_some(chosen) })
        };
        let is_secret = self.note_target(list, Capture::subject, step).await?;
        if let Some(need) = risk::of_label(&text).filter(|_| self.is_runs && !is_secret) {
            self.await_approval(need, format!("Choose {}", quoted(&text))).await?;
        }
        self.has_acted.set(true);
        self.ask_of::<IgnoredAny>(list, "choose", json!({ "places": places })).await?;
        // A list that has gone with its page took the choice.
        let mut is_kept = true;
        if let Ok(Options { options, .. }) = self.ask_of(list, "options", json!({})).await {
            is_kept = places.iter().all(|&at| options.get(at).is_some_and(|option| option.selected));
            text = options
                .into_iter()
                .filter(|option| option.selected)
                .map(|option| option.text)
                .collect::<Vec<_>>()
                .join(", ");
        }
        let value = self
            .with_recorder(move |recorder, _| if is_secret { REDACTED.into() } else { recorder.redactor().text(&text) })
            .await?;
        Ok(Entered { value, differs: !is_kept })
    }

    async fn no_such_option(&self, list: Options) -> Result<Error> {
        self.with_recorder(move |recorder, _| {
            let texts: Vec<_> = list
                .options
                .iter()
                .take(MAX_OPTIONS_TOLD)
                .map(|option| recorder.redactor().text(&option.text))
                .collect();
            let message = format!("The list has no such option. Of its {}: {}.", list.options.len(), json!(texts));
            Error::new(ErrorCode::TargetNotFound, message).with_evidence(json!({ "options": texts }))
        })
        .await
    }
}
