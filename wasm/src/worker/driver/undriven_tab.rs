//! Opening a page in a launched browser as its user would, for `tabtrace launch URL`. Nothing is driven or recorded.

use tabtrace_schema::Result;

use crate::platform::{LoadStatus, TabPlacement, now, platform, sleep};

const LOAD_TIMEOUT_MS: i64 = 5000;
const POLL_MS: i64 = 20;

pub async fn open(url: &str) -> Result<()> {
    let tabs_before = platform().all_tabs().await?;
    let tab = platform().create_tab(url, TabPlacement::Foreground).await?.id;
    // The browser's initial blank tab is closed and not reused, which would leave a blank page in the history.
    if let [only] = &tabs_before[..]
        && ["", "about:blank"].contains(&only.url.as_str())
    {
        platform().close_tab(only.id).await?;
    }
    let deadline = now() + LOAD_TIMEOUT_MS;
    while now() < deadline && platform().tab_details(tab).await.is_ok_and(|tab| tab.status == LoadStatus::Loading) {
        sleep(POLL_MS).await;
    }
    Ok(())
}
