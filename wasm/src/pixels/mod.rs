//! Keeps secrets out of screenshots and video, without changing the page that the user sees.
//!
//! At each rendering, the sensor records where the secret fields, masked texts and iframes are. A screencast frame
//! waits until the sensors have reported past its timestamp. It is then kept as it is, masked with opaque rectangles
//! ("covers"), or dropped. This folder only decides; the worker does the painting.
//!
//! - `frame_buffer.rs` queues one tab's frames and picks each step's screenshot.
//! - `masking.rs` computes the covers of one frame from the sensors' reports (`report.rs`).
//! - `pacing.rs` limits the frame rate and asks again for frames that were skipped.
//! - `videos.rs` routes frames and console lines to the running videos.
//! - `geometry.rs` and `jpeg.rs` are helpers.

mod frame_buffer;
mod geometry;
mod jpeg;
mod masking;
mod pacing;
mod report;
mod videos;

#[cfg(test)]
mod tests;

pub use frame_buffer::{
    ARRIVAL_MS, DecidedFrame, FrameBuffer, FrameMetadata, MaskedPicture, ScreencastFrame, ScreenshotRequest,
    ScreenshotResult,
};
pub use geometry::{Area, Transform};
pub use jpeg::{file_of, size_of};
pub use masking::{FrameLayout, MaskPlanner, Scene, SceneDocument};
pub use report::PositionReport;
pub use videos::{ScreencastOptions, Videos};
