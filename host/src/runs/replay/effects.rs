//! Compares what a step did to the page with what it did in the recording.

use std::{collections::HashSet, time::Duration};

use tabtrace_schema::{
    drive::{Action, PageView, ReadView, Recognized},
    evidence::Panel,
    payload::Choice,
};
use tabtrace_wasm::view::{count_pieces, has_piece, text_of};
use tokio::time::{Instant, sleep};

use super::{judging::POLL_INTERVAL, player::Player};
use crate::{
    base::error::{ErrorCode, Result},
    traces::plan::ExpectedEffect,
};

/// How long a page may take to show an option that its list has let go of.
const CHOICE_WAIT: Duration = Duration::from_secs(2);

impl Player<'_> {
    /// A page that is leaving or has closed shows nothing.
    pub async fn read_view(&mut self) -> Result<PageView> {
        use ErrorCode::*;
        match self.drive(Action::ReadView(ReadView { on: self.page_options() })).await {
            Err(error) if matches!(error.code, PageNotFound | DebuggerUnavailable | StaleRef | Timeout) => {
                Ok(PageView { is_partial: true, ..PageView::default() })
            }
            view => view,
        }
    }

    /// Notes the page's view just before the step's input, if the step is judged by how that changes.
    pub(super) async fn note_view_before(&mut self) -> Result<()> {
        if self.current.is_watched {
            self.current.view_before = Some(self.read_view().await?);
        }
        Ok(())
    }

    /// Whether the step has brought up every text that it did in the recording.
    pub(super) async fn has_shown_recorded_texts(&mut self) -> Result<bool> {
        let after = self.read_view().await?;
        let is_new = |text: &String| self.current.view_before.as_ref().is_some_and(|before| !has_piece(before, text));
        let shows = &self.current.expected.shows;
        Ok(shows.iter().all(|text| has_piece(&after, text)) && shows.iter().any(is_new))
    }

    /// Whether the page has acted on a choice that its list no longer holds. A list such as "Add filter" serves as a
    /// menu, and goes back to its first entry at once. A write is left to the step's own checks.
    pub(super) async fn has_acted_on(&mut self, chosen: &[Choice], before: &PageView) -> Result<bool> {
        let began = Instant::now();
        while !self.current.writes {
            let after = self.read_view().await?;
            if chosen.iter().all(|choice| count_pieces(&after, &choice.text) > count_pieces(before, &choice.text)) {
                break;
            }
            if began.elapsed() > CHOICE_WAIT {
                return Ok(false);
            }
            sleep(POLL_INTERVAL).await;
        }
        Ok(true)
    }

    /// Skips the step if its effect already holds, as for a panel that is open, and returns whether it did. `found` is
    /// the step's target, if the page has it.
    pub(super) async fn is_effect_there(&mut self, found: Option<&Recognized>) -> Result<bool> {
        let ExpectedEffect { state, shows, opens, .. } = self.current.expected.clone();
        let own_state = found.map(|found| &found.state).filter(|own| state.keys().any(|name| own.contains_key(name)));
        let holds = match own_state {
            Some(own) => state.iter().all(|(name, wanted)| own.get(name) == Some(wanted)),
            // One text may be on the page by chance.
            None if shows.len() >= 2 && self.current.is_repeatable => {
                if found.is_none() {
                    self.note_view_before().await?;
                }
                self.current.view_before.as_ref().is_some_and(|view| {
                    shows.iter().all(|text| has_piece(view, text))
                        && opens.is_none_or(|panel| view.panels.contains(&panel))
                })
            }
            None => false,
        };
        if holds {
            self.skip("Skipped: the page is that way already.");
            self.current.unclicked = found.filter(|_| own_state.is_none()).map(|found| found.element.reference.clone());
        }
        Ok(holds)
    }
}

/// Says what the step did in the recording, if none of that has happened. A page may have been reworded or rebuilt, so
/// any sign of the same reaction counts.
pub(super) fn lacking(expected: &ExpectedEffect, before: &PageView, after: &PageView) -> Option<String> {
    let count = |view: &PageView, kind: Panel| view.panels.iter().filter(|panel| **panel == kind).count();
    if let Some(kind) =
        expected.closes.filter(|kind| count(before, *kind) > 0 && count(after, *kind) >= count(before, *kind))
    {
        return Some(format!("The {} stayed open.", noun(kind)));
    }
    let has_state = |(name, wanted): (&String, &bool)| {
        after.state.as_ref().is_none_or(|own| own.get(name).is_none_or(|is| is == wanted))
    };
    let has_opened = expected.opens.is_some_and(|kind| count(after, kind) > count(before, kind));
    let is_shown = expected.shows.iter().any(|text| has_piece(after, text) && !has_piece(before, text));
    let has_news = has_opened || is_shown || before.is_partial || after.is_partial || has_changed(before, after);
    match (expected.opens, expected.shows.first()) {
        _ if has_news => None,
        _ if !expected.state.is_empty() && expected.state.iter().all(has_state) => None,
        (Some(kind), _) => Some(format!("Nothing happened. In the recording, a {} opened.", noun(kind))),
        (_, Some(text)) => Some(format!("Nothing happened. In the recording, “{text}” appeared.")),
        _ if expected.state.is_empty() => None,
        _ => Some("Nothing happened. In the recording, the control changed its state.".into()),
    }
}

fn has_changed(before: &PageView, after: &PageView) -> bool {
    let texts = |view: &PageView| view.lines.iter().map(|line| text_of(line)).collect::<Vec<_>>();
    let (was, is) = (texts(before), texts(after));
    let known: HashSet<_> = was.iter().collect();
    is.len() != was.len() || is.iter().any(|text| !known.contains(text)) || before.messages != after.messages
}

fn noun(panel: Panel) -> &'static str {
    match panel {
        Panel::Dialog => "dialog",
        Panel::Menu => "menu",
        Panel::Listbox => "list",
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn view(lines: &[&str], panels: &[Panel]) -> PageView {
        let lines = lines.iter().map(|line| vec![(*line).to_owned()]).collect();
        PageView { lines, panels: panels.to_vec(), ..PageView::default() }
    }

    #[test]
    fn an_effect_is_lacking_only_if_the_page_shows_no_such_reaction() {
        let (list, with_dialog) = (view(&["Orders"], &[]), view(&["Orders", "Sure?"], &[Panel::Dialog]));
        let lacks = |expected: Value, before, after| lacking(&serde_json::from_value(expected).unwrap(), before, after);
        assert_eq!(lacks(json!({ "opens": "dialog", "shows": ["Delete?"] }), &list, &with_dialog), None);
        assert_eq!(lacks(json!({ "closes": "dialog" }), &with_dialog, &list), None);
        assert_eq!(lacks(json!({}), &list, &list), None);
        for (expected, page, words) in [
            (json!({ "opens": "dialog" }), &list, "Nothing happened. In the recording, a dialog opened."),
            (json!({ "shows": ["Older"] }), &list, "Nothing happened. In the recording, “Older” appeared."),
            (json!({ "closes": "dialog" }), &with_dialog, "The dialog stayed open."),
        ] {
            assert_eq!(lacks(expected, page, page).as_deref(), Some(words));
        }
    }
}
