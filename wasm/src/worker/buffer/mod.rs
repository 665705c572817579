//! The rolling buffer's I/O. `crate::buffer` has its logic, and `recording/buffering.rs` decides when it runs.

mod request_watchers;
mod store;

pub use self::{request_watchers::RequestWatchers, store::BufferStore};
