//! The agent's model and limits: flags over `[agent]` in `config.toml` over the defaults.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tabtrace_schema::{BudgetKind, EndReason, run::BudgetUsed};

use crate::{
    base::error::{Context, Error, ErrorCode, Result},
    runs::{lifecycle::Ending, model::Provider},
};

/// What spends the person's money. A caller can lower these, and never raise them.
const BUDGETS: [&str; 4] = ["budget_cycles", "max_tokens", "max_cost_usd", "max_duration_ms"];
const FEWEST_SNAPSHOT_CHARS: u64 = 500;
const MAX_WAIT_MS: u64 = 30_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, clap::Args)]
#[command(next_help_heading = "Model and limits")]
pub struct Options {
    /// The model's name [default: claude-sonnet-5-6]
    #[arg(long, value_name = "NAME")]
    pub model: Option<String>,
    /// Whose API the model's server speaks
    #[arg(long, value_enum)]
    pub provider: Option<Provider>,
    /// Most calls to the model [default: 50]
    #[arg(long, value_name = "N")]
    pub max_cycles: Option<u64>,
    /// The ceiling of max_cycles [default: 100, or your own --max-cycles]
    #[arg(long, value_name = "N")]
    pub budget_cycles: Option<u64>,
    /// Most tokens, in and out, apart from those read from the cache [default: 500000]
    #[arg(long, value_name = "N")]
    pub max_tokens: Option<u64>,
    /// Most US dollars [default: 5]
    #[arg(long = "max-cost", value_name = "USD")]
    pub max_cost_usd: Option<f64>,
    /// Most milliseconds, without pauses [default: 600000]
    #[arg(long = "max-duration", value_name = "MS")]
    pub max_duration_ms: Option<u64>,
    /// Most failed cycles in a row [default: 5]
    #[arg(long, value_name = "N")]
    pub max_consecutive_errors: Option<u64>,
    /// Most milliseconds for one request to the model [default: 300000]
    #[arg(long = "api-timeout", value_name = "MS")]
    pub api_timeout_ms: Option<u64>,
    /// Most characters of a snapshot [default: 40000]
    #[arg(long, value_name = "N")]
    pub max_snapshot_chars: Option<u64>,
    /// The size in tokens past which the conversation begins anew from a summary [default: 40000]
    #[arg(long, value_name = "N")]
    pub max_context_tokens: Option<u64>,
    /// Milliseconds to wait after each action, once the page is quiet [default: 0]
    #[arg(long = "settle-time", value_name = "MS")]
    pub settle_time_ms: Option<u64>,
}

#[derive(Debug, Deserialize)]
pub struct Limits {
    max_cycles: u64,
    budget_cycles: u64,
    max_tokens: u64,
    max_cost_usd: f64,
    max_duration_ms: u64,
    pub max_consecutive_errors: u64,
    pub api_timeout_ms: u64,
    pub max_snapshot_chars: usize,
    pub max_context_tokens: u64,
    pub settle_time_ms: u64,
}

impl Options {
    fn given(&self) -> Map<String, Value> {
        let mut fields = json!(self).as_object().cloned().unwrap_or_default();
        fields.retain(|_, value| !value.is_null());
        fields
    }

    pub fn keys() -> Vec<String> {
        json!(Self::default()).as_object().into_iter().flatten().map(|(key, _)| key.clone()).collect()
    }

    pub fn check(&self) -> std::result::Result<(), String> {
        let is_empty = |(name, value): &(String, Value)| {
            name != "settle_time_ms" && value.as_f64().is_some_and(|number| number <= 0.0)
        };
        match self.given().into_iter().find(is_empty) {
            Some((name, _)) => Err(format!("`{name}` must be more than 0")),
            _ if self.max_cost_usd.is_some_and(|cost| !cost.is_finite()) => {
                Err("`max_cost_usd` must be a number".into())
            }
            _ if self.max_snapshot_chars.is_some_and(|chars| chars < FEWEST_SNAPSHOT_CHARS) => {
                Err(format!("`max_snapshot_chars` cannot be under {FEWEST_SNAPSHOT_CHARS}"))
            }
            _ if self.settle_time_ms > Some(MAX_WAIT_MS) => {
                Err(format!("`settle_time_ms` cannot be over {MAX_WAIT_MS}"))
            }
            _ => Ok(()),
        }
    }

    pub fn limits(&self, configured: &Self, is_person: bool) -> Result<Limits> {
        self.check().map_err(|message| Error::new(ErrorCode::InvalidInput, message))?;
        let own_cycles = [configured.max_cycles, self.max_cycles.filter(|_| is_person)].into_iter().flatten();
        let mut limits = json!({
            "max_cycles": 50, "budget_cycles": own_cycles.fold(100, u64::max), "max_tokens": 500_000, "max_cost_usd": 5.0,
            "max_duration_ms": 600_000, "max_consecutive_errors": 5, "api_timeout_ms": 300_000,
            "max_snapshot_chars": 40_000, "max_context_tokens": 40_000, "settle_time_ms": 0,
        });
        configured.given().into_iter().for_each(|(name, value)| limits[name] = value);
        for (name, value) in self.given() {
            if !is_person && BUDGETS.contains(&name.as_str()) && value.as_f64() > limits[&name].as_f64() {
                let message = format!(
                    "a caller cannot raise `{name}` over {}; the person can, under [agent] in config.toml",
                    limits[&name]
                );
                return Err(Error::new(ErrorCode::NotPermitted, message));
            }
            limits[name] = value;
        }
        serde_json::from_value(limits).context(ErrorCode::InvalidInput, "a limit is out of range")
    }
}

impl Limits {
    pub fn time_left(&self, elapsed: Duration) -> Duration {
        Duration::from_millis(self.max_duration_ms).saturating_sub(elapsed)
    }

    pub fn out_of_time(&self) -> Ending {
        spent(BudgetKind::Time, format!("{} ms", self.max_duration_ms), "--max-duration")
    }

    /// The ending, if no other call may be made. The last one may have taken tokens or cost past their limit.
    pub fn reached(&self, used: &BudgetUsed, elapsed: Duration) -> Option<Ending> {
        // A growing conversation is read from the cache again on every call, which would use this up in a few steps.
        let tokens = used.estimated_tokens.saturating_sub(used.cached_tokens);
        let cycles = self.max_cycles.min(self.budget_cycles);
        Some(match used {
            _ if u64::from(used.cycles) >= cycles => spent(
                BudgetKind::Cycles,
                cycles.to_string(),
                if cycles < self.max_cycles { "--budget-cycles" } else { "--max-cycles" },
            ),
            _ if tokens >= self.max_tokens => spent(BudgetKind::Tokens, self.max_tokens.to_string(), "--max-tokens"),
            _ if used.estimated_cost_usd >= Some(self.max_cost_usd) => {
                spent(BudgetKind::Cost, format!("${}", self.max_cost_usd), "--max-cost")
            }
            _ if self.time_left(elapsed).is_zero() => self.out_of_time(),
            _ => return None,
        })
    }
}

fn spent(budget: BudgetKind, limit: String, flag: &str) -> Ending {
    Ending::gave_up(
        EndReason::BudgetSpent(budget.clone()),
        format!("The {budget} budget of {limit} ran out before the task was done. {flag} raises it."),
    )
}
