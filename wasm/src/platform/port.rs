//! A message channel to a sensor, to one of the extension's pages, or to the host.

use std::rc::Rc;

use serde::Serialize;

use super::RawJson;

/// Clones refer to the same channel, and only they are equal.
#[derive(Clone)]
pub struct Port(Rc<dyn Channel>);

pub trait Channel {
    /// Returns false if the channel has closed.
    fn post(&self, message: RawJson) -> bool;
    fn disconnect(&self);
    fn listen(&self, on_message: Box<dyn Fn(RawJson)>, on_close: Box<dyn Fn(Option<String>)>);
}

impl Port {
    pub fn new(channel: impl Channel + 'static) -> Self {
        Self(Rc::new(channel))
    }

    /// Returns false if the port has closed.
    pub fn post(&self, message: &impl Serialize) -> bool {
        self.0.post(RawJson::from_value(message))
    }

    pub fn disconnect(&self) {
        self.0.disconnect();
    }

    /// `on_close` is called when the other side closes the port, with Chrome's reason if there is one.
    pub fn listen(&self, on_message: impl Fn(RawJson) + 'static, on_close: impl Fn(Option<String>) + 'static) {
        self.0.listen(Box::new(on_message), Box::new(on_close));
    }
}

impl PartialEq for Port {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}
