//! Gathering all that a run's agent is shown of a page before each of its turns.

use futures_util::future::join3;
use tabtrace_schema::{
    ErrorCode, Result,
    drive::{self, Observation},
};

use super::{navigation::navigate, screenshot::screenshot_for_model, snapshot::snapshot};
use crate::{
    driver::queries::{FindScroller, GetScrollOffset},
    platform::now,
    worker::{
        WorkerState,
        driver::{
            commands::{
                context::{CommandContext, SensorClient},
                documents::{load_failure, wait_for_documents},
                settling::settle,
            },
            new_tab_guard::BLOCKED,
            page_access::Documents,
        },
    },
};

pub async fn observe(command: &CommandContext<'_>, input: &drive::Observe) -> Result<Observation> {
    let tab = command.tab;
    // This comes before the three concurrent reads, each of which would otherwise ask the user for the same grant.
    let documents = wait_for_documents_reloading_if_blocked(command).await?;
    let options = drive::Snapshot { max_chars: Some(input.max_chars), ..drive::Snapshot::default() };
    let (outline, picture, scroll) =
        join3(snapshot(tab, &options), screenshot_for_model(tab), vertical_scroll(&tab.sensors, &documents)).await;
    let pages_and_bot_check = |WorkerState { recording, driver }: &mut WorkerState| {
        let wall = recording.session.recorder_in(tab.id).and_then(|recorder| recorder.wall_in(tab.id));
        (driver.pages.infos(recording, tab.owner()), wall)
    };
    let (pages, wall) = tab.state.change(pages_and_bot_check).await?;
    let scroll = scroll.unwrap_or_default();
    Ok(Observation { snapshot: outline?.snapshot, picture: picture.ok(), scroll, pages, wall })
}

/// The request rules for new tabs may have blocked this page, whose origin the user has approved since.
async fn wait_for_documents_reloading_if_blocked(command: &CommandContext<'_>) -> Result<Documents> {
    let tab = command.tab;
    let error = match wait_for_documents(tab).await {
        Err(error) if error.code == ErrorCode::NavigationFailed => error,
        documents => return documents,
    };
    let [url, _] = tab.state.read_recorder(|recorder| recorder.page_of(tab.id)).await?.unwrap_or_default();
    if load_failure(tab).await?.as_deref() != Some(BLOCKED) {
        return Err(error);
    }
    navigate(command, &url).await?;
    settle(tab, now(), None).await?;
    wait_for_documents(tab).await
}

/// Returns the offset of the page's main scroller, and its greatest offset.
async fn vertical_scroll(sensors: &SensorClient, documents: &Documents) -> Option<[i64; 2]> {
    let main = &documents.open.first()?.id;
    // The document is tried first, because finding an inner scroller takes hit tests, which are slow in a large page.
    let mut offset = sensors.query_document(main, GetScrollOffset {}).await.ok()?;
    if offset.max_y <= 0 {
        let scroller = sensors.query_document(main, FindScroller {}).await.ok()?;
        offset = sensors.query(main, Some(scroller.node), GetScrollOffset {}).await.ok()?;
    }
    Some([offset.y, offset.max_y])
}
