//! A tab's documents: waiting until they can be read, and getting the user's grant for their origins.

use tabtrace_schema::{Error, ErrorCode, Result};

use super::{
    context::{Deadline, DrivenTab, SensorClient, Wait},
    errors::blank_page,
};
use crate::{
    driver::{Access, queries::GetFrameIndex},
    platform::{now, platform},
    recorder::{DocumentId, LiveDocument},
    worker::{
        debugger::UNSEEN_FAILURE,
        driver::{
            page_access::{Documents, access_to, documents_of},
            permission,
        },
    },
};

const REINJECT_INTERVAL_MS: i64 = 300;

pub struct TabDocuments {
    /// Whether the caller may read the page.
    pub access: Access,
    pub url: String,
    /// `None` while the main document has no sensor.
    pub documents: Option<Documents>,
}

/// Asks the user if `access` needs a grant, and fails if it is refused.
pub async fn require_access(tab: &DrivenTab, access: Access) -> Result<()> {
    match access {
        Access::Open => Ok(()),
        Access::Ask(origin) => tab.progress.wait_for_user(permission::request_origin(&tab.state.task, &origin)).await,
        Access::Refused(error, _) => Err(error),
    }
}

pub async fn require_access_to_url(tab: &DrivenTab, url: &str) -> Result<()> {
    require_access(tab, tab.state.read(|recording| access_to(recording, tab.id, url)).await?).await
}

/// Checks the page that the tab shows now, without waiting for it to load.
pub async fn require_access_to_page(tab: &DrivenTab) -> Result<()> {
    require_access(tab, current_documents(tab).await?.access).await
}

/// Returns the documents as they are, without waiting for a load or asking the user.
pub async fn current_documents(tab: &DrivenTab) -> Result<TabDocuments> {
    let (access, url, documents) = tab.state.read(|recording| documents_of(recording, tab.id)).await?;
    let main = documents.as_ref().and_then(|documents| documents.open.first());
    tab.sensors.set_main_document(main.map(|main| main.id.clone()));
    Ok(TabDocuments { access, url, documents })
}

/// Waits until the page has loaded, has a sensor and may be read. A blank page has no documents.
pub async fn wait_for_documents(tab: &DrivenTab) -> Result<Documents> {
    let has_time = || !tab.progress.is_past(Deadline::Element);
    let mut injected_at = now();
    loop {
        let is_navigating = tab.state.activity(|activity| activity.is_navigating()) && has_time();
        let TabDocuments { access, url, documents } = current_documents(tab).await?;
        let is_blank = url == "about:blank";
        // A pop-up starts its first navigation before the debugger attaches, so only the recorder knows of that.
        if is_navigating || (is_blank && has_time() && is_loading_first_page(tab).await?) {
            // The documents are about to be replaced.
        } else if access != Access::Open {
            require_access(tab, access).await?;
        } else if documents.is_some() || is_blank {
            return Ok(documents.unwrap_or_default());
        } else if let Some(code) = load_failure(tab).await? {
            let message = format!("The page failed to load ({code}). Reload it, or go elsewhere.");
            return Err(Error::new(ErrorCode::NavigationFailed, message));
        } else if now() - injected_at > REINJECT_INTERVAL_MS {
            injected_at = now();
            drop(platform().inject_sensor(tab.id));
        }
        tab.progress.pause(Wait::Document).await?;
    }
}

/// Fails for a blank page.
pub async fn wait_for_main_document(tab: &DrivenTab) -> Result<DocumentId> {
    wait_for_documents(tab).await?.open.into_iter().next().map(|main| main.id).ok_or_else(blank_page)
}

async fn is_loading_first_page(tab: &DrivenTab) -> Result<bool> {
    tab.state
        .read(|recording| recording.session.recorder_in(tab.id).is_some_and(|it| it.is_loading_first_page(tab.id)))
        .await
}

/// Returns Chrome's error code if the main document failed to load.
pub async fn load_failure(tab: &DrivenTab) -> Result<Option<String>> {
    let (failure, navigations) =
        tab.state.activity(|activity| (activity.load_failure.clone(), activity.navigation_count));
    let has_debugger_seen_load = failure.as_deref().map_or(navigations > 0, |code| code != UNSEEN_FAILURE);
    if has_debugger_seen_load {
        return Ok(failure);
    }
    // `chrome.webNavigation` also reports a failure from before the debugger attached.
    Ok(tab.state.with_page(|page, _| page.failure.clone()).await?.or(failure))
}

/// Returns the document in a frame of `parent`, once the caller may use it. The frame is given by its index and `src`.
pub async fn enter_frame(tab: &DrivenTab, parent: &str, (index, source): &(i32, String)) -> Result<LiveDocument> {
    let Documents { open, closed } = wait_for_documents(tab).await?;
    let all = open.into_iter().map(|document| (document, Access::Open)).chain(closed);
    let mut at_index = Vec::new();
    for (document, access) in all.filter(|(document, _)| document.parent.as_deref() == Some(parent)) {
        if tab.sensors.query_document(&document.id, GetFrameIndex {}).await == Ok(*index) {
            at_index.push((document, access));
        }
    }
    let is_unique = at_index.len() == 1;
    let Some((document, access)) = at_index.into_iter().find(|(document, _)| is_unique || document.url == *source)
    else {
        let message = "That frame cannot be reached: it has not loaded, or is closed to Tabtrace.";
        return Err(Error::new(ErrorCode::UrlRefused, message));
    };
    require_access(tab, access).await?;
    Ok(document)
}

/// Finds a document that the caller may read.
pub fn find_document<'a>(documents: &'a Documents, id: &str) -> Option<&'a LiveDocument> {
    documents.open.iter().find(|document| document.id == id)
}

/// Returns the document and its ancestors without the main document, innermost first.
pub fn enclosing_frames<'a>(documents: &'a Documents, id: &str) -> Vec<&'a LiveDocument> {
    let parent = |inner: &&LiveDocument| find_document(documents, inner.parent.as_ref()?);
    std::iter::successors(find_document(documents, id), parent).filter(|document| document.parent.is_some()).collect()
}

/// Returns the index of each of the [`enclosing_frames`] in its parent, outermost first.
pub async fn frame_path(sensors: &SensorClient, frames: &[&LiveDocument]) -> Result<Vec<i32>> {
    let mut path = Vec::new();
    for frame in frames.iter().rev() {
        path.push(sensors.query_document(&frame.id, GetFrameIndex {}).await?);
    }
    Ok(path)
}
