//! What reads, writes or changes a stored trace and needs no browser: export formats, import, redaction, reports, and
//! the plan of steps that replays and exported scripts follow.

pub mod export;
pub mod import;
pub mod plan;
pub(crate) mod redact;
pub mod report;
