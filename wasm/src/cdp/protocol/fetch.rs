use serde::Serialize;

use super::Ignored;
use crate::cdp::RequestPattern;

request!("Fetch.enable" => Enable { patterns: Vec<RequestPattern> } -> Ignored);
request!("Fetch.enable" => EnableWithAuth { patterns: Vec<RequestPattern>, handle_auth_requests: bool } -> Ignored);
request!("Fetch.disable" => Disable {} -> Ignored);
request!("Fetch.continueRequest" => ContinueRequest { request_id: String } -> Ignored);
request!("Fetch.continueWithAuth" => ContinueWithAuth {
    request_id: String,
    auth_challenge_response: AuthChallengeResponse,
} -> Ignored);
request!("Fetch.failRequest" => FailRequest { request_id: String, error_reason: ErrorReason } -> Ignored);
request!("Fetch.fulfillRequest" => FulfillRequest {
    request_id: String,
    response_code: u16,
    /// In base64.
    body: String,
} -> Ignored);

#[derive(Clone, Copy, Serialize)]
pub enum ErrorReason {
    /// The only reason that leaves the current page in place instead of showing an error page.
    Aborted,
    ConnectionRefused,
    Failed,
}

#[derive(Clone, Copy, Serialize)]
#[serde(tag = "response")]
pub enum AuthChallengeResponse {
    /// Leaves the challenge to the browser, which may ask the user.
    Default,
}
