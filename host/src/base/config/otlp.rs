//! `[otlp]` in `config.toml`: the OpenTelemetry endpoint to which the daemon sends runs, and its headers.
//!
//! The headers usually hold a key. So the file only says where to find them, and no error quotes them.

use std::{
    env,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use percent_encoding::percent_decode_str;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde::Deserialize;
use url::Url;

use super::invalid;
use crate::base::error::Result;

const TRACES_PATH: &str = "/v1/traces";
const MAX_HEADERS_BYTES: u64 = 64 << 10;

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    endpoint: String,
    pub send: Selection,
    /// Whether the spans carry the texts of pages and of the model.
    pub content: bool,
    /// A file with a line `name: value` for each header.
    headers_file: Option<PathBuf>,
    /// An environment variable of the daemon, in the form of `OTEL_EXPORTER_OTLP_HEADERS`.
    headers_variable: Option<String>,
}

/// Which recordings are sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Selection {
    #[default]
    Runs,
    All,
}

impl Settings {
    /// The URL that spans are posted to, or `None` if nothing is to be sent.
    pub fn url(&self) -> Option<Url> {
        let mut url = Url::parse(&self.endpoint).ok()?;
        if url.path() == "/" {
            url.set_path(TRACES_PATH);
        }
        Some(url)
    }

    pub fn has_headers(&self) -> bool {
        self.headers_file.is_some() || self.headers_variable.is_some()
    }

    pub fn check(&self) -> Result<()> {
        let url = self.url().filter(|url| ["http", "https"].contains(&url.scheme()));
        let is_name =
            |name: &String| !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let mistake = if url.is_none() && !self.endpoint.is_empty() {
            "`endpoint` must be the http:// or https:// address of an OTLP/HTTP receiver, such as http://127.0.0.1:4318"
        } else if url.is_some_and(|url| !url.username().is_empty() || url.password().is_some()) {
            "`endpoint` holds a user name or a password; give it as an `authorization` header in `headers_file`"
        } else if self.headers_file.as_ref().is_some_and(|path| !path.is_absolute()) {
            "`headers_file` must be a whole path"
        } else if self.headers_variable.as_ref().is_some_and(|name| !is_name(name)) {
            "`headers_variable` must be the name of a variable, such as OTEL_EXPORTER_OTLP_HEADERS, and not its value"
        } else {
            return Ok(());
        };
        Err(invalid(format!("under [otlp], {mistake}")))
    }

    /// Reads the headers anew, so that a changed key needs no restart.
    pub fn headers(&self) -> Result<HeaderMap> {
        let mut headers = HeaderMap::new();
        if let Some(name) = &self.headers_variable {
            let text = env::var(name).ok().filter(|text| !text.trim().is_empty()).ok_or_else(|| {
                invalid(
                    "the variable that `headers_variable` names is not set for the daemon; run `tabtrace shutdown` and \
                     then any command in a shell that has it, or use `headers_file`",
                )
            })?;
            let mistake = || invalid("the variable that `headers_variable` names must hold `name=value,name=value`");
            headers.extend(headers_of_variable(&text).ok_or_else(mistake)?);
        }
        if let Some(path) = &self.headers_file {
            headers.extend(headers_of_file(path)?);
        }
        Ok(headers)
    }
}

/// <https://opentelemetry.io/docs/specs/otel/protocol/exporter/#specifying-headers-via-environment-variables>
fn headers_of_variable(text: &str) -> Option<HeaderMap> {
    let pair = |pair: &str| {
        let (name, value) = pair.split_once('=')?;
        header(name, &percent_decode_str(value).decode_utf8().ok()?)
    };
    text.split(',').filter(|pair| !pair.trim().is_empty()).map(pair).collect()
}

fn headers_of_file(path: &Path) -> Result<HeaderMap> {
    // Opening a pipe would wait for its writer.
    if !path.is_file() {
        return Err(invalid(format!("`headers_file` names {}, which is no file", path.display())));
    }
    let mut text = String::new();
    let read = File::open(path).and_then(|file| file.take(MAX_HEADERS_BYTES).read_to_string(&mut text));
    read.map_err(|error| invalid(format!("cannot read {}: {error}", path.display())))?;
    let lines = text.trim_start_matches('\u{feff}').lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
    let pair = |(line, number): (&str, u32)| {
        let header = line.split_once(':').and_then(|(name, value)| header(name, value));
        header.ok_or_else(|| invalid(format!("line {number} of {} must be `name: value`", path.display())))
    };
    lines.map(pair).collect()
}

fn header(name: &str, value: &str) -> Option<(HeaderName, HeaderValue)> {
    let mut value = HeaderValue::try_from(value.trim()).ok()?;
    value.set_sensitive(true);
    Some((HeaderName::try_from(name.trim()).ok()?, value))
}

#[cfg(test)]
mod tests {
    use super::{super::Config, *};

    #[test]
    fn an_address_without_a_path_gets_that_of_traces() {
        let url = |text: &str| Config::parse(text).unwrap().otlp.url().map(String::from);
        assert_eq!(url("[otlp]\nendpoint = 'http://localhost:4318'").unwrap(), "http://localhost:4318/v1/traces");
        assert_eq!(url("[otlp]\nendpoint = 'https://a.example/otel'").unwrap(), "https://a.example/otel");
        assert_eq!([url(""), url("[otlp]\nendpoint = ''\ncontent = true")], [None, None]);
    }

    #[test]
    fn a_mistake_is_named_and_no_key_is_quoted() {
        for (line, remedy) in [
            ("endpoint = 'localhost:4318/k3y'", "http://127.0.0.1:4318"),
            ("endpoint = 'https://me:k3y@a.example'", "headers_file"),
            ("headers = { authorization = 'k3y' }", "headers_file"),
            ("headers_file = 'authorization: k3y'", "whole path"),
            ("headers_variable = 'authorization=k3y'", "not its value"),
            ("send = 'some'", "`runs` or `all`"),
            ("content = 1", "boolean"),
        ] {
            let message = Config::parse(&format!("[otlp]\n{line}")).unwrap_err().message;
            assert!(message.contains("[otlp]") && message.contains(remedy) && !message.contains("k3y"), "{message}");
        }
    }

    #[test]
    fn headers_are_read_from_a_variable_and_from_a_file() {
        let headers = headers_of_variable("Authorization=Basic%20a+b==, x-team = 7,").unwrap();
        assert_eq!([&headers["authorization"], &headers["x-team"]], ["Basic a+b==", "7"]);
        assert_eq!(headers_of_variable("k3y"), None);

        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("headers");
        assert!(headers_of_file(&path).unwrap_err().message.contains("no file"));
        std::fs::write(&path, "\u{feff}Authorization: Bearer a:b\r\n\r\n").unwrap();
        assert_eq!(headers_of_file(&path).unwrap()["authorization"], "Bearer a:b");
        std::fs::write(&path, "a: b\nthe-k3y").unwrap();
        let message = headers_of_file(&path).unwrap_err().message;
        assert!(message.starts_with("line 2") && !message.contains("the-k3y"), "{message}");
    }
}
