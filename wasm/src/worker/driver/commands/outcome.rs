//! Ending a command's step, and building its reply with everything from the page redacted.

use serde_json::{Value, json};
use tabtrace_schema::{
    Error, ErrorCode, Result,
    drive::{OpenDialog, Outcome, PageInfo},
};

use crate::{
    driver::{Access, Owner, origin_of},
    platform::now,
    recorder::TabId,
    worker::{
        WorkerState,
        driver::{
            page_access::{documents_of, redact_url_and_title},
            page_table::PageTable,
        },
        recording::Recording,
    },
};

const MAX_REPORTED_ERRORS: usize = 10;
const MAX_VISITED_ORIGINS: usize = 100;

pub struct CommandStart {
    pub tab: TabId,
    pub owner: Owner,
    pub ts: i64,
    /// True if the command holds the page's lock.
    pub acts: bool,
    /// How many tabs the page had opened before the command.
    pub child_count: usize,
}

/// `url_and_title` is what the page itself reported last, if that is known.
pub fn finish_command(
    WorkerState { recording, driver }: &mut WorkerState,
    start: &CommandStart,
    mut outcome: Outcome<Value>,
    url_and_title: Option<[String; 2]>,
    mut result: Result<Value>,
) -> Result<Value> {
    if start.acts
        && let Some(page) = driver.pages.get_mut(start.tab)
    {
        page.acting = None;
    }
    redact_dialog_and_error(recording, start, outcome.changes.dialog.as_mut(), result.as_mut().err());
    if let Some(step) = &outcome.step
        && let Some(recorder) = recording.session.recorder_mut(start.owner)
    {
        recorder.end_command(step, result.as_ref().err(), now());
    }

    let recorded = || recording.session.recorder(start.owner)?.page_of(start.tab);
    if let Some(url_and_title) = url_and_title.or_else(recorded) {
        [outcome.url, outcome.title] = redact_url_and_title(recording, start.owner, url_and_title);
    }
    remember_origin_and_refs(recording, &driver.pages, start.tab, &outcome.url);
    outcome.changes.new_pages = pages_opened_since(recording, &driver.pages, start);
    if start.acts {
        let errors = recording.session.partition(start.owner).into_iter().flat_map(|it| &it.page_errors);
        let caused = errors.filter(|error| error.tab == Some(outcome.tab) && error.ts.0 >= start.ts);
        outcome.changes.errors =
            caused.take(MAX_REPORTED_ERRORS).map(|error| error.in_words_with_whole_addresses()).collect();
    }

    match result {
        Ok(result) => Ok(json!(Outcome { result, ..outcome })),
        Err(mut error) => {
            // A run links the failure to the step.
            if start.owner != Owner::Profile {
                error.evidence.get_or_insert_with(|| json!({}).into())["step"] = json!(outcome.step);
            }
            Err(error)
        }
    }
}

/// Also quotes the dialog in an error that it caused.
fn redact_dialog_and_error(
    recording: &Recording,
    start: &CommandStart,
    mut dialog: Option<&mut OpenDialog>,
    error: Option<&mut Error>,
) {
    if let Some(dialog) = &mut dialog
        && documents_of(recording, start.tab).0 != Access::Open
    {
        dialog.message.clear();
    }
    let Some(redactor) = recording.session.recorder(start.owner).map(|recorder| recorder.redactor()) else { return };
    if let Some(dialog) = &mut dialog {
        dialog.message = redactor.shown(&dialog.message, "", now());
    }
    let Some(error) = error else { return };
    error.message = redactor.text(&error.message);
    if let Some(dialog) = dialog.filter(|_| error.code == ErrorCode::DialogOpen) {
        error.message += &format!(" The {} says {}.", dialog.kind, json!(dialog.message));
        error.evidence = Some(json!({ "dialog": dialog }).into());
    }
}

fn remember_origin_and_refs(recording: &mut Recording, pages: &PageTable, tab: TabId, url: &str) {
    let driving = &mut *recording.session.driving;
    if driving.visited.len() < MAX_VISITED_ORIGINS {
        driving.visited.extend(origin_of(url));
    }
    if let (Some(page), Some(state)) = (driving.page_mut(tab), pages.get(tab)) {
        page.last_ref = state.refs.last;
    }
}

fn pages_opened_since(recording: &Recording, pages: &PageTable, start: &CommandStart) -> Vec<PageInfo> {
    let opened = pages.get(start.tab).and_then(|page| page.children.get(start.child_count..)).unwrap_or_default();
    if opened.is_empty() {
        return Vec::new();
    }
    let is_new = |info: &PageInfo| opened.contains(&recording.session.driving.pages[info.index].tab);
    pages.infos(recording, start.owner).into_iter().filter(is_new).collect()
}
