//! The `snapshot` and `find` commands, which show a page as an outline of elements with refs.

use tabtrace_schema::{
    Result,
    drive::{self, Found, Outline},
};

use crate::{
    platform::now,
    snapshot::{self, FindQuery, OutlineLine, OutlineWriter, SurveyExtent, SurveyedDocument},
    worker::{
        driver::commands::{
            context::DrivenTab,
            errors::stale_ref,
            survey::{SurveyOptions, conceal_secrets, survey},
        },
        errors::invalid,
    },
};

const DEFAULT_MAX_CHARS: usize = 40_000;
const MIN_MAX_CHARS: usize = 500;
/// How far below the viewport a huge page is surveyed at first, in pixels for each character of the budget.
const REACH_PX_PER_CHAR: f64 = 0.25;
/// The reach grows by this factor each time that a survey does not fill the budget.
const REACH_GROWTH: f64 = 4.0;
const DEFAULT_FIND_LIMIT: usize = 20;

pub async fn snapshot(tab: &DrivenTab, input: &drive::Snapshot) -> Result<Outline> {
    let budget = (!input.full).then(|| input.max_chars.unwrap_or(DEFAULT_MAX_CHARS));
    if budget.is_some_and(|budget| budget < MIN_MAX_CHARS) {
        return Err(invalid(format!("maxChars cannot be under {MIN_MAX_CHARS}.")));
    }
    let mut reach = budget.filter(|_| !input.changes).map(|budget| budget as f64 * REACH_PX_PER_CHAR);
    loop {
        let options = SurveyOptions { boxes: budget.is_some(), reach, words: Vec::new() };
        let Some((surveyed, extent)) = survey(tab, input.selector.as_deref(), &options).await? else {
            return Ok(Outline { snapshot: "# The page is blank.".into(), omitted_lines: 0 });
        };
        match write_outline(tab, input, budget, surveyed, extent).await? {
            Some(outline) => return Ok(outline),
            None => reach = reach.map(|reach| reach * REACH_GROWTH),
        }
    }
}

/// Returns `None` if the survey did not reach far enough to fill the budget.
async fn write_outline(
    tab: &DrivenTab,
    input: &drive::Snapshot,
    budget: Option<usize>,
    mut surveyed: SurveyedDocument,
    extent: SurveyExtent,
) -> Result<Option<Outline>> {
    let written = tab.state.with_page(|page, recording| {
        let recorder = recording.session.recorder.as_ref().ok_or_else(stale_ref)?;
        let documents = recorder.documents_in(tab.id).unwrap_or_default();
        page.refs.keep_documents(|id| documents.iter().any(|document| document.id == id));
        conceal_secrets(recorder, &mut surveyed);
        let lines = snapshot::outline(&surveyed);
        let writer = &mut OutlineWriter::new(recorder.redactor(), &mut page.refs, now());
        // Compared with a snapshot of another element or another document, every line would be a change.
        let is_comparable = |(selector, before): &&(_, Vec<OutlineLine>)| {
            *selector == input.selector && before.first().is_some_and(|line| line.handle.document == surveyed.document)
        };
        let outline = match page.baseline.as_ref().filter(is_comparable).filter(|_| input.changes) {
            Some((_, before)) => Some(snapshot::changes(writer, before, &lines, input.interactive, budget)),
            None => snapshot::write(writer, &lines, input.interactive, budget, extent),
        };
        page.baseline = extent.is_whole().then(|| (input.selector.clone(), lines));
        Ok(outline)
    });
    written.await?
}

pub async fn find(tab: &DrivenTab, input: &drive::Find) -> Result<Found> {
    if input.role.is_none() && input.name.is_none() && input.text.is_none() {
        return Err(invalid("Give a role, a name or a text to look for."));
    }
    let wanted = FindQuery { role: input.role.as_deref(), name: input.name.as_deref(), text: input.text.as_deref() };
    let limit = input.limit.unwrap_or(DEFAULT_FIND_LIMIT);
    let mut options = SurveyOptions { words: wanted.words(), ..SurveyOptions::default() };
    loop {
        let Some((mut surveyed, extent)) = survey(tab, None, &options).await? else { return Ok(Found::default()) };
        let found = tab.state.with_writer(|writer, recorder| {
            conceal_secrets(recorder, &mut surveyed);
            snapshot::find(writer, &snapshot::outline(&surveyed), &wanted, limit)
        });
        let found = found.await?;
        // A row that was left out may still have the words, if a style sheet draws them.
        if found.total > 0 || extent.is_whole() {
            return Ok(found);
        }
        options.words.clear();
    }
}
