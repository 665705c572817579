//! The layout of `tabtrace --help`. Clap lists all commands under one heading, so each section is rendered by itself.

use clap::{Command, builder::StyledStr};

use crate::commands::HelpSection;

/// A top-level command that the help shows.
pub struct ListedCommand {
    pub section: HelpSection,
    pub name: &'static str,
    pub command: Command,
}

/// Builds clap's help template. `commands` must be sorted by section.
pub fn template(commands: &[ListedCommand]) -> String {
    let sections = commands.chunk_by(|a, b| a.section == b.section);
    let sections: String = sections.map(|section| format!("{}\n", render(section).ansi())).collect();
    let root = Command::new("tabtrace");
    let header = root.get_styles().get_header();
    format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{sections}\
         {header}Options:{header:#}\n{{options}}{{after-help}}"
    )
}

fn render(section: &[ListedCommand]) -> StyledStr {
    // Copy only the name and the description, because this runs every time the program starts.
    let line = |listed: &ListedCommand| {
        Command::new(listed.name).about(listed.command.get_about().cloned().unwrap_or_default())
    };
    Command::new("tabtrace")
        .subcommand_help_heading(section[0].section.heading())
        .subcommands(section.iter().map(line))
        .disable_help_flag(true)
        .disable_help_subcommand(true)
        .help_template("{all-args}")
        .render_help()
}

#[cfg(test)]
mod tests {
    use crate::{commands::COMMANDS, interfaces::cli::interface};

    /// Returns each command in the help, with the heading above it.
    fn listing() -> Vec<(String, String)> {
        let help = interface().render_help().to_string();
        let (commands, _) = help.split_once("\nOptions:").unwrap();
        let (mut heading, mut listing) = ("", Vec::new());
        for line in commands.lines() {
            match line.strip_prefix("  ") {
                Some(wrapped) if wrapped.starts_with(' ') => {}
                Some(row) => listing.push((heading.to_owned(), row.split(' ').next().unwrap().to_owned())),
                None => heading = line.trim_end_matches(':'),
            }
        }
        listing
    }

    #[test]
    fn every_command_is_listed_once_under_its_own_heading() {
        let (listing, root) = (listing(), interface());
        let visible = root.get_subcommands().filter(|command| !command.is_hide_set());
        let names: Vec<_> = listing.iter().map(|(_, name)| name.as_str()).collect();
        assert_eq!(names, visible.map(|command| command.get_name()).collect::<Vec<_>>());
        for entry in COMMANDS {
            let word = entry.spec.name.split(' ').next().unwrap();
            assert!(listing.contains(&(entry.section.heading().into(), word.into())), "{}", entry.spec.name);
        }
    }

    #[test]
    fn setting_up_and_recording_come_first() {
        let mut first_of_each = listing();
        first_of_each.dedup_by(|a, b| a.0 == b.0);
        assert_eq!(first_of_each[..2], [("Set up".into(), "demo".into()), ("Record".into(), "record".into())]);
    }
}
