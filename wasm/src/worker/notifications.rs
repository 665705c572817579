//! System notifications, which reach a user who is working in another program.

use std::{cell::RefCell, collections::BTreeSet};

use crate::platform::{platform, spawn};

thread_local! {
    /// The notifications that should be showing.
    static WANTED: RefCell<BTreeSet<Notification>> = RefCell::default();
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Notification {
    /// A caller asks to use an origin. The user answers in the popup.
    GrantQuestion,
    /// A run needs the user, who answers in the side panel.
    RunQuestion,
}

impl Notification {
    pub fn from_id(id: &str) -> Option<Self> {
        [Self::GrantQuestion, Self::RunQuestion].into_iter().find(|notification| notification.id() == id)
    }

    fn id(self) -> &'static str {
        match self {
            Self::GrantQuestion => "grant",
            Self::RunQuestion => "question",
        }
    }

    pub fn show(self, message: &str) {
        WANTED.with_borrow_mut(|wanted| wanted.insert(self));
        let shown = platform().show_notification(self.id(), message);
        spawn(async move {
            // Chrome loads the icon before it shows a notification, and a `clear` during that time has no effect.
            if shown.await.is_ok() && !WANTED.with_borrow(|wanted| wanted.contains(&self)) {
                self.clear();
            }
        });
    }

    pub fn clear(self) {
        WANTED.with_borrow_mut(|wanted| wanted.remove(&self));
        platform().clear_notification(self.id());
    }
}
