//! The command line. This file builds the clap parser from the command registry, and runs the chosen command.
//!
//! `local` lists the commands that do not run in the daemon, `help` lays out `--help`, and `reference` is the test that
//! generates `docs/reference.md`.

mod help;
mod local;
#[cfg(test)]
mod reference;

use std::{ffi::OsString, process::ExitCode};

use clap::{Arg, ArgAction, ArgMatches, Command};

use self::{
    help::ListedCommand,
    local::{LOCAL_COMMANDS, LocalCommand},
};
use crate::{
    base::{
        VERSION,
        error::{Error, ErrorCode, Result},
        home::Home,
        output,
    },
    commands::{COMMANDS, Entry, GROUPS, HelpSection},
};

pub async fn run(arguments: Vec<OsString>) -> ExitCode {
    // Look for `--json` without the parser, because the parser returns no arguments when the usage is wrong.
    let json = arguments.iter().take_while(|argument| *argument != "--").any(|argument| argument == "--json");
    match interface().try_get_matches_from(arguments) {
        Ok(matches) => invoke(&matches, json).await.unwrap_or_else(|error| output::fail(json, &error)),
        Err(usage) if json && usage.use_stderr() => {
            let message = usage.to_string();
            output::fail(json, &Error::new(ErrorCode::InvalidInput, message.trim_start_matches("error: ").trim_end()))
        }
        Err(usage) => {
            usage.print().ok();
            ExitCode::from(if usage.use_stderr() { output::WRONG_USAGE } else { 0 })
        }
    }
}

fn interface() -> Command {
    let json = Arg::new("json").long("json").action(ArgAction::SetTrue).overrides_with("json");
    let profile = Arg::new("profile").long("profile").value_name("ID");
    let listed = listed_commands();
    let hidden = LOCAL_COMMANDS.iter().filter(|local| local.section.is_none());
    Command::new("tabtrace")
        .version(VERSION)
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .help_template(help::template(&listed))
        .after_help(
            "Examples:\n  tabtrace demo\n  tabtrace install\n  tabtrace show last\n\n\
                     `tabtrace help COMMAND` gives a command's arguments and an example.",
        )
        .subcommand_required(true)
        .arg_required_else_help(true)
        .arg(json.help("Print one JSON object, also for an error").global(true).display_order(100))
        .arg(
            profile
                .help("The browser profile to use, from `status`, where several are connected")
                .global(true)
                .display_order(100),
        )
        .subcommands(listed.into_iter().map(|listed| listed.command))
        .subcommands(hidden.map(|local| local_subcommand(local).hide(true)))
}

/// Returns the top-level commands, in the order of `--help`.
fn listed_commands() -> Vec<ListedCommand> {
    let mut registry: Vec<ListedCommand> = Vec::new();
    for entry in COMMANDS {
        let name = entry.spec.name.split(' ').next().unwrap_or_default();
        if registry.iter().all(|listed| listed.name != name) {
            let command = if name == entry.spec.name { subcommand(entry) } else { group(name) };
            registry.push(ListedCommand { section: entry.section, name, command });
        }
    }
    let local = LOCAL_COMMANDS.iter().filter_map(|local| {
        Some(ListedCommand { section: local.section?, name: local.name, command: local_subcommand(local) })
    });
    // Local commands come first in the setup section, where a new user starts. Elsewhere they are rarer, and come last.
    let (setup, others): (Vec<_>, Vec<_>) = local.partition(|listed| listed.section == HelpSection::Setup);
    let mut listed: Vec<_> = setup.into_iter().chain(registry).chain(others).collect();
    listed.sort_by_key(|listed| listed.section);
    listed
}

/// Builds the parent of the commands that share a first word, such as `record`.
fn group(word: &'static str) -> Command {
    let members = COMMANDS.iter().filter(|entry| entry.spec.name.split(' ').next() == Some(word));
    let examples: Vec<_> = members.clone().map(example).collect();
    let about = GROUPS.iter().find(|(group, _)| *group == word).map_or("", |(_, about)| about);
    Command::new(word)
        .about(about)
        .after_help(format!("Examples:\n{}", examples.join("\n")))
        .subcommand_required(true)
        .subcommands(members.map(subcommand))
}

fn local_subcommand(local: &LocalCommand) -> Command {
    let command = (local.add_arguments)(Command::new(local.name)).about(local.about).long_about(None);
    let examples: Vec<_> = local.examples.iter().map(|arguments| example_line(local.name, arguments)).collect();
    match examples.len() {
        0 => command,
        1 => command.after_help(format!("Example:\n{}", examples[0])),
        _ => command.after_help(format!("Examples:\n{}", examples.join("\n"))),
    }
}

fn subcommand(entry: &Entry) -> Command {
    let word = entry.spec.name.rsplit(' ').next().unwrap_or(entry.spec.name);
    (entry.add_arguments)(Command::new(word)).after_help(format!("Example:\n{}", example(entry)))
}

fn example(entry: &Entry) -> String {
    example_line(entry.spec.name, entry.spec.example)
}

fn example_line(name: &str, arguments: &str) -> String {
    format!("  tabtrace {name} {arguments}").trim_end().to_owned()
}

async fn invoke(matches: &ArgMatches, json: bool) -> Result<ExitCode> {
    let (mut words, mut arguments) = (Vec::new(), matches);
    while let Some((word, inner)) = arguments.subcommand() {
        words.push(word);
        arguments = inner;
    }
    let name = words.join(" ");
    // Reject `--profile` where it has no effect. Otherwise `delete last --profile work` could delete another profile's
    // recording.
    let check_profile = |takes_profile: bool| {
        if matches.contains_id("profile") && !takes_profile {
            let message = format!("`{name}` is not tied to a profile; leave out --profile");
            return Err(Error::new(ErrorCode::InvalidInput, message));
        }
        Ok(())
    };
    if let Some(local) = LOCAL_COMMANDS.iter().find(|local| local.name == name) {
        check_profile(local.takes_profile)?;
        return (local.run)(arguments, json).await;
    }
    let entry =
        Entry::named(&name).ok_or_else(|| Error::new(ErrorCode::Internal, format!("`{name}` is not declared")))?;
    check_profile(entry.fields().contains_key("profile"))?;
    (entry.invoke)(arguments, &Home::from_env()?, json).await
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn every_command_is_declared_whole_and_documented() {
        interface().debug_assert();
        let manual = concat!(
            include_str!("../../../../docs/cli.md"),
            include_str!("../../../../docs/driving.md"),
            include_str!("../../../../docs/skills.md"),
            include_str!("../../../../docs/observe.md"),
            include_str!("../../../../docs/scripts.md"),
            include_str!("../../../../docs/agent.md")
        );
        let mut routes = HashSet::new();
        for entry @ Entry { spec, output_schema, .. } in COMMANDS {
            assert!(spec.route.is_none_or(|route| routes.insert(route)), "{} shares its route", spec.name);
            assert!(entry.tool.is_none() || spec.route.is_some(), "{} is a tool, but for the shell alone", spec.name);
            assert!(entry.input_schema().get("description").is_some(), "{} has no help", spec.name);
            assert_eq!(output_schema(&mut Default::default()).get("type"), Some(&"object".into()), "{}", spec.name);
            let is_grouped = |(first, _)| GROUPS.iter().any(|(group, _)| *group == first);
            assert!(spec.name.split_once(' ').is_none_or(is_grouped), "{} is in no group", spec.name);
            assert!(manual.contains(&format!("`{}", spec.name)), "{} is not in the manual", spec.name);
        }
    }

    #[test]
    fn every_example_parses() {
        let local =
            LOCAL_COMMANDS.iter().flat_map(|local| local.examples.iter().map(|it| example_line(local.name, it)));
        for example in COMMANDS.iter().map(example).chain(local) {
            let command = example.split('>').next().unwrap();
            let quoted = command.split('"').enumerate();
            let words =
                quoted.flat_map(|(n, part)| if n % 2 == 1 { vec![part] } else { part.split_whitespace().collect() });
            assert!(interface().try_get_matches_from(words).is_ok(), "{example}");
        }
    }
}
