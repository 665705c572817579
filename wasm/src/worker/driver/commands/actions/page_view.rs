//! Reading what a page shows, for a run that compares it with its recording.

use futures_util::future::join_all;
use tabtrace_schema::{Result, drive::PageView};

use crate::{
    driver::queries::ReadView,
    platform::now,
    secrets::Redactor,
    view::text_of,
    worker::driver::commands::{
        context::{DrivenTab, Wait},
        documents::wait_for_documents,
    },
};

/// A busy advertisement must not hold up the page around it.
const FRAME_TIMEOUT_MS: i64 = 2000;

/// Joins the views of all documents that the run may read. One that is leaving adds nothing.
pub async fn read_view(tab: &DrivenTab) -> Result<PageView> {
    let documents = wait_for_documents(tab).await?.open;
    let read = documents.iter().map(|document| {
        tab.progress.wait_at_most(
            Wait::SensorAnswer,
            FRAME_TIMEOUT_MS,
            tab.sensors.query_document(&document.id, ReadView {}),
        )
    });
    let views: Vec<_> = join_all(read).await.into_iter().map(|view| view.and_then(Result::ok)).collect();
    tab.progress.check()?;
    let joined = tab.state.read_recorder(|recorder| {
        let redactor = recorder.redactor();
        let mut joined = PageView { is_partial: views.first().is_none_or(Option::is_none), ..PageView::default() };
        for view in views.iter().flatten().map(|view| view.read(|text| redactor.shown(text, "", now()))) {
            joined.lines.extend(redacted(view.lines, redactor));
            joined.is_partial |= view.is_partial;
            joined.messages.extend(view.messages);
            joined.panels.extend(view.panels);
            joined.state = joined.state.or(view.state);
            joined.changes = joined.changes.wrapping_add(view.changes);
        }
        joined
    });
    joined.await
}

/// A secret may span nodes, so a line with one becomes a single node. Most pages have none, and take one pass.
fn redacted(lines: Vec<Vec<String>>, redactor: Redactor) -> Vec<Vec<String>> {
    let whole = lines.iter().map(|line| text_of(line)).collect::<Vec<_>>().join("\n");
    if redactor.text(&whole) == whole {
        return lines;
    }
    let redact = |line: Vec<String>| {
        let text = text_of(&line);
        Some(redactor.text(&text)).filter(|clean| *clean != text).map_or(line, |clean| vec![clean])
    };
    lines.into_iter().map(redact).collect()
}
