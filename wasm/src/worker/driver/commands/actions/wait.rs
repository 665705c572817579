//! The `wait` command: for a time, for elements, text or a URL to appear or go, or for the page to settle.

use tabtrace_schema::{Error, ErrorCode, Result, drive};

use crate::{
    driver::{Selector, queries::IsVisible},
    platform::{now, sleep},
    worker::{
        driver::{
            commands::{
                context::{Deadline, DrivenTab, Wait},
                documents::wait_for_documents,
                errors::is_stale,
                locate::find_matches,
                settling::settle,
            },
            page_access::redact_url_and_title,
        },
        errors::invalid,
    },
};

/// A `wait` without a condition also waits for the requests that started up to this long before it.
const RECENT_REQUESTS_MS: i64 = 3000;

pub async fn wait(tab: &DrivenTab, input: &drive::Wait) -> Result<()> {
    let timeout_ms = tab.progress.limit_ms(Deadline::Command);
    if let Some(ms) = input.ms {
        if ms as i64 > timeout_ms {
            let message = format!("`ms` is longer than the timeout of {timeout_ms} ms. Give a longer `timeout` too.");
            return Err(invalid(message));
        }
        tab.progress.wait_for(Wait::CallersCondition, sleep(ms as i64)).await?;
    }
    let text_selector = input.text.as_ref().map(|text| format!("text={text}"));
    let selectors: Vec<_> = input.selector.iter().chain(&text_selector).collect();
    if selectors.is_empty() && input.url.is_none() {
        if input.ms.is_none() {
            settle(tab, now() - RECENT_REQUESTS_MS, None).await?;
        }
        return Ok(());
    }
    loop {
        let mut are_all_met = true;
        for selector in &selectors {
            are_all_met &= is_visible(tab, selector).await? != input.gone;
        }
        if let Some(part) = &input.url {
            are_all_met &= url_contains(tab, part).await? != input.gone;
        }
        if are_all_met && !tab.state.activity(|activity| activity.is_navigating()) {
            return Ok(());
        }
        if tab.progress.is_past(Deadline::Command) {
            let awaited: Vec<_> = selectors.into_iter().chain(&input.url).map(|it| format!("{it:?}")).collect();
            let verb = if input.gone { "go" } else { "appear" };
            let message = format!("Waited {timeout_ms} ms in vain for {} to {verb}.", awaited.join(" and "));
            return Err(Error::new(ErrorCode::Timeout, message));
        }
        tab.progress.pause_for_frame(Wait::CallersCondition).await?;
    }
}

async fn is_visible(tab: &DrivenTab, selector: &str) -> Result<bool> {
    let is_visible = async {
        match find_matches(tab, &wait_for_documents(tab).await?, selector).await?.first() {
            Some((element, _)) if Selector::parse(selector).is_ref() => {
                tab.sensors.query_element(element, IsVisible {}).await
            }
            first => Ok(first.is_some_and(|(_, found)| found.visible)),
        }
    }
    .await;
    if is_stale(&is_visible) { Ok(false) } else { is_visible }
}

/// Matches the redacted URL, so that a caller cannot find out a secret in it by guessing.
async fn url_contains(tab: &DrivenTab, part: &str) -> Result<bool> {
    let contains = tab.state.read(|recording| {
        let page = recording.session.recorder_in(tab.id).and_then(|recorder| recorder.page_of(tab.id));
        let [url, _] = redact_url_and_title(recording, tab.owner(), page.unwrap_or_default());
        url.contains(part)
    });
    contains.await
}
