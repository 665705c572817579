//! Listens to the requests of each buffered tab for as long as it has no debugger.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use crate::{
    buffer::{RequestStage, WebRequest},
    platform::{Subscription, now, platform},
    recorder::{Recorder, TabId},
    traffic::{RateLimiter, Stream},
    worker::{
        debugger::Debugger,
        events::{Event, EventSender},
        tracked::Tracked,
    },
};

#[derive(Default)]
pub struct RequestWatchers(HashMap<TabId, Watcher>);

struct Watcher {
    limiter: Rc<RefCell<RateLimiter>>,
    _subscription: Subscription,
}

impl RequestWatchers {
    pub fn reconcile(&mut self, recorder: &mut Tracked<Option<Recorder>>, debugger: &Debugger, events: &EventSender) {
        let Some(current) = recorder.as_ref().filter(|recorder| recorder.is_buffering()) else { return self.0.clear() };
        let mut tabs = current.buffered_tabs();
        let has_debugger = |tab| debugger.is_attaching(tab) || debugger.is_ready(tab);
        let changed: Vec<_> =
            tabs.iter().copied().filter(|&tab| has_debugger(tab) != current.debugged_since(tab).is_some()).collect();
        tabs.retain(|&tab| !debugger.is_ready(tab) || current.has_open_web_requests(tab));

        for tab in changed {
            recorder.iter_mut().for_each(|recorder| recorder.set_debugged_since(tab, has_debugger(tab).then(now)));
        }
        for (&tab, watcher) in &self.0 {
            if let Some((count, since)) = watcher.limiter.borrow_mut().take_report(now(), !tabs.contains(&tab))
                && let Some(recorder) = recorder.as_mut()
            {
                recorder.record_dropped_traffic(tab, Stream::Network, count, false, since);
            }
        }
        self.0.retain(|tab, _| tabs.contains(tab));
        for tab in tabs {
            self.0.entry(tab).or_insert_with(|| Watcher::start(tab, events.clone()));
        }
    }
}

impl Watcher {
    fn start(tab: TabId, events: EventSender) -> Self {
        let limiter = Rc::<RefCell<RateLimiter>>::default();
        let shared = limiter.clone();
        let listener = move |request: WebRequest| {
            let is_beginning = request.stage == RequestStage::Began;
            if shared.borrow_mut().admits_part_of(request.request_id.clone(), is_beginning, now()) {
                events.send(Event::WebRequest(tab, Box::new(request)));
            }
        };
        Self { limiter, _subscription: platform().watch_requests(tab, Rc::new(listener)) }
    }
}
