//! A client's screencast. A tab has only one, the recorder's, so a client gets copies of its frames.

use serde_json::json;
use tabtrace_schema::Result;

use super::{
    CdpClients, Hub,
    forward::Call,
    session::{Aim, Key},
    value_of,
};
use crate::pixels::{Area, size_of};
use crate::{
    platform::{Painting, RawJson, platform, spawn},
    worker::errors::invalid,
};

const DEFAULT_QUALITY: u8 = 80;

pub struct Viewer {
    is_png: bool,
    quality: u8,
    bounds: [Option<f64>; 2],
    /// The newest frame that it has not been sent.
    next: Option<RawJson>,
    /// It has not acknowledged the last one.
    is_busy: bool,
}

impl Hub {
    pub(super) fn cast_command(&mut self, call: &Call) -> Result<()> {
        let Some(session) = self.sessions.get_mut(&call.asker.key) else { return Ok(()) };
        match call.method.as_str() {
            "Page.startScreencast" if call.child.is_some() => {
                return Err(invalid("Command can only be executed on top-level targets"));
            }
            "Page.startScreencast" => {
                let bound = |field| call.params.read::<f64>(field).filter(|&pixels| pixels >= 1.0);
                session.viewer = Some(Viewer {
                    is_png: call.text("format") != "jpeg",
                    quality: call.params.read("quality").unwrap_or(DEFAULT_QUALITY),
                    bounds: [bound("maxWidth"), bound("maxHeight")],
                    next: None,
                    is_busy: false,
                });
            }
            "Page.stopScreencast" => session.viewer = None,
            _ => session.viewer.iter_mut().for_each(|viewer| viewer.is_busy = false),
        }
        Ok(())
    }

    pub(super) fn frame_came(&mut self, aim: &Aim, frame: &RawJson) {
        let sessions = self.sessions.values_mut().filter(|session| session.aim == *aim);
        sessions.filter_map(|session| session.viewer.as_mut()).for_each(|viewer| viewer.next = Some(frame.clone()));
    }
}

impl CdpClients {
    /// Sends each viewer that is ready the newest frame.
    pub(super) fn show_frames(&self) {
        self.with(|hub| {
            for (&key, session) in &mut hub.sessions {
                let Some(viewer) = session.viewer.as_mut().filter(|viewer| !viewer.is_busy) else { continue };
                let Some(frame) = viewer.next.take() else { continue };
                viewer.is_busy = true;
                spawn(self.clone().show_frame(key, frame, viewer.is_png, viewer.quality, viewer.bounds));
            }
        });
    }

    async fn show_frame(self, key: Key, frame: RawJson, is_png: bool, quality: u8, bounds: [Option<f64>; 2]) {
        let mut frame = value_of(&frame);
        let jpeg = frame["data"].as_str().unwrap_or_default();
        let whole = size_of(jpeg).unwrap_or([1, 1]).map(f64::from);
        let scale = bounds.iter().zip(whole).filter_map(|(bound, side)| Some((*bound)? / side)).fold(1.0, f64::min);
        if is_png || scale < 1.0 {
            let [width, height] = whole.map(|side| (side * scale).round().max(1.0));
            let (size, source) = ([width as u32, height as u32], Area(0.0, 0.0, width, height));
            let mime = if is_png { "image/png" } else { "image/jpeg" };
            if let Ok(image) = platform().repaint(jpeg, &Painting { size, source, covers: &[], mime, quality }).await {
                frame["data"] = json!(image);
            }
        }
        self.with(|hub| {
            if hub.sessions.get(&key).is_some_and(|session| session.viewer.is_some()) {
                hub.emit(key, "Page.screencastFrame", &frame.to_string());
            }
        });
    }
}
