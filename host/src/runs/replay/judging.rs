//! Judges a step by its checks and by the errors that the page shows.

use std::{collections::BTreeSet, time::Duration};

use tabtrace_schema::{
    drive::{Action, PageOptions, PageView, Recognize, Recognized},
    evidence::{Message, Tone},
    run::{CheckKind, FinalCheck},
};
use tokio::time::{Instant, sleep};

use super::player::Player;
use crate::{
    base::{error::Result, text::clipped},
    runs::{
        outcome::{self, Check, Observed, RunTraffic, Values},
        template::words,
    },
};

pub(super) const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// A check that cannot fail, but only leave the run unverified, is given up once the page has been still for this long.
const DOUBT_WAIT: Duration = Duration::from_secs(3);
const MAX_MESSAGE_CHARS: usize = 240;

/// The errors and warnings that the recording had too. In each, `*` matches anything.
#[derive(Default)]
pub struct UsualMessages {
    /// The parts of each between its `*`.
    patterns: Vec<Vec<String>>,
    /// False for a recording from before messages were recorded.
    are_known: bool,
}

impl UsualMessages {
    pub fn new(messages: &BTreeSet<String>, values: &Values, are_known: bool) -> Self {
        Self { patterns: messages.iter().map(|message| values.fill_parts(message)).collect(), are_known }
    }

    /// Numbers are ignored, since they are counts and times.
    fn has(&self, text: &str) -> bool {
        let gist = |text: &str| words(&text.replace(|c: char| c.is_ascii_digit(), "")).join(" ");
        let text = gist(text);
        self.patterns.iter().any(|parts| match &parts[..] {
            [whole] => gist(whole) == text,
            parts => parts.iter().all(|part| text.contains(&gist(part))),
        })
    }
}

/// How a step's checks came out.
pub struct Judgement {
    pub checks: Vec<FinalCheck>,
    /// Why the step has failed, if it has.
    pub failure: Option<String>,
    /// The page showed an error that the recording lacks.
    pub is_refused: bool,
}

impl Player<'_> {
    /// Polls until every check passes, one has failed for good, the page shows a new error, or the time is up.
    /// `step_began` is when the step began.
    pub async fn judge(&mut self, wanted: &[&Check], values: &Values, step_began: i64) -> Result<Judgement> {
        if wanted.is_empty() && !self.current.may_be_refused {
            return Ok(Judgement { checks: Vec::new(), failure: None, is_refused: false });
        }
        let (began, timeout) = (Instant::now(), Duration::from_millis(self.step_timeout_ms()));
        let since = if wanted.iter().any(|check| check.is_about_value()) { self.values_since } else { step_began };
        let needs_traffic = self.current.writes
            || wanted.iter().any(|check| matches!(check, Check::Request(_) | Check::Sent(_) | Check::Used(_)));
        let mut checks: Vec<FinalCheck> = Vec::new();
        let (mut last_lines, mut last_change) = (Vec::new(), began);
        loop {
            // The traffic is read second, so that it has the answer to which a message in the view reacts.
            let view = self.read_view().await?;
            let traffic = if needs_traffic { RunTraffic::read(self.run, since).await } else { RunTraffic::default() };
            let url = self.run.probe(Vec::new()).await.map(|page| page.url).unwrap_or_default();
            let (seen, earlier) =
                (Observed { url: &url, view: &view, traffic: &traffic, step_began }, std::mem::take(&mut checks));
            let mut is_final = false;
            for (at, check) in wanted.iter().enumerate() {
                let mut made = check.evaluate(values, &seen);
                // A message may have come and gone while another check was waited for.
                let was_shown = earlier.get(at).is_some_and(|earlier| earlier.passed == Some(true));
                if let Check::Shows(pattern) = check
                    && made.check.passed != Some(true)
                    && (was_shown || self.shows_anywhere(pattern, values).await)
                {
                    (made.check.passed, made.check.actual) = (Some(true), "It is shown.".into());
                }
                if matches!(check, Check::Gone(_))
                    && made.check.passed == Some(false)
                    && self.has_row_gone(&made.check.expected).await
                {
                    (made.check.passed, made.check.actual) = (Some(true), "Its row has gone.".into());
                }
                is_final |= made.is_final;
                checks.push(made.check);
            }
            let writes = || traffic.writes().filter(|write| write.ts >= step_began);
            let is_all_refused = self.current.writes && writes().all(|write| write.status >= Some(400));
            if let Some(status) = writes().find_map(|write| write.status).filter(|_| is_all_refused && !is_final) {
                let actual = format!("The server answered {status}.");
                checks.insert(
                    0,
                    FinalCheck {
                        kind: CheckKind::Request,
                        expected: "a write".into(),
                        actual,
                        passed: Some(false),
                        decides: true,
                    },
                );
                is_final = true;
            }
            // An error may be a usual one if the recording has no messages, and then the recorded text decides.
            let is_proven = checks.iter().any(|check| check.kind == CheckKind::Text)
                && checks.iter().all(|check| check.passed == Some(true));
            let error = self
                .new_error(&view)
                .filter(|_| self.current.may_be_refused && (self.usual_messages.are_known || !is_proven));
            let failed = checks.iter().find(|check| check.passed == Some(false));
            let is_doubtful = checks.iter().any(|check| check.passed.is_none());
            if view.lines != last_lines {
                (last_lines, last_change) = (view.lines.clone(), Instant::now());
            }
            let may_improve = failed.is_some() || (is_doubtful && last_change.elapsed() < DOUBT_WAIT);
            if error.is_none() && !is_final && may_improve && began.elapsed() < timeout {
                sleep(POLL_INTERVAL).await;
                continue;
            }
            let failed = failed.map(outcome::in_words);
            let failure = match (error, failed) {
                (Some(error), _) => {
                    // A server that has failed may have done the work all the same.
                    let has_crashed = writes().any(|write| write.status >= Some(500));
                    let actual = error.text.clone();
                    checks.push(FinalCheck {
                        kind: CheckKind::Message,
                        expected: "no new error".into(),
                        actual,
                        passed: Some(false),
                        decides: true,
                    });
                    return Ok(Judgement { checks, failure: Some(refusal(error)), is_refused: !has_crashed });
                }
                (None, Some(failed)) if is_final => Some(self.with_explanation_soon(failed).await),
                (None, failed) => failed.map(|failed| self.explained(failed, &view)),
            };
            return Ok(Judgement { checks, failure, is_refused: false });
        }
    }

    /// Whether the list from which a row was chosen is there without it. Its name may still be shown elsewhere.
    async fn has_row_gone(&mut self, name: &str) -> bool {
        let has_name = |chosen: &&Recognize| chosen.target.item.as_ref().is_some_and(|item| item.contains(name));
        let shortest =
            self.chosen_rows.iter().filter(has_name).min_by_key(|chosen| chosen.target.item.as_ref().map(String::len));
        let Some(chosen) = shortest.cloned() else { return false };
        let on = PageOptions { timeout: Some(1), ..self.page_options() };
        let search = Action::Recognize(Box::new(Recognize { is_thorough: false, on, ..chosen }));
        let evidence = self.drive::<Recognized>(search).await.err().and_then(|error| error.evidence);
        evidence.is_some_and(|evidence| evidence["rows"].as_array().is_some_and(|rows| !rows.is_empty()))
    }

    /// A view lacks the text of a very large page, of fields' own buttons, and of what is transparent.
    pub async fn shows_anywhere(&self, pattern: &str, values: &Values) -> bool {
        let parts = values.fill_parts(pattern).into_iter().filter(|part| part.contains(char::is_alphanumeric));
        // Leading quotes are trimmed, since a quoted selector has to match an element's whole text.
        let selectors = parts.map(|part| format!("text={}", part.trim_start_matches([' ', '"', '\'']).trim_end()));
        let page = self.run.probe(selectors.collect()).await;
        page.is_ok_and(|page| !page.shown.is_empty() && page.shown.iter().all(|shown| *shown == Some(true)))
    }

    /// An error that has come with the step, and that the recording lacks.
    pub(super) fn new_error<'v>(&self, view: &'v PageView) -> Option<&'v Message> {
        let before = self.current.view_before.as_ref()?;
        let is_new = |message: &&Message| !before.messages.contains(message) && !self.usual_messages.has(&message.text);
        view.messages.iter().filter(is_new).find(|message| message.tone == Tone::Error)
    }

    fn complaint<'v>(&self, view: &'v PageView) -> Option<&'v Message> {
        let complains = |message: &&Message| matches!(message.tone, Tone::Error | Tone::Warning);
        view.messages.iter().filter(complains).find(|message| !self.usual_messages.has(&message.text))
    }

    fn explained(&self, failure: String, view: &PageView) -> String {
        match self.complaint(view) {
            Some(message) if message.tone == Tone::Error => format!("{} {failure}", refusal(message)),
            Some(message) => format!("{failure} The page says: {}", sentence(&message.text)),
            None => failure,
        }
    }

    /// Adds what the page complains of to the words for a failure.
    pub async fn with_explanation(&mut self, failure: String) -> String {
        let view = self.read_view().await.unwrap_or_default();
        self.explained(failure, &view)
    }

    /// A page words the server's refusal a moment after it has got it.
    async fn with_explanation_soon(&mut self, failure: String) -> String {
        for _ in 0..5 {
            if self.read_view().await.is_ok_and(|view| self.complaint(&view).is_some()) {
                break;
            }
            sleep(POLL_INTERVAL).await;
        }
        self.with_explanation(failure).await
    }
}

fn refusal(Message { text, field, .. }: &Message) -> String {
    let field = field.as_deref().map(|label| label.trim_end_matches([':', '*', ' '])).filter(|label| !label.is_empty());
    format!("The page refused {}: {}", field.map_or("it".into(), |label| clipped(label, 60)), sentence(text))
}

fn sentence(text: &str) -> String {
    let text = clipped(text, MAX_MESSAGE_CHARS);
    if text.ends_with(char::is_alphanumeric) { text + "." } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_usual_message_may_have_other_numbers_and_values() {
        let messages = ["3 updates failed".into(), "No picture of {{item}} in *".into()].into();
        let usual = UsualMessages::new(&messages, &Values([("item".into(), "Kettle".into())].into()), true);
        assert!(usual.has("12 updates failed.") && usual.has("No picture of Kettle in stock"));
        assert!(!usual.has("3 updates failed: Kettle is in use") && !usual.has("No picture of Toaster"));
    }
}
