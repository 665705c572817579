//! The view of the steps: a ruler, the filmstrip, the list, and the frame in which one entry is shown.

use maud::{Markup, html};

use super::{filters, percent};
use crate::traces::report::{
    Report,
    entries::{Entry, Story, Trouble},
    units::{clock, span},
};

pub fn render(report: &Report) -> Markup {
    let Report { story, cause, media } = report;
    if story.entries.is_empty() {
        return html! { p.empty { "Nothing was done in this recording." } };
    }
    let opening = &story.entries[cause.opening(story)];
    let film: Vec<_> = story.entries.iter().filter_map(|it| Some((it, media.id_of(story.picture_of(it)?)?))).collect();
    html! {
        (ruler(story))
        @if !film.is_empty() {
            nav #film aria-label="Filmstrip" {
                @for (entry, picture) in film {
                    a class=[story.trouble(entry).map(tone)] href={ "#" (entry.anchor) } tabindex="-1" title=(entry.label()) {
                        img data-picture=(picture) alt=(entry.words);
                        @if let Some(number) = entry.number { span { (number) } }
                    }
                }
            }
        }
        div.split {
            div.side {
                (filters("steps", story.entries.iter().map(|entry| entry.event.kind.as_str())))
                nav aria-label="List of steps" {
                    ol #entries data-opening=(opening.anchor) { @for entry in &story.entries { (row(story, entry)) } }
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

/// It repeats the list for the eye and the pointer.
fn ruler(story: &Story) -> Markup {
    let mut entries: Vec<_> = story.entries.iter().map(|entry| (story.trouble(entry), entry)).collect();
    entries.sort_by_key(|(trouble, _)| *trouble);
    html! {
        div.ruler aria-hidden="true" {
            span { "0 s" }
            svg #ruler data-length=(story.duration_ms) height="22" {
                line.track x1="0" x2="100%" y1="11" y2="11" {}
                @for (trouble, entry) in entries {
                    circle class=[trouble.map(tone)] cx=(percent(story.offset(entry.event.ts), story.duration_ms)) cy="11"
                        r=(if trouble.is_some() { "4.5" } else { "3" }) {}
                }
                circle #playhead cy="11" r="7.5" {}
            }
            span { (span(story.duration_ms)) }
        }
    }
}

fn row(story: &Story, entry: &Entry) -> Markup {
    let (trouble, at) = (story.trouble(entry), story.offset(entry.event.ts));
    html! {
        li data-kind=(entry.event.kind) data-trouble[trouble.is_some()] {
            a class=[trouble.map(tone)] href={ "#" (entry.anchor) } data-at=(at) tabindex="-1" {
                span.number { @if let Some(number) = entry.number { (number) } }
                span.words {
                    (entry.words)
                    // The words of a command say already that it failed.
                    @if let Some(trouble) = trouble.filter(|it| *it != Trouble::Failed || entry.command.is_none()) { " " small { (name(trouble)) } }
                }
                time { (clock(at)) }
            }
        }
    }
}

fn tone(trouble: Trouble) -> &'static str {
    if trouble >= Trouble::NoEffect { "bad" } else { "warn" }
}

fn name(trouble: Trouble) -> &'static str {
    match trouble {
        Trouble::Failed => "Did not run",
        Trouble::NoEffect => "Missed its effect",
        Trouble::Hindered => "Needs a look",
        Trouble::Errors => "Errors in the page",
    }
}
