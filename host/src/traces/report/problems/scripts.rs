//! Judges exceptions and console errors.

use tabtrace_schema::drive::is_loopback;
use url::Url;

use super::{Kind, Occurrence, Severity, Source};
use crate::{
    base::text::clipped,
    traces::{
        export::stacks::error_type,
        plan::site_of,
        report::{entries::ParsedTrace, traffic::Log},
    },
};

const LINE_CHARS: usize = 200;
/// The browser raises these itself. The first is harmless, and the second hides another origin's error.
const EMPTY_EXCEPTIONS: [&str; 2] = ["ResizeObserver loop", "Script error."];
/// The browser's own line about a request, which is listed as a problem already.
const ABOUT_A_REQUEST: &str = "Failed to load resource";

pub fn find(trace: &ParsedTrace) -> impl Iterator<Item = Occurrence> {
    let logs = trace.traffic.logs.iter().enumerate();
    logs.filter(|(_, log)| log.is_error && !log.text.starts_with(ABOUT_A_REQUEST)).map(move |(place, log)| {
        let (kind, severity) = judge(log, trace.page_of(&log.context));
        let words = clipped(log.text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default(), LINE_CHARS);
        Occurrence {
            detail: log.top_frame().map(|frame| clipped(&frame, LINE_CHARS)),
            is_crash: severity == Severity::Critical,
            ..Occurrence::new(kind, severity, words, Source::Log(place), &log.context)
        }
    })
}

fn judge(log: &Log, page: Option<&String>) -> (Kind, Severity) {
    let kind = if log.is_exception() { Kind::Exception } else { Kind::ConsoleError };
    let is_of_extension = log.location.as_ref().is_some_and(|at| at.url.starts_with("chrome-extension:"));
    let is_of_other_site = log.location.as_ref().zip(page).is_some_and(|(at, page)| is_other_site(&at.url, page));
    let severity = match () {
        () if is_of_extension || EMPTY_EXCEPTIONS.iter().any(|text| log.text.contains(text)) => Severity::Minor,
        // The script is likely an advert's or a widget's, but may be the app's own, served by a CDN.
        () if log.is_exception() && is_of_other_site && log.context.step.is_none() => Severity::Major,
        () if log.is_exception() => Severity::Critical,
        // Frameworks catch an exception in a component, and log it.
        () if error_type(&log.text).is_some() => Severity::Major,
        () => Severity::Moderate,
    };
    (kind, severity)
}

/// A development server on this machine, or a bundler's own scheme such as `webpack:`, has the page's own code.
fn is_other_site(script: &str, page: &str) -> bool {
    let is_remote = Url::parse(script).is_ok_and(|url| matches!(url.scheme(), "http" | "https") && !is_loopback(&url));
    is_remote && site_of(script) != site_of(page)
}
