//! The `download` command, which clicks an element and waits for the file.

use tabtrace_schema::{Error, ErrorCode, Result, drive::Saved};

use super::{
    click::{LEFT_CLICK, prepare_click, send_click},
    upload::file_name,
};
use crate::{
    platform::{Download, DownloadId, DownloadState, now, platform},
    worker::{
        WorkerState,
        driver::commands::{
            actionability::by_selector,
            context::{CommandContext, Deadline, DrivenTab, Wait},
        },
        recording::StartedDownload,
    },
};

pub async fn download(command: &CommandContext<'_>, selector: &str) -> Result<Saved> {
    let tab = command.tab;
    let point = prepare_click(command, &by_selector(selector), LEFT_CLICK).await?;
    let clicked_at = now();
    send_click(&tab.cdp, point, LEFT_CLICK).await?;
    let mut id = None;
    loop {
        if id.is_none() {
            id = find_download(tab, clicked_at).await?;
        }
        let download = match id {
            Some(id) => platform().download(id).await?,
            None => None,
        };
        let wait = match download {
            Some(Download { state: DownloadState::Complete, item, .. }) => {
                return Ok(Saved { filename: file_name(&item.filename).into(), path: item.filename, mime: item.mime });
            }
            Some(Download { error: Some(error), .. }) => {
                return Err(Error::new(ErrorCode::DownloadFailed, format!("The download broke off ({error}).")));
            }
            Some(_) => Wait::DownloadToFinish,
            None => Wait::DownloadToBegin,
        };
        // The click's request was refused, and the lifecycle replaces this result with that error.
        if tab.state.activity(|activity| activity.refusal.is_some()) {
            return Ok(Saved::default());
        }
        tab.progress.check_deadline(wait, Deadline::Command)?;
        tab.progress.pause_for_frame(wait).await?;
    }
}

/// Chrome does not say which tab a download came from. The debugger reports the URL if this tab itself requested it.
/// Otherwise the download's referrer has to point to this tab, or to one that it opened.
async fn find_download(tab: &DrivenTab, since: i64) -> Result<Option<DownloadId>> {
    let url = tab.state.activity(|activity| activity.download_url.clone());
    // Another tab may have requested the same URL, and got another file.
    let has_url = |download: &&StartedDownload| {
        url.as_ref() == Some(&download.url) && download.tab.is_none_or(|source| source == tab.id)
    };
    let found = tab.state.change(|WorkerState { recording, driver }| {
        let children = &driver.pages.state_of(recording, tab.id).children;
        let is_from_page = |download: &&StartedDownload| {
            download.tab.is_some_and(|source| source == tab.id || children.contains(&source))
        };
        let recent = || driver.downloads.iter().filter(|download| download.ts >= since);
        recent().find(has_url).or_else(|| recent().find(is_from_page)).map(|download| download.id)
    });
    found.await
}
