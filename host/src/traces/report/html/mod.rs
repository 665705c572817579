//! The HTML report. All markup is generated here, and `viewer.js` only chooses what is visible.

mod entry;
mod overview;
mod problems;
mod request;
mod tables;
mod timeline;

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::{
    Report,
    page::{self, Page},
    units::spaced,
};

/// How many screenshots are written before the tables: enough for the first entry shown and its part of the filmstrip.
const FIRST_PICTURES: usize = 24;

pub fn pieces(report: &Report) -> impl Iterator<Item = String> + Send {
    let (trace, traffic) = (&report.trace, &report.trace.traffic);
    let views = [
        ("steps", "Steps", trace.steps.len(), 0),
        ("network", "Network", traffic.requests.len(), traffic.requests.iter().filter(|it| it.is_error).count()),
        ("console", "Console", traffic.logs.len(), traffic.logs.iter().filter(|it| it.is_error).count()),
    ];
    let main = html! {
        (overview::render(report))
        noscript { p.notice { "The steps, the pictures and the tables need JavaScript." } }
        div #workspace {
            div.bar {
                nav aria-label="Views" {
                    @for (id, name, rows, errors) in views {
                        a href={ "#" (id) } data-view=(id) {
                            (name) span.count { (rows) }
                            @if errors > 0 { span.count.bad { (errors) @if errors == 1 { " error" } @else { " errors" } } }
                        }
                    }
                }
                p.keys {
                    span { kbd { "j" } kbd { "k" } " step" } span { kbd { "n" } " next problem" }
                    span { kbd { "v" } " view" } span { kbd { "/" } " search" }
                }
            }
            section #view-steps aria-label="Steps" { (timeline::render(report)) }
            section #view-network aria-label="Network" hidden {}
            section #view-console aria-label="Console" hidden {}
        }
        @for entry in &trace.entries {
            template id={ "about-" (entry.anchor) } { (entry::render(report, entry)) }
        }
    };
    let title = if report.cause.is_bug_report {
        trace.title().into()
    } else {
        format!("{} ({})", trace.title(), trace.verdict())
    };
    let style = concat!(include_str!("../viewer/report.css"), include_str!("../viewer/problems.css"));
    let script = include_str!("../viewer/viewer.js");
    let page = Page { title: &title, kind: "Report", style, script, main };
    let tables = html! {
        template #table-network { (tables::network(trace)) }
        template #table-console { (tables::console(trace)) }
    };
    // Data that the first screen does not need comes after the script, so the report is usable while it loads.
    let mut media = report.media.elements();
    let first: String = media.by_ref().take(FIRST_PICTURES.min(report.media.picture_count())).collect();
    [page.open(), first, page::text(tables) + "\n"].into_iter().chain(media).chain([page::END.to_owned()])
}

/// The search box and filters of a view. They filter rows by their `data-kind` and `data-trouble` attributes.
fn filters<'a>(noun: &str, kinds: impl Iterator<Item = &'a str>) -> Markup {
    html! {
        div.filters {
            input type="search" placeholder={ "Search " (noun) } aria-label={ "Search " (noun) } spellcheck="false";
            select aria-label={ "Kind of " (noun) } {
                option value="" { "All kinds" }
                @for kind in kinds.collect::<BTreeSet<_>>() { option value=(kind) { (spaced(kind)) } }
            }
            label { input type="checkbox"; "Problems only" }
            output {}
        }
    }
}

/// The text is in an attribute, where a search does not find it a second time.
fn copy_button(label: &str, text: &str) -> Markup {
    html! { button.copy type="button" data-label=(label) data-text=(text) aria-live="polite" { (label) } }
}

/// A row of a `dl`, omitted if the value is empty.
fn fact(name: &str, value: impl AsRef<str>) -> Markup {
    html! { @if !value.as_ref().is_empty() { dt { (name) } dd { (value.as_ref()) } } }
}

fn code_fact(name: &str, value: impl AsRef<str>) -> Markup {
    html! { @if !value.as_ref().is_empty() { dt { (name) } dd { code { (value.as_ref()) } } } }
}

/// The position of a moment on a bar that spans the whole recording.
fn percent(ms: u64, whole_ms: u64) -> String {
    format!("{:.2}%", (ms as f64 * 100.0 / whole_ms.max(1) as f64).min(100.0))
}
