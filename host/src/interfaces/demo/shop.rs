//! The sample shop's server. It stores nothing, and accepts any account and any card.

use std::sync::atomic::{AtomicU32, Ordering};

use axum::{
    Json, Router,
    extract::Query,
    http::{StatusCode, Uri, header},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use include_dir::{Dir, include_dir};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::base::error::{Context, ErrorCode, Result};

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/demo");

const SHORTEST_PASSWORD: usize = 8;

/// Serves the shop on a free loopback port until the process ends. Returns its URL.
pub async fn serve() -> Result<String> {
    let what = "cannot open a port for the sample shop";
    let listener = TcpListener::bind("127.0.0.1:0").await.context(ErrorCode::Io, what)?;
    let address = listener.local_addr().context(ErrorCode::Io, what)?;
    let router = Router::new()
        .route("/api/search", get(search))
        .route("/api/login", post(login))
        .route("/api/cart", post(async || Json(json!({}))))
        .route("/api/checkout", post(checkout))
        .fallback(get(file));
    tokio::spawn(axum::serve(listener, router).into_future());
    Ok(format!("http://{address}/"))
}

async fn file(uri: Uri) -> Response {
    let name = Some(uri.path().trim_start_matches('/')).filter(|name| !name.is_empty()).unwrap_or("index.html");
    let Some(file) = FILES.get_file(name) else { return (StatusCode::NOT_FOUND, "No such page").into_response() };
    let content_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css",
        Some("js") => "text/javascript",
        Some("svg") => "image/svg+xml",
        _ => "application/json",
    };
    let headers = [(header::CONTENT_TYPE, content_type), (header::CONTENT_SECURITY_POLICY, "default-src 'self'")];
    (headers, file.contents()).into_response()
}

#[derive(Deserialize)]
struct Search {
    #[serde(default)]
    q: String,
}

async fn search(Query(Search { q }): Query<Search>) -> Json<Vec<Value>> {
    let catalogue = FILES.get_file("products.json").and_then(|file| serde_json::from_slice(file.contents()).ok());
    let (mut products, wanted): (Vec<Value>, _) = (catalogue.unwrap_or_default(), q.trim().to_lowercase());
    let matches = |field: &Value| field.as_str().is_some_and(|text| text.to_lowercase().contains(&wanted));
    products.retain(|product| matches(&product["name"]) || matches(&product["category"]));
    Json(products)
}

#[derive(Deserialize)]
struct Login {
    password: String,
}

async fn login(Json(Login { password }): Json<Login>) -> (StatusCode, Json<Value>) {
    if password.chars().count() >= SHORTEST_PASSWORD {
        return (StatusCode::OK, Json(json!({})));
    }
    let error = format!("That password is too short. Use {SHORTEST_PASSWORD} or more characters.");
    (StatusCode::UNAUTHORIZED, Json(json!({ "error": error })))
}

async fn checkout(_order: Json<Value>) -> Json<Value> {
    static NEXT_ORDER: AtomicU32 = AtomicU32::new(1042);
    Json(json!({ "order": format!("S-{}", NEXT_ORDER.fetch_add(1, Ordering::Relaxed)) }))
}
