//! Keeping secret fields out of screenshots and video, without changing what the person sees.
//!
//! The sensor notes where its secret fields and frames are in each frame that the page renders. A screencast frame waits
//! until the sensors have reported past its time, and is then passed, covered or dropped. All in here is pure; the
//! worker does the painting.

mod cover;
mod geometry;
mod jpeg;
mod pace;
mod reel;
mod report;
mod videos;

#[cfg(test)]
mod tests;

pub use cover::{Examiner, Layout, Scene, SceneDocument};
pub use geometry::{Area, Transform};
pub use jpeg::{file_of, size_of};
pub use reel::{ARRIVAL_MS, CastFrame, Decided, Metadata, Picture, Reel, Shot, ShotRequest};
pub use report::Report;
pub use videos::{Cast, Videos};
