//! The test's end of a port.

use std::{cell::RefCell, rc::Rc};

use serde::Serialize;
use serde_json::Value;

use super::{RawJson, with_browser};
use crate::platform::{Channel, Port};

#[derive(Clone, Default)]
pub struct FakePort(Rc<RefCell<State>>);

#[derive(Default)]
struct State {
    is_closed: bool,
    from_worker: Vec<Value>,
    listeners: Option<Rc<Listeners>>,
}

struct Listeners {
    on_message: Box<dyn Fn(RawJson)>,
    on_close: Box<dyn Fn(Option<String>)>,
}

impl FakePort {
    /// Returns both ends of a new port.
    pub fn open() -> (Self, Port) {
        let port = Self::default();
        with_browser(|browser| browser.ports.push(port.clone()));
        (port.clone(), Port::new(port))
    }

    pub fn is_open(&self) -> bool {
        !self.0.borrow().is_closed
    }

    pub fn send(&self, message: &impl Serialize) {
        let listeners = self.0.borrow().listeners.clone();
        if let Some(listeners) = listeners {
            (listeners.on_message)(RawJson::from_value(message));
        }
    }

    /// Returns the messages that the worker has posted since the last call.
    pub fn receive(&self) -> Vec<Value> {
        std::mem::take(&mut self.0.borrow_mut().from_worker)
    }

    pub fn close(&self, reason: Option<&str>) {
        let listeners = self.0.borrow().listeners.clone();
        self.disconnect();
        if let Some(listeners) = listeners {
            (listeners.on_close)(reason.map(String::from));
        }
    }
}

impl Channel for FakePort {
    fn post(&self, message: RawJson) -> bool {
        let is_delivered = self.is_open() && with_browser(|browser| browser.survives_call());
        if is_delivered {
            self.0.borrow_mut().from_worker.push(message.0);
        }
        is_delivered
    }

    fn disconnect(&self) {
        let listeners = self.0.borrow_mut().listeners.take();
        self.0.borrow_mut().is_closed = true;
        drop(listeners);
    }

    fn listen(&self, on_message: Box<dyn Fn(RawJson)>, on_close: Box<dyn Fn(Option<String>)>) {
        self.0.borrow_mut().listeners = Some(Rc::new(Listeners { on_message, on_close }));
    }
}
