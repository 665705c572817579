//! The `describe` command, which returns an element as a trace's target, for a program that finds elements by itself.

use tabtrace_schema::{Result, Target, drive::Described};

use crate::{
    driver::queries::CaptureElement,
    platform::now,
    worker::driver::commands::{
        context::DrivenTab,
        documents::{enclosing_frames, frame_path},
        errors::stale_ref,
        locate::locate,
    },
};

pub async fn describe(tab: &DrivenTab, selector: &str) -> Result<Described> {
    let (documents, element) = locate(tab, selector).await?;
    let path = frame_path(&tab.sensors, &enclosing_frames(&documents, &element.document)).await?;
    let capture = tab.sensors.query_element(&element, CaptureElement {}).await?;
    let target = tab.state.read_recorder(|recorder| {
        let frames = recorder.frames_of(&element.document, &path, now());
        let target = Target { frames, ..recorder.target_of(&element.document, capture, now())? };
        recorder.redactor().target(target, now())
    });
    Ok(Described { target: target.await?.ok_or_else(stale_ref)? })
}
