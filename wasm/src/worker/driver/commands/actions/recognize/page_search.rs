//! Looks for a row on the other pages of its list: first on those that follow, and then from the first page on.
//! A row whose name differs in case or punctuation is taken only if the whole list has no exact one, and no second such.

use futures_util::FutureExt;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tabtrace_schema::{
    Error, Result, buffered,
    drive::{Action, DEFAULT_MAX_PAGES, DEFAULT_MAX_ROWS, Recognize, StoppedShort},
    evidence::RowLookup,
};

use crate::{
    capture::Capture,
    driver::queries::{Inspect, ScrollAlignment},
    matching::{RowMatch, find_by_row, has_exact_row, is_wanted_item},
    platform::{failure, now},
    snapshot::Handle,
    table::{Limits, Walk, WantedList},
    worker::driver::commands::{
        actions::paging::{ListReader, Paging, Sighting},
        context::{CommandContext, DrivenTab},
        lifecycle::run_command,
        settling::settle,
    },
};

const MAX_NAMES: usize = 1000;
/// A request that is older than this is not one for the list's rows.
const RECENT_REQUEST_MS: i64 = 1000;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PageSearch {
    /// How many rows have the wanted name. With 1, the page shows that row now.
    pub matches: usize,
    pub pages: usize,
    /// The redacted names of the rows that were seen.
    pub names: Vec<String>,
    pub stopped_short: Option<StoppedShort>,
}

impl PageSearch {
    /// Adds how far the search went to the error for a missing row.
    pub fn explain(&self, mut error: Error) -> Error {
        error.message += &match (self.pages, &self.stopped_short) {
            (0 | 1, None) => String::new(),
            (pages, None) => format!(" All {pages} pages of the list were searched."),
            (1, Some(short)) => format!(" Only 1 page was searched. {}", short.message),
            (pages, Some(short)) => format!(" Only {pages} pages were searched. {}", short.message),
        };
        let evidence = error.evidence.get_or_insert_with(|| Box::new(json!({})));
        evidence["pages"] = self.pages.into();
        if let Some(short) = &self.stopped_short {
            evidence["stopped_short"] = json!(short);
        }
        error
    }
}

/// Runs the search as a command of its own, since it gives input. The element's timeout begins anew afterwards.
pub async fn search_other_pages(tab: &DrivenTab, input: &Recognize) -> Result<PageSearch> {
    let action = Action::FindRow(Box::new(input.clone()));
    // The future is boxed because a command is running a command.
    let outcome = run_command(tab, &action, false).boxed_local().await?;
    tab.progress.restart_deadlines();
    buffered::from_value(&outcome).map_err(|_| failure("The search of the list's pages gave no result."))
}

pub async fn find_row(command: &CommandContext<'_>, input: &Recognize) -> Result<PageSearch> {
    let Some(lookup) = input.target.row.as_deref() else { return Ok(PageSearch::default()) };
    // The step before may have asked for these very rows.
    settle(command.tab, now() - RECENT_REQUEST_MS, None).await?;
    let (is_found, search) = go_to_row(command, input, lookup, |survey| has_exact_row(input, lookup, survey)).await?;
    if is_found || search.matches != 1 {
        return Ok(PageSearch { matches: if is_found { 1 } else { search.matches }, ..search });
    }
    let has_row = |survey: &Capture| {
        !matches!(find_by_row(input, lookup, survey), RowMatch::NoSuchRow { .. } | RowMatch::NoSuchList)
    };
    let (is_found, _) = go_to_row(command, input, lookup, has_row).await?;
    Ok(PageSearch { matches: is_found.into(), ..search })
}

/// Goes through the list until `has_row` is true for its document, and says whether that has happened.
async fn go_to_row(
    command: &CommandContext<'_>,
    input: &Recognize,
    lookup: &RowLookup,
    has_row: impl Fn(&Capture) -> bool,
) -> Result<(bool, PageSearch)> {
    let tab = command.tab;
    let (wanted, frames) = (WantedList::Recorded(lookup.clone()), Some(input.target.frames.len()));
    let mut reader = ListReader { tab, wanted, frames, document: None };
    let Some(first) = reader.look().await? else { return Ok(Default::default()) };
    if has_row(&first.survey) {
        return Ok((true, PageSearch::default()));
    }
    reader.keep_to(&first);
    let mut walk = Walk::from_here(first.view.clone(), Limits { pages: DEFAULT_MAX_PAGES, rows: DEFAULT_MAX_ROWS });
    let mut paging = Paging::new(command, reader, first.document, input.is_read_only);
    let mut found = paging.follow(&mut walk, |sighting| has_row(&sighting.survey)).await?;
    if found.is_none() && walk.begin_second_lap(&first.view) {
        found = paging.follow(&mut walk, |sighting| has_row(&sighting.survey)).await?;
    }
    // A virtual list gives its elements to other rows as it scrolls, so the row is brought into view before it is taken.
    if let Some(Sighting { document, survey, .. }) = &found
        && let RowMatch::Found(node) | RowMatch::RowWithoutTarget { row: node, .. } = find_by_row(input, lookup, survey)
    {
        let centring = Inspect { offset: None, scroll: Some(ScrollAlignment::Center), after_next_frame: false };
        tab.sensors.query_element(&Handle { document: document.as_str().into(), node }, centring).await.ok();
        settle(tab, now(), Some(document.as_str().into())).await?;
    }
    let search = tab.state.read_recorder(|recorder| {
        let clean = |text: &str| recorder.redactor().text(text);
        PageSearch {
            matches: walk.items().filter(|item| is_wanted_item(input, item)).count(),
            pages: walk.pages(),
            names: walk.items().take(MAX_NAMES).map(clean).collect(),
            stopped_short: walk.stopped_short().map(|short| StoppedShort::new(short.reason, clean(&short.message))),
        }
    });
    Ok((found.is_some(), search.await?))
}
