//! What the extension in a remote browser may ask of the daemon. Whoever runs that machine can send any call, so it
//! reaches only the recordings and the runs of its own profile, and neither the library, the skills nor the model's key.

use tabtrace_schema::{SessionSummary, wire::DaemonRequest};

use crate::{
    base::error::{Error, ErrorCode, Result},
    commands::{self, Command},
    daemon::{Daemon, Link},
    store::database::Store,
};

/// The commands that take the `id` of a recording or a run, and touch no other.
const COMMANDS: &[&str] = &[
    commands::RunsCancel::SPEC.name,
    commands::RunsAnswer::SPEC.name,
    commands::RunsPause::SPEC.name,
    commands::RunsResume::SPEC.name,
    commands::RunsTakeOver::SPEC.name,
    commands::Show::SPEC.name,
    commands::Report::SPEC.name,
];

#[derive(Debug, PartialEq)]
enum Scope<'a> {
    Anyone,
    /// The profile that made this recording.
    Recording(&'a str),
    ThisMachine,
}

fn scope(request: &DaemonRequest) -> Scope<'_> {
    use DaemonRequest::*;
    match request {
        Privacy | UrlPolicy | Recent { .. } => Scope::Anyone,
        Export { session_id, .. }
        | Report { session_id, .. }
        | Picture { session_id, .. }
        | Approve { session_id, .. } => Scope::Recording(session_id),
        Command { command, input } if COMMANDS.contains(&command.as_str()) => {
            input["id"].as_str().map_or(Scope::ThisMachine, Scope::Recording)
        }
        _ => Scope::ThisMachine,
    }
}

pub async fn permit(daemon: &Daemon, link: &Link, request: &DaemonRequest) -> Result<()> {
    let is_permitted = match scope(request) {
        Scope::Anyone => true,
        Scope::Recording(id) => is_own(daemon, link, id).await?,
        Scope::ThisMachine => false,
    };
    let message =
        "A remote browser reaches only its own recordings. Use the command line on the machine that runs Tabtrace.";
    if is_permitted { Ok(()) } else { Err(Error::new(ErrorCode::NotPermitted, message)) }
}

/// Those of the latest recordings that this profile has made.
pub async fn recent(daemon: &Daemon, link: &Link, limit: u32) -> Result<Vec<SessionSummary>> {
    let mut own = Vec::new();
    for summary in daemon.store.with(|store| store.list(Some(limit))).await? {
        if is_own(daemon, link, &summary.session_id).await? {
            own.push(summary);
        }
    }
    Ok(own)
}

/// A command also takes a prefix of an id, or `last`. So the id has to name this very recording.
async fn is_own(daemon: &Daemon, link: &Link, id: &str) -> Result<bool> {
    let is_own =
        |store: &mut Store| Ok(store.was_made_by(id, &link.hello.profile)? && store.resolve(id)?.session_id == id);
    daemon.store.with(is_own).await
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_remote_browser_reaches_only_what_names_a_recording() {
        let command = |name: &str, input| DaemonRequest::Command { command: name.into(), input };
        assert_eq!(scope(&command("runs cancel", json!({ "id": "a" }))), Scope::Recording("a"));
        assert_eq!(scope(&DaemonRequest::Export { session_id: "a".into(), from: None }), Scope::Recording("a"));
        for refused in [
            command("runs cancel", json!({})),
            command("list", json!({ "id": "a" })),
            command("skill start", json!({ "id": "a" })),
            command("delete", json!({ "id": "a" })),
            DaemonRequest::ModelSetup,
            DaemonRequest::DisconnectModel,
        ] {
            assert_eq!(scope(&refused), Scope::ThisMachine, "{refused:?}");
        }
    }
}
