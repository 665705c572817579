//! The events of the Chrome DevTools Protocol that a recording uses, with only the fields that it reads.
//! <https://chromedevtools.github.io/devtools-protocol/>

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

pub type RawHeaders = BTreeMap<String, String>;

#[derive(Deserialize)]
#[serde(tag = "method", content = "params", rename_all_fields = "camelCase")]
pub enum Event {
    #[serde(rename = "Network.requestWillBeSent")]
    Request(Box<RequestWillBeSent>),
    /// The headers as they were sent, cookies included. This event may come before or after its request.
    #[serde(rename = "Network.requestWillBeSentExtraInfo")]
    RequestHeaders { request_id: String, headers: RawHeaders },
    #[serde(rename = "Network.responseReceived")]
    Response {
        request_id: String,
        #[serde(default)]
        timestamp: f64,
        #[serde(default, rename = "type")]
        kind: String,
        response: Box<Response>,
    },
    #[serde(rename = "Network.responseReceivedExtraInfo")]
    ResponseHeaders { request_id: String, headers: RawHeaders, status_code: u16 },
    #[serde(rename = "Network.loadingFinished")]
    Finished { request_id: String, timestamp: f64, encoded_data_length: f64 },
    #[serde(rename = "Network.loadingFailed")]
    Failed(Failed),
    #[serde(rename = "Network.webSocketCreated")]
    SocketCreated { request_id: String, url: String },
    #[serde(rename = "Network.webSocketWillSendHandshakeRequest")]
    SocketRequested { request_id: String, request: Request },
    #[serde(rename = "Network.webSocketHandshakeResponseReceived")]
    SocketOpened { request_id: String },
    #[serde(rename = "Network.webSocketFrameError")]
    SocketFailed { request_id: String, error_message: String },
    #[serde(rename = "Network.webSocketClosed")]
    SocketClosed { request_id: String },
    #[serde(rename = "Runtime.executionContextCreated")]
    Context { context: Context },
    #[serde(rename = "Runtime.consoleAPICalled")]
    Console(ConsoleCall),
    #[serde(rename = "Runtime.exceptionThrown")]
    Exception {
        #[serde(deserialize_with = "crate::clock::fractional_millis")]
        timestamp: f64,
        exception_details: Box<Exception>,
    },
    #[serde(rename = "Log.entryAdded")]
    Log { entry: LogEntry },
    #[serde(rename = "Page.javascriptDialogOpening")]
    DialogOpened(DialogOpened),
    #[serde(rename = "Page.javascriptDialogClosed")]
    DialogClosed { result: bool, user_input: String },
    #[serde(rename = "Inspector.targetCrashed")]
    Crashed {},
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RequestWillBeSent {
    pub request_id: String,
    #[serde(rename = "documentURL")]
    pub document_url: String,
    pub request: Request,
    /// Seconds on a monotonic clock. `wall_time` is the same moment in seconds since the Unix epoch.
    pub timestamp: f64,
    #[serde(deserialize_with = "crate::clock::seconds")]
    pub wall_time: f64,
    pub redirect_response: Option<Response>,
    #[serde(rename = "type")]
    pub kind: String,
    pub frame_id: String,
    pub initiator: Initiator,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Initiator {
    pub stack: Option<StackTrace>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Request {
    pub url: String,
    pub method: String,
    pub headers: RawHeaders,
    pub post_data: Option<String>,
    pub has_post_data: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Response {
    pub status: u16,
    pub status_text: String,
    pub headers: RawHeaders,
    pub mime_type: String,
    pub protocol: String,
    pub from_disk_cache: bool,
    pub encoded_data_length: f64,
    pub timing: Option<Timing>,
}

/// The phases of a request, in milliseconds after `request_time`, or -1 for a phase that did not take place.
#[derive(Clone, Default, Deserialize, serde::Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Timing {
    pub request_time: f64,
    pub dns_start: f64,
    pub dns_end: f64,
    pub connect_start: f64,
    pub connect_end: f64,
    pub ssl_start: f64,
    pub ssl_end: f64,
    pub send_start: f64,
    pub send_end: f64,
    pub receive_headers_end: f64,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Failed {
    pub request_id: String,
    pub timestamp: f64,
    pub error_text: String,
    pub canceled: bool,
    pub blocked_reason: Option<String>,
    pub cors_error_status: Option<CorsError>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CorsError {
    pub cors_error: String,
}

#[derive(Deserialize)]
pub struct Context {
    pub id: i64,
    pub origin: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ConsoleCall {
    #[serde(rename = "type")]
    pub kind: String,
    pub args: Vec<RemoteObject>,
    pub execution_context_id: i64,
    /// Milliseconds since the Unix epoch.
    #[serde(deserialize_with = "crate::clock::fractional_millis")]
    pub timestamp: f64,
    pub stack_trace: Option<StackTrace>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RemoteObject {
    #[serde(rename = "type")]
    pub kind: String,
    pub subtype: String,
    pub value: Option<Value>,
    pub description: Option<String>,
    pub preview: Option<Preview>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Preview {
    pub overflow: bool,
    pub properties: Vec<Property>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Property {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub value: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StackTrace {
    pub call_frames: Vec<CallFrame>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CallFrame {
    pub function_name: String,
    pub url: String,
    pub line_number: i64,
    pub column_number: i64,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Exception {
    pub text: String,
    pub url: String,
    pub line_number: i64,
    pub column_number: i64,
    pub stack_trace: Option<StackTrace>,
    pub exception: Option<RemoteObject>,
    pub execution_context_id: i64,
}

/// A message from the browser itself, such as a CSP violation.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct LogEntry {
    pub source: String,
    pub level: String,
    pub text: String,
    pub url: String,
    #[serde(deserialize_with = "crate::clock::fractional_millis")]
    pub timestamp: f64,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DialogOpened {
    pub url: String,
    pub message: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub default_prompt: String,
}

/// The reply to `Network.getRequestPostData` or `Network.getResponseBody`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FetchedBody {
    pub post_data: Option<String>,
    pub body: Option<String>,
    pub base64_encoded: bool,
}
