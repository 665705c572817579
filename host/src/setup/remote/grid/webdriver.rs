//! WebDriver requests to a Grid. They go only to the address that the user gave, never to one that the Grid names.

use std::time::Duration;

use reqwest::{Client, Method, StatusCode, header::CONTENT_TYPE};
use serde_json::Value;

use crate::{
    base::error::{Error, ErrorCode, Result},
    setup::remote::address::{Address, HIDDEN},
};

/// A download comes as a zip in base64, which is a third longer than the largest file.
const LONGEST_REPLY: usize = 2 * super::files::MAX_FILE_BYTES as usize;

#[derive(Clone)]
pub struct WebDriver {
    pub address: Address,
    client: Client,
    /// The texts to hide in the Grid's messages, besides those of the address.
    keys: Vec<String>,
}

impl WebDriver {
    pub fn new(address: &Address, keys: Vec<String>) -> Result<Self> {
        Ok(Self { address: address.clone(), client: address.client()?, keys })
    }

    /// Returns the reply's `value`. `purpose` completes "The Grid did not …" in an error.
    pub async fn call(
        &self,
        method: Method,
        path: &str,
        body: Option<Value>,
        wait: Duration,
        purpose: &str,
    ) -> Result<Value> {
        let Self { address, client, keys } = self;
        let failed = |code, cause: &str| Error::new(code, format!("the Grid at {address} did not {purpose}: {cause}"));
        let lost = |error: reqwest::Error| match error.is_timeout() && !error.is_connect() {
            true => failed(ErrorCode::Timeout, &format!("no answer came within {} s", wait.as_secs())),
            false => failed(ErrorCode::NoBrowser, &address.describe(error)),
        };
        let mut request = client.request(method, address.below(path)).timeout(wait);
        if let Some(body) = body {
            // The Grid refuses JSON that does not name its charset.
            request = request.header(CONTENT_TYPE, "application/json; charset=utf-8").body(body.to_string());
        }
        let mut response = request.send().await.map_err(lost)?;
        let (status, mut bytes) = (response.status(), Vec::new());
        while let Some(chunk) = response.chunk().await.map_err(lost)? {
            bytes.extend(chunk);
            if bytes.len() > LONGEST_REPLY {
                return Err(failed(ErrorCode::TooLarge, "its answer is too long"));
            }
        }
        let value =
            serde_json::from_slice(&bytes).ok().and_then(|mut reply: Value| Some(reply.get_mut("value")?.take()));
        match (status, value) {
            (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, _) => Err(failed(
                ErrorCode::Unauthorized,
                &format!("it answered {status}. Give the user and the password as in http://USER:PASSWORD@{address}"),
            )),
            (status, Some(value)) if status.is_success() => Ok(value),
            (_, Some(error)) if error["message"].is_string() => {
                let cause = cause_in(error["message"].as_str().unwrap_or_default()).to_owned();
                let cause = keys.iter().fold(cause, |cause, key| cause.replace(key, HIDDEN));
                Err(failed(ErrorCode::BrowserFailed, &address.without_key(&cause)))
            }
            // A proxy answers so when it cannot reach the Grid.
            _ if status.is_server_error() => Err(failed(ErrorCode::NoBrowser, &format!("it answered {status}"))),
            _ => {
                Err(failed(ErrorCode::BrowserFailed, &format!("it answered {status}, and not as a Selenium Grid does")))
            }
        }
    }
}

/// Selenium appends its build, its host and the whole request to each message.
fn cause_in(message: &str) -> &str {
    let end = ["\nHost info:", "\nBuild info:"].into_iter().filter_map(|appendix| message.find(appendix)).min();
    message[..end.unwrap_or(message.len())].trim()
}
