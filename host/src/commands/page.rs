//! The commands that read a page or act on it. Their input types are in the schema crate, and the worker carries them
//! out.

use std::path;

use serde_json::Value;
use tabtrace_schema::{
    drive::{self, Action, Entered, Evaluated, Found, Markup, Outcome, Outline, Plain, Read, Saved, Scrolled},
    shortened,
};

use super::{
    Command, Effect, HelpSection, Spec,
    outcome_text::{describe_outcome, page_heading, strip_controls},
};
use crate::{
    base::{config::Config, error::Result, home::Home, output, text::on_one_line},
    commands::client,
    runs::call::Call,
};

/// Declares a command that only sends one `Action` to the worker. The arguments are, in order:
///
/// 1. the input type, `as` its variant of `Action`
/// 2. the command's name, `in` its section of `--help`
/// 3. the HTTP method and path
/// 4. the `Effect`
/// 5. the arguments of the example in `--help`
/// 6. the name of the MCP tool, if any, and the input fields that the tool omits
/// 7. the output type, and a function that formats it as text
/// 8. after `;`, the defaults that apply only to the tool, if there are any
macro_rules! page_command {
    ($input:ident as $variant:ident, $name:literal in $section:ident, $method:literal $path:literal,
     $effect:ident, $example:literal, $tool:expr, [$($omit:literal),*], $output:ty, $render:expr
     $(; $($field:literal = $default:expr),*)?) => {
        impl Command for drive::$input {
            const SPEC: Spec = Spec { name: $name, route: Some(($method, $path)), effect: Effect::$effect, example: $example };
            const SECTION: HelpSection = HelpSection::$section;
            const TOOL: Option<&'static str> = $tool;
            const TOOL_OMITS: &'static [&'static str] = &[$($omit),*];
            type Output = $output;

            async fn run(self, call: &Call) -> Result<$output> {
                call.drive(Action::$variant(self)).await
            }

            fn render(output: &$output) -> String {
                let render: fn(&$output) -> String = $render;
                render(output)
            }

            $(fn adapt_tool(input: &mut serde_json::Map<String, serde_json::Value>) {
                $(input.entry($field).or_insert($default.into());)*
            })?
        }
    };
}
pub(super) use page_command;

/// MCP clients cut off a result of some 25,000 tokens, and in some scripts each character is a token.
pub(super) const TOOL_MAX_CHARS: usize = 20_000;

fn done(outcome: &Outcome<Plain>) -> String {
    describe_outcome(outcome, "")
}

fn entered(outcome: &Outcome<Entered>) -> String {
    describe_outcome(outcome, &format!("It {}", describe_value(&outcome.result)))
}

pub(super) fn describe_value(Entered { value, differs }: &Entered) -> String {
    let shown = Value::from(shortened(value, 200));
    format!("holds {shown}{}.", if *differs { ", which is not quite what was given" } else { "" })
}

fn found(Outcome { result: Found { elements, total }, .. }: &Outcome<Found>) -> String {
    let mut lines = Vec::new();
    for element in elements {
        lines.push(format!("- {element}"));
        lines.extend(element.url.iter().map(|url| format!("  - /url: {}", on_one_line(url))));
        lines.extend(element.controls.iter().map(|control| format!("  - {control}")));
    }
    lines.extend((*total > elements.len()).then(|| format!("# {} more; narrow the search.", total - elements.len())));
    if lines.is_empty() {
        "Nothing fits.".into()
    } else {
        strip_controls(&lines.join(
            "
",
        ))
    }
}

page_command! { Navigate as Navigate, "navigate" in ActOnPage, "POST" "/navigate", Browse,
"https://example.com --page docs", Some("navigate"), ["timeout"], Outcome<Plain>, done }
page_command! { Back as Back, "back" in ActOnPage, "POST" "/back", Browse, "",
Some("back"), ["timeout"], Outcome<Plain>, done }
page_command! { Forward as Forward, "forward" in ActOnPage, "POST" "/forward", Browse, "",
Some("forward"), ["timeout"], Outcome<Plain>, done }
page_command! { Reload as Reload, "reload" in ActOnPage, "POST" "/reload", Browse, "",
Some("reload"), ["timeout"], Outcome<Plain>, done }

page_command! { Snapshot as Snapshot, "snapshot" in ReadPage, "GET" "/snapshot", Read, "main --interactive",
Some("snapshot"), ["timeout"], Outcome<Outline>,
|outcome| format!("# {}\n{}", page_heading(outcome), strip_controls(&outcome.result.snapshot));
"urls" = false, "maxChars" = TOOL_MAX_CHARS }
page_command! { Find as Find, "find" in ReadPage, "GET" "/find", Read, "--role button --name \"add to cart\"",
Some("find"), ["timeout"], Outcome<Found>, found }
page_command! { Describe as Describe, "describe" in ReadPage, "GET" "/describe", Read, "e12",
None, [], Outcome<drive::Described>,
|outcome| strip_controls(&format!("{:#}", serde_json::json!(outcome.result.target))) }
page_command! { Text as Text, "text" in ReadPage, "GET" "/text", Read, "article",
Some("text"), ["timeout"], Outcome<Read>, |outcome| {
    let more = outcome.result.next_offset.map(|offset| format!("\n[There is more from the offset {offset}.]"));
    strip_controls(&outcome.result.text) + &more.unwrap_or_default()
}; "maxChars" = TOOL_MAX_CHARS }
page_command! { Content as Content, "content" in ReadPage, "GET" "/content", Read, "> page.html",
None, [], Outcome<Markup>,
|outcome| strip_controls(&outcome.result.content) }
page_command! { GetUrl as Url, "url" in ReadPage, "GET" "/url", Read, "",
None, [], Outcome<Plain>, |outcome| strip_controls(&outcome.url) }
page_command! { GetTitle as Title, "title" in ReadPage, "GET" "/title", Read, "",
None, [], Outcome<Plain>, |outcome| strip_controls(&outcome.title) }

page_command! { Click as Click, "click" in ActOnPage, "POST" "/click", Act, "e12",
Some("click"), ["timeout", "noSettle"], Outcome<Plain>, done }
page_command! { Type as Type, "type" in ActOnPage, "POST" "/type", Act, "e7 \"gooseneck kettle\" --submit",
Some("type"), ["timeout", "noSettle"], Outcome<Entered>, entered }
page_command! { Select as Select, "select" in ActOnPage, "POST" "/select", Act, "\"#country\" Norway",
Some("select"), ["timeout"], Outcome<Entered>, entered }
page_command! { Check as Check, "check" in ActOnPage, "POST" "/check", Act, "e9 --checked false",
Some("check"), ["timeout"], Outcome<Plain>, done }
page_command! { Hover as Hover, "hover" in ActOnPage, "POST" "/hover", Browse, "text=Products",
Some("hover"), ["timeout"], Outcome<Plain>, done }
page_command! { Keyboard as Keyboard, "keyboard" in ActOnPage, "POST" "/keyboard", Act, "Control+a",
Some("keyboard"), ["timeout"], Outcome<Plain>, done }
page_command! { Scroll as Scroll, "scroll" in ActOnPage, "POST" "/scroll", Browse, "--y 600",
Some("scroll"), ["timeout"], Outcome<Scrolled>, |outcome| {
    let Scrolled { x, y, max_x, max_y } = outcome.result;
    let horizontal = if max_x > 0 { format!(", x {x} of {max_x}") } else { String::new() };
    describe_outcome(outcome, &format!("At y {y} of {max_y}{horizontal}."))
} }
page_command! { Drag as Drag, "drag" in ActOnPage, "POST" "/drag", Act, "e4 e11",
Some("drag"), ["timeout"], Outcome<Plain>, done }
page_command! { Download as Download, "download" in ActOnPage, "POST" "/download", Act, "text=Invoice",
Some("download"), ["timeout"], Outcome<Saved>,
|outcome| describe_outcome(outcome, &outcome.result.path) }
page_command! { Wait as Wait, "wait" in ActOnPage, "POST" "/wait", Read, "--text \"Order placed\"",
Some("wait"), [], Outcome<Plain>, done }
page_command! { Evaluate as Evaluate, "evaluate" in ActOnPage, "POST" "/execute/inline", RunCode, "document.links.length",
Some("evaluate"), ["timeout"], Outcome<Evaluated>,
|outcome| describe_outcome(outcome, &outcome.result.result.to_string()) }

impl Command for drive::Dialog {
    const SPEC: Spec = Spec { name: "dialog", route: Some(("POST", "/dialog")), effect: Effect::Act, example: "true" };
    const SECTION: HelpSection = HelpSection::ActOnPage;
    const TOOL: Option<&'static str> = Some("dialog");
    const TOOL_OMITS: &'static [&'static str] = &["timeout"];
    type Output = Outcome<Plain>;

    async fn run(self, call: &Call) -> Result<Outcome<Plain>> {
        call.drive(Action::Dialog(self)).await
    }

    fn render(outcome: &Outcome<Plain>) -> String {
        done(outcome)
    }

    /// Even a read-only run may dismiss a dialog, because an open alert would block it from reading the page.
    fn is_always_permitted_in_run(&self) -> bool {
        !self.accept
    }
}

impl Command for drive::Upload {
    const SPEC: Spec =
        Spec { name: "upload", route: Some(("POST", "/upload")), effect: Effect::Act, example: "e5 report.pdf" };
    const SECTION: HelpSection = HelpSection::ActOnPage;
    const TOOL: Option<&'static str> = Some("upload");
    const TOOL_OMITS: &'static [&'static str] = &["timeout"];
    type Output = Outcome<Plain>;

    async fn run(mut self, call: &Call) -> Result<Outcome<Plain>> {
        let policy = Config::load(&call.daemon.home)?.policy;
        self.files = self.files.iter().map(|file| policy.upload_path(file)).collect::<Result<_>>()?;
        call.drive(Action::Upload(self)).await
    }

    fn render(outcome: &Outcome<Plain>) -> String {
        done(outcome)
    }

    /// On the command line, a relative path is first tried against the user's working folder.
    async fn invoke(mut self, home: &Home, json: bool) -> Result<()> {
        for file in &mut self.files {
            if let Ok(path) = path::absolute(&file)
                && path.exists()
            {
                *file = path.display().to_string();
            }
        }
        let outcome = client::call(home, self).await?;
        output::print(json, &outcome, &done(&outcome))
    }
}
