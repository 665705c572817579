//! Watching a tab's requests without the debugger.

use std::{any::Any, rc::Rc};

use crate::{buffer::WebRequest, recorder::TabId};

/// Dropping this removes its listeners.
pub type Subscription = Box<dyn Any>;

pub trait RequestEvents {
    /// Chrome does the filtering, so the requests of other tabs cost the worker nothing, and it learns nothing of them.
    fn watch_requests(&self, tab: TabId, listener: Rc<dyn Fn(WebRequest)>) -> Subscription;
}
