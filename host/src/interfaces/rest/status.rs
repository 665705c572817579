//! Converts an error to an HTTP response with a suitable status code.

use axum::{
    Json,
    http::{StatusCode, header::WWW_AUTHENTICATE},
    response::{IntoResponse, Response},
};

use crate::base::{
    error::{Error, ErrorCode},
    json_reply,
};

pub struct Failure(pub Error);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let challenge = (self.0.code == ErrorCode::Unauthorized).then_some([(WWW_AUTHENTICATE, "Bearer")]);
        (status_of(self.0.code), challenge, Json(json_reply::failure(&self.0))).into_response()
    }
}

fn status_of(code: ErrorCode) -> StatusCode {
    use ErrorCode::*;
    match code {
        InvalidInput | InvalidTrace => StatusCode::BAD_REQUEST,
        Unauthorized => StatusCode::UNAUTHORIZED,
        UrlRefused | NotGranted | NotPermitted | Stopped => StatusCode::FORBIDDEN,
        NotFound | SessionNotFound | ProfileNotFound | PageNotFound | TargetNotFound => StatusCode::NOT_FOUND,
        SessionAmbiguous | SessionExists | SessionActive | AlreadyRecording | NotRecording | VideoRunning | NoVideo
        | ProfileAmbiguous | TargetAmbiguous | TargetNotVisible | TargetCovered | TargetDisabled
        | TargetNotEditable | StaleRef | DialogOpen | NoDialog | Paused | RunActive | Cancelled => StatusCode::CONFLICT,
        TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        ValueRejected | ScriptFailed => StatusCode::UNPROCESSABLE_ENTITY,
        ModelFailed => StatusCode::BAD_GATEWAY,
        InvalidConfig | VersionMismatch | PortTaken | Storage | Io | Internal => StatusCode::INTERNAL_SERVER_ERROR,
        NavigationFailed | DownloadFailed | BrowserFailed => StatusCode::BAD_GATEWAY,
        NoBrowser | BrowserNotFound | NotInstalled | DaemonUnavailable | DebuggerUnavailable => {
            StatusCode::SERVICE_UNAVAILABLE
        }
        // Avoid 408, after which a client may retry automatically and so repeat a click.
        Timeout => StatusCode::GATEWAY_TIMEOUT,
    }
}
