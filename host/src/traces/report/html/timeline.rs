//! The Steps view: a time ruler, the filmstrip, the list of entries, and the pane that shows one entry.

use maud::{Markup, html};

use super::{filters, percent};
use crate::traces::report::{
    Report,
    entries::{Entry, ParsedTrace, Trouble},
    units::{clock, span},
};

pub fn render(report: &Report) -> Markup {
    let Report { trace, cause, media, .. } = report;
    if trace.entries.is_empty() {
        return html! { p.empty { "Nothing was done in this recording." } };
    }
    let opening = &trace.entries[cause.opening(trace)];
    let film: Vec<_> = trace.entries.iter().filter_map(|it| Some((it, media.id_of(trace.picture_of(it)?)?))).collect();
    html! {
        (ruler(trace))
        @if !film.is_empty() {
            nav #film aria-label="Filmstrip" {
                @for (entry, picture) in film {
                    a class=[trace.trouble(entry).map(tone)] href={ "#" (entry.anchor) } tabindex="-1" title=(entry.label()) {
                        img data-picture=(picture) alt=(entry.words);
                        @if let Some(number) = entry.number { span { (number) } }
                    }
                }
            }
        }
        div.split {
            div.side {
                (filters("steps", trace.entries.iter().map(|entry| entry.event.kind.as_str())))
                nav aria-label="List of steps" {
                    ol #entries data-opening=(opening.anchor) { @for entry in &trace.entries { (row(trace, entry)) } }
                }
            }
            article #about {
                div data-slot="head" aria-live="polite" {}
                div #stage data-mode="both" {
                    div #modes role="group" aria-label="What to show" {
                        @for (mode, name) in [("both", "Side by side"), ("before", "Before"), ("after", "After")] {
                            button type="button" value=(mode) aria-pressed=(mode == "both") { (name) }
                        }
                        @if !media.videos.is_empty() { button type="button" value="video" aria-pressed="false" { "Video" } }
                    }
                    div data-slot="shots" {}
                    @for (place, video) in media.videos.iter().enumerate() {
                        video data-video={ "video-" (place) } data-at=(video.offset_ms) controls muted hidden
                            aria-label="Video of the recording" {}
                    }
                }
                div data-slot="facts" {}
            }
        }
    }
}

/// The ruler duplicates the list of entries, so it is hidden from screen readers.
fn ruler(trace: &ParsedTrace) -> Markup {
    let mut entries: Vec<_> = trace.entries.iter().map(|entry| (trace.trouble(entry), entry)).collect();
    entries.sort_by_key(|(trouble, _)| *trouble);
    html! {
        div.ruler aria-hidden="true" {
            span { "0 s" }
            svg #ruler data-length=(trace.duration_ms) height="22" {
                line.track x1="0" x2="100%" y1="11" y2="11" {}
                @for (trouble, entry) in entries {
                    circle class=[trouble.map(tone)] cx=(percent(trace.offset(entry.event.ts), trace.duration_ms)) cy="11"
                        r=(if trouble.is_some() { "4.5" } else { "3" }) {}
                }
                circle #playhead cy="11" r="7.5" {}
            }
            span { (span(trace.duration_ms)) }
        }
    }
}

fn row(trace: &ParsedTrace, entry: &Entry) -> Markup {
    let (trouble, at) = (trace.trouble(entry), trace.offset(entry.event.ts));
    html! {
        li data-kind=(entry.event.kind) data-trouble[trouble.is_some()] {
            a class=[trouble.map(tone)] href={ "#" (entry.anchor) } data-at=(at) tabindex="-1" {
                span.number { @if let Some(number) = entry.number { (number) } }
                span.words {
                    (entry.words)
                    // A command's description already says that it failed.
                    @if let Some(trouble) = trouble.filter(|it| *it != Trouble::Failed || entry.command.is_none()) { " " small { (name(trouble)) } }
                }
                time { (clock(at)) }
            }
        }
    }
}

fn tone(trouble: Trouble) -> &'static str {
    if trouble >= Trouble::NoEffect || trouble == Trouble::Errors { "bad" } else { "warn" }
}

fn name(trouble: Trouble) -> &'static str {
    match trouble {
        Trouble::Failed => "Did not run",
        Trouble::NoEffect => "Missed its effect",
        Trouble::Hindered => "Needs a look",
        Trouble::Errors => "Errors in the page",
        Trouble::SmallErrors => "Small errors",
    }
}
