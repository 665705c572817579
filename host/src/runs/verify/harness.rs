//! Reads what a harness has added to a trace: its own checks, and the cost of its model calls.

use std::ops::ControlFlow;

use tabtrace_schema::{
    Event, Payload,
    run::{BudgetUsed, CheckKind, FinalCheck},
};

use super::Subject;
use crate::base::error::Result;

pub struct Reported {
    pub checks: Vec<FinalCheck>,
    pub used: BudgetUsed,
}

impl Subject<'_> {
    pub async fn reported(&self) -> Result<Reported> {
        self.flush().await?;
        let (mut checks, mut used) =
            (Vec::new(), BudgetUsed { estimated_cost_usd: Some(0.0), ..BudgetUsed::default() });
        let visit = |_, line: &str| {
            let is_wanted = line.contains("\"final_check\"") || line.contains("\"llm_call\"");
            match is_wanted.then(|| serde_json::from_str::<Event>(line).ok()?.payload()).flatten() {
                Some(Payload::FinalCheck(check)) if check.kind == CheckKind::Harness => checks.push(check),
                Some(Payload::LlmCall(call)) => {
                    used.cycles += 1;
                    used.add(&call);
                }
                _ => {}
            }
            ControlFlow::Continue(())
        };
        self.daemon.store.with(|store| store.scan(self.session_id, None, visit)).await?;
        Ok(Reported { checks, used })
    }
}
