//! Asking the person to grant an origin: the open questions, how they reach the person, and the wait for an answer.

use futures_channel::oneshot;
use serde_json::json;
use tabtrace_schema::{
    Error, ErrorCode, Result,
    drive::{QUESTION_WAIT_MS, UrlPolicy},
    run::Need,
    wire::{DaemonRequest, GrantQuestion, ToDaemon},
};
use wasm_bindgen_futures::spawn_local;

use super::{notification, remote::Remote};
use crate::{
    chrome::{self, now, sleep},
    driver::Grant,
    worker::{
        Worker,
        signals::{Signal, Signals},
    },
};

const NOTIFICATION: &str = "grant";
/// A window manager gives the focus some time after it was asked to.
const FOCUS_ATTEMPTS: usize = 15;
const FOCUS_POLL_MS: i64 = 100;
const POPUP_WINDOW: [u32; 2] = [400, 640];

#[derive(Default)]
pub struct Questions {
    /// Oldest first. The popup shows the first.
    open: Vec<(GrantQuestion, oneshot::Sender<Grant>)>,
    /// As the daemon was last told them.
    reported: Vec<GrantQuestion>,
    /// The origin that the person's attention was last drawn to.
    announced: Option<String>,
    was_popup_open: bool,
    /// The browser had no focus, so the popup is to open when it gets it.
    awaits_focus: bool,
}

impl Questions {
    pub fn first(&self) -> Option<&str> {
        self.open.first().map(|(question, _)| question.origin.as_str())
    }

    fn add(&mut self, question: GrantQuestion) -> oneshot::Receiver<Grant> {
        let (asker, answer) = oneshot::channel();
        self.open.push((question, asker));
        answer
    }

    pub fn answer(&mut self, origin: &str, grant: Grant) {
        let is_answered =
            |(question, _): &mut (GrantQuestion, _)| question.origin == origin || grant == Grant::AllSites;
        for (_, asker) in self.open.extract_if(.., is_answered) {
            asker.send(grant).ok();
        }
    }

    /// Takes down those that nobody waits for.
    pub fn drop_withdrawn(&mut self) {
        self.open.retain(|(_, asker)| !asker.is_canceled());
    }

    pub fn clear(&mut self) {
        self.open.clear();
    }
}

impl Worker {
    /// Brings the popup, the notification and the daemon in line with the open questions.
    pub(in crate::worker) fn show_questions(&mut self) {
        let (questions, is_popup_open) = (&mut self.driver.questions, self.surface.is_open());
        if !questions.open.iter().map(|(question, _)| question).eq(&questions.reported) {
            questions.reported = questions.open.iter().map(|(question, _)| question.clone()).collect();
            if let Some(link) = self.host.link() {
                link.send(&ToDaemon::GrantQuestions { open: questions.reported.clone() });
            }
        }
        let was_popup_open = std::mem::replace(&mut questions.was_popup_open, is_popup_open);
        if questions.announced.as_deref() != questions.first() {
            questions.announced = questions.first().map(String::from);
            questions.awaits_focus = false;
            notification::clear(NOTIFICATION);
            if let Some(origin) = questions.announced.clone() {
                self.announce(origin);
            }
        } else if let Some(origin) = questions.first().filter(|_| is_popup_open != was_popup_open) {
            if is_popup_open {
                notification::clear(NOTIFICATION);
                questions.awaits_focus = false;
            } else {
                notify(origin);
            }
        }
    }

    /// Chrome opens a popup only in the window that has the focus. Taking the focus could turn a key that was meant for
    /// a terminal into an answer.
    fn announce(&self, origin: String) {
        let is_popup_open = self.surface.is_open();
        self.signals.when(async move {
            // A popup stays open behind another program's window.
            let is_in_sight = match is_popup_open {
                true => notification::last_window().await.is_some_and(|window| window.focused),
                false => open_popup().await,
            };
            Signal::Run(Box::new(move |worker| {
                if !is_in_sight && worker.driver.questions.first() == Some(&origin) {
                    worker.driver.questions.awaits_focus = true;
                    notify(&origin);
                }
            }))
        });
    }

    pub(in crate::worker) fn browser_focused(&mut self) {
        if std::mem::take(&mut self.driver.questions.awaits_focus) && !self.surface.is_open() {
            spawn_local(async { _ = open_popup().await });
        }
    }
}

fn notify(origin: &str) {
    notification::show(NOTIFICATION, &format!("A program on this computer asks to use {origin}. Click to answer."));
}

/// Gives whether the browser did it.
async fn open_popup() -> bool {
    chrome::run("action.openPopup", [(); 0]).await.is_ok()
}

pub fn open_question_on_click(signals: &Signals) {
    // No question outlives its worker.
    notification::clear(NOTIFICATION);
    let signals = signals.clone();
    chrome::listen("notifications.onClicked", move |[id, ..]| {
        if id == NOTIFICATION {
            signals.send(Signal::Run(Box::new(|worker| {
                worker.driver.questions.awaits_focus = false;
                let remote = worker.remote();
                spawn_local(async move { drop(remote.bring_up_popup().await) });
            })));
        }
    });
}

impl Remote {
    async fn bring_up_popup(&self) -> Result<()> {
        if let Some(window) = notification::last_window().await {
            chrome::run("windows.update", (window.id, json!({ "focused": true }))).await?;
            for _ in 0..FOCUS_ATTEMPTS {
                sleep(FOCUS_POLL_MS).await;
                if self.with(|worker| worker.surface.is_open()).await? || open_popup().await {
                    return Ok(());
                }
            }
        }
        // There is no window, or the window manager keeps the focus from it.
        let [width, height] = POPUP_WINDOW;
        chrome::run(
            "windows.create",
            (json!({ "url": "popup.html", "type": "popup", "width": width, "height": height }),),
        )
        .await
    }

    /// A run needs the person's approval to leave its origins, and then their grant like any caller.
    pub async fn ask_person(&self, origin: String) -> Result<()> {
        let with_origin = |error: Error| error.with_evidence(json!({ "origin": origin }));
        let asked = origin.clone();
        if self.with(move |worker| worker.memory.driving.is_beyond_run(&asked)).await? {
            self.approve(Need::Origin, format!("Go to {origin}?"), Some(origin.clone())).await.map_err(with_origin)?;
            let approved = origin.clone();
            let widen = |worker: &mut Worker| {
                worker.memory.driving.run.as_mut().map(|run| run.charter.origins.insert(approved));
                worker.fence_new_tabs()
            };
            self.with(widen).await?.await?;
        }
        let asked = origin.clone();
        if self.with(move |worker| worker.memory.driving.is_granted(&asked, &worker.settings.grants)).await? {
            return Ok(());
        }
        let outcome = self.unless_withdrawn(self.await_grant(&origin)).await;
        // The round that this begins takes the question down, if it is still up.
        self.with(|_| ()).await?;
        outcome.flatten().map_err(with_origin)?;
        self.refresh_policy().await
    }

    async fn await_grant(&self, origin: &str) -> Result<()> {
        let (question, asked_at) = (GrantQuestion { origin: origin.into(), call: self.caller.call }, now());
        let mut answer = self.with(|worker| worker.driver.questions.add(question)).await?;
        let full_wait = QUESTION_WAIT_MS as i64;
        let wait = self.caller.answer_by.map_or(full_wait, |deadline| (deadline - asked_at).clamp(0, full_wait));
        let message = match chrome::within(wait, &mut answer).await {
            Some(Ok(grant)) if grant != Grant::Deny => return Ok(()),
            Some(_) => format!("The person has refused access to {origin}."),
            None if wait < full_wait => {
                // The caller can tell the person only once this has returned, so they must still find the question.
                let remote = self.clone();
                spawn_local(async move {
                    remote.unless_withdrawn(chrome::within(full_wait, answer)).await.ok();
                    remote.tell(|_| ());
                });
                format!(
                    "The person has not yet answered whether to allow {origin}. Ask them to click Tabtrace's notification \
                     or open its popup in the browser, and then give the command again."
                )
            }
            None => format!(
                "The person has not answered whether to allow {origin}. Give the command again when they can answer in \
                 Tabtrace's popup."
            ),
        };
        Err(Error::new(ErrorCode::NotGranted, message))
    }

    /// The policy comes with each command, and may have changed while that waited for the person.
    pub(super) async fn refresh_policy(&self) -> Result<()> {
        let Some(link) = self.with(|worker| worker.host.welcomed_link().cloned()).await? else { return Ok(()) };
        let urls: UrlPolicy = link.call(DaemonRequest::UrlPolicy).await?;
        self.with(move |worker| {
            if let Some(terms) = &mut worker.memory.driving.terms {
                terms.urls = urls;
            }
            worker.tend_clients();
        })
        .await
    }
}
