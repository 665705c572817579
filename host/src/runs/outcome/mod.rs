//! The checks by which a replay or a skill proves that it did what its recording did.
//!
//! `derive.rs` makes them from the recording, and `evaluate.rs` holds them against a run's page and its traffic
//! (`traffic.rs`). `patterns.rs` compares URLs, and `values.rs` fills in a run's values.

mod derive;
mod evaluate;
mod patterns;
mod traffic;
mod values;

use serde::{Deserialize, Serialize};
use tabtrace_schema::run::CheckKind;

pub use self::{
    derive::{CheckDeriver, ParamValue, Supply, is_distinctive},
    evaluate::{Evaluation, Observed, in_words},
    patterns::{decoded, is_request},
    traffic::{RunTraffic, carries},
    values::Values,
};

/// A check of a step's outcome. In the pattern of a URL, a text or a request, `*` matches anything.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    /// The URL's path, and the query parameters that matter.
    Url(String),
    Shows(String),
    /// The method and path of a request that the server must answer without an error, or with `3xx`, with a redirect.
    Request(String),
    /// A value that has to be in a write that the server accepted.
    Sent(String),
    /// A row's name that the page must no longer show.
    Gone(String),
    /// A value that the page should show. If it does not, the run is unverified, since it may be on a later page.
    Lists(String),
    /// A value that should be in some request, or be shown. If it is neither, the run is unverified.
    Used(String),
}

impl Check {
    pub fn parts(&self) -> (CheckKind, &str) {
        match self {
            Self::Url(pattern) => (CheckKind::Url, pattern),
            Self::Shows(pattern) => (CheckKind::Text, pattern),
            Self::Request(pattern) => (CheckKind::Request, pattern),
            Self::Sent(value) => (CheckKind::Sent, value),
            Self::Gone(value) => (CheckKind::Gone, value),
            Self::Lists(value) => (CheckKind::Lists, value),
            Self::Used(value) => (CheckKind::Used, value),
        }
    }

    /// A check of the same kind, with another pattern or value.
    pub fn with_text(&self, text: String) -> Self {
        match self {
            Self::Url(_) => Self::Url(text),
            Self::Shows(_) => Self::Shows(text),
            Self::Request(_) => Self::Request(text),
            Self::Sent(_) => Self::Sent(text),
            Self::Gone(_) => Self::Gone(text),
            Self::Lists(_) => Self::Lists(text),
            Self::Used(_) => Self::Used(text),
        }
    }

    pub fn is_about_value(&self) -> bool {
        !matches!(self, Self::Url(_) | Self::Shows(_) | Self::Request(_))
    }
}
