//! A web site on loopback. A test's browser finds it under any host name.

use std::{
    collections::HashMap,
    fs,
    net::TcpListener,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{Router, body::Body, extract, routing::get};
use tokio::task::JoinHandle;

use super::RUNTIME;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub host: String,
    pub path: String,
    pub query: String,
    pub body: String,
}

#[derive(Clone)]
pub struct Response {
    status: u16,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
    delay: Duration,
}

impl Response {
    pub fn new(content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        let headers = vec![("content-type".into(), content_type.into())];
        Self { status: 200, headers, body: body.into(), delay: Duration::ZERO }
    }

    /// A page in standards mode, with or without a doctype of its own.
    pub fn html(html: &str) -> Self {
        Self::new("text/html; charset=utf-8", format!("<!doctype html>{html}"))
    }

    pub fn script(source: &str) -> Self {
        Self::new("text/javascript; charset=utf-8", source)
    }

    pub fn redirect(location: &str) -> Self {
        Self::html("").status(302).header("location", location)
    }

    pub fn file(path: &Path) -> Self {
        let content_type = match path.extension().and_then(|extension| extension.to_str()) {
            Some("html") => "text/html; charset=utf-8",
            Some("js" | "mjs") => "text/javascript; charset=utf-8",
            Some("css") => "text/css",
            Some("svg") => "image/svg+xml",
            _ => "application/octet-stream",
        };
        fs::read(path).map_or_else(|_| Self::not_found(), |bytes| Self::new(content_type, bytes))
    }

    pub fn not_found() -> Self {
        Self::html("<title>Not found</title>Not found").status(404)
    }

    pub fn status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    /// Delays the response, as a slow server does.
    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }
}

#[derive(Default)]
struct State {
    routes: HashMap<String, Response>,
    folders: Vec<(String, PathBuf)>,
    requests: Vec<Request>,
}

impl State {
    fn answer(&mut self, request: Request) -> Response {
        let Request { host, path, .. } = &request;
        let file = || self.folders.iter().find_map(|(prefix, folder)| Some(folder.join(path.strip_prefix(prefix)?)));
        let route = self.routes.get(&format!("{host}{path}")).or(self.routes.get(path)).cloned();
        let response = route.or_else(|| file().map(|file| Response::file(&file))).unwrap_or_else(Response::not_found);
        self.requests.push(request);
        response
    }
}

pub struct Site {
    port: u16,
    state: Arc<Mutex<State>>,
    server: JoinHandle<()>,
}

impl Site {
    pub fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let port = listener.local_addr().unwrap().port();
        let state = Arc::default();
        let router = Router::new().route("/socket", get(socket)).fallback(answer).with_state(Arc::clone(&state));
        let server = RUNTIME.spawn(async move {
            axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), router).await.unwrap();
        });
        Self { port, state, server }
    }

    /// Serves a page at `/path` for every host, or at `host/path` for one. `{port}` in it becomes the site's port.
    pub fn page(self, path: &str, html: &str) -> Self {
        let response = Response::html(&html.replace("{port}", &self.port.to_string()));
        self.route(path, response)
    }

    pub fn route(self, path: &str, response: Response) -> Self {
        self.set(path, response);
        self
    }

    /// Serves a folder's files below `prefix`, such as `/lib/`.
    pub fn folder(self, prefix: &str, folder: impl Into<PathBuf>) -> Self {
        self.state.lock().unwrap().folders.push((prefix.into(), folder.into()));
        self
    }

    /// Adds or replaces a route of a site that is in use.
    pub fn set(&self, path: &str, response: Response) {
        self.state.lock().unwrap().routes.insert(path.into(), response);
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn url(&self, path: &str) -> String {
        self.url_on("127.0.0.1", path)
    }

    /// The site's URL under another host name. Frames on `a.test` and `b.test` are cross-site, and run in two processes.
    pub fn url_on(&self, host: &str, path: &str) -> String {
        format!("http://{host}:{}{path}", self.port)
    }

    /// The requests that the site has received so far.
    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().unwrap().requests.clone()
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.server.abort();
    }
}

/// Every site takes a WebSocket at `/socket`, and echoes its messages until the page closes it.
async fn socket(upgrade: extract::WebSocketUpgrade) -> axum::response::Response {
    upgrade.on_upgrade(|mut socket| async move {
        while let Some(Ok(message)) = socket.recv().await {
            socket.send(message).await.ok();
        }
    })
}

async fn answer(state: extract::State<Arc<Mutex<State>>>, request: extract::Request) -> axum::response::Response {
    let (head, body) = request.into_parts();
    let body = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default();
    let host = head.headers.get("host").and_then(|host| host.to_str().ok()?.split(':').next()).unwrap_or_default();
    let response = state.lock().unwrap().answer(Request {
        method: head.method.to_string(),
        host: host.into(),
        path: head.uri.path().into(),
        query: head.uri.query().unwrap_or_default().into(),
        body: String::from_utf8_lossy(&body).into_owned(),
    });
    if !response.delay.is_zero() {
        tokio::time::sleep(response.delay).await;
    }
    let mut builder = axum::response::Response::builder().status(response.status);
    for (name, value) in response.headers {
        builder = builder.header(name, value);
    }
    builder.body(Body::from(response.body)).unwrap()
}
