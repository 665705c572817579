//! The address of a remote browser or of a Grid. Services put their key in its user info, its path or its query, so only
//! its host and port are ever shown.

use std::{env, error::Error as _, fmt, iter, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use percent_encoding::percent_decode_str;
use reqwest::Client;
use serde::{Deserialize, Serialize};
use url::{Host, Url};

use crate::base::{
    error::{Context, Error, ErrorCode, Result},
    http_client,
    text::clipped,
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// A shorter part of a path or a query is no key, and hiding it would garble a server's message.
pub(super) const SHORTEST_KEY: usize = 6;
const COMMON_PATH_WORDS: [&str; 3] = ["browser", "devtools", "session"];
pub(super) const HIDDEN: &str = "[hidden]";

/// Serializing gives the whole address, which is for passing it to another of Tabtrace's processes.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Address(Url);

impl Address {
    /// Reads a command's argument: an address with one of these schemes, or `env:NAME` for the one in that variable.
    pub fn from_argument(argument: &str, schemes: &[&str]) -> Result<Self> {
        let invalid = |message: String| Error::new(ErrorCode::InvalidInput, message);
        let text = match argument.strip_prefix("env:") {
            None => argument.to_owned(),
            // The name is not quoted, because `env:$NAME` is an easy mistake, and makes the address the name.
            Some(name) => {
                env::var(name).map_err(|_| invalid("env: names an environment variable that is not set".into()))?
            }
        };
        let url = Url::parse(&text).ok().filter(|url| schemes.contains(&url.scheme()) && url.has_host());
        url.map(Self).ok_or_else(|| {
            let beginnings: Vec<_> = schemes.iter().map(|scheme| format!("{scheme}://")).collect();
            invalid(format!(
                "that is no address; give one that begins with {}, or env:NAME for a variable that holds one",
                beginnings.join(" or ")
            ))
        })
    }

    pub(super) fn from_url(url: Url) -> Self {
        Self(url)
    }

    pub(super) fn url(&self) -> &Url {
        &self.0
    }

    /// The address with `path` added to its own path, and with its user info and query.
    pub(super) fn below(&self, path: &str) -> Url {
        let mut url = self.0.clone();
        url.set_path(&format!("{}/{path}", self.0.path().trim_end_matches('/')));
        url
    }

    /// A client that uses the system's proxy, except for this machine.
    pub(super) fn client(&self) -> Result<Client> {
        let builder = match (is_this_machine(&self.0), is_encrypted(&self.0)) {
            (true, false) => http_client::loopback_client(),
            (true, true) => http_client::client().no_proxy(),
            (false, _) => http_client::client(),
        };
        builder.http1_only().connect_timeout(CONNECT_TIMEOUT).build().context(ErrorCode::Io, "cannot make requests")
    }

    /// Why a request to this address failed. The library's own message would quote the address.
    pub(super) fn describe(&self, error: reqwest::Error) -> String {
        let error = error.without_url();
        let cause = iter::successors(error.source(), |cause| (*cause).source()).last();
        self.without_key(&cause.map_or_else(|| error.to_string(), ToString::to_string))
    }

    /// Makes a server's words fit for a message. Servers quote the addresses and the keys that they refuse.
    pub(super) fn without_key(&self, text: &str) -> String {
        let Self(url) = self;
        let decoded = |part: &str| percent_decode_str(part).decode_utf8_lossy().into_owned();
        let (user, password) = (url.username(), url.password().unwrap_or_default());
        let path_parts = url.path().split('/').filter(|part| !COMMON_PATH_WORDS.contains(part));
        let query_parts = url.query().unwrap_or_default().split('&');
        let query_values = query_parts.map(|pair| pair.split_once('=').map_or(pair, |(_, value)| value));
        let parts = path_parts.chain(query_values).chain([user]).filter(|part| part.len() >= SHORTEST_KEY);
        let mut keys: Vec<_> = parts.chain([password]).flat_map(|part| [part.to_owned(), decoded(part)]).collect();
        if !user.is_empty() || !password.is_empty() {
            keys.push(BASE64_STANDARD.encode(format!("{}:{}", decoded(user), decoded(password))));
        }
        keys.retain(|key| !key.is_empty());
        keys.sort_by_key(|key| std::cmp::Reverse(key.len()));
        clipped(&keys.iter().fold(text.to_owned(), |text, key| text.replace(key, HIDDEN)), 300)
    }
}

pub(super) fn is_encrypted(url: &Url) -> bool {
    matches!(url.scheme(), "https" | "wss")
}

pub(super) fn is_this_machine(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback() || address.is_unspecified(),
        None => false,
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.0.host_str().unwrap_or_default())?;
        self.0.port().map_or(Ok(()), |port| write!(formatter, ":{port}"))
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl From<Address> for String {
    fn from(address: Address) -> Self {
        address.0.into()
    }
}

impl TryFrom<String> for Address {
    type Error = url::ParseError;

    fn try_from(text: String) -> std::result::Result<Self, Self::Error> {
        text.parse().map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WITH_KEYS: &str =
        "wss://KEY-user:KEY%2Fpass@farm.example:8443/devtools/KEY-path?apiKey=KEY%2Bquery&KEY-bare&v=1";

    #[test]
    fn only_the_host_and_the_port_are_shown() {
        let address = Address::from_argument(WITH_KEYS, &["wss"]).unwrap();
        assert_eq!(format!("{address} {address:?}"), "farm.example:8443 farm.example:8443");
    }

    #[test]
    fn a_servers_words_lose_each_key_in_each_spelling() {
        let address = Address::from_argument(WITH_KEYS, &["wss"]).unwrap();
        let header = BASE64_STANDARD.encode("KEY-user:KEY/pass");
        let said = address.without_key(&format!("No {WITH_KEYS},\nKEY/pass, KEY+query, Basic {header}, version 1"));
        assert_eq!(
            said,
            "No wss://[hidden]:[hidden]@farm.example:8443/devtools/[hidden]?apiKey=[hidden]&[hidden]&v=1, \
             [hidden], [hidden], Basic [hidden], version 1"
        );
    }

    #[test]
    fn a_refused_argument_is_not_quoted() {
        for argument in ["KEY:KEY@host:9222", "ftp://host/?KEY", "http://host:KEY/", "env:ws://host/?KEY=1", "env:", ""]
        {
            let error = Address::from_argument(argument, &["http", "ws"]).unwrap_err();
            assert!(error.code == ErrorCode::InvalidInput && !error.message.to_uppercase().contains("KEY"), "{error}");
        }
    }
}
