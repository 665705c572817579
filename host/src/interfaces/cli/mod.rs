//! The command line, built from the registry.

mod local;
#[cfg(test)]
mod reference;

use std::{ffi::OsString, process::ExitCode};

use clap::{Arg, ArgAction, ArgMatches, Command, FromArgMatches, Subcommand};

use self::local::LocalCommand;
use crate::{
    base::{
        error::{Context, Error, ErrorCode, Result},
        home::Home,
        output,
    },
    commands::{COMMANDS, Entry, GROUPS},
    daemon::{self, ipc::VERSION},
    setup::{self, SetupCommand},
};

pub async fn run(arguments: Vec<OsString>) -> ExitCode {
    // Read apart from the parser, which gives nothing when the usage is wrong.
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
    let mut root =
        Command::new("tabtrace").version(VERSION).subcommand_required(true).arg_required_else_help(true).args([
            json.help("Print one JSON object, also for an error").global(true).display_order(100),
            profile
                .help("The browser profile to use, from `status`, where several are connected")
                .global(true)
                .display_order(100),
        ]);
    for (group, about) in GROUPS {
        let members = COMMANDS.iter().filter(|entry| entry.spec.name.split(' ').next() == Some(group));
        let examples: Vec<_> = members.clone().map(example).collect();
        let command = Command::new(group).about(about).after_help(format!("Examples:\n{}", examples.join("\n")));
        root = root.subcommand(command.subcommand_required(true).subcommands(members.map(subcommand)));
    }
    root = root.subcommands(COMMANDS.iter().filter(|entry| !entry.spec.name.contains(' ')).map(subcommand));
    SetupCommand::augment_subcommands(LocalCommand::augment_subcommands(root))
        .subcommand(Command::new("daemon").about("Run the daemon; other commands start it by themselves").hide(true))
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .long_about(None)
        .after_help("Examples:\n  tabtrace demo\n  tabtrace install\n  tabtrace show last")
}

fn subcommand(entry: &Entry) -> Command {
    let word = entry.spec.name.rsplit(' ').next().unwrap_or(entry.spec.name);
    (entry.add_arguments)(Command::new(word)).after_help(format!("Example:\n{}", example(entry)))
}

fn example(entry: &Entry) -> String {
    format!("  tabtrace {} {}", entry.spec.name, entry.spec.example).trim_end().to_owned()
}

async fn invoke(matches: &ArgMatches, json: bool) -> Result<ExitCode> {
    let (mut words, mut arguments) = (Vec::new(), matches);
    while let Some((word, inner)) = arguments.subcommand() {
        words.push(word);
        arguments = inner;
    }
    let name = words.join(" ");
    let entry = Entry::named(&name);
    // Ignoring it would let `delete last --profile work` delete another profile's recording.
    let takes_profile = ["mcp", "eval", "observe"].contains(&name.as_str())
        || entry.is_some_and(|entry| entry.fields().contains_key("profile"));
    if matches.contains_id("profile") && !takes_profile {
        return Err(Error::new(
            ErrorCode::InvalidInput,
            format!("`{name}` is not tied to a profile; leave out --profile"),
        ));
    }
    if LocalCommand::has_subcommand(&name) {
        let command = LocalCommand::from_arg_matches(matches).context(ErrorCode::InvalidInput, name)?;
        return command.run(json).await.map(|()| ExitCode::SUCCESS);
    }
    let home = Home::from_env()?;
    match entry {
        Some(entry) => return (entry.invoke)(arguments, &home, json).await,
        None if name == "daemon" => daemon::run(home).await?,
        None => {
            let command = SetupCommand::from_arg_matches(matches).context(ErrorCode::InvalidInput, name)?;
            return setup::run(command, &home, json).await;
        }
    }
    Ok(ExitCode::SUCCESS)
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
        for example in COMMANDS.iter().map(example) {
            let command = example.split('>').next().unwrap();
            let quoted = command.split('"').enumerate();
            let words =
                quoted.flat_map(|(n, part)| if n % 2 == 1 { vec![part] } else { part.split_whitespace().collect() });
            assert!(interface().try_get_matches_from(words).is_ok(), "{example}");
        }
    }
}
