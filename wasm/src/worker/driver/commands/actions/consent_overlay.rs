//! Finding the button that rejects a cookie consent overlay, for a run whose target the overlay covers.

use tabtrace_schema::{Result, drive::ConsentButton};

use crate::{
    driver::queries::{CaptureElement, IsVisible},
    matching::consent,
    snapshot::Handle,
    worker::driver::commands::{
        context::DrivenTab, documents::wait_for_documents, locate::capture_to_candidate, survey::survey_document,
    },
};

const MAX_BUTTONS_PER_DOCUMENT: usize = 5;

pub async fn find_reject_button(tab: &DrivenTab) -> Result<ConsentButton> {
    for document in wait_for_documents(tab).await?.open {
        let buttons = consent::answers(&survey_document(tab, &document.id).await?);
        for (node, notice) in buttons.into_iter().take(MAX_BUTTONS_PER_DOCUMENT) {
            let button = Handle { document: document.id.as_str().into(), node };
            let capture = tab.sensors.query_element(&button, CaptureElement {}).await?;
            if consent::is_overlay(&capture, notice) && tab.sensors.query_element(&button, IsVisible {}).await? {
                return Ok(ConsentButton {
                    button: Some(capture_to_candidate(&tab.state, button.document, capture).await?),
                });
            }
        }
    }
    Ok(ConsentButton::default())
}
