//! Says where runs are sent, and which have not arrived.

use tabtrace_schema::drive::is_loopback;

use super::Check;
use crate::{
    base::{
        config::{Config, otlp::Selection},
        home::Home,
        text::count,
    },
    daemon::otlp::Queue,
};

const NAME: &str = "otlp";

pub fn check(home: &Home) -> Vec<Check> {
    let Ok(Config { otlp: settings, .. }) = Config::load(home) else { return Vec::new() };
    let Some(url) = settings.url() else { return Vec::new() };
    let (queue, origin) = (Queue::load(home), url.origin().ascii_serialization());
    let what = if settings.send == Selection::All { "all recordings" } else { "runs" };
    let content = if settings.content { "with" } else { "without" };
    let mut checks = vec![Check::ok(NAME, format!("{what} are sent to {origin}, {content} their content"))];
    if url.scheme() == "http" && !is_loopback(&url) && settings.has_headers() {
        checks.push(Check::warning(NAME, "the headers cross the network unencrypted", "Use an https:// endpoint."));
    }
    if let Some(cause) = &queue.failure {
        let detail = format!("{} not sent yet: {cause}", count(queue.waiting.len() as u64, "recording"));
        checks.push(Check::warning(NAME, detail, "The daemon keeps trying for a day. Check [otlp] in config.toml."));
    }
    let abandoned: Vec<_> =
        queue.recently_abandoned().map(|lost| format!("gave up on {}: {}", lost.session_id, lost.cause)).collect();
    if !abandoned.is_empty() {
        let remedy = "The recordings are still stored. `tabtrace export ID --format otlp` writes one for you to post.";
        checks.push(Check::warning(NAME, abandoned.join("\n"), remedy));
    }
    checks
}
