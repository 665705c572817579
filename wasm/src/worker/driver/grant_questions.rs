//! The open questions of the form "may callers use this origin?", and drawing the user's attention to them.

use std::collections::BTreeSet;

use futures_channel::oneshot;
use tabtrace_schema::{
    Result,
    popup::Grant,
    wire::{GrantQuestion, ToDaemon},
};

use super::{DriverEvent, tasks::TaskHandle};
use crate::{
    driver::Owner,
    platform::{platform, sleep, spawn},
    worker::{
        events::{Event, EventSender},
        host_connection::HostConnection,
        notifications::Notification,
    },
};

/// A window manager gives a window the focus some time after it was asked to.
const FOCUS_ATTEMPTS: usize = 15;
const FOCUS_POLL_MS: i64 = 100;
const POPUP_WINDOW_WIDTH: u32 = 400;
const POPUP_WINDOW_HEIGHT: u32 = 640;

pub struct GrantQuestions {
    events: EventSender,
    /// Oldest first. The popup shows the first.
    open: Vec<(GrantQuestion, Owner, oneshot::Sender<Grant>)>,
    /// The questions as they were last sent to the daemon.
    reported: Vec<GrantQuestion>,
    /// The origin that the user's attention was last drawn to.
    announced: Option<String>,
    is_popup_open: bool,
    /// True if the popup should open when the browser gets the focus.
    awaits_focus: bool,
}

impl GrantQuestions {
    pub fn new(events: EventSender) -> Self {
        Self {
            events,
            open: Vec::new(),
            reported: Vec::new(),
            announced: None,
            is_popup_open: false,
            awaits_focus: false,
        }
    }

    /// The origin of the oldest question.
    pub fn first(&self) -> Option<&str> {
        self.open.first().map(|(question, ..)| question.origin.as_str())
    }

    /// The oldest question, and how many others than its asker are waiting for the same origin.
    pub fn shown(&self) -> Option<(&GrantQuestion, usize)> {
        let (first, ..) = self.open.first()?;
        let same = self.open.iter().filter(|(question, ..)| question.origin == first.origin);
        Some((first, same.map(|(question, ..)| &question.run).collect::<BTreeSet<_>>().len() - 1))
    }

    /// Dropping the receiver withdraws the question.
    pub fn add(&mut self, owner: Owner, question: GrantQuestion) -> oneshot::Receiver<Grant> {
        let (sender, answer) = oneshot::channel();
        self.open.push((question, owner, sender));
        answer
    }

    /// A grant for once answers only `asker`. Any other answer holds for everybody.
    pub fn answer(&mut self, origin: &str, grant: Grant, asker: Option<Owner>) {
        let is_answered = |(question, owner, _): &mut (GrantQuestion, Owner, _)| match grant {
            Grant::AllSites => true,
            Grant::Once => question.origin == origin && asker == Some(*owner),
            Grant::Always | Grant::Deny => question.origin == origin,
        };
        for (.., sender) in self.open.extract_if(.., is_answered) {
            sender.send(grant).ok();
        }
    }

    pub fn drop_withdrawn(&mut self) {
        self.open.retain(|(.., sender)| !sender.is_canceled());
    }

    pub fn withdraw_those_of(&mut self, owner: Owner) {
        self.open.retain(|(_, asker, _)| *asker != owner);
    }

    pub fn clear(&mut self) {
        self.open.clear();
    }

    /// Brings the daemon, the popup and the notification in line with the open questions.
    pub fn announce(&mut self, host: &HostConnection, is_popup_open: bool) {
        if !self.open.iter().map(|(question, ..)| question).eq(&self.reported) {
            self.reported = self.open.iter().map(|(question, ..)| question.clone()).collect();
            if let Some(link) = host.link() {
                link.send(&ToDaemon::GrantQuestions { open: self.reported.clone() });
            }
        }
        let was_popup_open = std::mem::replace(&mut self.is_popup_open, is_popup_open);
        if self.announced.as_deref() != self.first() {
            self.announced = self.first().map(String::from);
            self.awaits_focus = false;
            Notification::GrantQuestion.clear();
            if let Some(origin) = self.announced.clone() {
                spawn(show_in_popup(origin, is_popup_open, self.events.clone()));
            }
        } else if let Some(origin) = self.first().filter(|_| is_popup_open != was_popup_open) {
            if is_popup_open {
                Notification::GrantQuestion.clear();
                self.awaits_focus = false;
            } else {
                notify(origin);
            }
        }
    }

    pub fn handle_unseen(&mut self, origin: &str) {
        if self.first() == Some(origin) {
            self.awaits_focus = true;
            notify(origin);
        }
    }

    pub fn handle_browser_focus(&mut self) {
        if std::mem::take(&mut self.awaits_focus) && !self.is_popup_open {
            drop(platform().open_popup());
        }
    }

    pub fn handle_notification_click(&mut self, task: TaskHandle) {
        self.awaits_focus = false;
        spawn(async move { drop(focus_browser_and_open_popup(&task).await) });
    }
}

fn notify(origin: &str) {
    Notification::GrantQuestion.show(&format!("A program on this computer asks to use {origin}. Click to answer."));
}

/// Chrome opens the popup only in a window that has the focus. This does not take the focus, because a key that the user
/// meant for a terminal could then answer the question.
async fn show_in_popup(origin: String, is_popup_open: bool, events: EventSender) {
    let is_visible = if is_popup_open {
        // An open popup can be behind another program's window.
        platform().last_focused_window().await.is_ok_and(|window| window.focused)
    } else {
        platform().open_popup().await.is_ok()
    };
    if !is_visible {
        events.send(Event::Driver(DriverEvent::GrantQuestionUnseen { origin }));
    }
}

async fn focus_browser_and_open_popup(task: &TaskHandle) -> Result<()> {
    if let Ok(window) = platform().last_focused_window().await {
        platform().focus_window(window.id).await?;
        for _ in 0..FOCUS_ATTEMPTS {
            sleep(FOCUS_POLL_MS).await;
            if task.with_state(|state| state.driver.questions.is_popup_open).await?
                || platform().open_popup().await.is_ok()
            {
                return Ok(());
            }
        }
    }
    // The browser has no window, or the window manager does not give it the focus.
    platform().open_popup_window(POPUP_WINDOW_WIDTH, POPUP_WINDOW_HEIGHT).await
}
