//! The options that replays and skills share: a dry run, and another address to run at.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::{
    EndReason, Target,
    drive::{Secret, complete_url},
};
use tabtrace_wasm::driver::origin_of;

use crate::{
    base::{
        error::{Error, ErrorCode, Result},
        text::count,
    },
    runs::lifecycle::{Ending, Outcome},
    traces::plan::{Destination, Gesture, ReplayAction, ReplayPlan, Text},
};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
pub struct RepeatOptions {
    /// Stop before the first step that writes
    ///
    /// The result shows what that step would do.
    #[arg(long)]
    pub dry_run: bool,
    /// Run at this origin
    ///
    /// It takes the place of the recorded one. For example, https://staging.shop.example.
    #[arg(long, value_name = "URL")]
    pub base_url: Option<String>,
}

/// How a dry run ends. `left` has the words of each step that it did not do, and `request` is what the first would send.
pub fn dry_run_ending(done: usize, left: &[String], request: Option<&str>) -> Ending {
    let did = format!("Dry run: did {}", count(done as u64, "step"));
    let summary = match left {
        [] => format!("{did}, of which none writes."),
        [next, later @ ..] => {
            let request = request.map(|request| format!(", which sends {request}")).unwrap_or_default();
            let later: String = later.iter().map(|words| format!(" Then: {words}.")).collect();
            format!("{did}, and stopped before the first write. Next: {next}{request}.{later}")
        }
    };
    Ending::new(Outcome::Done, EndReason::DryRun, summary)
}

/// Moves URLs from the origin at which a recording began to another.
pub struct Rebase {
    from: String,
    to: String,
}

impl Rebase {
    /// Returns `None` if the run stays at the recorded origin.
    pub fn new(base_url: Option<&str>, first_url: &str) -> Result<Option<Self>> {
        let Some(given) = base_url else { return Ok(None) };
        let invalid = |message: String| Error::new(ErrorCode::InvalidInput, message);
        let from = origin_of(first_url)
            .ok_or_else(|| invalid("--base-url needs a recording that begins at a web address".into()))?;
        let url = complete_url(given).ok().and_then(|url| url::Url::parse(&url).ok());
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https") && url.username().is_empty());
        let url = url.ok_or_else(|| {
            invalid("--base-url is no web address; write one such as https://staging.shop.example".into())
        })?;
        let to = url.origin().ascii_serialization();
        if !first_url.get(from.len()..).unwrap_or_default().starts_with(url.path().trim_end_matches('/')) {
            return Err(invalid(format!(
                "--base-url changes only the origin, and the recorded paths do not begin with {}; give {to}",
                url.path()
            )));
        }
        Ok((from != to).then_some(Self { from, to }))
    }

    pub fn url(&self, url: &mut String) {
        if origin_of(url).as_ref() == Some(&self.from) && url.starts_with(&self.from) {
            url.replace_range(..self.from.len(), &self.to);
        }
    }

    pub fn target(&self, target: &mut Target) {
        target
            .frames
            .iter_mut()
            .map(|frame| &mut frame.url)
            .chain(target.attributes.values_mut())
            .for_each(|url| self.url(url));
        target.selector = target.selector.replace(&format!("\"{}/", self.from), &format!("\"{}/", self.to));
    }

    pub fn origins(&self, origins: &mut std::collections::BTreeSet<String>) {
        if origins.remove(&self.from) {
            origins.insert(self.to.clone());
        }
    }

    pub fn plan(&self, plan: &mut ReplayPlan) {
        self.url(&mut plan.end.url);
        for step in &mut plan.steps {
            step.at.iter_mut().chain(&mut step.effects.arrival).for_each(|url| self.url(url));
            step.effects.requests.iter_mut().for_each(|request| self.url(&mut request.url));
            step.hover_first.iter_mut().for_each(|target| self.target(target));
            self.origins(&mut step.effects.origins);
            match &mut step.act {
                ReplayAction::Navigate(Text::Plain(url)) | ReplayAction::Traverse { to: Some(url), .. } => {
                    self.url(url)
                }
                ReplayAction::On(target, gesture) => {
                    self.target(target);
                    if let Gesture::Drag { to: Destination::Element(target, _), .. } = gesture {
                        self.target(target);
                    }
                }
                _ => {}
            }
        }
    }

    /// A secret is typed only at its recorded origin, unless the user has named the new one for it.
    pub fn require_origins_of(&self, secrets: &[Secret]) -> Result<()> {
        let Some(Secret { name, .. }) = secrets.iter().find(|secret| secret.origin.as_ref() == Some(&self.from)) else {
            return Ok(());
        };
        let Self { from, to } = self;
        let message =
            format!("the secret {name} belongs to {from}; to type it at {to}, give --secret {name}=ENV_VAR@{to}");
        Err(Error::new(ErrorCode::InvalidInput, message))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_recorded_origin_moves() {
        let rebase = |base| Rebase::new(Some(base), "https://shop.test/admin/orders");
        let staging = rebase("https://staging.test:8443/admin/").unwrap().unwrap();
        for (url, moved) in [
            ("https://shop.test/a?next=https://shop.test/", "https://staging.test:8443/a?next=https://shop.test/"),
            ("https://shop.test.evil.test/", "https://shop.test.evil.test/"),
            ("https://shop.test:444/", "https://shop.test:444/"),
        ] {
            let mut url = url.to_owned();
            staging.url(&mut url);
            assert_eq!(url, moved);
        }
        assert!(rebase("https://shop.test").unwrap().is_none());
        assert!(
            ["https://staging.test/other", "ftp://staging.test", "https://me@staging.test"]
                .into_iter()
                .all(|base| rebase(base).is_err())
        );
    }
}
