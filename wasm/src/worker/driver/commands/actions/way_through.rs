//! Finding what a run can click to get at an element that is collapsed or covered, or to leave a field.

use tabtrace_schema::{
    Result,
    drive::{self, WayThrough},
};

use crate::{
    driver::queries::{CaptureElement, FindWayThrough},
    snapshot::Handle,
    worker::driver::commands::{
        context::DrivenTab,
        documents::{wait_for_documents, wait_for_main_document},
        locate::{capture_to_candidate, find_matches},
    },
};

pub async fn find_way_through(tab: &DrivenTab, input: &drive::FindWayThrough) -> Result<WayThrough> {
    let main = wait_for_main_document(tab).await?;
    let mut way =
        WayThrough { control: None, blank: tab.sensors.query_document(&main, FindWayThrough {}).await?.blank };
    let Some(reference) = &input.element else { return Ok(way) };
    for (element, _) in find_matches(tab, &wait_for_documents(tab).await?, reference).await? {
        if let Some(node) = tab.sensors.query_element(&element, FindWayThrough {}).await?.control {
            let control = Handle { node, ..element };
            let capture = tab.sensors.query_element(&control, CaptureElement {}).await?;
            way.control = Some(capture_to_candidate(&tab.state, control.document, capture).await?);
        }
    }
    Ok(way)
}
