//! The `snapshot` and `find` commands, which show a page as an outline of elements with refs.

use tabtrace_schema::{
    Result,
    drive::{self, Found, Outline},
};

use crate::{
    driver::queries::TakeSurvey,
    snapshot::{self, FindQuery, SurveyExtent, SurveyedDocument},
    worker::{
        driver::commands::{
            context::DrivenTab,
            survey::{near_viewport, search_page, survey, with_outline},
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
    let budget = if input.full { None } else { Some(max_chars(input.max_chars)?) };
    let mut reach = budget.filter(|_| !input.changes).map(|budget| budget as f64 * REACH_PX_PER_CHAR);
    loop {
        let query =
            reach.map_or_else(|| TakeSurvey { boxes: budget.is_some(), ..TakeSurvey::default() }, near_viewport);
        let Some((surveyed, extent)) = survey(tab, input.selector.as_deref(), &query).await? else {
            return Ok(Outline { snapshot: "# The page is blank.".into(), omitted_lines: 0 });
        };
        if let Some(outline) = write_outline(tab, input, budget, surveyed, extent).await? {
            if input.selector.is_some() && !tab.is_run {
                remember_whole_page(tab).await?;
            }
            return Ok(outline);
        }
        reach = reach.map(|reach| reach * REACH_GROWTH);
    }
}

pub fn max_chars(given: Option<usize>) -> Result<usize> {
    let chars = Some(given.unwrap_or(DEFAULT_MAX_CHARS)).filter(|chars| *chars >= MIN_MAX_CHARS);
    chars.ok_or_else(|| invalid(format!("maxChars cannot be under {MIN_MAX_CHARS}.")))
}

/// Returns `None` if the survey did not reach far enough to fill the budget.
async fn write_outline(
    tab: &DrivenTab,
    input: &drive::Snapshot,
    budget: Option<usize>,
    surveyed: SurveyedDocument,
    extent: SurveyExtent,
) -> Result<Option<Outline>> {
    let selector = input.selector.as_deref();
    with_outline(tab, surveyed, |writer, outline, baselines| {
        writer.has_urls = input.urls.unwrap_or(true);
        let written = match baselines.of_snapshot(selector, &outline.document).filter(|_| input.changes) {
            Some(before) => snapshot::write_changes(writer, &before, &outline, input.interactive, budget, extent),
            None => snapshot::write(writer, &outline, input.interactive, budget, extent)?,
        };
        baselines.note_snapshot(selector, &outline, extent.is_whole());
        Some(written)
    })
    .await
}

/// Gives a later `--changes` something to compare with, if the caller has seen only a part of this page.
async fn remember_whole_page(tab: &DrivenTab) -> Result<()> {
    let has_baseline = tab.state.with_page(|page, recording| {
        let documents = recording.session.recorder_in(tab.id).and_then(|recorder| recorder.documents_in(tab.id));
        documents.iter().flatten().next().is_none_or(|main| page.baselines.of_snapshot(None, &main.id).is_some())
    });
    if !has_baseline.await?
        && let Some((surveyed, extent)) = survey(tab, None, &near_viewport(0.0)).await?
    {
        with_outline(tab, surveyed, |_, outline, baselines| baselines.note_unseen_page(&outline, extent.is_whole()))
            .await?;
    }
    Ok(())
}

pub async fn find(tab: &DrivenTab, input: &drive::Find) -> Result<Found> {
    if input.role.is_none() && input.name.is_none() && input.text.is_none() {
        return Err(invalid("Give a role, a name or a text to look for."));
    }
    let wanted = FindQuery { role: input.role.as_deref(), name: input.name.as_deref(), text: input.text.as_deref() };
    let limit = input.limit.unwrap_or(DEFAULT_FIND_LIMIT);
    let found = search_page(tab, wanted.words(), |writer, page| {
        Some(snapshot::find(writer, &snapshot::outline(page).lines, &wanted, limit)).filter(|found| found.total > 0)
    });
    Ok(found.await?.unwrap_or_default())
}
