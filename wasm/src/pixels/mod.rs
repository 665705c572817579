//! Keeps secrets out of screenshots and video, without changing the page that the user sees.
//!
//! At each rendering, the sensor records where the secret fields, masked texts and iframes are. A screencast frame
//! waits until the sensors have reported past its timestamp. It is then kept as it is, masked with opaque rectangles
//! ("covers"), or dropped. This folder does no I/O.
//!
//! - `frame_buffer/` queues one tab's frames and picks each step's screenshot.
//! - `masking.rs` computes the covers of one frame from the sensors' reports (`report.rs`).
//! - `pacing.rs` limits the frame rate while a video shows the tab.
//! - `stills.rs` decides when to take a single frame of a tab that no video shows.
//! - `videos.rs` routes frames and console lines to the running videos.
//! - `jpeg/` paints the covers, and `geometry.rs` is a helper.

mod frame_buffer;
mod geometry;
mod jpeg;
mod masking;
mod pacing;
mod report;
mod stills;
mod videos;

#[cfg(test)]
mod still_tests;
#[cfg(test)]
mod tests;

pub use frame_buffer::{
    ARRIVAL_MS, FrameBuffer, FrameMetadata, MaskedPicture, ScreencastFrame, ScreenshotRequest, ScreenshotResult,
};
pub use geometry::{Area, Transform};
pub use jpeg::{file_of, size_of};
pub use masking::{FrameLayout, MaskPlanner, Scene, SceneDocument};
pub use report::PositionReport;
pub use stills::{Demand, ScreenChange};
pub use videos::{ScreencastOptions, Videos};

/// How a tab's screencast runs.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Capture {
    #[default]
    Off,
    /// It is started for one frame. Chrome sends the screen as it is whenever a screencast starts.
    Single,
    Continuous,
}
