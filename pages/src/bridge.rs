//! An extension page's connection to the daemon, through the service worker.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    rc::Rc,
};

use futures_channel::oneshot;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tabtrace_chrome as chrome;
use tabtrace_chrome::{Port, failure};
use tabtrace_schema::{
    Result,
    bridge::{BridgeMessage, BridgeRequest, PanelView},
    wire::DaemonRequest,
};
use wasm_bindgen::JsCast;

const NO_WORKER: &str = "Tabtrace's service worker did not answer. Try again, or reload the extension.";

pub struct Bridge {
    name: &'static str,
    on_view: Box<dyn Fn(PanelView)>,
    port: RefCell<Option<Port>>,
    last_id: Cell<u32>,
    waiting: RefCell<HashMap<u32, oneshot::Sender<Result<Value>>>>,
}

impl Bridge {
    /// `name` is one of the port names in `tabtrace_schema::bridge`. Only the panel's port receives views.
    pub fn new(name: &'static str, on_view: impl Fn(PanelView) + 'static) -> Rc<Self> {
        let (port, last_id, waiting) = Default::default();
        Rc::new(Self { name, on_view: Box::new(on_view), port, last_id, waiting })
    }

    /// Runs one of the registry's commands.
    pub async fn command<T: DeserializeOwned>(self: &Rc<Self>, command: &str, input: Value) -> Result<T> {
        self.call(DaemonRequest::Command { command: command.into(), input }).await
    }

    pub async fn call<T: DeserializeOwned>(self: &Rc<Self>, request: DaemonRequest) -> Result<T> {
        self.call_granting(request, Vec::new()).await
    }

    /// Like [`Self::call`], for a command that starts a run. The run gets a grant for each of `origins`.
    pub async fn call_granting<T: DeserializeOwned>(
        self: &Rc<Self>,
        request: DaemonRequest,
        origins: Vec<String>,
    ) -> Result<T> {
        let ((sender, reply), id) = (oneshot::channel(), self.last_id.get() + 1);
        self.last_id.set(id);
        if !self.post(&BridgeRequest::Call { id, request, origins }) {
            return Err(failure(NO_WORKER));
        }
        self.waiting.borrow_mut().insert(id, sender);
        serde_json::from_value(reply.await.map_err(|_| failure(NO_WORKER))??).map_err(failure)
    }

    pub fn post(self: &Rc<Self>, request: &BridgeRequest) -> bool {
        self.connect().is_some_and(|port| port.post(request))
    }

    /// Returns the open port, or opens a new one. Chrome closes the port when it stops the worker, and connecting
    /// restarts the worker.
    pub fn connect(self: &Rc<Self>) -> Option<Port> {
        if self.port.borrow().is_none() {
            let port = chrome::invoke(&chrome::chrome(), "runtime.connect", (json!({ "name": self.name }),));
            let port: Port = port.ok()?.unchecked_into();
            let (reader, closer) = (Rc::clone(self), Rc::clone(self));
            port.listen(
                move |message| match chrome::from_js(message) {
                    Ok(BridgeMessage::Reply { id, result }) => {
                        reader.waiting.borrow_mut().remove(&id).map(|caller| caller.send(result));
                    }
                    Ok(BridgeMessage::View(view)) => (reader.on_view)(*view),
                    Err(_) => {}
                },
                move |_| {
                    closer.port.take();
                    closer.waiting.take();
                },
            );
            self.port.replace(Some(port));
        }
        self.port.borrow().clone()
    }
}
