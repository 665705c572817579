//! The `token` command, which prints the bearer token for REST, or the URL for CDP clients.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Command, Effect, HelpSection, Spec};
use crate::{
    base::error::{Error, ErrorCode, Result},
    daemon::http,
    runs::call::Call,
};

/// Print the bearer token that every REST call needs
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
pub struct Token {
    /// Print the URL for Playwright, Puppeteer or another CDP client, including the token
    #[arg(long)]
    cdp: bool,
    /// The browser profile, where several are connected
    #[arg(from_global)]
    profile: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct TokenOutput {
    pub token: String,
    pub url: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cdp_url: Option<String>,
}

impl Command for Token {
    const SPEC: Spec = Spec { name: "token", route: None, effect: Effect::Read, example: "--json" };
    const SECTION: HelpSection = HelpSection::Connect;
    type Output = TokenOutput;

    /// Fails if another program has the port, because a script would then send the token to that program.
    async fn run(self, call: &Call) -> Result<TokenOutput> {
        if self.profile.is_some() && !self.cdp {
            let message = "the token is not tied to a profile; leave out --profile, or add --cdp";
            return Err(Error::new(ErrorCode::InvalidInput, message));
        }
        let access = http::listen(&call.daemon)?;
        let cdp_url = self.cdp.then(|| access.cdp_url(self.profile.as_deref()));
        Ok(TokenOutput { url: access.url(), token: access.token, cdp_url })
    }

    fn render(output: &TokenOutput) -> String {
        output.cdp_url.as_ref().unwrap_or(&output.token).clone()
    }
}
