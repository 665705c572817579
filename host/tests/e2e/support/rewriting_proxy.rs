//! A real application behind a proxy, which changes its pages on the way and notes what was posted to it.

use std::{
    net::TcpListener,
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    extract::{Request, State},
    http::{Method, StatusCode, header},
    response::{IntoResponse, Response},
};
use tokio::task::JoinHandle;

use super::RUNTIME;

#[derive(Clone, Copy, Default)]
pub struct Change {
    /// Replacements in every page, script and JSON.
    pub texts: &'static [(&'static str, &'static str)],
    /// Runs in every page before the page's own scripts. `each(css, act)` acts once on each such element, whenever it comes.
    pub script: &'static str,
    /// A POST to a path with this in it is answered with status 500, and not passed on.
    pub refuses: Option<&'static str>,
}

const EACH: &str = "function each(css, act) {
    const done = new WeakSet(), look = () => document.querySelectorAll(css).forEach((one) => done.has(one) || (done.add(one), act(one)));
    addEventListener('DOMContentLoaded', () => { look(); new MutationObserver(look).observe(document, { childList: true, subtree: true }); });
}";

#[derive(Default)]
struct Shared {
    upstream: String,
    change: Change,
    posts: Vec<(String, String)>,
}

pub struct RewritingProxy {
    pub origin: String,
    shared: Arc<Mutex<Shared>>,
    server: JoinHandle<()>,
}

impl RewritingProxy {
    pub fn of(upstream: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let shared =
            Arc::new(Mutex::new(Shared { upstream: upstream.trim_end_matches('/').into(), ..Shared::default() }));
        let client = tabtrace::base::http_client::loopback_client().build().unwrap();
        let router = Router::new().fallback(pass_on).with_state((shared.clone(), client));
        let server = RUNTIME.spawn(async move {
            axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), router).await.unwrap();
        });
        Self { origin, shared, server }
    }

    /// Sets how pages are changed from now on, and forgets what was posted.
    pub fn change(&self, change: Change) {
        let mut shared = self.shared.lock().unwrap();
        (shared.change, shared.posts) = (change, Vec::new());
    }

    /// The path and the body of each POST to a path with this in it.
    pub fn posts(&self, part: &str) -> Vec<(String, String)> {
        self.shared.lock().unwrap().posts.iter().filter(|(path, _)| path.contains(part)).cloned().collect()
    }
}

impl Drop for RewritingProxy {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn pass_on(State((shared, client)): State<(Arc<Mutex<Shared>>, reqwest::Client)>, request: Request) -> Response {
    let (mut head, body) = request.into_parts();
    let (path, body) = (head.uri.path(), axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default());
    let (upstream, change) = {
        let mut shared = shared.lock().unwrap();
        shared
            .posts
            .extend((head.method == Method::POST).then(|| (path.into(), String::from_utf8_lossy(&body).into())));
        (shared.upstream.clone(), shared.change)
    };
    if path == "/change.js" {
        let headers = [(header::CONTENT_TYPE, "text/javascript; charset=utf-8"), (header::CACHE_CONTROL, "no-store")];
        return (headers, format!("{EACH}\n{}", change.script)).into_response();
    } else if head.method == Method::POST && change.refuses.is_some_and(|part| path.contains(part)) {
        return (StatusCode::INTERNAL_SERVER_ERROR, "Server error").into_response();
    }
    head.headers.remove(header::IF_MODIFIED_SINCE);
    let asked = client.request(head.method, format!("{upstream}{}", head.uri)).headers(head.headers).body(body);
    let Ok(answer) = asked.send().await else { return StatusCode::BAD_GATEWAY.into_response() };
    let (status, mut headers) = (answer.status(), answer.headers().clone());
    headers.remove(header::CONTENT_LENGTH);
    headers.remove(header::TRANSFER_ENCODING);
    // No change touches styles or pictures, and fetching them for every page is a good part of a run's cost.
    let is_constant = path.ends_with(".css") || path.ends_with(".svg");
    headers.insert(header::CACHE_CONTROL, if is_constant { "max-age=3600" } else { "no-store" }.parse().unwrap());
    let text = answer.text().await.unwrap_or_default();
    if is_constant {
        return (status, headers, text).into_response();
    }
    let text = change.texts.iter().fold(text, |text, (old, new)| text.replace(old, new));
    (status, headers, text.replacen("<head>", "<head><script src='/change.js'></script>", 1)).into_response()
}
