//! The first pass over a trace: its totals, its checks, and which tool call made which step.

use std::collections::{HashMap, HashSet};

use tabtrace_schema::{
    Actor, Event, Payload, Timestamp,
    payload::SessionStart,
    run::{FinalCheck, RunResult, RunStart, Tokens},
};

use crate::traces::export::events::is_step;

const MAX_CHECKS: usize = 50;

#[derive(Default)]
pub struct Overview {
    pub start: SessionStart,
    /// Whether a program began the recording, for the tabs that it drives.
    is_programs: bool,
    pub run: Option<RunStart>,
    pub result: Option<RunResult>,
    pub checks: Vec<(Timestamp, FinalCheck)>,
    pub checks_left_out: u32,
    pub model_calls: u64,
    pub tokens: Tokens,
    cost_usd: f64,
    has_unpriced_call: bool,
    pub errors: u64,
    pub steps: HashSet<String>,
    /// For each step that a model's tool call made, the id of that call's event.
    pub tool_calls: HashMap<String, String>,
    pub latest: Timestamp,
}

impl Overview {
    pub fn add(&mut self, event: &Event) {
        self.latest = self.latest.max(event.ts);
        if is_step(event) {
            self.steps.insert(event.id.clone());
        }
        let Some(payload) = event.payload() else { return };
        self.errors += u64::from(event.is_error());
        match payload {
            Payload::SessionStart(start) => (self.start, self.is_programs) = (start, event.actor == Actor::Client),
            Payload::RunStart(run) => self.run = Some(run),
            Payload::RunResult(result) => self.result = Some(result),
            Payload::FinalCheck(_) if self.checks.len() == MAX_CHECKS => self.checks_left_out += 1,
            Payload::FinalCheck(check) => self.checks.push((event.ts, check)),
            Payload::AgentAction(_) => self.tool_calls.extend(event.step.clone().map(|step| (step, event.id.clone()))),
            Payload::LlmCall(call) => {
                self.model_calls += 1;
                let (sum, more) = (self.tokens, call.tokens);
                self.tokens = Tokens {
                    input: sum.input.saturating_add(more.input),
                    cache_write: sum.cache_write.saturating_add(more.cache_write),
                    cache_read: sum.cache_read.saturating_add(more.cache_read),
                    output: sum.output.saturating_add(more.output),
                };
                self.cost_usd += call.cost_usd.unwrap_or(0.0);
                self.has_unpriced_call |= call.cost_usd.is_none() && more.total() > 0;
            }
            _ => {}
        }
    }

    /// A recording that a person began is never a run, whatever a program has added to it.
    pub fn is_run(&self) -> bool {
        let is_judged = self.result.is_some() || !self.checks.is_empty();
        self.is_programs && (self.run.is_some() || is_judged || self.model_calls > 0)
    }

    /// `None` if the price of any call is unknown.
    pub fn cost_usd(&self) -> Option<f64> {
        (!self.has_unpriced_call).then_some(self.cost_usd)
    }
}
