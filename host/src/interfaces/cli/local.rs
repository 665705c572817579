//! The commands that are about an interface itself or take a key, and so are not in the registry.

use clap::Command;
use clap_complete::Shell;
use serde_json::json;

use super::interface;
use crate::{
    base::{error::Result, home::Home, output},
    interfaces::mcp,
    runs::model::login::{LogIn, log_out},
};

#[derive(Debug, clap::Subcommand)]
pub enum LocalCommand {
    /// Serve the commands as MCP tools, over standard input and output
    #[command(after_help = "Example:\n  claude mcp add --scope user tabtrace -- tabtrace mcp")]
    Mcp {
        #[arg(from_global)]
        profile: Option<String>,
    },
    /// Keep a model's key, for runs from the side panel, REST and MCP
    #[command(
        after_help = "Examples:\n  tabtrace login\n  tabtrace login --provider openai --base-url http://localhost:8080/v1 --model local"
    )]
    Login(LogIn),
    /// Remove the key that `login` kept
    #[command(after_help = "Example:\n  tabtrace logout")]
    Logout,
    /// Print the script that completes these commands in a shell
    #[command(after_help = "Example:\n  source <(tabtrace completions bash)")]
    Completions { shell: Shell },
}

impl LocalCommand {
    pub async fn run(self, json: bool) -> Result<()> {
        match self {
            Self::Mcp { profile } => mcp::serve(Home::from_env()?, profile).await,
            Self::Login(login) => login.run(&Home::from_env()?, json),
            Self::Logout => log_out(&Home::from_env()?, json),
            Self::Completions { shell } if json => output::print(json, &json!({ "script": completions(shell) }), ""),
            Self::Completions { shell } => output::stream(completions(shell).as_bytes()),
        }
    }
}

fn completions(shell: Shell) -> String {
    // The generator would offer the hidden commands too.
    let all = interface();
    let shown = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut root = Command::new("tabtrace").args(all.get_arguments()).subcommands(shown);
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut root, "tabtrace", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}
