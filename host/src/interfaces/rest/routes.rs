//! Builds the router, with a route for each command that declares one.

use std::{future::ready, sync::Arc};

use axum::{
    Json, Router,
    body::Body,
    extract::{Request, State},
    http::{Method, StatusCode, Uri, header::CONTENT_TYPE},
    middleware,
    response::{IntoResponse, Response},
    routing::{MethodFilter, get, on},
};
use futures_util::{StreamExt, stream};
use tokio::sync::mpsc;

use super::{auth, events, input, openapi, status::Failure};
use crate::{
    base::{
        error::{Error, ErrorCode},
        json_reply,
    },
    commands::{self, COMMANDS, Entry},
    daemon::{
        Daemon,
        http::{Access, CDP_PATH},
    },
    interfaces::cdp,
    runs::{
        call::{Call, Interface},
        lifecycle::Runs,
    },
};

pub fn router(daemon: Arc<Daemon>, runs: Arc<Runs>, access: Access) -> Router {
    let url = access.url();
    let mut router = Router::new()
        .route("/openapi.json", get(async move || Json(openapi::document(&url))))
        .route("/events", get(events::stream))
        .route(CDP_PATH, get(cdp::connect));
    for entry in COMMANDS {
        let Some((method, path)) = entry.spec.route else { continue };
        let method = method.parse::<Method>().ok().and_then(|method| MethodFilter::try_from(method).ok());
        let runs = runs.clone();
        let handler = move |State(daemon), request| answer(entry, daemon, runs, request);
        router = router.route(path, on(method.expect("a route names an HTTP method"), handler));
    }
    router
        .fallback(async |method: Method, uri: Uri| no_route(&method, &uri))
        .method_not_allowed_fallback(async |method: Method, uri: Uri| {
            (StatusCode::METHOD_NOT_ALLOWED, no_route(&method, &uri))
        })
        .layer(middleware::from_fn_with_state((daemon.clone(), access), auth::admit))
        .with_state(daemon)
}

fn no_route(method: &Method, uri: &Uri) -> Failure {
    let message = format!("there is no route {method} {}; GET /openapi.json lists them", uri.path());
    Failure(Error::new(ErrorCode::NotFound, message))
}

async fn answer(
    entry: &'static Entry,
    daemon: Arc<Daemon>,
    runs: Arc<Runs>,
    request: Request,
) -> Result<Response, Failure> {
    let mut input = input::read(entry.fields(), request).await?;
    (entry.adapt_rest)(&mut input);
    let busy = daemon.http.hold();
    let (sink, mut pieces) = mpsc::channel(1);
    let call = Call::new(daemon, runs, Interface::Rest, sink);
    let running = commands::start_named(entry.spec.name.into(), input.into(), call);
    while let Some(first) = pieces.recv().await {
        let Some((mime, _)) = entry.media.iter().find(|(_, magic)| first.starts_with(magic)) else { continue };
        let bytes = stream::once(ready(first)).chain(stream::poll_fn(move |context| pieces.poll_recv(context)));
        // The HTTP status has already been sent. A later failure aborts the transfer, so that the client cannot mistake
        // a partial body for a complete one.
        let end = stream::once(async move {
            let _busy = busy;
            running.await.map(|_| Vec::new())
        });
        return Ok(([(CONTENT_TYPE, *mime)], Body::from_stream(bytes.map(Ok).chain(end))).into_response());
    }
    Ok(Json(json_reply::success(running.await?)).into_response())
}
