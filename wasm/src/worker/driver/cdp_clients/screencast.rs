//! Screencasts for clients. A tab can have only one screencast, which is the recorder's, so clients get copies of its frames.

use std::collections::BTreeMap;

use serde_json::Value;
use tabtrace_schema::Result;

use super::{
    CdpClients,
    page_commands::ForwardedCommand,
    sessions::{SessionKey, TargetRef},
};
use crate::{
    pixels::{Area, size_of},
    platform::{Painting, RawJson, platform, spawn},
    worker::errors::invalid,
};

const DEFAULT_QUALITY: u8 = 80;

#[derive(Default)]
pub struct Screencasts(BTreeMap<SessionKey, ClientScreencast>);

struct ClientScreencast {
    target: TargetRef,
    format: FrameFormat,
    /// The newest frame that the client has not been sent. Older ones are dropped.
    next_frame: Option<RawJson>,
    awaits_acknowledgement: bool,
}

#[derive(Clone, Copy)]
struct FrameFormat {
    is_png: bool,
    quality: u8,
    /// The width and the height.
    max_size: [Option<f64>; 2],
}

impl Screencasts {
    pub fn start(&mut self, command: &ForwardedCommand) -> Result<()> {
        if command.child.is_some() {
            return Err(invalid("Command can only be executed on top-level targets"));
        }
        let limit = |field| command.params.read::<f64>(field).filter(|&pixels| pixels >= 1.0);
        let format = FrameFormat {
            is_png: command.params.text("format") != "jpeg",
            quality: command.params.read("quality").unwrap_or(DEFAULT_QUALITY),
            max_size: [limit("maxWidth"), limit("maxHeight")],
        };
        let screencast =
            ClientScreencast { target: command.target(), format, next_frame: None, awaits_acknowledgement: false };
        self.0.insert(command.session, screencast);
        Ok(())
    }

    pub fn includes(&self, target: &TargetRef) -> bool {
        self.0.values().any(|screencast| screencast.target == *target)
    }

    pub fn stop(&mut self, key: SessionKey) {
        self.0.remove(&key);
    }

    pub fn acknowledge(&mut self, key: SessionKey) {
        if let Some(screencast) = self.0.get_mut(&key) {
            screencast.awaits_acknowledgement = false;
        }
    }

    /// Takes the parameters of `Page.screencastFrame`.
    pub fn queue_frame(&mut self, target: &TargetRef, frame: &RawJson) {
        for screencast in self.0.values_mut().filter(|screencast| screencast.target == *target) {
            screencast.next_frame = Some(frame.clone());
        }
    }
}

/// Sends the queued frame to each session that has acknowledged its last one.
pub fn send_ready_frames(clients: &CdpClients) {
    clients.with(|mux| {
        for (&key, screencast) in &mut mux.screencasts.0 {
            if !screencast.awaits_acknowledgement
                && let Some(frame) = screencast.next_frame.take()
            {
                screencast.awaits_acknowledgement = true;
                spawn(send_frame(clients.clone(), key, frame, screencast.format));
            }
        }
    });
}

async fn send_frame(clients: CdpClients, key: SessionKey, frame: RawJson, format: FrameFormat) {
    let mut frame: Value = frame.parse().unwrap_or_default();
    if let Some(image) = format.convert(frame["data"].as_str().unwrap_or_default()).await {
        frame["data"] = image.into();
    }
    clients.with(|mux| {
        if mux.screencasts.0.contains_key(&key) {
            mux.sessions.send_event(key, "Page.screencastFrame", &frame.to_string());
        }
    });
}

impl FrameFormat {
    /// Returns `None` if the JPEG needs no conversion, or cannot be converted.
    async fn convert(self, jpeg: &str) -> Option<String> {
        let full_size = size_of(jpeg).unwrap_or([1, 1]).map(f64::from);
        let scales = self.max_size.iter().zip(full_size).filter_map(|(limit, side)| Some((*limit)? / side));
        let scale = scales.fold(1.0, f64::min);
        if !self.is_png && scale >= 1.0 {
            return None;
        }
        let [width, height] = full_size.map(|side| (side * scale).round().max(1.0));
        let painting = Painting {
            size: [width as u32, height as u32],
            source: Area(0.0, 0.0, width, height),
            covers: &[],
            mime: if self.is_png { "image/png" } else { "image/jpeg" },
            quality: self.quality,
        };
        platform().repaint(jpeg, &painting).await.ok()
    }
}
