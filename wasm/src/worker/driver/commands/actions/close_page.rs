//! The command that closes a page. A tab that the user shared is given back to them instead, and stays open.

use tabtrace_schema::{Error, ErrorCode, Result};

use crate::{
    driver::Provenance,
    platform::{TabPlacement, platform},
    worker::{
        WorkerState,
        driver::commands::context::{DrivenTab, Wait},
    },
};

/// Chrome does not reply while the page shows a `beforeunload` dialog.
const CLOSE_TIMEOUT_MS: i64 = 3000;

pub async fn close_page(tab: &DrivenTab) -> Result<()> {
    let provenance = tab.state.read(|recording| recording.session.driving.page(tab.id).map(|page| page.provenance));
    if provenance.await? == Some(Provenance::Shared) {
        return tab.state.change(|WorkerState { recording, driver }| driver.pages.give_back(recording, tab.id)).await;
    }
    // Closing the last tab would end the browser.
    if platform().all_tabs().await?.len() == 1 {
        platform().create_tab("about:blank", TabPlacement::Foreground).await?;
    }
    tab.progress.check_cancelled()?;
    let closed = tab.progress.wait_at_most(Wait::TabToClose, CLOSE_TIMEOUT_MS, platform().close_tab(tab.id)).await;
    let message = "The page asks before it is closed. Answer with the `dialog` command.";
    closed.ok_or_else(|| Error::new(ErrorCode::DialogOpen, message))??;
    tab.state.change(|WorkerState { recording, driver }| driver.pages.forget(recording, tab.id)).await
}
