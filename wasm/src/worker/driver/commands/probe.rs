//! Looking at a page for final checks and handovers: its URL, which selectors are visible, and whether it shows a login
//! form or a bot check. A probe never asks the user, and makes no step.

use tabtrace_schema::{
    ErrorCode, Result,
    drive::{Obstacle, ProbedPage},
};

use super::{context::DrivenTab, locate::find_matches};
use crate::{
    driver::{Access, queries::IsVisible},
    platform::now,
    snapshot::Handle,
    worker::{
        driver::page_access::{Documents, documents_of},
        recording::Recording,
    },
};

/// While no screenshots are taken, the sensor does not report an empty field to the recorder. These find such a field.
const LOGIN_SELECTORS: [(&str, Obstacle); 2] =
    [("[autocomplete~=one-time-code i]", Obstacle::Code), ("input[type=password i]", Obstacle::Login)];

pub async fn probe(tab: &DrivenTab, selectors: &[String]) -> Result<ProbedPage> {
    let read_recorder = |recording: &Recording| {
        let recorder = recording.session.recorder_in(tab.id)?;
        let [url, title] = recorder.page_of(tab.id)?;
        let (is_open, open) = if tab.is_run {
            let (access, _, documents) = documents_of(recording, tab.id);
            (access == Access::Open, documents.unwrap_or_default().open)
        } else {
            let readable = recorder.readable_in(tab.id);
            (!readable.is_empty(), readable)
        };
        let mut probed =
            ProbedPage { is_open, obstacle: recorder.wall_in(tab.id).map(Obstacle::Wall), ..ProbedPage::default() };
        if is_open {
            probed.url = recorder.redactor().url(&url, now());
            probed.title = recorder.redactor().shown(&title, "", now());
        }
        Some((probed, recorder.login_fields(&open), open))
    };
    let Some((mut probed, login_fields, open)) = tab.state.read(read_recorder).await? else {
        return Ok(ProbedPage::default());
    };
    let documents = Documents { open, closed: Vec::new() };
    for selector in selectors {
        probed.shown.push(match has_visible_match(tab, &documents, selector).await {
            Err(error) if error.code == ErrorCode::InvalidInput => return Err(error),
            found => found.ok().filter(|_| !documents.open.is_empty()),
        });
    }
    for (document, node, obstacle) in login_fields {
        let field = Handle { document: document.into(), node };
        if probed.obstacle.is_none() && tab.sensors.query_element(&field, IsVisible {}).await == Ok(true) {
            probed.obstacle = Some(obstacle);
        }
    }
    for (selector, obstacle) in LOGIN_SELECTORS {
        if probed.obstacle.is_none() && has_visible_match(tab, &documents, selector).await == Ok(true) {
            probed.obstacle = Some(obstacle);
        }
    }
    Ok(probed)
}

async fn has_visible_match(tab: &DrivenTab, documents: &Documents, selector: &str) -> Result<bool> {
    Ok(find_matches(tab, documents, selector).await?.iter().any(|(_, found)| found.visible))
}
