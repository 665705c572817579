//! Chooses the model's server, and the API key that may be sent to it.

use std::{collections::BTreeMap, time::Duration};

use reqwest::{Client, RequestBuilder, header::CONTENT_TYPE};
use tabtrace_schema::{REDACTED, drive::is_loopback};
use url::Url;

use super::{anthropic, login::Login};
use crate::base::{
    config::agent::Provider,
    error::{Context, Error, ErrorCode, Result},
    http_client,
};

const DEFAULT_MODEL: &str = "claude-sonnet-5-6";
const CONNECT_DEADLINE: Duration = Duration::from_secs(5);

pub struct Endpoint {
    pub provider: Provider,
    pub base: Url,
    pub key: Option<String>,
}

impl Provider {
    fn prefix(self) -> &'static str {
        if self == Self::Anthropic { "ANTHROPIC" } else { "OPENAI" }
    }

    fn default_base(self) -> &'static str {
        if self == Self::Anthropic { "https://api.anthropic.com/" } else { "https://api.openai.com/v1" }
    }

    pub fn default_model(self) -> Result<String> {
        let none =
            || Error::new(ErrorCode::InvalidInput, "an OpenAI-compatible server has no default model; give --model");
        (self == Self::Anthropic).then(|| DEFAULT_MODEL.into()).ok_or_else(none)
    }
}

impl Endpoint {
    /// The shell's variables take precedence over the stored login. The stored key is used only for the endpoint that
    /// it was stored with.
    pub fn choose(
        provider: Option<Provider>,
        variables: &BTreeMap<String, String>,
        stored: Option<&Login>,
    ) -> Result<Self> {
        let variable = |provider: Provider, name: &str| {
            variables
                .get(&format!("{}_{name}", provider.prefix()))
                .map(|value| value.trim())
                .filter(|value| !value.is_empty())
        };
        let key = |provider| variable(provider, "API_KEY").or(variable(provider, "AUTH_TOKEN"));
        let base = |provider| variable(provider, "BASE_URL");
        // An OpenAI key is often set for other tools, so the key alone must not send pages to OpenAI.
        let in_shell = match key(Provider::Anthropic).or(base(Provider::Anthropic)) {
            Some(_) => Some(Provider::Anthropic),
            None => base(Provider::Openai).map(|_| Provider::Openai),
        };
        let provider = provider.or(in_shell).or(stored.map(|login| login.provider)).unwrap_or(Provider::Anthropic);
        let stored_base = stored
            .filter(|login| login.provider == provider && key(provider).is_none())
            .map(|login| login.base_url.as_str());
        let mut endpoint = Self::at(provider, base(provider).or(stored_base), key(provider).map(String::from))?;
        if endpoint.key.is_none() {
            endpoint.key = stored.filter(|login| login.is_for(&endpoint)).and_then(|login| login.key.clone());
        }
        Ok(endpoint)
    }

    pub fn at(provider: Provider, base: Option<&str>, key: Option<String>) -> Result<Self> {
        let invalid = |message: String| Error::new(ErrorCode::InvalidInput, message);
        let base = Url::parse(base.unwrap_or(provider.default_base()).trim_end_matches('/')).ok();
        let base = base.filter(|url| ["http", "https"].contains(&url.scheme())).ok_or_else(|| {
            invalid(format!(
                "the model's base URL ({}_BASE_URL) must begin with http:// or https://",
                provider.prefix()
            ))
        })?;
        if key.as_ref().is_some_and(|key| !key.bytes().all(|byte| byte.is_ascii_graphic())) {
            return Err(invalid("the model's key holds a space or an unusual character; copy it again".into()));
        }
        Ok(Self { provider, base, key })
    }

    pub fn site(&self) -> String {
        self.base.origin().ascii_serialization()
    }

    /// An error message if the provider's own server has no key. A custom server may not need one.
    pub fn missing_key(&self) -> Option<String> {
        let is_missing = self.key.is_none() && self.base.as_str() == self.provider.default_base();
        is_missing.then(|| {
            format!(
                "There is no key for {}. Run `tabtrace login`, or set {}_API_KEY in the shell.",
                self.site(),
                self.provider.prefix()
            )
        })
    }

    pub(super) fn without_key(&self, text: &str) -> String {
        self.key.as_ref().map_or_else(|| text.to_owned(), |key| text.replace(key, REDACTED))
    }

    pub(super) fn client(&self) -> Result<Client> {
        let builder = match (is_loopback(&self.base), self.base.scheme()) {
            (true, "http") => http_client::loopback_client(),
            (true, _) => http_client::client().no_proxy(),
            (false, _) => http_client::client(),
        };
        builder
            .connect_timeout(CONNECT_DEADLINE)
            .build()
            .context(ErrorCode::Io, "cannot set up HTTPS; install the system's CA certificates")
    }

    pub(super) fn request(&self, client: &Client) -> RequestBuilder {
        let base = self.base.as_str().trim_end_matches('/');
        let request = match self.provider {
            Provider::Anthropic => {
                client.post(format!("{base}/v1/messages")).header("anthropic-version", anthropic::VERSION)
            }
            Provider::Openai => client.post(format!("{base}/chat/completions")),
        };
        self.key.iter().fold(request.header(CONTENT_TYPE, "application/json"), RequestBuilder::bearer_auth)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_goes_only_where_it_belongs() {
        let login = Login {
            provider: Provider::Anthropic,
            base_url: "https://gate.example/".into(),
            key: Some("stored".into()),
            model: None,
        };
        for (shell, base, key) in [
            (vec![], "https://gate.example/", Some("stored")),
            (vec![("ANTHROPIC_BASE_URL", "https://gate.example")], "https://gate.example/", Some("stored")),
            (vec![("ANTHROPIC_BASE_URL", "https://other.example")], "https://other.example/", None),
            (vec![("ANTHROPIC_BASE_URL", "https://gate.example/other")], "https://gate.example/other", None),
            (
                vec![("ANTHROPIC_API_KEY", " own\n"), ("ANTHROPIC_AUTH_TOKEN", "t")],
                "https://api.anthropic.com/",
                Some("own"),
            ),
            (vec![("OPENAI_BASE_URL", "https://gate.example/")], "https://gate.example/", None),
            (vec![("OPENAI_API_KEY", "unrelated"), ("ANTHROPIC_API_KEY", "")], "https://gate.example/", Some("stored")),
        ] {
            let variables = shell.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
            let endpoint = Endpoint::choose(None, &variables, Some(&login)).unwrap();
            assert_eq!((endpoint.base.as_str(), endpoint.key.as_deref()), (base, key), "{shell:?}");
        }
    }
}
