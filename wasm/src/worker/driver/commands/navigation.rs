//! Commands about the page as a whole: going somewhere, waiting, dialogs, scripts, video and closing.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::{Value, json};
use tabtrace_schema::{
    Error, ErrorCode, Result,
    drive::{self, completed},
    video::{Video, VideoOptions},
};

use super::{approval::quoted, job::Job};
use crate::driver::{Provenance, Run, Selector, origin_of, risk, secrets};
use crate::{
    platform::{RawJson, TabPlacement, now, platform, sleep, timeout},
    worker::WorkerState,
    worker::driver::commands::command,
    worker::driver::page_access::redact_url_and_title,
    worker::errors::invalid,
};

/// A reload that has shown no sign by then was cancelled, as by a page that asks before it is left.
const DEPARTURE_WAIT_MS: i64 = 2000;
const MAX_RESULT_BYTES: usize = 32 << 20;
const MAX_MESSAGE_CHARS: usize = 2000;

/// An error status with no content. That is no failure to load, and the status tells the caller.
pub const EMPTY_ERROR_PAGE: &str = "net::ERR_HTTP_RESPONSE_CODE_FAILURE";

pub fn not_loaded(code: &str) -> Error {
    Error::new(ErrorCode::NavigationFailed, format!("The page could not be loaded ({code})."))
}

impl Job {
    pub(super) async fn navigate(&self, address: &str) -> Result<()> {
        let url = completed(address)?;
        self.require_url(&url).await?;
        if let Some(need) = risk::of_address(&url).filter(|_| self.is_runs)
            && !self.is_first_address(url.clone()).await?
        {
            self.await_approval(need, format!("Open {}", quoted(&url))).await?;
        }
        let navigations = self.watch(|watch| watch.navigations);
        self.has_acted.set(self.watch(|watch| watch.dialog.is_none()));
        let went = match self.cdp("Page.navigate", json!({ "url": url })).await {
            Err(error) if error.code == ErrorCode::Timeout => {
                drop(command(self.tab, None, "Page.stopLoading", json!({})));
                return Err(Error::new(
                    ErrorCode::Timeout,
                    format!(
                        "The page did not arrive within {} ms. Its server is slow, or the page before it hangs and has to be closed.",
                        self.patience_ms()
                    ),
                ));
            }
            Err(error) if self.check_stop().is_err() => {
                drop(command(self.tab, None, "Page.stopLoading", json!({})));
                return Err(error);
            }
            went => went?,
        };
        match went.get("errorText").as_string().filter(|code| !code.is_empty()) {
            _ if went.is_true("isDownload") => Ok(()),
            Some(code) if code == EMPTY_ERROR_PAGE => self.wait_for_departure(navigations).await,
            Some(code) => Err(not_loaded(&code)),
            None => self.wait_for_departure(navigations).await,
        }
    }

    /// The person gave that one themselves. It passes once.
    async fn is_first_address(&self, url: String) -> Result<bool> {
        let take = move |run: &mut Run| run.charter.first_url.take_if(|first| *first == url);
        self.with(|worker, _| worker.recording.session.driving.run.as_mut().and_then(take).is_some()).await
    }

    pub(super) async fn traverse(&self, by: isize) -> Result<()> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct History {
            current_index: usize,
            entries: Vec<Entry>,
        }
        #[derive(Deserialize)]
        struct Entry {
            id: i64,
            url: String,
        }
        let history: History = self.cdp("Page.getNavigationHistory", json!({})).await?.parse()?;
        let none = || {
            Error::new(
                ErrorCode::NavigationFailed,
                format!("There is no page to go {} to.", if by < 0 { "back" } else { "forward" }),
            )
        };
        let entry =
            history.current_index.checked_add_signed(by).and_then(|at| history.entries.get(at)).ok_or_else(none)?;
        self.require_url(&entry.url).await?;
        self.depart("Page.navigateToHistoryEntry", json!({ "entryId": entry.id })).await
    }

    pub(super) async fn reload(&self) -> Result<()> {
        self.require(self.documents_now().await?.0).await?;
        self.depart("Page.reload", json!({})).await
    }

    async fn depart(&self, method: &str, params: Value) -> Result<()> {
        let navigations = self.watch(|watch| watch.navigations);
        self.input(method, vec![params]).await?;
        self.wait_for_departure(navigations).await
    }

    async fn wait_for_departure(&self, navigations: u64) -> Result<()> {
        let began = now();
        while self.watch(|watch| {
            watch.navigations == navigations
                && watch.refusal.is_none()
                && (watch.is_leaving() || now() - began < DEPARTURE_WAIT_MS)
        }) {
            self.pause().await?;
        }
        Ok(())
    }

    pub(super) async fn wait(&self, input: &drive::Wait) -> Result<()> {
        let began = now();
        if let Some(ms) = input.ms {
            if ms as i64 > self.patience_ms() {
                return Err(invalid(format!(
                    "`ms` is longer than the timeout of {} ms. Give a longer `timeout` too.",
                    self.patience_ms()
                )));
            }
            self.guarded(sleep(ms as i64)).await?;
        }
        let selectors: Vec<_> =
            input.selector.iter().cloned().chain(input.text.iter().map(|text| format!("text={text}"))).collect();
        if selectors.is_empty() && input.url.is_none() {
            return if input.ms.is_some() { Ok(()) } else { self.settle(began - 3000).await.map(drop) };
        }
        loop {
            let mut states = Vec::new();
            for selector in &selectors {
                states.push(self.is_shown(selector).await?);
            }
            if let Some(part) = input.url.clone() {
                let look = move |worker: &mut WorkerState, tab| {
                    let page = worker.recording.session.recorder.as_ref().and_then(|recorder| recorder.page_of(tab));
                    redact_url_and_title(&worker.recording, page.unwrap_or_default())[0].contains(&part)
                };
                states.push(self.with(look).await?);
            }
            if states.iter().all(|&holds| holds != input.gone) && !self.watch(|watch| watch.is_leaving()) {
                return Ok(());
            }
            if self.is_late() {
                let what = selectors
                    .iter()
                    .chain(&input.url)
                    .map(|what| format!("{what:?}"))
                    .collect::<Vec<_>>()
                    .join(" and ");
                let message = format!(
                    "Waited {} ms in vain for {what} to {}.",
                    self.patience_ms(),
                    if input.gone { "go" } else { "appear" }
                );
                return Err(Error::new(ErrorCode::Timeout, message));
            }
            self.pause_a_frame().await?;
        }
    }

    async fn is_shown(&self, selector: &str) -> Result<bool> {
        let shown = async {
            match self.matches(&self.documents().await?, selector).await?.first() {
                Some((handle, _)) if matches!(Selector::parse(selector), Selector::Ref(_)) => {
                    self.ask_of(handle, "visible", json!({})).await
                }
                first => Ok(first.is_some_and(|(_, found)| found.visible)),
            }
        };
        shown.await.or_else(|error| if error.code == ErrorCode::StaleRef { Ok(false) } else { Err(error) })
    }

    pub(super) async fn answer_dialog(&self, input: &drive::Dialog) -> Result<()> {
        self.require(self.documents_now().await?.0).await?;
        let none = || Error::new(ErrorCode::NoDialog, "The page shows no dialog.");
        let asked = self.watch(|watch| watch.dialog.clone()).ok_or_else(none)?;
        if let Some(need) =
            risk::of_question(&asked.message).filter(|_| self.is_runs && input.accept && asked.kind != "alert")
        {
            self.await_approval(need, format!("Agree to {}", quoted(&asked.message))).await?;
        }
        let text = self.fill_dialog_secrets(input.text.clone().unwrap_or_default()).await?;
        self.check_stop()?;
        let dialog = self.watch(|watch| watch.dialog.take_if(|open| open.message == asked.message)).ok_or_else(none)?;
        let navigations = self.watch(|watch| watch.navigations);
        let answer = json!({ "accept": input.accept, "promptText": text });
        self.input("Page.handleJavaScriptDialog", vec![answer]).await?;
        if dialog.kind == "beforeunload" && input.accept { self.wait_for_departure(navigations).await } else { Ok(()) }
    }

    /// A dialog is its frame's, which need not have the page's origin.
    async fn fill_dialog_secrets(&self, text: String) -> Result<String> {
        let url = self.watch(|watch| watch.dialog_url.clone());
        self.with(move |worker, tab| {
            let Some(run) = &worker.recording.session.driving.run else { return Ok(text) };
            // A blank or `srcdoc` frame has its maker's origin, which only its sensor can tell.
            let shown = worker
                .recording
                .session
                .recorder
                .as_ref()
                .and_then(|recorder| recorder.shown_in(tab))
                .unwrap_or_default();
            let origins: BTreeSet<_> = shown.into_iter().filter(|it| it.url == url).map(|it| it.origin).collect();
            let origin = origin_of(&url).or_else(|| origins.first().filter(|_| origins.len() == 1).cloned());
            Ok(secrets::fill(&run.charter.secrets, &text, origin.as_deref().unwrap_or("no origin"))?.unwrap_or(text))
        })
        .await?
    }

    pub(super) async fn evaluate(&self, code: &str) -> Result<Value> {
        self.documents().await?;
        self.has_acted.set(self.watch(|watch| watch.dialog.is_none()));
        // The console's own mode allows `await` and a second `let`, but gives a promise as it is.
        let run = |expression: String| {
            self.cdp("Runtime.evaluate", json!({ "expression": expression, "replMode": true, "userGesture": true, "awaitPromise": true, "objectGroup": "evaluate" }))
        };
        let thrown = |outcome: &RawJson| {
            let details = outcome.get("exceptionDetails");
            ["exception.description", "exception.value", "text"].iter().find_map(|path| details.get(path).as_string())
        };
        let mut outcome = run(code.into()).await?;
        if thrown(&outcome).is_some_and(|message| message.starts_with("SyntaxError: Illegal return")) {
            outcome = run(format!("(async () => {{\n{code}\n}})()")).await?;
        }
        if let Some(object) = outcome.get("result.objectId").as_string().filter(|_| thrown(&outcome).is_none()) {
            let is_function = ["(", "async", "function"].iter().any(|start| code.trim_start().starts_with(start));
            let to_json = "async function (calls) { const value = await (calls && typeof this === 'function' ? this() : this); return value === undefined ? null : JSON.parse(JSON.stringify(value) ?? 'null') }";
            outcome = self.cdp("Runtime.callFunctionOn", json!({ "objectId": object, "functionDeclaration": to_json, "arguments": [{ "value": is_function }], "awaitPromise": true, "returnByValue": true })).await?;
            drop(command(self.tab, None, "Runtime.releaseObjectGroup", json!({ "objectGroup": "evaluate" })));
        }
        if let Some(message) = thrown(&outcome) {
            return Err(Error::new(
                ErrorCode::ScriptFailed,
                message.chars().take(MAX_MESSAGE_CHARS).collect::<String>(),
            ));
        }
        // The page may have gone on to another origin since it was looked at.
        self.require(self.documents_now().await?.0).await?;
        let value = [outcome.get("result.value"), outcome.get("result.unserializableValue")]
            .into_iter()
            .find(|value| !value.is_missing());
        let result: Value = value.map_or(Ok(Value::Null), |value| value.parse())?;
        let too_large =
            || Error::new(ErrorCode::TooLarge, "The result is longer than the limit of 32 MiB. Return less.");
        (result.to_string().len() <= MAX_RESULT_BYTES).then_some(result).ok_or_else(too_large)
    }

    pub(super) async fn start_video(&self, options: VideoOptions) -> Result<Video> {
        self.require(self.documents_now().await?.0).await?;
        self.with(move |worker, tab| worker.recording.start_page_video(tab, options)).await?
    }

    pub(super) async fn close(&self) -> Result<()> {
        let is_shared = |worker: &mut WorkerState, tab| {
            worker.recording.session.driving.page(tab).is_some_and(|page| page.provenance == Provenance::Shared)
        };
        if self.with(is_shared).await? {
            return self.with(|worker, tab| worker.driver.pages.give_back(&mut worker.recording, tab)).await;
        }
        // The last tab would take the browser with it.
        if platform().all_tabs().await?.len() == 1 {
            platform().create_tab("about:blank", TabPlacement::Foreground).await?;
        }
        self.check_stop()?;
        let closing = timeout(3000, platform().close_tab(self.tab)).await;
        closing.unwrap_or_else(|| {
            Err(Error::new(
                ErrorCode::DialogOpen,
                "The page asks before it is closed. Answer with the `dialog` command.",
            ))
        })?;
        self.with(|worker, tab| worker.driver.pages.forget(&mut worker.recording, tab)).await
    }
}
