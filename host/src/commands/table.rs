//! The `table` command. The worker reads the list, and this file prints it.

use serde_json::{Map, Value, json};
use tabtrace_schema::drive::{self, Action, Outcome, TableContent, TableFormat};

use super::{Command, Effect, HelpSection, Spec, client, outcome_text::strip_controls, page::TOOL_MAX_CHARS};
use crate::{
    base::{csv_text, error::Result, home::Home, output},
    runs::call::Call,
};

const TOOL_MAX_ROWS: usize = 200;

impl Command for drive::Table {
    const SPEC: Spec = Spec {
        name: "table",
        route: Some(("POST", "/table")),
        effect: Effect::Browse,
        example: "--all-pages > invoices.csv",
    };
    const SECTION: HelpSection = HelpSection::ReadPage;
    const TOOL: Option<&'static str> = Some("table");
    const TOOL_OMITS: &'static [&'static str] = &["timeout", "maxPages", "maxRows"];
    type Output = Outcome<TableContent>;

    async fn run(self, call: &Call) -> Result<Self::Output> {
        call.drive(Action::Table(self)).await
    }

    fn render(outcome: &Self::Output) -> String {
        csv_of(outcome.result.lines())
    }

    fn render_tool(outcome: &Self::Output) -> String {
        for_model(&outcome.result)
    }

    fn adapt_tool(input: &mut Map<String, Value>) {
        input.entry("maxRows").or_insert(TOOL_MAX_ROWS.into());
    }

    /// Standard output has only the rows, so that it can go to a file.
    async fn invoke(self, home: &Home, json: bool) -> Result<()> {
        let format = self.format;
        let outcome = client::call(home, self).await?;
        let text = match format {
            TableFormat::Csv => Self::render(&outcome),
            TableFormat::Json => output::escape_json_controls(&format!("{:#}", json!(outcome.result.rows))),
        };
        output::print(json, &outcome, &text)?;
        if let Some(short) = outcome.result.stopped_short.as_ref().filter(|_| !json) {
            output::note(&format!("Stopped short, at {}. {}", extent(&outcome.result), short.message));
        }
        Ok(())
    }
}

/// Controls are replaced first, since a cell could otherwise hide a formula behind one.
fn csv_of(lines: impl Iterator<Item = Vec<String>>) -> String {
    let lines = lines.map(|line| line.iter().map(|cell| strip_controls(cell)).collect::<Vec<_>>());
    csv_text::written(lines).unwrap_or_default().trim_end_matches('\n').into()
}

fn extent(content: &TableContent) -> String {
    let counted = |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    format!("{} from {}", counted(content.rows.len(), "row"), counted(content.pages, "page"))
}

/// A model gets a JSON array for each line, which needs no escaping against formulas, and only as many rows as fit.
fn for_model(content: &TableContent) -> String {
    let name = Some(&content.name).filter(|name| !name.is_empty()).map(|name| format!("{}: ", json!(name)));
    let mut text = format!("# {}{}. The first line names the columns.", name.unwrap_or_default(), extent(content));
    let mut chars = 0;
    for (at, line) in content.lines().enumerate() {
        let line = json!(line).to_string();
        chars += line.chars().count();
        if chars > TOOL_MAX_CHARS && at > 1 {
            let shown = at - 1;
            return strip_controls(&format!(
                "{text}\n# Only {shown} rows fit. Raise `offset` by {shown} for the rest."
            ));
        }
        text += &format!("\n{}", tabtrace_schema::shortened(&line, TOOL_MAX_CHARS));
    }
    text.extend(content.stopped_short.as_ref().map(|short| format!("\n# Stopped short. {}", short.message)));
    strip_controls(&text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn content(cells: &[&str]) -> TableContent {
        let rows = cells.iter().map(|cell| Map::from_iter([("=Note".into(), json!(cell))])).collect();
        TableContent { columns: vec!["=Note".into()], rows, pages: 1, ..TableContent::default() }
    }

    #[test]
    fn neither_a_heading_nor_a_cell_behind_a_control_character_is_a_formula() {
        assert_eq!(csv_of(content(&["\u{1b}=1+1", "a, b"]).lines()), "'=Note\n' =1+1\n\"a, b\"");
    }

    #[test]
    fn a_model_is_told_where_the_rows_that_do_not_fit_begin() {
        let long = "x".repeat(TOOL_MAX_CHARS / 3);
        let text = for_model(&content(&[&long, &long, &long, &long]));
        assert_eq!(text.lines().last(), Some("# Only 2 rows fit. Raise `offset` by 2 for the rest."));
        assert_eq!(text.lines().count(), 5);
    }
}
