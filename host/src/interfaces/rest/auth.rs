//! Checks the `Host`, the `Origin` and the token of every HTTP request. This matters because any web page can send
//! requests to the port, and the port controls a browser in which the user is logged in.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::{
        HeaderMap, HeaderValue, Uri,
        header::{AUTHORIZATION, CACHE_CONTROL, HOST, ORIGIN, X_CONTENT_TYPE_OPTIONS},
    },
    middleware::Next,
    response::{IntoResponse, Response},
};
use constant_time_eq::constant_time_eq;

use super::status::Failure;
use crate::{
    base::error::{Error, ErrorCode, Result},
    daemon::{
        Daemon,
        http::{Access, CDP_PATH},
    },
};

const OWN_NAMES: [&str; 2] = ["127.0.0.1", "localhost"];

pub async fn admit(State((daemon, access)): State<(Arc<Daemon>, Access)>, request: Request, next: Next) -> Response {
    let mut response = match check(request.headers(), request.uri(), &access) {
        Ok(()) => {
            let _busy = daemon.http.hold();
            next.run(request).await
        }
        Err(error) => Failure(error).into_response(),
    };
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response.headers_mut().insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

fn check(headers: &HeaderMap, uri: &Uri, access: &Access) -> Result<()> {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    // This check stops DNS rebinding, in which a page's requests arrive with the page's own host name. The port is not
    // checked, because it may be a tunnel's.
    let host = text(HOST);
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    if !OWN_NAMES.iter().any(|own| name.eq_ignore_ascii_case(own)) {
        return Err(Error::new(
            ErrorCode::NotPermitted,
            format!("the Host is not this machine; call {}", access.url()),
        ));
    }
    let is_own = |origin: &HeaderValue| OWN_NAMES.iter().any(|own| *origin == format!("http://{own}:{}", access.port));
    if !headers.get_all(ORIGIN).iter().all(is_own) {
        let message = "web pages cannot call Tabtrace; call it from a program, with no Origin header";
        return Err(Error::new(ErrorCode::NotPermitted, message));
    }
    let is_right = |token: &str| constant_time_eq(token.trim().as_bytes(), access.token.as_bytes());
    let (scheme, token) = text(AUTHORIZATION).split_once(' ').unwrap_or_default();
    let mut query = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    let remedy = match uri.path() == CDP_PATH {
        _ if scheme.eq_ignore_ascii_case("bearer") && is_right(token) => return Ok(()),
        true if query.find(|(name, _)| name == "token").is_some_and(|(_, token)| is_right(&token)) => return Ok(()),
        true => "use the address that `tabtrace token --cdp` prints",
        false => "send `Authorization: Bearer $(tabtrace token)`",
    };
    Err(Error::new(ErrorCode::Unauthorized, format!("the token is missing or wrong; {remedy}")))
}
