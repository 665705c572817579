//! The `state` commands, which save and load cookies and localStorage. This state contains unredacted logins, so it is
//! only returned to the caller, and never goes into the store, a trace or an MCP tool's result.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tabtrace_schema::{
    drive::{Action, OriginState, Plain, StorageState},
    wire::MAX_BYTES_TO_WORKER,
};
use url::Url;

use super::{Command, Effect, HelpSection, Spec};
use crate::{
    base::{
        error::{Context, Error, ErrorCode, Result},
        files::write_atomically,
        home::Home,
        output,
        text::count,
    },
    commands::client,
    runs::call::Call,
};

const MAX_FILE_BYTES: u64 = 16 << 20;
/// The most that fits in one message to the worker, with room for the rest of the message.
const PART_BYTES: usize = MAX_BYTES_TO_WORKER - 64 * 1024;

/// Save the cookies and localStorage of the granted origins, unredacted
#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct StateSave {
    /// Write to this file, which only you can read
    #[arg(short, long, value_name = "FILE")]
    #[serde(skip)]
    output: Option<PathBuf>,
    /// The browser profile, where several are connected
    #[arg(from_global)]
    profile: Option<String>,
}

impl Command for StateSave {
    const SPEC: Spec =
        Spec { name: "state save", route: Some(("POST", "/state/save")), effect: Effect::Act, example: "-o auth.json" };
    const SECTION: HelpSection = HelpSection::Browser;
    type Output = StorageState;

    async fn run(self, call: &Call) -> Result<StorageState> {
        call.drive(Action::SaveState { profile: self.profile }).await
    }

    fn render(state: &StorageState) -> String {
        output::escape_json_controls(&json!(state).to_string())
    }

    async fn invoke(mut self, home: &Home, json: bool) -> Result<()> {
        let (path, state) = (self.output.take(), client::call(home, self).await?);
        let Some(path) = path else { return output::print(json, &state, &Self::render(&state)) };
        let path = std::path::absolute(path).context(ErrorCode::InvalidInput, "--output")?;
        write_atomically(&path, format!("{:#}\n", json!(state)).as_bytes(), 0o600)?;
        output::print(json, &json!({ "path": path }), &format!("Wrote {} to {}", Loaded::of(&state), path.display()))
    }
}

/// Load cookies and localStorage into a launched browser
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct StateLoad {
    /// A file written by `state save` or Playwright
    #[arg(value_name = "FILE", required = true)]
    #[serde(skip)]
    pub file: Option<PathBuf>,
    #[serde(flatten)]
    #[arg(skip)]
    pub state: StorageState,
    /// The browser profile, where several are connected
    #[arg(from_global)]
    pub profile: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Loaded {
    cookies: usize,
    origins: usize,
}

impl Loaded {
    fn of(state: &StorageState) -> Self {
        Self { cookies: state.cookies.len(), origins: state.origins.len() }
    }
}

impl std::fmt::Display for Loaded {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(
            formatter,
            "{} and the localStorage of {}",
            count(self.cookies as u64, "cookie"),
            count(self.origins as u64, "origin")
        )
    }
}

impl Command for StateLoad {
    const SPEC: Spec =
        Spec { name: "state load", route: Some(("POST", "/state/load")), effect: Effect::Manage, example: "auth.json" };
    const SECTION: HelpSection = HelpSection::Browser;
    type Output = Loaded;

    async fn run(self, call: &Call) -> Result<Loaded> {
        if !call.daemon.profile(self.profile.as_deref()).await?.is_launched() {
            return Err(Error::new(
                ErrorCode::NotPermitted,
                "a state is loaded only into a browser from `tabtrace launch`, never into the person's own",
            ));
        }
        let loaded = Loaded::of(&self.state);
        for state in parts(self.state)? {
            call.drive::<Plain>(Action::LoadState { state, profile: self.profile.clone() }).await?;
        }
        Ok(loaded)
    }

    fn render(loaded: &Loaded) -> String {
        format!("Loaded {loaded}.")
    }

    async fn invoke(mut self, home: &Home, json: bool) -> Result<()> {
        self.state = read_state(&self.file.take().unwrap_or_default())?;
        let loaded = client::call(home, self).await?;
        output::print(json, &loaded, &Self::render(&loaded))
    }
}

/// Reads and validates a state file. The errors never quote the file, because it contains logins.
pub fn read_state(path: &Path) -> Result<StorageState> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .context(ErrorCode::Io, format!("cannot read {}", path.display()))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(Error::new(ErrorCode::TooLarge, format!("{} is longer than the limit of 16 MiB", path.display())));
    }
    let refuse = |why: String| {
        Error::new(
            ErrorCode::InvalidInput,
            format!("{} is no storage state: {why}; save one with `tabtrace state save`", path.display()),
        )
    };
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(&bytes);
    if is_damaged {
        return Err(refuse("it is not UTF-8".into()));
    }
    let value: serde_json::Value =
        serde_json::from_str(&text).map_err(|error| refuse(format!("its JSON breaks at line {}", error.line())))?;
    let state: StorageState = serde_path_to_error::deserialize(value).map_err(|error| {
        let cause = Some(error.inner().to_string()).filter(|cause| cause.starts_with("missing field"));
        refuse(format!("at `{}`, {}", error.path(), cause.unwrap_or("the value is of the wrong kind".into())))
    })?;
    parts(state.clone()).map(|_| state)
}

/// Splits a state into parts that each fit in one message, so that an invalid state fails before any of it is loaded.
fn parts(state: StorageState) -> Result<Vec<StorageState>> {
    let mut parts: Vec<_> = split_by_size(state.cookies)?
        .into_iter()
        .map(|cookies| StorageState { cookies, origins: Vec::new() })
        .collect();
    for OriginState { origin, local_storage } in state.origins {
        let url = Url::parse(&origin).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let origin = url
            .ok_or_else(|| Error::new(ErrorCode::InvalidInput, format!("{origin:?} is no http: or https: origin")))?
            .origin()
            .ascii_serialization();
        let part = |local_storage| StorageState {
            cookies: Vec::new(),
            origins: vec![OriginState { origin: origin.clone(), local_storage }],
        };
        parts.extend(split_by_size(local_storage)?.into_iter().map(part));
    }
    Ok(parts)
}

fn split_by_size<T: Serialize>(items: Vec<T>) -> Result<Vec<Vec<T>>> {
    let (mut groups, mut room) = (Vec::<Vec<T>>::new(), 0);
    for item in items {
        let size = json!(item).to_string().len() + 1;
        if size > PART_BYTES {
            return Err(Error::new(
                ErrorCode::TooLarge,
                "a stored value is longer than the limit of 960 KiB; take it out of the state",
            ));
        }
        match groups.last_mut().filter(|_| size <= room) {
            Some(group) => group.push(item),
            None => {
                groups.push(vec![item]);
                room = PART_BYTES;
            }
        }
        room -= size;
    }
    Ok(groups)
}
