//! The `shutdown` command, which ends the daemon and the launched browsers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Command, Effect, HelpSection, Spec};
use crate::{
    base::{error::Result, home::Home, output, text::count},
    commands::client,
    daemon::otlp::Queue,
    runs::call::Call,
    setup::launch::close_launched_browsers,
};

/// End the daemon, and the browsers that Tabtrace launched
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct Shutdown {}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ShutdownOutput {
    pub was_running: bool,
    pub browsers_closed: usize,
}

impl Command for Shutdown {
    const SPEC: Spec = Spec { name: "shutdown", route: None, effect: Effect::Manage, example: "" };
    const SECTION: HelpSection = HelpSection::Setup;
    type Output = ShutdownOutput;

    /// `interfaces::socket` ends the daemon after this reply has been sent.
    async fn run(self, call: &Call) -> Result<ShutdownOutput> {
        call.runs.cancel_all().await;
        Ok(ShutdownOutput { was_running: true, browsers_closed: close_launched_browsers(&call.daemon.home).await? })
    }

    fn render(output: &ShutdownOutput) -> String {
        let daemon = if output.was_running { "The daemon has ended." } else { "No daemon was running." };
        match output.browsers_closed {
            0 => daemon.into(),
            closed => format!("{daemon} Closed {}.", count(closed as u64, "browser")),
        }
    }

    async fn invoke(self, home: &Home, json: bool) -> Result<()> {
        let output = match client::shut_down(home).await? {
            Some(output) => output,
            None => ShutdownOutput { was_running: false, browsers_closed: close_launched_browsers(home).await? },
        };
        let unsent = Queue::load(home).waiting.len() as u64;
        if unsent > 0 {
            let unsent = count(unsent, "recording");
            output::note(&format!("{unsent} did not reach the OTLP endpoint. The next daemon will try again."));
        }
        output::print(json, &output, &Self::render(&output))
    }
}
