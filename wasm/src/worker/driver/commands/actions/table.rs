//! The `table` command. `crate::table` reads the list, and `paging/` moves through it.

use tabtrace_schema::{
    Error, ErrorCode, Result,
    drive::{self, DEFAULT_MAX_PAGES, DEFAULT_MAX_ROWS, MAX_PAGES, MAX_ROWS, TableContent},
};

use super::paging::{ListReader, Paging, Sighting};
use crate::{
    driver::queries::TakeSurvey,
    platform::{now, sleep},
    table::{Limits, Walk, WantedList},
    worker::{
        driver::commands::{
            context::{CommandContext, Deadline, DrivenTab, Wait},
            documents::enter_frame,
            locate::locate,
        },
        errors::invalid,
    },
};

const RETRY_MS: i64 = 100;
/// A list without rows is given this long to get some, although the page does not show that it is loading.
const EMPTY_LIST_WAIT_MS: i64 = 500;
/// A request that is older than this is not one for the list's rows.
const RECENT_REQUEST_MS: i64 = 3000;

pub async fn table(command: &CommandContext<'_>, input: &drive::Table) -> Result<TableContent> {
    let tab = command.tab;
    let limits = limits_of(input)?;
    let mut reader = reader_for(tab, input).await?;
    let first = wait_for_list(&reader, input).await?;
    reader.keep_to(&first);
    let mut walk;
    if input.all_pages {
        walk = Walk::from_first_page(first.view, limits);
        Paging::new(command, reader, first.document, input.is_read_only).follow(&mut walk, |_| false).await?;
    } else {
        walk = Walk::of_one_view(first.view, limits);
    }
    tab.state.read_recorder(|recorder| walk.into_content(input.offset.unwrap_or(0), recorder.redactor(), now())).await
}

fn limits_of(input: &drive::Table) -> Result<Limits> {
    let (pages, rows) = (input.max_pages.unwrap_or(DEFAULT_MAX_PAGES), input.max_rows.unwrap_or(DEFAULT_MAX_ROWS));
    if !(1..=MAX_PAGES).contains(&pages) {
        return Err(invalid(format!("The limit of pages goes from 1 to {MAX_PAGES}.")));
    }
    match rows.saturating_add(input.offset.unwrap_or(0)) {
        end if rows > 0 && end <= MAX_ROWS => Ok(Limits { pages, rows: end }),
        _ => Err(invalid(format!("The limit of rows goes from 1 to {MAX_ROWS}, less the offset."))),
    }
}

async fn reader_for<'a>(tab: &'a DrivenTab, input: &drive::Table) -> Result<ListReader<'a>> {
    let reader = |wanted, frames, document| ListReader { tab, wanted, frames, document };
    if let Some(target) = &input.target {
        let lookup = target.row.as_deref().ok_or_else(|| invalid("The recorded target is in no list."))?;
        return Ok(reader(WantedList::Recorded(lookup.clone()), Some(target.frames.len()), None));
    }
    if let Some(list) = &input.list {
        return Ok(reader(WantedList::Like((**list).clone()), Some(list.frames), None));
    }
    let Some(selector) = &input.selector else { return Ok(reader(WantedList::Main, None, None)) };
    let (_, element) = locate(tab, selector).await?;
    // Naming a frame asks for its origin, and means the main list in it.
    let own = tab.sensors.query_element(&element, TakeSurvey::default()).await?.capture;
    Ok(match own.frames().into_iter().find(|(node, _)| *node == element.node) {
        Some((_, frame)) => reader(WantedList::Main, None, Some(enter_frame(tab, &element.document, &frame).await?.id)),
        None => reader(WantedList::Around(element.node), None, Some(element.document.to_string())),
    })
}

/// Waits until the list is there, and has its rows or is not about to get any.
async fn wait_for_list(reader: &ListReader<'_>, input: &drive::Table) -> Result<Sighting> {
    let (tab, started_at) = (reader.tab, now());
    loop {
        let is_last_attempt = tab.progress.is_past(Deadline::Element);
        let is_loading = tab.state.activity(|activity| activity.has_pending_load_since(started_at - RECENT_REQUEST_MS));
        let has_waited = now() - started_at >= EMPTY_LIST_WAIT_MS;
        match reader.look().await? {
            Some(sighting) if is_last_attempt => return Ok(sighting),
            Some(Sighting { view, .. }) if view.row_count() == 0 && (view.is_busy || is_loading || !has_waited) => {}
            Some(Sighting { view, .. }) if view.is_busy && (is_loading || !has_waited) => {}
            Some(sighting) => return Ok(sighting),
            None if is_last_attempt => return Err(no_list(input)),
            None => {}
        }
        tab.progress.wait_for(Wait::ElementToAppear, sleep(RETRY_MS)).await?;
    }
}

fn no_list(input: &drive::Table) -> Error {
    let message = match (&input.selector, &input.list) {
        (_, Some(list)) if !list.name.is_empty() => format!("The page does not have the list “{}”.", list.name),
        _ if input.target.is_some() || input.list.is_some() => "The page does not have the recorded list.".into(),
        (Some(selector), _) => {
            format!("{selector:?} is no table, grid or list of like items, and is not in or around one.")
        }
        _ => "The page has no table, grid or list of like items. Name an element of the list, or use `text`.".into(),
    };
    Error::new(ErrorCode::TargetNotFound, message)
}
