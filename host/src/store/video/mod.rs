//! The files of a video: encoding frames through ffmpeg, key frames, and the summary. `daemon::video` feeds them.

mod blanking;
pub mod ffmpeg;
pub mod frame;
pub mod key_frames;
mod matroska;
mod parts;
pub mod progress;
mod stills;
pub mod summary;
mod timeline;
pub mod writer;
