//! Finds the response that an error follows from, so that the error can belong to the step that made the request.
//!
//! The browser does not link the two. The evidence is how soon after the response the error came, whether the request
//! failed, and whether the error was thrown by the code that made the request.

use std::{
    collections::VecDeque,
    hash::{DefaultHasher, Hash, Hasher},
};

use serde::{Deserialize, Serialize};
use tabtrace_schema::Payload;

use super::{
    TrafficEvent,
    bodies::is_data_request,
    cdp::CallFrame,
    stack::{self, Frame},
};

const MAX_RESPONSES: usize = 40;
/// Longer than an error is held before its step is decided.
const REMEMBERED_MS: i64 = 6000;
const MAX_CALLERS: usize = 6;
/// How long after a response an error can follow from it, from the weakest evidence to the strongest.
const AT_ONCE_MS: i64 = 50;
const SOON_MS: i64 = 250;
const LATEST_MS: i64 = 1000;
/// The browser logs why it blocks a request just before it fails the request. The clocks also differ by rounding.
const LEAD_MS: i64 = 10;
/// How far after a call an anonymous function can stand and still be taken for its continuation.
const NEARBY_LINES: u32 = 12;
const NEARBY_COLUMNS: u32 = 300;

/// A frame of the stack that made a request. Names are hashed, since this is saved with every change of state.
#[derive(Clone, Serialize, Deserialize)]
pub struct Caller {
    script: u32,
    function: u32,
    line: u32,
    column: u32,
}

#[derive(Serialize, Deserialize)]
pub struct RecentResponse {
    pub began: i64,
    /// When the page got the headers, the last byte or the failure.
    pub arrived: i64,
    pub has_failed: bool,
    pub callers: Vec<Caller>,
}

/// The step that an error would belong to by its time alone.
#[derive(Clone, Copy)]
pub struct OtherStep {
    pub last_input: i64,
}

#[derive(Default, Serialize, Deserialize)]
pub struct RecentResponses(VecDeque<RecentResponse>);

impl RecentResponses {
    pub fn add(&mut self, response: RecentResponse) {
        self.0.retain(|earlier| response.arrived - earlier.arrived < REMEMBERED_MS);
        self.0.drain(..(self.0.len() + 1).saturating_sub(MAX_RESPONSES));
        self.0.push_back(response);
    }

    /// Adds the end of a request for data, of which the browser has not told who made it.
    pub fn add_outcome(&mut self, event: &TrafficEvent) {
        let (exchange, has_failed) = match &event.payload {
            Payload::NetworkResponse(response) => (&response.exchange, response.is_error()),
            Payload::NetworkFailed(failure) if !failure.cancelled => (&failure.exchange, true),
            _ => return,
        };
        if is_data_request(&exchange.resource_type) {
            self.add(RecentResponse { began: event.began, arrived: event.ts, has_failed, callers: Vec::new() });
        }
    }

    /// When the request began that the error at `ts` follows from. `has_step` tells that of a request's beginning.
    pub fn origin_of(
        &self,
        ts: i64,
        stack: &str,
        other: Option<OtherStep>,
        has_step: impl Fn(i64) -> bool,
    ) -> Option<i64> {
        let frames: Vec<_> = stack::frames(stack).collect();
        let claim = |response: &RecentResponse| {
            let is_same_code = response.is_continued_in(&frames);
            let delay = ts - response.arrived;
            let longest_delay = response.longest_delay(ts, is_same_code, other, has_step(response.began))?;
            (-LEAD_MS..=longest_delay).contains(&delay).then_some((is_same_code, -delay.abs(), response.began))
        };
        self.0.iter().filter_map(claim).max().map(|(.., began)| began)
    }
}

impl RecentResponse {
    /// The better another step explains an error, the more it takes for this response to have caused it.
    fn longest_delay(&self, ts: i64, is_same_code: bool, other: Option<OtherStep>, has_step: bool) -> Option<i64> {
        let Some(OtherStep { last_input }) = other else {
            return Some(if is_same_code || self.has_failed { LATEST_MS } else { SOON_MS });
        };
        let follows_input = (0..=SOON_MS).contains(&(ts - last_input));
        if (self.arrived..=ts).contains(&last_input) {
            return (is_same_code && !follows_input).then_some(LATEST_MS);
        }
        match (is_same_code, self.has_failed, has_step) {
            (true, ..) => Some(LATEST_MS),
            (_, true, true) if !follows_input => Some(SOON_MS),
            (_, true, true) => Some(AT_ONCE_MS),
            (_, true, false) | (_, false, true) if !follows_input => Some(AT_ONCE_MS),
            _ => None,
        }
    }

    /// Whether the stack has a function that made the request and has gone on since, or a callback written just after
    /// the call. A frame at the very same position is a framework that calls every handler from there.
    fn is_continued_in(&self, frames: &[Frame]) -> bool {
        frames.iter().any(|frame| {
            let (script, function) = (hash(frame.url), hash(frame.function));
            let mut callers = self.callers.iter().filter(|caller| caller.script == script);
            let is_dispatcher =
                callers.clone().any(|caller| (caller.line, caller.column) == (frame.line, frame.column));
            let continues = |caller: &Caller| match frame.function {
                "" => caller.is_just_before(frame),
                _ => caller.function == function,
            };
            (frame.is_async || !is_dispatcher) && callers.any(continues)
        })
    }
}

impl Caller {
    pub fn all_of(frames: &[CallFrame]) -> Vec<Self> {
        let from_one = |number: i64| u32::try_from(number + 1).unwrap_or(0);
        let caller = |frame: &CallFrame| Self {
            script: hash(&frame.url),
            function: hash(stack::bare_name(&frame.function_name)),
            line: from_one(frame.line_number),
            column: from_one(frame.column_number),
        };
        frames.iter().take(MAX_CALLERS).map(caller).collect()
    }

    fn is_just_before(&self, frame: &Frame) -> bool {
        match frame.line.checked_sub(self.line) {
            Some(0) => frame.column.checked_sub(self.column).is_some_and(|columns| columns <= NEARBY_COLUMNS),
            // The next line of a minified script is far away.
            Some(lines) => lines <= NEARBY_LINES && self.column.max(frame.column) <= NEARBY_COLUMNS,
            None => false,
        }
    }
}

fn hash(text: &str) -> u32 {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    hasher.finish() as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    const BEGAN: i64 = 1000;
    const ARRIVED: i64 = 9000;
    const IN_SAVE: &str = "    at total (app.js:90:3)\n    at Cart.save (app.js:14:9)";
    const IN_CALLBACK: &str = "    at app.js:12:20";
    const IN_OTHER_HANDLER: &str = "    at openMenu (app.js:50:3)\n    at dispatch (app.js:200:5)";

    /// Whether the error is taken to follow from a response to `save`. Times are after that response's arrival.
    fn follows(stack: &str, delay: i64, has_failed: bool, other_input: Option<i64>, has_step: bool) -> bool {
        let frame = |name: &str, line: i64| CallFrame {
            function_name: name.into(),
            url: "app.js".into(),
            line_number: line - 1,
            column_number: 4,
        };
        let callers = Caller::all_of(&[frame("save", 10), frame("dispatch", 200)]);
        let mut responses = RecentResponses::default();
        responses.add(RecentResponse { began: BEGAN, arrived: ARRIVED, has_failed, callers });
        let other = other_input.map(|input| OtherStep { last_input: ARRIVED + input });
        responses.origin_of(ARRIVED + delay, stack, other, |_| has_step) == Some(BEGAN)
    }

    #[test]
    fn an_error_follows_from_a_response_for_longer_the_better_the_evidence_is() {
        assert!(follows("", 200, false, None, true) && !follows("", 400, false, None, true));
        assert!(follows("", 900, true, None, true) && !follows("", 1100, true, None, true));
        assert!(follows(IN_SAVE, 900, false, None, true) && follows(IN_CALLBACK, 900, false, None, true));
        assert!(!follows(IN_SAVE, -100, true, None, true));
    }

    #[test]
    fn a_step_that_came_between_does_not_get_the_error() {
        assert!(follows(IN_SAVE, 600, false, Some(-20), true));
        assert!(follows("", 200, true, Some(-1000), true));
        assert!(follows("", 20, false, Some(-1000), true));
        // The user is typing, and goes on after the error.
        assert!(follows("", 20, true, Some(2000), true));
    }

    #[test]
    fn a_later_step_keeps_its_own_errors() {
        // It came after the response, even if it runs the same function.
        assert!(!follows(IN_SAVE, 120, true, Some(100), true));
        // The response arrives between its input and its error, and only the framework is on both stacks.
        assert!(!follows(IN_OTHER_HANDLER, 10, false, Some(-20), true));
        assert!(!follows(IN_OTHER_HANDLER, 200, false, Some(-1000), true));
        // A background poll arrives just before the error.
        assert!(!follows("", 5, false, Some(-1000), false));
        assert!(follows(IN_SAVE, 5, false, Some(-1000), false));
    }
}
