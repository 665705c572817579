//! Telling the recorder when a client's commands are at work, without a round of the loop for each.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use tabtrace_schema::Error;

use super::remote::Remote;
use crate::{
    chrome::now,
    recorder::{Deed, TabId},
    worker::Worker,
};

const FRESH_MS: i64 = 200;

/// The loop empties it before each signal, so the recorder knows of a deed before the sensor's report of it.
#[derive(Clone, Default)]
pub struct Untold(Rc<Tray>);

#[derive(Default)]
struct Tray {
    last_key: Cell<u64>,
    last_began: Cell<i64>,
    news: RefCell<Vec<News>>,
}

struct News {
    tab: TabId,
    key: u64,
    ts: i64,
    turn: Turn,
}

enum Turn {
    Began(Deed),
    Ended(Option<Error>),
}

#[must_use]
pub struct Doing {
    remote: Remote,
    tab: TabId,
    key: u64,
    /// Its end makes a step, or a question to the sensors.
    is_urgent: bool,
}

impl Remote {
    pub(super) fn begin_deed(&self, tab: TabId, deed: Deed) -> Doing {
        let (Tray { last_key, last_began, news }, ts) = (&*self.untold.0, now());
        // From the clock, since the recorder outlives a killed worker.
        let key = last_key.get().max(ts.unsigned_abs() * 1000) + 1;
        last_key.set(key);
        last_began.set(ts);
        let is_urgent = matches!(deed, Deed::Navigate(_) | Deed::Reload | Deed::Script(Some(_)));
        news.borrow_mut().push(News { tab, key, ts, turn: Turn::Began(deed) });
        Doing { remote: self.clone(), tab, key, is_urgent }
    }
}

impl Untold {
    /// Whether a client has only just acted, and so is likely to go on.
    pub fn is_fresh(&self) -> bool {
        (0..FRESH_MS).contains(&(now() - self.0.last_began.get()))
    }
}

impl Doing {
    pub fn end(self, failure: Option<Error>) {
        let Self { remote, tab, key, is_urgent } = self;
        remote.untold.0.news.borrow_mut().push(News { tab, key, ts: now(), turn: Turn::Ended(failure) });
        if is_urgent {
            remote.tell(|_| ());
        }
    }
}

impl Worker {
    pub(in crate::worker) fn tell_deeds(&mut self) {
        let news = self.driver.untold.0.news.take();
        let Some(recorder) = &mut self.memory.recorder else { return };
        for News { tab, key, ts, turn } in news {
            match turn {
                Turn::Began(deed) => recorder.deed_began(tab, key, deed, ts),
                Turn::Ended(failure) => recorder.deed_ended(tab, key, failure, ts),
            }
        }
    }
}
