//! The `status` command, which describes the daemon and the browsers that are connected to it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::drive::{Action, ListPages, Pages};
use tokio::{
    task::block_in_place,
    time::{Duration, timeout},
};

use super::{Command, Effect, HelpSection, Spec};
use crate::{
    base::{VERSION, error::Result, text::table},
    daemon::{activity::ActivityState, http, ipc::RemoteBrowser},
    runs::call::{Call, Interface},
    store::media::Storage,
};

const PAGES_TIMEOUT: Duration = Duration::from_secs(2);

/// Show the daemon and the connected browser profiles
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct Status {}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct StatusOutput {
    pub version: String,
    pub home: String,
    pub daemon_pid: u32,
    /// The base URL of the REST routes.
    pub url: Option<String>,
    /// Why there is no `url`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url_error: Option<String>,
    pub profiles: Vec<ProfileStatus>,
    /// The disk usage, measured within the last minute.
    pub storage: Storage,
    /// Present only over REST.
    #[serde(flatten)]
    pub driving: Option<DrivingStatus>,
}

impl StatusOutput {
    /// Whether a command without `--profile` would find a browser. A session on a Grid is for its own series.
    pub fn has_browser(&self) -> bool {
        self.profiles.iter().any(|profile| profile.remote.as_ref().is_none_or(|remote| !remote.is_on_grid))
    }
}

/// The fields that existing scripts for this route expect.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DrivingStatus {
    server: String,
    /// Whether a browser is connected. `page` says whether it has a current page.
    browser: bool,
    page: bool,
    current_url: Option<String>,
    recording: ActivityState,
}

impl DrivingStatus {
    async fn of(call: &Call) -> Self {
        let browser = !call.daemon.profiles.connected().is_empty();
        let listing = timeout(PAGES_TIMEOUT, call.drive::<Pages>(Action::ListPages(ListPages::default())));
        let pages =
            if browser { listing.await.ok().and_then(Result::ok).unwrap_or_default().pages } else { Vec::new() };
        let current_url = pages.into_iter().find(|page| page.current).map(|page| page.url);
        Self {
            server: "running".into(),
            browser,
            page: current_url.is_some(),
            current_url,
            recording: call.daemon.activity.state(),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ProfileStatus {
    pub id: String,
    pub browser: String,
    pub extension_version: String,
    pub extension_build: String,
    pub relay_pid: u32,
    pub browser_pid: Option<u32>,
    /// Known only for a launched browser.
    pub user_data_dir: Option<String>,
    /// Present only for a browser from `connect` or `--grid`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remote: Option<RemoteBrowser>,
    /// The id of the running recording.
    pub recording: Option<String>,
}

impl Command for Status {
    const SPEC: Spec =
        Spec { name: "status", route: Some(("GET", "/status")), effect: Effect::Read, example: "--json" };
    const SECTION: HelpSection = HelpSection::Setup;
    type Output = StatusOutput;

    async fn run(self, call: &Call) -> Result<StatusOutput> {
        // If the database cannot be read, still report everything else.
        let running = call.daemon.store.with(|store| store.running()).await.unwrap_or_default();
        let profiles = call.daemon.profiles.connected().into_iter().map(|link| ProfileStatus {
            id: link.hello.profile.clone(),
            browser: link.hello.browser.clone(),
            extension_version: link.hello.version.clone(),
            extension_build: link.hello.build.clone(),
            relay_pid: link.relay.pid,
            browser_pid: link.relay.browser_pid,
            user_data_dir: link.relay.user_data_dir.clone(),
            remote: link.relay.remote.clone(),
            recording: running.iter().map(|recording| &recording.session_id).find(|id| link.is_recording(id)).cloned(),
        });
        let access = http::listen(&call.daemon);
        Ok(StatusOutput {
            version: VERSION.into(),
            home: call.daemon.home.path().display().to_string(),
            daemon_pid: std::process::id(),
            url: access.as_ref().ok().map(http::Access::url),
            url_error: access.err().map(|error| error.message),
            profiles: profiles.collect(),
            storage: block_in_place(|| call.daemon.budget.storage()),
            driving: if call.interface == Interface::Rest { Some(DrivingStatus::of(call).await) } else { None },
        })
    }

    fn render(
        StatusOutput { version, home, daemon_pid, url, url_error, profiles, storage, .. }: &StatusOutput,
    ) -> String {
        let rest = url.clone().unwrap_or_else(|| format!("off, since {}", url_error.as_deref().unwrap_or_default()));
        let daemon = format!("Tabtrace {version}, daemon {daemon_pid}, home {home}\nREST: {rest}\nStorage: {storage}");
        if profiles.is_empty() {
            return format!(
                "{daemon}\nNo browser is connected. Open one that has the extension, or run `tabtrace launch`."
            );
        }
        let rows = profiles.iter().cloned().map(|profile| {
            let recording = profile.recording.unwrap_or_else(|| "no".into());
            let remote = profile.remote.map(|RemoteBrowser { host, is_on_grid, .. }| {
                format!("{} {host}", if is_on_grid { "on the Grid at" } else { "in the browser at" })
            });
            let user_data = profile.user_data_dir.or(remote).unwrap_or_default();
            [profile.id, profile.browser, profile.extension_version, recording, user_data]
        });
        format!("{daemon}\n\n{}", table(["PROFILE", "BROWSER", "EXTENSION", "RECORDING", "USER DATA"], rows))
    }
}
