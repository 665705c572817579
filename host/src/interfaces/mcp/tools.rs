//! Builds the list of MCP tools from the command registry. A model reads the whole list on every turn, so the schemas
//! are kept as short as possible.

use std::collections::HashSet;

use rmcp::model::{Tool, ToolAnnotations};
use serde_json::{Value, json};

use crate::{
    base::tool_schema::{first_paragraph, shorten},
    commands::{COMMANDS, Effect, Entry},
};

/// The fields of each tool whose names say all that a model needs, so that their help is left out.
const PLAIN_FIELDS: &[(&str, &[&str])] = &[
    ("record_start", &["task"]),
    ("skill_run", &["skill"]),
    ("snapshot", &["interactive", "maxChars"]),
    ("text", &["offset", "maxChars"]),
    ("type", &["append"]),
    ("select", &["values"]),
    ("drag", &["to"]),
    ("wait", &["selector", "text"]),
    ("dialog", &["text"]),
    ("screenshot", &["fullPage"]),
    ("open_page", &["url", "viewport"]),
    ("activity", &["limit"]),
    ("list_traces", &["search"]),
];

/// A field that many tools have is described only in the first of them.
pub fn all() -> Vec<Tool> {
    let mut described = HashSet::new();
    COMMANDS.iter().filter_map(|entry| tool(entry, &mut described)).collect()
}

fn tool(entry: &Entry, described: &mut HashSet<(String, String)>) -> Option<Tool> {
    let (tool_name, input) = (entry.tool?, entry.input_schema().as_value());
    let mut fields = entry.fields_with(entry.adapt_tool);
    fields.retain(|name, _| name != "profile" && !entry.tool_omits.contains(&name.as_str()));
    for (name, field) in &mut fields {
        // A list of choices explains itself.
        if field["items"].get("enum").or(field["items"].get("oneOf")).is_some()
            || PLAIN_FIELDS.iter().any(|(tool, plain)| *tool == tool_name && plain.contains(&name.as_str()))
            || !described.insert((name.clone(), first_paragraph(&field["description"])))
        {
            field["description"] = Value::Null;
        }
    }
    let schema = shorten(&json!({ "type": "object", "properties": fields, "required": input["required"] }));
    // An omitted hint has the protocol's default value, which for `readOnlyHint` is false.
    let hints = match entry.spec.effect {
        Effect::Read => ToolAnnotations::new().read_only(true),
        Effect::Browse | Effect::Manage => ToolAnnotations::new().destructive(false),
        Effect::Act | Effect::RunCode | Effect::StartRun => ToolAnnotations::new().destructive(true),
    };
    Some(Tool::new(tool_name, first_paragraph(&input["description"]), schema).annotate(hints))
}

#[cfg(test)]
mod tests {
    use rmcp::model::ListToolsResult;

    use super::*;
    use crate::commands::HelpSection;

    #[test]
    fn the_list_of_tools_is_small_and_has_no_name_twice() {
        let tools = all();
        assert_eq!(tools.iter().map(|tool| &tool.name).collect::<HashSet<_>>().len(), tools.len());
        let sizes: Vec<_> = tools.iter().map(|tool| (tool.name.clone(), json!(tool).to_string().len())).collect();
        let length = json!(ListToolsResult::with_all_items(tools)).to_string().chars().count();
        assert!(length < 12_000, "{length} characters: {sizes:?}");
    }

    #[test]
    fn a_tool_that_starts_a_run_is_marked_as_destructive() {
        let is_destructive = |tool: &Tool| tool.annotations.as_ref().unwrap().destructive_hint == Some(true);
        let names: Vec<_> = all().into_iter().filter(is_destructive).map(|tool| tool.name).collect();
        assert!(["run_start", "skill_run"].iter().all(|name| names.contains(&(*name).into())), "{names:?}");
    }

    #[test]
    fn a_page_tool_lists_every_field_but_those_that_only_a_script_needs() {
        for (entry, tool) in COMMANDS.iter().filter(|entry| entry.tool.is_some()).zip(all()) {
            let is_listed = |name: &&String| tool.input_schema["properties"].get(name.as_str()).is_some();
            let for_scripts = ["profile", "timeout", "noSettle", "name", "small", "maxPages", "maxRows"];
            let mut missing =
                entry.fields().keys().filter(|name| !is_listed(name) && !for_scripts.contains(&name.as_str()));
            assert!(
                !matches!(entry.section, HelpSection::ActOnPage | HelpSection::ReadPage) || missing.next().is_none(),
                "{}",
                tool.name
            );
        }
    }
}
