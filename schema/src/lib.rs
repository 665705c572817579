//! The types that the extension and the host share. This crate does no I/O.
//!
//! The trace format is in `event.rs` and `payload.rs`, with its parts in `target.rs`, `evidence.rs`, `traffic.rs` and
//! `run.rs`. `wire.rs` has the messages between the worker and the daemon, `popup.rs` and `bridge.rs` those between
//! the worker and the extension's pages, and `drive/` the page commands. Doc comments on types
//! that derive `JsonSchema` or `Args` are shown to users, in help texts and generated documents.

pub mod bridge;
pub mod buffered;
pub mod cdp;
pub mod drive;
mod ending;
mod error;
mod event;
pub mod evidence;
mod json_schema;
mod open_enum;
pub mod payload;
pub mod popup;
mod privacy;
pub mod purge;
mod redacted;
pub mod remote;
pub mod rolling_buffer;
pub mod run;
mod selector_lint;
mod summary;
mod target;
mod timestamp;
pub mod traffic;
pub mod video;
pub mod wire;
mod words;

pub use ending::{BudgetKind, EndReason, ModelFailure, SessionStatus};
pub use error::{Error, ErrorCode, Result};
pub use event::{Actor, END_ID, Event, FORMAT_VERSION, to_jsonl};
pub use json_schema::json_schema;
pub use payload::Payload;
pub use privacy::{PrivacyList, PrivacyRules, PrivacyWarning, SitePattern, quoted_entry};
pub use redacted::{REDACTED, Redacted, WITHHELD};
pub use summary::SessionSummary;
pub use target::{FrameRef, PageState, Rect, Screenshot, Target};
pub use timestamp::Timestamp;

/// The name under which browsers know the native host.
pub const HOST_NAME: &str = "dev.tabtrace.host";

/// The id that the fixed key in the manifest gives the extension.
pub const EXTENSION_ID: &str = "cibfkndcahnbalhihcdpalnhhagbcnni";
/// The task of a recording that a command started automatically.
pub const AUTOMATIC_TASK: &str = "Commands from a caller";
pub use words::shortened;
