//! The user's settings, from `config.toml` in the home. The file is read each time it is needed, so a change takes
//! effect without a restart.
//!
//! This file parses the top-level keys and `[privacy]`. `agent`, `otlp`, `policy`, `prices` and `scripts` each define
//! the section of the same name.

pub mod agent;
pub mod otlp;
pub mod policy;
pub mod prices;
pub mod scripts;

use std::{
    env, fs,
    io::{self, Read},
};

use serde::de::DeserializeOwned;
use tabtrace_schema::{PrivacyList, PrivacyRules, PrivacyWarning};
use toml::{Table, Value};
use url::{Host, Url};

use crate::base::{
    config::{agent::Options, policy::Policy, prices::Prices},
    error::{Context, Error, ErrorCode, Result},
    home::Home,
};

pub const FILE: &str = "config.toml";
pub const STREAM_VARIABLE: &str = "TABTRACE_STREAM_URL";
pub const PORT_VARIABLE: &str = "TABTRACE_PORT";
const DEFAULT_PORT: u16 = 3456;
pub const DEFAULT_STORAGE_MB: u64 = 5000;
const MAX_BYTES: u64 = 1024 * 1024;

#[derive(Debug, Default, PartialEq)]
pub struct Config {
    pub port: Option<u16>,
    pub stream_url: Option<Url>,
    pub max_storage_mb: Option<u64>,
    pub privacy: PrivacyRules,
    pub policy: Policy,
    pub agent: Options,
    pub prices: Prices,
    pub scripts: scripts::Settings,
    pub otlp: otlp::Settings,
}

impl Config {
    pub fn load(home: &Home) -> Result<Self> {
        let path = home.path().join(FILE);
        let mut text = String::new();
        match fs::File::open(&path).and_then(|file| file.take(MAX_BYTES + 1).read_to_string(&mut text)) {
            Ok(length) if length as u64 > MAX_BYTES => Err(invalid("it is longer than the limit of 1 MiB; shorten it")),
            Ok(_) => Self::parse(&text),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                Err(invalid("it is not UTF-8; save it as UTF-8"))
            }
            Err(error) => Err(invalid(format!("it cannot be read: {error}"))),
        }
        .context(ErrorCode::InvalidConfig, path.display())
    }

    /// Unknown keys are errors. If a misspelt privacy rule were ignored, secrets would be recorded without any warning.
    fn parse(text: &str) -> Result<Self> {
        let table: Table = text.parse().context(ErrorCode::InvalidConfig, "mend its syntax")?;
        let mut config = Self::default();
        for (key, value) in table {
            match key.as_str() {
                "port" => config.port = Some(read(&key, value, "3456")?),
                "stream_url" => {
                    let url: String = read(&key, value, "\"http://127.0.0.1:8080/events\"")?;
                    config.stream_url = (!url.is_empty()).then(|| loopback_url(&key, &url)).transpose()?;
                }
                "max_storage_mb" => match read(&key, value, "5000")? {
                    0 => return Err(invalid("`max_storage_mb` cannot be 0; give the budget in MB, such as 5000")),
                    megabytes => config.max_storage_mb = Some(megabytes),
                },
                "privacy" => config.privacy = privacy(value)?,
                "policy" => {
                    config.policy = section("policy", value)?;
                    config.policy.check().map_err(invalid)?;
                }
                "scripts" => config.scripts = section("scripts", value)?,
                "otlp" => {
                    config.otlp = section("otlp", value)?;
                    config.otlp.check()?;
                }
                "agent" => {
                    let known = Options::keys();
                    if let Some(key) = value.as_table().and_then(|table| table.keys().find(|key| !known.contains(key)))
                    {
                        return Err(invalid(format!("unknown key `agent.{key}`; write one of {}", known.join(", "))));
                    }
                    config.agent = section("agent", value)?;
                    config.agent.check().map_err(|message| invalid(format!("under [agent], {message}")))?;
                }
                "prices" => {
                    config.prices = section("prices", value)?;
                    config.prices.check().map_err(invalid)?;
                }
                _ => {
                    return Err(invalid(format!(
                        "unknown key `{key}`; write `port`, `stream_url`, `max_storage_mb`, a key under [policy], [scripts], [agent], [prices] or [otlp], or {PRIVACY_KEYS}"
                    )));
                }
            }
        }
        Ok(config)
    }

    /// Returns a warning for each entry under `[privacy]` that can never match.
    pub fn warnings(&self) -> Vec<String> {
        let line = |PrivacyWarning { list, message }| format!("{FILE}, privacy.{}: {message}", list.key());
        self.privacy.warnings().into_iter().map(line).collect()
    }

    /// Returns the port of the HTTP server, where 0 means any free port. `TABTRACE_PORT` overrides the file.
    pub fn port(home: &Home) -> Result<u16> {
        let Some(text) = port_variable() else { return Ok(Self::load(home)?.port.unwrap_or(DEFAULT_PORT)) };
        text.trim().parse().map_err(|_| {
            invalid(format!("{PORT_VARIABLE} is {text:?}; run `tabtrace shutdown` and set it to a number up to 65535"))
        })
    }

    /// Returns the URL that events are posted to. `variable` is the value of `TABTRACE_STREAM_URL`, which overrides the
    /// file.
    pub fn stream_target(home: &Home, variable: Option<&str>) -> Result<Option<Url>> {
        match variable {
            Some(url) => loopback_url(STREAM_VARIABLE, url).map(Some),
            None => Ok(Self::load(home)?.stream_url),
        }
    }
}

pub fn port_variable() -> Option<String> {
    env::var(PORT_VARIABLE).ok().filter(|port| !port.is_empty())
}

pub fn stream_variable() -> Option<String> {
    env::var(STREAM_VARIABLE).ok().filter(|url| !url.is_empty())
}

const PRIVACY_KEYS: &str =
    "under [privacy] `secret_selectors`, `not_secret_selectors`, `secret_sites` or `excluded_sites`";

fn privacy(section: Value) -> Result<PrivacyRules> {
    let Value::Table(table) = section else { return Err(invalid("`privacy` must be a section; write [privacy]")) };
    let mut rules = PrivacyRules::default();
    for (key, value) in table {
        let name = format!("privacy.{key}");
        match key.as_str() {
            "secret_selectors" => rules.secret_selectors = read(&name, value, "[\"#salary\", \".iban\"]")?,
            "not_secret_selectors" => rules.not_secret_selectors = read(&name, value, "[\"#tag-token\"]")?,
            "secret_sites" => rules.secret_sites = read(&name, value, "[\"mail.example\"]")?,
            "excluded_sites" => rules.excluded_sites = read(&name, value, "[\"bank.example\"]")?,
            "port" | "stream_url" | "max_storage_mb" => {
                return Err(invalid(format!("`{key}` stands under [privacy]; move it to the top of the file")));
            }
            _ => return Err(invalid(format!("unknown key `{name}`; write {PRIVACY_KEYS}"))),
        }
    }
    for list in PrivacyList::ALL {
        if rules.entries(list).iter().any(|entry| entry.trim().is_empty()) {
            return Err(invalid(format!("`privacy.{}` holds an empty entry; fill it in or remove it", list.key())));
        }
    }
    Ok(rules)
}

fn section<T: DeserializeOwned>(name: &str, value: Value) -> Result<T> {
    serde_path_to_error::deserialize(value)
        .map_err(|error| invalid(format!("under [{name}], `{}`: {}", error.path(), error.inner().message())))
}

fn read<T: DeserializeOwned>(key: &str, value: Value, example: &str) -> Result<T> {
    value.try_into().map_err(|error| invalid(format!("`{key}`: {}. A good value is {example}", error.message())))
}

fn loopback_url(setting: &str, text: &str) -> Result<Url> {
    let on_loopback = |url: &Url| match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    Url::parse(text).ok().filter(|url| url.scheme() == "http" && on_loopback(url)).ok_or_else(|| {
        invalid(format!("`{setting}` must be an http:// address on this machine, such as http://127.0.0.1:8080/events"))
    })
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::InvalidConfig, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_saved_on_windows_reads_like_a_clean_one() {
        let clean = "stream_url = \"http://localhost:9/e\"\n[privacy]\nexcluded_sites = [\"bank.example\"]\n";
        let config = Config::parse(clean).unwrap();
        assert!(config.privacy.is_excluded("https://login.bank.example/"));
        assert_eq!(config.stream_url.as_ref().unwrap().as_str(), "http://localhost:9/e");
        assert_eq!(Config::parse(&format!("\u{feff}{}", clean.replace('\n', "\r\n"))).unwrap(), config);
    }

    #[test]
    fn a_mistake_is_named_with_its_remedy() {
        for (text, key, remedy) in [
            ("[privacy]\nexclude_sites = []", "privacy.exclude_sites", "`excluded_sites`"),
            ("[privcy]\nexcluded_sites = []", "privcy", "[privacy]"),
            ("excluded_sites = []", "excluded_sites", "[privacy]"),
            ("[privacy]\nstream_url = ''", "stream_url", "top of the file"),
            ("[privacy]\nmax_storage_mb = 9", "max_storage_mb", "top of the file"),
            ("port = 70000", "port", "3456"),
            ("[policy]\nreadonly = true", "readonly", "`read_only`"),
            ("[policy]\nblocked_urls = ['my bank']", "blocked_urls", "is not a pattern"),
            ("[policy]\nupload_folders = ['uploads']", "upload_folders", "whole path"),
            ("[agent]\nmax_cost = 1", "agent.max_cost", "max_cost_usd"),
            ("[agent]\nmax_cycles = 0", "max_cycles", "more than 0"),
            ("[prices.local]\ninput = 1", "local", "output"),
            ("[prices.local]\ninput = -1\noutput = 0", "local", "0 or more"),
            ("max_storage_mb = 0", "max_storage_mb", "5000"),
            ("max_storage_mb = '2 GB'", "max_storage_mb", "5000"),
            ("[privacy]\nsecret_sites = 'a.example'", "privacy.secret_sites", "[\"mail.example\"]"),
            ("[privacy]\nexcluded_sites = ['my bank']", "privacy.excluded_sites", "is not a site"),
            ("[privacy]\nsecret_selectors = [' ']", "privacy.secret_selectors", "remove it"),
            ("[privacy]\nnot_secret_selectors = ['']", "privacy.not_secret_selectors", "remove it"),
            ("[privacy]\nexcluded_sites = [bank.example]", "line 2", "syntax"),
        ] {
            let message = Config::parse(text).unwrap_err().message;
            assert!(message.contains(key) && message.contains(remedy), "{text}: {message}");
        }
    }

    #[test]
    fn only_this_machine_can_be_streamed_to() {
        for url in ["http://127.0.0.1:8/a", "http://[::1]:8", "http://LOCALHOST/"] {
            assert!(loopback_url("stream_url", url).is_ok(), "{url}");
        }
        for url in ["http://localhost.example/", "http://127.0.0.1@a.example/", "ftp://localhost/", "localhost:8"] {
            assert!(loopback_url("stream_url", url).is_err(), "{url}");
        }
    }
}
