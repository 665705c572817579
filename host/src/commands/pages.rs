//! The `pages` commands, which manage named pages and read their console messages.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tabtrace_schema::drive::{self, Action, Outcome, Pages, Plain};

use super::{
    Command, Effect, HelpSection, Spec,
    activity::flush,
    outcome_text::{describe_outcome, page_heading},
    page::page_command,
};
use crate::{
    base::{
        error::{Error, ErrorCode, Result},
        text::{one_line, table},
    },
    runs::call::Call,
    store::video::summary::ConsoleLog,
};

fn shown(outcome: &Outcome<Plain>) -> String {
    describe_outcome(outcome, &if outcome.changes.navigated { String::new() } else { page_heading(outcome) })
}

page_command! { ListPages as ListPages, "pages list" in Browser, "GET" "/pages", Read, "",
Some("list_pages"), [], Pages, |Pages { pages }| {
    let rows = pages.iter().map(|page| {
        [format!("{}{}", page.index, if page.current { "*" } else { "" }), page.name.clone(), page.url.clone(), page.title.clone()]
    });
    if pages.is_empty() { "There is no page. Navigate to open one.".into() } else { table(["INDEX", "NAME", "URL", "TITLE"], rows) }
} }
page_command! { OpenPage as OpenPage, "pages open" in Browser, "POST" "/pages", Browse,
"docs https://example.com --viewport 1280x720", Some("open_page"), [], Outcome<Plain>, shown }
page_command! { SwitchPage as SwitchPage, "pages switch" in Browser, "POST" "/pages/switch", Browse, "docs",
None, [], Outcome<Plain>, shown }
page_command! { SwitchLatest as SwitchLatest, "pages latest" in Browser, "POST" "/pages/switch-latest", Browse, "",
None, [], Outcome<Plain>, shown }
page_command! { ClosePage as ClosePage, "pages close" in Browser, "DELETE" "/pages/{name}", Browse, "docs",
Some("close_page"), [], Outcome<Plain>,
|outcome| format!("Closed {}.", outcome.page) }

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct NamedPage {
    /// The page's name
    pub name: String,
    /// The browser profile, where several are connected
    #[arg(from_global)]
    pub profile: Option<String>,
}

impl NamedPage {
    /// Waits for the page's pending events to arrive, and returns the id of its recording and its tab number there.
    async fn recording_and_tab(&self, call: &Call) -> Result<(String, u32)> {
        flush(call, self.profile.as_deref()).await?;
        let recording_and_tab =
            call.daemon.profile(self.profile.as_deref()).await?.state().pages.get(&self.name).cloned();
        recording_and_tab.ok_or_else(|| {
            Error::new(
                ErrorCode::PageNotFound,
                format!("no page {:?} has been driven; see `tabtrace pages list`", self.name),
            )
        })
    }
}

/// List a page's console messages and errors
#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct PageConsole {
    #[serde(flatten)]
    #[command(flatten)]
    page: NamedPage,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ConsoleLogs {
    pub logs: Vec<ConsoleLog>,
}

impl Command for PageConsole {
    const SPEC: Spec = Spec {
        name: "pages console",
        route: Some(("GET", "/pages/{name}/console")),
        effect: Effect::Read,
        example: "docs",
    };
    const SECTION: HelpSection = HelpSection::Browser;
    type Output = ConsoleLogs;

    async fn run(self, call: &Call) -> Result<ConsoleLogs> {
        let (session, tab) = self.page.recording_and_tab(call).await?;
        Ok(ConsoleLogs { logs: call.daemon.activity.console(&session, tab) })
    }

    fn render(ConsoleLogs { logs }: &ConsoleLogs) -> String {
        let lines: Vec<_> = logs.iter().map(|log| one_line(&format!("{}: {}", log.level, log.text))).collect();
        if lines.is_empty() { "It has logged nothing.".into() } else { lines.join("\n") }
    }
}

/// Clear a page's console messages; its trace keeps them
#[derive(Debug, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct ClearPageConsole {
    #[serde(flatten)]
    #[command(flatten)]
    page: NamedPage,
}

impl Command for ClearPageConsole {
    const SPEC: Spec = Spec {
        name: "pages clear-console",
        route: Some(("DELETE", "/pages/{name}/console")),
        effect: Effect::Manage,
        example: "docs",
    };
    const SECTION: HelpSection = HelpSection::Browser;
    type Output = Plain;

    async fn run(self, call: &Call) -> Result<Plain> {
        let (session, tab) = self.page.recording_and_tab(call).await?;
        call.daemon.activity.clear_console(&session, tab);
        Ok(Plain {})
    }

    fn render(_: &Plain) -> String {
        "Cleared.".into()
    }
}
