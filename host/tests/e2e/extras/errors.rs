//! What a bug report needs: the server's reason, the messages of streams, and an error's step and original stack.

use std::{fs, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::{
    recording::Recording,
    support::{Output, Response, Site, wait_until},
};

/// esbuild made these with `--bundle --minify --sourcemap`. The map has the sources.
const BUNDLE: &str = include_str!("pages/shop.min.js");
const MAP: &str = include_str!("pages/shop.min.js.map");

/// Chrome reads a response that may be cached to its end, even if the page does not.
fn json_answer(status: u16, body: &str) -> Response {
    Response::new("application/json", body).status(status).header("cache-control", "no-store")
}

#[test]
fn the_reason_for_a_failure_is_kept_even_if_the_page_leaves_or_never_reads_it() {
    let page = "<button id=go>Go</button><button id=near>Near</button><button id=far>Far</button><script>
        go.onclick = () => {
            fetch('/unread').then((answer) => (window.kept = answer));
            for (const path of ['/graphql', '/fine', '/latin', '/long']) fetch(path).then((answer) => answer.text());
            document.head.append(Object.assign(document.createElement('script'), { src: '/gone.js' }));
        };
        near.onclick = () => fetch('/before-near').then(() => (location = '/?again'));
        far.onclick = () => fetch('/before-far').then((answer) => answer.json()).then(() => (location = 'http://b.test:{port}/down'));
        </script>";
    let errors = r#"{"errors":[{"message":"No oolong"}],"access_token":"served-words"}"#;
    let site = (Site::new().page("/", page))
        .route("/unread", json_answer(500, r#"{"why":"unread"}"#))
        .route("/graphql", json_answer(200, errors))
        .route("/fine", json_answer(200, r#"{"data":"successword","errors":[]}"#))
        .route("/latin", Response::new("text/plain; charset=ISO-8859-1", b"d\xe9j\xe0".to_vec()).status(409))
        .route("/long", Response::new("text/plain", "word ".repeat(40_000)).status(502))
        .route("/before-near", json_answer(422, r#"{"why":"near"}"#))
        .route("/before-far", json_answer(200, r#"{"ok":false}"#))
        .route("/down", Response::new("text/html", "Down for repairs").status(503));
    let r = Recording::on(site);
    let response =
        |path: &str| r.wait_for_event("network_response", &format!(r#"{path}","resource_type"#))["data"].clone();
    r.tab.click("#go");
    assert_eq!(response("/unread")["body"], json!({ "text": r#"{"why":"unread"}"# }));
    let (graphql, fine) = (response("/graphql"), response("/fine"));
    assert_eq!(graphql["body"]["text"], errors.replace("served-words", "[REDACTED]"));
    assert_eq!(json!([graphql["reports_error"], fine["reports_error"], fine["body"]]), json!([true, null, null]));
    assert_eq!(response("/latin")["body"]["text"], "déjà");
    assert_eq!(response("/long")["body"]["truncated"], true);
    assert!(response("/gone.js")["body"]["text"].as_str().unwrap().ends_with("Not found"));

    r.tab.click("#near");
    assert_eq!(response("/before-near")["body"]["text"], r#"{"why":"near"}"#);
    r.tab.wait_for("location.search === '?again' && document.readyState === 'complete'");
    r.tab.click("#far");
    assert_eq!(response("/before-far")["body"]["text"], r#"{"ok":false}"#);
    assert_eq!(response("/down")["body"]["text"], "Down for repairs");
    r.stop();
    r.assert_nowhere(&["successword", "served-words"]);
}

#[test]
fn messages_of_sockets_and_event_streams_are_recorded_and_can_be_redacted() {
    let page = "<button id=go>Go</button><script>
        const old = new WebSocket('ws://a.test:{port}/socket');
        go.onclick = () => {
            old.send('on the old one');
            new WebSocket('ws://a.test:{port}/socket?new').onopen = ({ target }) => {
                for (const message of ['{\"ok\":false}', new Uint8Array([1, 2])]) target.send(message);
            };
            new EventSource('/events?source').onerror = ({ target }) => target.close();
            fetch('/events?fetched').then((answer) => answer.text());
        }</script>";
    let events = Response::new("text/event-stream", "data: for Plainview!\n\nevent: done\ndata: 2\n\n");
    let r = Recording::ready(Site::new().page("/", page).route("/events", events));
    r.tab.wait_for("old.readyState === WebSocket.OPEN");
    let r = r.begin();
    r.tab.click("#go");
    let stored = |kind: &str| r.home.export("last").iter().filter(|event| event.kind == kind).count();
    wait_until("the messages", || (stored("websocket_message"), stored("event_stream_message")) == (6, 4));
    let trace = r.stop();

    let of = |kind: &str, url_end: &str, fields: &[&str]| -> Value {
        let is_of_url = |url: &str| if url_end.is_empty() { url.is_empty() } else { url.ends_with(url_end) };
        let messages = trace.all(kind).into_iter().filter(|event| is_of_url(event["data"]["url"].as_str().unwrap()));
        messages.map(|event| Value::from_iter(fields.iter().map(|field| event["data"][field].clone()))).collect()
    };
    let (error, binary) = (json!({ "text": r#"{"ok":false}"# }), json!({ "omitted": "binary" }));
    let on_new = of("websocket_message", "?new", &["is_sent", "body", "reports_error"]);
    assert_eq!(on_new, json!([[true, error, null], [true, binary, null], [null, error, true], [null, binary, null]]));
    assert_eq!(of("websocket_message", "", &["body"]), json!(vec![[json!({ "text": "on the old one" })]; 2]));
    let expected = json!([[null, { "text": "for Plainview!" }], ["done", { "text": "2" }]]);
    for url_end in ["?source", "?fetched"] {
        assert_eq!(of("event_stream_message", url_end, &["event", "body"]), expected);
    }
    assert_eq!(trace.all("websocket_message")[0]["step"], trace.all("click")[0]["id"]);

    fs::write(r.home.scratch("text"), "Plainview").unwrap();
    let mut redact = r.home.command(&["redact", "last"]);
    assert_eq!(Output::of(redact.stdin(fs::File::open(r.home.scratch("text")).unwrap())).code, 0);
    let jsonl = r.home.text(&["export", "last"]);
    assert!(jsonl.contains("for [REDACTED]") && !jsonl.contains("Plainview"));
}

#[test]
fn an_error_in_minified_code_has_its_original_stack_and_the_step_of_its_request() {
    let code = BUNDLE.lines().next().unwrap();
    let page =
        "<button id=order>Order</button><button id=first>First</button><script src=/assets/shop.min.js></script>";
    let with_script = |url: &str| page.replace("/assets/shop.min.js", url);
    let inline = format!("{code}\n//# sourceMappingURL=data:application/json;base64,{}", BASE64_STANDARD.encode(MAP));
    let site = (Site::new().page("/", page))
        .route("/assets/shop.min.js", Response::script(BUNDLE))
        .route("/assets/shop.min.js.map", Response::new("application/json", MAP))
        .route("/order", json_answer(200, r#"{"lines":[{}]}"#).after(Duration::from_millis(1500)))
        .page("/header", &with_script("http://cdn.test:{port}/assets/header.js"))
        .route("/assets/header.js", Response::script(code).header("sourcemap", "shop.min.js.map"))
        .page("/inline", &with_script("/assets/inline.js"))
        .route("/assets/inline.js", Response::script(&inline))
        .page("/redirected", &with_script("/assets/redirected.js"))
        .route("/assets/redirected.js", Response::script(code).header("sourcemap", "/moved.map"));
    site.set("/moved.map", Response::redirect(&site.url_on("other.test", "/assets/shop.min.js.map")));
    let r = Recording::on(site);
    r.tab.click("#order");
    r.tab.click("#first");
    let (thrown, logged) = (r.wait_for_event("page_error", "cents"), r.wait_for_event("console", "No line"));

    let resolved = &thrown["data"]["resolved"];
    let frames: Vec<_> = resolved["stack"].as_str().unwrap().lines().map(str::trim).collect();
    assert_eq!(
        (frames[0], *frames.last().unwrap()),
        ("at priceOfLine (src/cart.ts:7:22)", "at placeOrder (src/main.ts:5:27)")
    );
    let lines: Vec<_> = resolved["excerpt"]["text"].as_str().unwrap().lines().collect();
    assert_eq!([lines[2], lines[4]], [r#"export const apiKey = "[REDACTED]";"#, "  return line.price!.cents;"]);
    let resolved = &logged["data"]["resolved"];
    assert!(resolved["stack"].as_str().unwrap().starts_with("    at first (node_modules/each/index.js:5:"), "{logged}");
    assert_eq!(json!([resolved["excerpt"]["file"], resolved["excerpt"]["line"]]), json!(["src/cart.ts", 13]));

    for (name, expected) in [("header", resolved), ("inline", resolved), ("redirected", &Value::Null)] {
        r.tab.goto(&r.site.url_on("a.test", &format!("/{name}")));
        r.tab.click("#first");
        assert_eq!(r.wait_for_event("console", &format!("{name}.js"))["data"]["resolved"], *expected, "{name}");
    }
    // This would never return if the page could still be paused.
    assert_eq!(r.tab.eval("debugger; 1"), 1);
    let trace = r.stop();

    let clicks = trace.all("click");
    assert_eq!([&thrown["step"], &logged["step"]], [&clicks[0]["id"], &clicks[1]["id"]]);
    let maps = r.site.requests().into_iter().filter(|request| request.path.ends_with(".map"));
    let maps: Vec<_> = maps.map(|request| request.host + &request.path).collect();
    assert_eq!(maps, ["a.test/assets/shop.min.js.map", "cdn.test/assets/shop.min.js.map", "a.test/moved.map"]);
    assert!(!trace.each("network_request", "/url").to_string().contains(".map"));
    r.assert_nowhere(&["source-words", "querySelector(\"#order\")", "sourcesContent"]);
}
