//! The headings under which `tabtrace --help` lists the commands.

/// The variants are in the order of `--help`, which is the order in which a new user needs them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HelpSection {
    Setup,
    Record,
    Inspect,
    Manage,
    Run,
    ReadPage,
    ActOnPage,
    Browser,
    Connect,
}

impl HelpSection {
    pub fn heading(self) -> &'static str {
        match self {
            Self::Setup => "Set up",
            Self::Record => "Record",
            Self::Inspect => "Look at recordings",
            Self::Manage => "Manage recordings",
            Self::Run => "Run and repeat tasks",
            Self::ReadPage => "Read a page",
            Self::ActOnPage => "Act on a page",
            Self::Browser => "Manage tabs and browsers",
            Self::Connect => "Connect other programs",
        }
    }
}
