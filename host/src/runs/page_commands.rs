//! The page commands that a run can give, each tied to its output type.
//!
//! Commands are declared in the layer above, which passes [`PageCommands`] down to [`Runs`](super::lifecycle::Runs). So
//! a run's commands go through the same policy checks as any caller's.

use futures_util::future::BoxFuture;
use tabtrace_schema::drive::{
    self, Entered, Found, Outcome, Outline, Pages, Plain, Read, Saved, Scrolled, TableContent,
};

use super::call::Call;
use crate::base::error::Result;

/// The input of a command that a run can give, with [`Run::command`](super::lifecycle::Run::command).
pub trait PageCommand: Sized + Send + 'static {
    type Output: Send;

    /// The page to act in, or `None` for a command that takes no page.
    fn page_mut(&mut self) -> Option<&mut Option<String>>;

    fn runner(commands: &dyn PageCommands) -> &dyn Runner<Self>;
}

/// Runs one page command.
pub trait Runner<C: PageCommand>: Send + Sync {
    fn start(&self, input: C, call: Call) -> BoxFuture<'static, Result<C::Output>>;

    /// The output in the words that the command's MCP tool uses.
    fn render_for_model(&self, output: &C::Output) -> String;
}

/// Each line gives an input type, the field that names its page if it has one, and its output type.
macro_rules! page_commands {
    ($($input:ident $(in $on:ident)? => $output:ty,)*) => {
        /// Runs every page command that a run can give.
        pub trait PageCommands: $(Runner<drive::$input> +)* Sync {}

        $(impl PageCommand for drive::$input {
            type Output = $output;

            fn page_mut(&mut self) -> Option<&mut Option<String>> {
                None$(.or(Some(&mut self.$on.page)))?
            }

            fn runner(commands: &dyn PageCommands) -> &dyn Runner<Self> {
                commands
            }
        })*
    };
}

page_commands! {
    Navigate in on => Outcome<Plain>,
    Back in on => Outcome<Plain>,
    Forward in on => Outcome<Plain>,
    Reload in on => Outcome<Plain>,
    Click in on => Outcome<Plain>,
    Check in on => Outcome<Plain>,
    Hover in on => Outcome<Plain>,
    Keyboard in on => Outcome<Plain>,
    Drag in on => Outcome<Plain>,
    Upload in on => Outcome<Plain>,
    Wait in on => Outcome<Plain>,
    Dialog in on => Outcome<Plain>,
    GetUrl in on => Outcome<Plain>,
    GetTitle in on => Outcome<Plain>,
    Type in on => Outcome<Entered>,
    Select in on => Outcome<Entered>,
    Scroll in on => Outcome<Scrolled>,
    Download in on => Outcome<Saved>,
    Snapshot in on => Outcome<Outline>,
    Find in on => Outcome<Found>,
    Table in on => Outcome<TableContent>,
    Text in on => Outcome<Read>,
    OpenPage => Outcome<Plain>,
    ClosePage => Outcome<Plain>,
    ListPages => Pages,
}
