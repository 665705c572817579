//! A tab's screencast, which runs only while something needs it: Chrome copies every frame that the page draws for as long
//! as a screencast runs, whether or not it sends that frame.

use std::{cell::Cell, rc::Rc};

use super::DebuggerEvent;
use crate::{
    cdp::protocol::page::{ScreencastFrameAck, StartScreencast, StopScreencast},
    pixels::{Capture, ScreencastOptions},
    platform::{cdp_call, cdp_send, sleep, spawn},
    recorder::TabId,
    worker::events::{Event, EventSender},
};

/// Chrome's default, on which `pixels/pacing.rs` relies.
const STREAM_FRAMES_IN_FLIGHT: u8 = 3;
/// A refusal is reported after this pause, so that a tab which is between two pages is not asked in a tight loop. The
/// pause doubles with each refusal in a row.
const REFUSAL_PAUSE_MS: i64 = 30;
/// The pause has to end before the wait for the frame does.
const MAX_PAUSE_DOUBLINGS: u32 = 4;

#[derive(Default)]
pub struct Screencast {
    /// `None` while no pictures are taken of the tab.
    pub options: Option<ScreencastOptions>,
    /// True while a caller works in a tab that may be out of sight. Chrome draws such a tab only once a second, unless it
    /// has a screencast.
    pub keeps_tab_drawing: bool,
    capture: Capture,
    running: Option<Purpose>,
    refusals_in_a_row: Rc<Cell<u32>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Continuous(ScreencastOptions),
    Single(ScreencastOptions),
    KeepDrawing,
}

impl Screencast {
    /// Starts or stops the screencast if its purpose has changed.
    pub fn reconcile(&mut self, tab: TabId, events: &EventSender) {
        if self.running != self.purpose() {
            self.restart(tab, events);
        }
    }

    pub fn set_options(&mut self, options: Option<ScreencastOptions>) {
        let is_stream = |options: ScreencastOptions| options.frame_interval_ms.is_some();
        if std::mem::replace(&mut self.options, options).map(is_stream) != options.map(is_stream) {
            self.capture = Capture::Off;
        }
    }

    pub fn set_capture(&mut self, tab: TabId, capture: Capture, events: &EventSender) {
        self.capture = capture;
        self.restart(tab, events);
    }

    /// Lets Chrome send another frame, unless only one was wanted.
    pub fn acknowledge(&self, tab: TabId, session_id: i64) {
        if self.capture == Capture::Continuous {
            cdp_send(tab, None, ScreencastFrameAck { session_id });
        }
    }

    fn purpose(&self) -> Option<Purpose> {
        match (self.options, self.capture) {
            (Some(options), Capture::Continuous) => Some(Purpose::Continuous(options)),
            (Some(options), Capture::Single) => Some(Purpose::Single(options)),
            _ => self.keeps_tab_drawing.then_some(Purpose::KeepDrawing),
        }
    }

    /// This also stops a screencast that a killed worker has left running.
    pub fn restart(&mut self, tab: TabId, events: &EventSender) {
        self.running = self.purpose();
        cdp_send(tab, None, StopScreencast {});
        let Some(purpose) = self.running else { return };
        let started = cdp_call(tab, None, purpose.to_request());
        let (events, refusals) = (events.clone(), self.refusals_in_a_row.clone());
        spawn(async move {
            if started.await.is_ok() {
                return refusals.set(0);
            }
            let earlier_refusals = refusals.replace(refusals.get() + 1);
            sleep(REFUSAL_PAUSE_MS << earlier_refusals.min(MAX_PAUSE_DOUBLINGS)).await;
            events.send(Event::Debugger(DebuggerEvent::ScreencastRefused(tab)));
        });
    }

    /// Returns true if the screencast was to send frames. One that only keeps the tab drawing is started again in the next
    /// round.
    pub fn handle_refusal(&mut self) -> bool {
        self.running = None;
        std::mem::take(&mut self.capture) != Capture::Off
    }
}

impl Purpose {
    fn to_request(self) -> StartScreencast {
        let request = |ScreencastOptions { max_width, max_height, quality, .. }, max_frames_in_flight| {
            StartScreencast { format: "jpeg", quality, max_width, max_height, every_nth_frame: 1, max_frames_in_flight }
        };
        match self {
            Self::Continuous(options) => request(options, STREAM_FRAMES_IN_FLIGHT),
            Self::Single(options) => request(options, 1),
            // The frames are tiny, and none is ever sent.
            Self::KeepDrawing => StartScreencast {
                max_width: 16,
                max_height: 16,
                every_nth_frame: i32::MAX,
                ..request(ScreencastOptions::for_screenshots(), 1)
            },
        }
    }
}
