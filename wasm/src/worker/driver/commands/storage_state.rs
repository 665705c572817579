//! Saving and loading the profile's cookies and localStorage. These commands are about no page, and use a scratch tab.

use std::collections::BTreeSet;

use serde_json::json;
use tabtrace_schema::{
    Result, buffered,
    drive::{Cookie, OriginState, StorageState},
};
use url::Host;

use super::scratch_tab::{Scratch, storage_unusable};
use crate::{
    cdp::protocol::network::{GetAllCookies, SetCookies},
    platform::{failure, platform},
    worker::{WorkerState, driver::tasks::TaskHandle, errors::invalid},
};

/// Saves only what belongs to the sites that callers may use.
pub async fn save_state(task: &TaskHandle) -> Result<StorageState> {
    let scratch = Scratch::open(task).await?;
    let mut cookies = scratch.call(GetAllCookies {}).await?.cookies;
    let restrict_to_granted = |WorkerState { recording, .. }: &mut WorkerState| {
        let (driving, grants) = (&recording.session.driving, &recording.settings.grants);
        let rules = recording.settings.rules();
        cookies.retain(|cookie| driving.has_cookies_of(&cookie.domain, grants, &rules));
        driving.known_origins(grants, &rules).cloned().collect::<BTreeSet<_>>()
    };
    let mut origins = Vec::new();
    for origin in task.with_state(restrict_to_granted).await? {
        if scratch.visit(&origin).await? {
            let read = "Object.entries(localStorage).map(([name, value]) => ({ name, value }))";
            let local_storage = buffered::from_value(&scratch.evaluate(&origin, read).await?).map_err(failure)?;
            origins.push(OriginState { origin, local_storage });
        }
    }
    scratch.close().await;
    origins.retain(|origin| !origin.local_storage.is_empty());
    Ok(StorageState { cookies, origins })
}

/// Succeeds only once all of the state has been read back.
pub async fn load_state(task: &TaskHandle, state: StorageState) -> Result<()> {
    let scratch = Scratch::open(task).await?;
    if !state.cookies.is_empty() {
        set_cookies(&scratch, &state.cookies).await?;
    }
    for origin in &state.origins {
        set_local_storage(task, &scratch, origin).await?;
    }
    scratch.close().await;
    Ok(())
}

/// Chrome drops a cookie that breaks one of its rules, in some cases without an error. So the cookies are read back.
async fn set_cookies(scratch: &Scratch<'_>, cookies: &[Cookie]) -> Result<()> {
    let request = SetCookies { cookies: cookies.iter().cloned().map(Into::into).collect() };
    scratch.call(request).await.map_err(|error| invalid(format!("The browser refused one of the cookies: {error}")))?;

    let key = |cookie: &Cookie| (cookie.name.clone(), Host::parse(cookie.domain.trim_start_matches('.')).ok());
    let kept: BTreeSet<_> = scratch.call(GetAllCookies {}).await?.cookies.iter().map(key).collect();
    let now_seconds = platform().system_time_ms() as f64 / 1000.0;
    let has_expired = |cookie: &Cookie| cookie.expires.is_some_and(|at| at > 0.0 && at <= now_seconds);
    match cookies.iter().find(|cookie| !has_expired(cookie) && !kept.contains(&key(cookie))) {
        Some(Cookie { name, domain, .. }) => Err(invalid(format!(
            "The browser did not keep the cookie {name:?} of {domain}. Mend it, or take it out of the state."
        ))),
        None => Ok(()),
    }
}

/// `setItem` returns before Chrome's storage process has the value, and closing a tab kills its process together with
/// the writes that it has not sent. So the writing tab stays open until a second tab has read the items.
async fn set_local_storage(task: &TaskHandle, writer: &Scratch<'_>, state: &OriginState) -> Result<()> {
    let OriginState { origin, local_storage } = state;
    if !writer.visit(origin).await? {
        return Err(storage_unusable(origin, "the browser opens that site only over https"));
    }
    let items = format!("[...new Map({}.map((item) => [item.name, item.value]))]", json!(local_storage));
    // The two tabs may share a process and its cache, in which case reading proves nothing. The first use of
    // sessionStorage covers that case: it waits for a reply from the storage process, which is queued behind the writes.
    let write = format!("{items}.forEach(([name, value]) => localStorage.setItem(name, value)), sessionStorage.length");
    writer.evaluate(origin, &write).await?;

    let reader = Scratch::open(task).await?;
    reader.visit(origin).await?;
    let has_all = format!("{items}.every(([name, value]) => localStorage.getItem(name) === value)");
    reader.wait_until(origin, &has_all).await?;
    reader.close().await;
    Ok(())
}
