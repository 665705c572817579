//! Formats times, costs and URLs for reports.

use tabtrace_schema::{Timestamp, run::BudgetUsed};

use crate::base::text;

/// A duration, such as `85 ms`, `1.2 s` or `3m 05s`.
pub fn span(ms: u64) -> String {
    match ms {
        ..1000 => format!("{ms} ms"),
        1000..59_950 => format!("{:.1} s", ms as f64 / 1000.0),
        _ => text::duration(ms.max(60_000)),
    }
}

/// The time since a recording began: `0:07.3`, `75:00.0`.
pub fn clock(ms: u64) -> String {
    format!("{}:{:02}.{}", ms / 60_000, ms / 1000 % 60, ms / 100 % 10)
}

/// Formats in UTC, since a report may be read in another time zone.
pub fn date(moment: Timestamp) -> String {
    jiff::Timestamp::from_millisecond(moment.0).unwrap_or_default().strftime("%-d %b %Y, %H:%M UTC").to_string()
}

pub fn cost(usd: Option<f64>) -> String {
    BudgetUsed { estimated_cost_usd: usd, ..BudgetUsed::default() }.cost_in_words()
}

/// A code such as `target_not_found`, in words.
pub fn spaced(code: &str) -> String {
    text::one_line(&code.replace('_', " "))
}

/// A URL without its scheme.
pub fn address(url: &str) -> String {
    text::clipped(url.strip_prefix("https://").or_else(|| url.strip_prefix("http://")).unwrap_or(url), 200)
}
