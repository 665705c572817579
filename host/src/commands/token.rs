//! The key to the REST routes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Call, Command, Effect, Spec};
use crate::{api::http, error::Result};

/// Print the bearer token that every REST call needs
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct Token {}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct TokenOutput {
    pub token: String,
    pub url: String,
}

impl Command for Token {
    const SPEC: Spec = Spec { name: "token", route: None, effect: Effect::Read, example: "--json" };
    type Output = TokenOutput;

    /// Fails while the port is another program's, to which a script would go on to send the token.
    async fn run(self, call: &Call) -> Result<TokenOutput> {
        let access = http::listen(&call.daemon)?;
        Ok(TokenOutput { url: access.url(), token: access.token })
    }

    fn render(output: &TokenOutput) -> String {
        output.token.clone()
    }
}
