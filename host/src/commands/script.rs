//! The `script` commands: run a caller's Playwright code, given directly or saved under a name.

use std::{fs, io, path::PathBuf, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tabtrace_schema::drive::{Action, MAX_TIMEOUT_MS, OpenPage, Outcome, PageInfo, Pages, Plain};

use super::{Command, Effect, HelpSection, Spec, outcome_text::strip_controls};
use crate::{
    base::{
        config::Config,
        error::{Context, Error, ErrorCode, Result},
        files::write_atomically,
    },
    daemon::http,
    runs::{
        call::Call,
        script::{self, ScriptJob},
    },
    store::media::names_in,
};

const FOLDER: &str = "scripts";
const MAX_CODE_BYTES: usize = 1 << 20;
const DEFAULT_TIMEOUT_MS: u64 = 60_000;
/// The name of the page that is opened if there is no current page.
const OWN_PAGE: &str = "script";

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct Setting {
    /// The page that the code gets as `page` [default: the current one]
    #[arg(long, value_name = "NAME")]
    pub page: Option<String>,
    /// Stop the code after this many milliseconds [default: 60000]
    #[arg(long, value_name = "MS")]
    pub timeout: Option<u64>,
    /// The browser profile, where several are connected
    #[arg(from_global)]
    pub profile: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Executed {
    /// What the code returned, as JSON. It is not redacted, and not stored.
    pub result: Value,
    /// What the code printed.
    pub output: String,
}

impl Executed {
    fn in_words(&self) -> String {
        strip_controls(&format!("{}{:#}", self.output, self.result))
    }
}

/// Run Playwright code, which gets `page`, `context` and `browser`, and may await and return
#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct ScriptRun {
    #[arg(help = "The body of an async function")]
    pub code: String,
    #[serde(flatten)]
    #[command(flatten)]
    pub setting: Setting,
}

impl Command for ScriptRun {
    const SPEC: Spec = Spec {
        name: "script playwright",
        route: Some(("POST", "/script/execute-playwright")),
        effect: Effect::RunCode,
        example: "\"return await page.title()\"",
    };
    const SECTION: HelpSection = HelpSection::ActOnPage;
    type Output = Executed;

    async fn run(self, call: &Call) -> Result<Executed> {
        self.setting.execute(call, self.code).await
    }

    fn render(executed: &Executed) -> String {
        executed.in_words()
    }
}

/// Save Playwright code under a name, replacing any script of that name
#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct ScriptSave {
    #[arg(help = "The script's name")]
    pub name: String,
    #[arg(help = "The body of an async function")]
    pub code: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct SavedScript {
    pub name: String,
    pub path: String,
}

impl Command for ScriptSave {
    const SPEC: Spec = Spec {
        name: "script save",
        route: Some(("POST", "/script/save")),
        effect: Effect::RunCode,
        example: "title \"return await page.title()\"",
    };
    const SECTION: HelpSection = HelpSection::ActOnPage;
    type Output = SavedScript;

    async fn run(self, call: &Call) -> Result<SavedScript> {
        let path = path_of(call, &self.name)?;
        check_code(&self.code)?;
        write_atomically(&path, self.code.as_bytes(), 0o600)?;
        Ok(SavedScript { name: self.name, path: path.display().to_string() })
    }

    fn render(saved: &SavedScript) -> String {
        format!("Saved as {}.", saved.path)
    }
}

/// Run the code that was saved under a name
#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct ScriptExecute {
    #[arg(help = "The saved script's name")]
    pub name: String,
    #[serde(flatten)]
    #[command(flatten)]
    pub setting: Setting,
}

impl Command for ScriptExecute {
    const SPEC: Spec = Spec {
        name: "script execute",
        route: Some(("POST", "/script/execute")),
        effect: Effect::RunCode,
        example: "title",
    };
    const SECTION: HelpSection = HelpSection::ActOnPage;
    type Output = Executed;

    async fn run(self, call: &Call) -> Result<Executed> {
        let path = path_of(call, &self.name)?;
        match fs::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let files = names_in(&call.daemon.home.path().join(FOLDER))?;
                let names: Vec<_> = files.iter().filter_map(|file| file.strip_suffix(".js")).collect();
                let others =
                    if names.is_empty() { "save it first".into() } else { format!("there are {}", names.join(", ")) };
                Err(Error::new(ErrorCode::NotFound, format!("no script is saved as {:?}; {others}", self.name)))
            }
            code => {
                self.setting
                    .execute(call, code.context(ErrorCode::Io, format!("cannot read {}", path.display()))?)
                    .await
            }
        }
    }

    fn render(executed: &Executed) -> String {
        executed.in_words()
    }
}

impl Setting {
    async fn execute(&self, call: &Call, code: String) -> Result<Executed> {
        let config = Config::load(&call.daemon.home)?;
        config.scripts.permit()?;
        check_code(&code)?;
        let limit = self.timeout.unwrap_or(DEFAULT_TIMEOUT_MS);
        if !(1..=MAX_TIMEOUT_MS).contains(&limit) {
            return Err(Error::new(ErrorCode::InvalidInput, format!("the timeout goes from 1 to {MAX_TIMEOUT_MS} ms")));
        }
        let node = config.scripts.node()?;
        let link = call.daemon.profile(self.profile.as_deref()).await?;
        config.policy.permit_cdp_client(link.is_launched())?;
        let cdp_url = http::listen(&call.daemon)?.cdp_url(Some(&link.hello.profile));
        let job = ScriptJob { code, cdp_url, target_id: self.target_id(call).await? };
        let running = script::run(&call.daemon.home, &node, job, Duration::from_millis(limit));
        let (result, output) = call.unless_cancelled(&link, None, running).await?;
        Ok(Executed { result, output })
    }

    async fn target_id(&self, call: &Call) -> Result<String> {
        let listed = async || {
            let list = tabtrace_schema::drive::ListPages { profile: self.profile.clone() };
            call.drive::<Pages>(Action::ListPages(list)).await.map(|listed| listed.pages)
        };
        let is_meant = |page: &PageInfo| self.page.as_ref().map_or(page.current, |name| page.name == *name);
        let mut page = listed().await?.into_iter().find(is_meant);
        if page.is_none() && self.page.is_none() {
            let open = OpenPage { name: OWN_PAGE.into(), profile: self.profile.clone(), ..OpenPage::default() };
            call.drive::<Outcome<Plain>>(Action::OpenPage(open)).await?;
            page = listed().await?.into_iter().find(|page| page.name == OWN_PAGE);
        }
        page.and_then(|page| page.target_id).ok_or_else(|| {
            let name = self.page.as_deref().unwrap_or(OWN_PAGE);
            Error::new(ErrorCode::PageNotFound, format!("there is no page {name:?}; see `tabtrace pages list`"))
        })
    }
}

fn check_code(code: &str) -> Result<()> {
    match code.len() {
        _ if code.trim().is_empty() => {
            Err(Error::new(ErrorCode::InvalidInput, "`code` is empty; give the body of an async function"))
        }
        bytes if bytes > MAX_CODE_BYTES => Err(Error::new(ErrorCode::TooLarge, "a script can have 1 MiB; shorten it")),
        _ => Ok(()),
    }
}

/// The file of a saved script. The allow-list of characters prevents path traversal on every system.
fn path_of(call: &Call, name: &str) -> Result<PathBuf> {
    Config::load(&call.daemon.home)?.scripts.permit()?;
    let name = name.strip_suffix(".js").unwrap_or(name);
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "-_. ".contains(c)) && !name.starts_with(['.', ' ']);
    if !is_plain || !(1..=120).contains(&name.len()) {
        let message =
            "a script's name has up to 120 letters, digits, spaces, dots, dashes and underscores, and no folder";
        return Err(Error::new(ErrorCode::InvalidInput, message));
    }
    Ok(call.daemon.home.folder(FOLDER)?.join(format!("{name}.js")))
}
