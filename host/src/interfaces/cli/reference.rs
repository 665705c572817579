//! Generates `docs/reference.md` from the registry and the parser, and tests that the file is up to date.

use std::{env, fs};

use clap::{Arg, Command};

use super::interface;
use crate::commands::{Effect, Entry};

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/reference.md");
const HEAD: &str = "# Reference

Every command with its arguments, its REST route and its MCP tool. This page is generated from their declarations.

All take `--json`, and those that use a browser `--profile ID`. Over REST and MCP an argument is a field in camelCase;
`GET /openapi.json` has each input and reply. A command with no route is for the shell alone.
";

fn section(name: &str, command: &Command) -> String {
    if command.has_subcommands() {
        let inner = command.get_subcommands().filter(|inner| !inner.is_hide_set() && inner.get_name() != "help");
        return inner.map(|inner| section(format!("{name} {}", inner.get_name()).trim(), inner)).collect();
    }
    let about = command.get_about().map(ToString::to_string).unwrap_or_default();
    let mut text =
        format!("\n## {name}\n\n{about}.{}\n", Entry::named(name).map(describe_interfaces).unwrap_or_default());
    let is_own = |argument: &&Arg| !argument.is_hide_set() && !argument.is_global_set() && argument.get_id() != "help";
    let rows: String = command.get_arguments().filter(is_own).map(row).collect();
    if !rows.is_empty() {
        text += &format!("\n| Argument | Meaning |\n|---|---|\n{rows}");
    }
    text
}

fn describe_interfaces(entry: &Entry) -> String {
    let route = entry.spec.route.map(|(method, path)| format!(" `{method} {path}`."));
    let tool = entry.tool.map(|tool| format!(" MCP tool `{tool}`."));
    let guard = match entry.spec.effect {
        Effect::Act | Effect::RunCode => Some(" Read-only mode refuses it.".into()),
        _ => None,
    };
    [route, tool, guard].into_iter().flatten().collect()
}

fn row(argument: &Arg) -> String {
    let mut help = argument.get_help().map(ToString::to_string).unwrap_or_default();
    let values: Vec<_> = argument.get_possible_values().iter().map(|value| format!("`{}`", value.get_name())).collect();
    if !values.is_empty() && argument.get_action().takes_values() {
        help += &format!("{}{}", if help.is_empty() { "" } else { ": " }, values.join(", "));
    }
    format!("| `{}` | {} |\n", argument.to_string().replace('|', "\\|"), help.replace('|', "\\|"))
}

#[test]
fn the_published_reference_is_fresh() {
    let mut root = interface();
    root.build();
    let reference = HEAD.to_owned() + &section("", &root);
    if env::var_os("TABTRACE_UPDATE").is_some() {
        fs::write(PATH, &reference).unwrap();
    }
    assert!(fs::read_to_string(PATH).unwrap() == reference, "stale: run this test with TABTRACE_UPDATE=1");
}
