//! Checks that the best match can be used, and describes it to the run.

use tabtrace_schema::{
    ErrorCode, Result,
    drive::{Purpose, Recognize, Recognized},
    payload::Point,
};

use super::candidates::CandidateSet;
use crate::{
    capture::{Capture, NodeId},
    driver::{
        answers::CheckedState,
        queries::{CaptureElement, FindElementAt, FindPart, GetCheckedState, GetGeometry, GetScrollOffset, IsVisible},
    },
    pixels::Area,
    snapshot::Handle,
    worker::driver::commands::context::{DrivenTab, SensorClient},
};

/// Returns an error code and the end of the sentence "The button …" if the element cannot serve `purpose` yet.
pub async fn why_unusable(
    sensors: &SensorClient,
    element: &Handle,
    purpose: Purpose,
) -> Result<Option<(ErrorCode, &'static str)>> {
    Ok(match purpose {
        Purpose::Set | Purpose::Contain => None,
        Purpose::Use => {
            let is_visible = sensors.query_element(element, IsVisible {}).await?;
            (!is_visible).then_some((ErrorCode::TargetNotVisible, "is in the page, but not shown"))
        }
        Purpose::Key => {
            let focused = sensors.query_document(&element.document, FindElementAt { point: None }).await?;
            (focused.node != Some(element.node)).then_some((ErrorCode::TargetAmbiguous, "does not have the focus"))
        }
    })
}

pub async fn describe_winner(
    tab: &DrivenTab,
    candidates: &CandidateSet,
    winner: usize,
    changed: Vec<&str>,
    input: &Recognize,
) -> Result<Recognized> {
    let handle = &candidates.handles[winner];
    let CheckedState { checked, state } = tab.sensors.query_element(handle, GetCheckedState {}).await?;
    let part = match input.part.clone() {
        Some(css) => tab.sensors.query_element(handle, FindPart { css }).await?,
        None => handle.node,
    };
    let part = Some(Handle { node: part, ..handle.clone() }).filter(|part| part != handle);
    let part =
        tab.state.with_writer(|writer, _| part.map(|part| writer.candidate(&part, "", "", None).reference)).await?;
    let value = if input.intent.is_some() { read_redacted(tab, handle, Capture::value).await? } else { None };
    let Area(x, y, width, height) = tab.sensors.query_element(handle, GetGeometry {}).await?.area;
    let offset = tab.sensors.query_element(handle, GetScrollOffset {}).await?;
    let element = candidates.describe(&tab.state, winner).await?;
    let mut level = None;
    if candidates.seen[winner].target.role == "slider" {
        let text = read_redacted(tab, handle, |capture, node| capture.get(node)?.attr("aria-valuenow")).await?;
        level = text.and_then(|text| text.trim().parse().ok());
    }
    Ok(Recognized {
        element,
        changed: changed.into_iter().map(String::from).collect(),
        area: [x, y, width, height],
        scrolled: Point { x: offset.x as i32, y: offset.y as i32 },
        level,
        value,
        checked,
        state,
        part,
    })
}

async fn read_redacted(
    tab: &DrivenTab,
    element: &Handle,
    read: fn(&Capture, NodeId) -> Option<&str>,
) -> Result<Option<String>> {
    let mut capture = tab.sensors.query_element(element, CaptureElement {}).await?;
    let text = tab.state.read_recorder(|recorder| {
        recorder.conceal(&element.document, &mut capture);
        read(&capture, element.node).map(|text| recorder.redactor().text(text))
    });
    text.await
}
