//! The safety options that every kind of run takes.

use std::env;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::drive::{RunPolicy, Secret, complete_url};
use tabtrace_wasm::driver::origin_of;

use crate::{
    base::error::{Error, ErrorCode, Result},
    runs::call::Call,
};

const MAX_ENTRIES: usize = 50;
const MAX_PATTERN_BYTES: usize = 1000;
const MAX_SECRET_BYTES: usize = 1000;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
#[command(next_help_heading = "Safety")]
pub struct RunOptions {
    /// Another origin that the run may use without asking
    #[arg(long, value_name = "ORIGIN")]
    pub allow: Vec<String>,
    /// A regular expression for URLs that the run may not load
    #[arg(long, value_name = "REGEX")]
    pub block: Vec<String>,
    /// Refuse all input except hovering and scrolling
    #[arg(long)]
    pub read_only: bool,
    /// Approve in advance other origins, and steps that look like paying, deleting or sending
    #[arg(long)]
    pub yes: bool,
    /// Let the run type a variable's value as {{NAME}}, only at ORIGIN or else at the first origin
    // Only the command line reads the variable, and the value travels in `Shell`.
    #[arg(long, value_name = "NAME=ENV_VAR[@ORIGIN]")]
    #[serde(skip)]
    pub secret: Vec<String>,
    /// Also record a video
    #[arg(long, help_heading = "Options")]
    pub video: bool,
}

impl RunOptions {
    /// Returns the start URL, completed with a scheme if it had none, and the policy that the worker enforces.
    pub(super) fn run_policy(&self, call: &Call, url: Option<&str>) -> Result<(Option<String>, RunPolicy)> {
        if self.allow.len().max(self.block.len()) > MAX_ENTRIES
            || self.block.iter().any(|text| text.len() > MAX_PATTERN_BYTES)
        {
            return Err(invalid(format!(
                "a run takes up to {MAX_ENTRIES} origins, and as many patterns of {MAX_PATTERN_BYTES} bytes"
            )));
        }
        for text in &self.block {
            RunPolicy::pattern(text)
                .map_err(|error| invalid(format!("--block {text:?} is no regular expression: {error}")))?;
        }
        let url = url.map(complete_url).transpose()?;
        let first = url.as_deref().and_then(origin_of);
        let mut secrets = call.shell.as_ref().map(|shell| shell.secrets.clone()).unwrap_or_default();
        secrets.iter_mut().for_each(|secret| secret.origin = secret.origin.take().or(first.clone()));
        let origins = self.allow.iter().map(|text| origin(text)).chain(first.map(Ok)).collect::<Result<_>>()?;
        Ok((url.clone(), RunPolicy { origins, first_url: url, blocked: self.block.clone(), secrets }))
    }
}

/// Reads each `NAME=ENV_VAR[@ORIGIN]` in this process's environment.
pub fn read_secrets(arguments: &[String]) -> Result<Vec<Secret>> {
    let is_name = |text: &str| !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let mut secrets: Vec<Secret> = Vec::new();
    for argument in arguments {
        // The error does not quote the argument, which may be the secret's value by mistake.
        let misformed = || {
            invalid(
                "write --secret as NAME=ENV_VAR or NAME=ENV_VAR@ORIGIN, with the variable's name and not its value"
                    .into(),
            )
        };
        let (name, source) = argument.split_once('=').ok_or_else(misformed)?;
        let (variable, at) = source.split_once('@').map_or((source, None), |(variable, at)| (variable, Some(at)));
        if !is_name(name) || !is_name(variable) {
            return Err(misformed());
        }
        let value = env::var(variable).ok().filter(|value| (1..=MAX_SECRET_BYTES).contains(&value.len())).ok_or_else(|| {
            invalid(format!("the variable of the secret {name} is not set, is empty, or has over {MAX_SECRET_BYTES} bytes; export it, and give its name"))
        })?;
        if secrets.iter().any(|secret| secret.name == name) {
            return Err(invalid(format!("the secret {name} is given twice")));
        }
        secrets.push(Secret { name: name.into(), value, origin: at.map(origin).transpose()? });
    }
    Ok(secrets)
}

fn origin(text: &str) -> Result<String> {
    let origin = complete_url(text).ok().filter(|_| !text.contains('*')).and_then(|url| origin_of(&url));
    origin.ok_or_else(|| invalid(format!("{text:?} is no origin; write one such as https://shop.example")))
}

fn invalid(message: String) -> Error {
    Error::new(ErrorCode::InvalidInput, message)
}
