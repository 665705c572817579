//! Detects which antibot product a page uses, and whether it blocks the user. Nothing here solves or evades one.
//!
//! `vendors` is the rule table. The sensor looks for what `query` derives from it, and answers with `Facts`. `finding`
//! applies the rules to one answer, and a `Tracker` turns a tab's findings into events. A "wall" is a state that blocks
//! the user: a challenge or a denial.

mod address;
mod facts;
mod finding;
mod query;
mod signal;
#[cfg(test)]
mod tests;
mod tracker;
mod vendors;

pub use facts::{Facts, Response};
pub use query::{Query, query};
pub use tracker::Tracker;

/// Whether this is the address of a vendor's own frame, such as a captcha's.
pub fn is_vendor_frame(url: &str) -> bool {
    finding::as_vendor_frame(&Facts { url: url.into(), ..Facts::default() }).is_some()
}
