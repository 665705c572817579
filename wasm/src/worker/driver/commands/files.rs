//! Uploads and downloads.

use serde::de::IgnoredAny;
use serde_json::json;
use tabtrace_schema::{
    Error, ErrorCode, Result,
    drive::{self, Saved},
    payload::{self, Button},
};

use super::{act::aim_at, actionability::Demands, job::Job};
use crate::{
    capture::Capture,
    recorder::{DownloadItem, StepAction},
    snapshot::Handle,
};
use crate::{
    platform::{Download, DownloadState, now, platform, random_id},
    worker::WorkerState,
    worker::debugger::Session,
    worker::driver::commands::{command, send},
    worker::errors::invalid,
    worker::recording::StartedDownload,
};

impl Job {
    pub(super) async fn upload(&self, input: &drive::Upload) -> Result<()> {
        let files: Vec<String> =
            input.files.iter().map(|path| path.rsplit(['/', '\\']).next().unwrap_or_default().into()).collect();
        let step = |_: &_, _| StepAction::Upload(payload::Upload { files, opened_by: None, dropped: false });
        let (_, mut handle) = self.locate(&input.selector).await?;
        handle.node = self.ask_of(&handle, "control", json!({ "kinds": "input[type=file]" })).await?;
        let takes_several: Option<bool> = self.ask_of::<Vec<bool>>(&handle, "file_input", json!({})).await?.pop();
        let (session, mut params, takes_several) = match takes_several {
            Some(takes_several) => {
                self.note_target(&handle, Capture::subject, step).await?;
                let (session, object) = self.hold(&handle).await?;
                (session, json!({ "objectId": object }), takes_several)
            }
            None => {
                let aimed = self.aim(&aim_at(&input.selector), Demands::POINTER).await?;
                self.note_target(&aimed.handle, Capture::subject, step).await?;
                self.intercept_file_dialogs(true);
                let opened = self.open_file_dialog(aimed.point).await;
                self.intercept_file_dialogs(false);
                opened
                    .map(|(session, node, takes_several)| (session, json!({ "backendNodeId": node }), takes_several))?
            }
        };
        if input.files.len() > 1 && !takes_several {
            return Err(invalid("This input takes one file."));
        }
        params["files"] = json!(input.files);
        self.check_stop()?;
        self.has_acted.set(true);
        let refused = |error| {
            Error::new(
                ErrorCode::NotPermitted,
                format!(
                    "The browser refused the files ({error}). Turn on “Allow access to file URLs” for Tabtrace at chrome://extensions."
                ),
            )
        };
        self.guarded(command(self.tab, session.as_deref(), "DOM.setFileInputFiles", params))
            .await?
            .map(drop)
            .map_err(refused)
    }

    /// The debugger's name for an element, which the sensor holds up for it in the extension's own world.
    async fn hold(&self, handle: &Handle) -> Result<(Session, String)> {
        let key = random_id(12)?;
        self.ask_of::<IgnoredAny>(handle, "hold", json!({ "key": key })).await?;
        let expression = format!("globalThis.held?.key === '{key}' ? held.element : null");
        for (session, context) in self.watch(|watch| watch.contexts.clone()).into_iter().rev() {
            let found = command(
                self.tab,
                session.as_deref(),
                "Runtime.evaluate",
                json!({ "expression": expression, "contextId": context }),
            );
            if let Some(object) =
                self.guarded(found).await?.ok().and_then(|found| found.get("result.objectId").as_string())
            {
                return Ok((session, object));
            }
        }
        Err(Error::new(
            ErrorCode::DebuggerUnavailable,
            "The debugger does not see the input's frame. Reload the page, and try again.",
        ))
    }

    fn intercept_file_dialogs(&self, enabled: bool) {
        self.task.cdp_events.if_listening(self.tab, |listener| {
            listener.activity.chooser = None;
            listener.sessions().into_iter().for_each(|session| {
                send(self.tab, session.as_deref(), "Page.setInterceptFileChooserDialog", json!({ "enabled": enabled }))
            });
        });
        self.task.cdp_events.clients.restore_settings(self.tab);
    }

    async fn open_file_dialog(&self, point: [f64; 2]) -> Result<(Session, i64, bool)> {
        // Its answer shows that the page has carried out the command before it.
        self.cdp("Page.enable", json!({})).await?;
        self.press(point, Button::Left, 1, &[]).await?;
        self.restart_clock();
        loop {
            if let Some(chooser) = self.watch(|watch| watch.chooser.take()) {
                return Ok(chooser);
            }
            if self.is_late_for_target() {
                return Err(Error::new(
                    ErrorCode::TargetNotEditable,
                    "The element was clicked, and opened no file dialog. Name the file input, or its button.",
                ));
            }
            self.pause().await?;
        }
    }

    pub(super) async fn download(&self, selector: &str) -> Result<Saved> {
        let aimed = self.aim_to_click(&aim_at(selector), Button::Left, 1, &[]).await?;
        let began = now();
        self.press(aimed.point, Button::Left, 1, &[]).await?;
        let mut download = None;
        loop {
            if download.is_none() {
                // The debugger names the address where the tab itself asked for it. Otherwise the referrer has to tell.
                let url = self.watch(|watch| watch.download.clone());
                let find = move |worker: &mut WorkerState, tab| {
                    let family = [&[tab][..], &worker.driver.pages.state_of(&worker.recording, tab).children].concat();
                    let is_it = |it: &&StartedDownload| {
                        it.ts >= began
                            && (url.as_ref() == Some(&it.url) || it.tab.is_some_and(|tab| family.contains(&tab)))
                    };
                    worker
                        .driver
                        .downloads
                        .iter()
                        .filter(is_it)
                        .min_by_key(|it| url.as_ref() != Some(&it.url))
                        .map(|it| it.id)
                };
                download = self.with(find).await?;
            }
            let item = match download {
                Some(id) => platform().download(id).await?,
                None => None,
            };
            match item {
                Some(Download {
                    state: DownloadState::Complete,
                    item: DownloadItem { filename: path, mime, .. },
                    ..
                }) => {
                    return Ok(Saved {
                        filename: path.rsplit(['/', '\\']).next().unwrap_or_default().into(),
                        path,
                        mime,
                    });
                }
                Some(Download { error: Some(error), .. }) => {
                    return Err(Error::new(ErrorCode::DownloadFailed, format!("The download broke off ({error}).")));
                }
                _ if self.watch(|watch| watch.refusal.is_some()) => return Ok(Saved::default()),
                item if self.is_late() => {
                    let what = if item.is_some() { "The download has not finished" } else { "No download began" };
                    let message = format!(
                        "{what} within {} ms. The browser may be asking where to save it, or whether to keep it.",
                        self.patience_ms()
                    );
                    return Err(Error::new(ErrorCode::Timeout, message));
                }
                _ => self.pause_a_frame().await?,
            }
        }
    }
}
