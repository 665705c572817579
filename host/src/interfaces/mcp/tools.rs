//! Builds the list of MCP tools from the command registry. A model reads the whole list on every turn, so the schemas
//! are kept as short as possible.

use rmcp::model::{Tool, ToolAnnotations};
use serde_json::{Value, json};

use crate::{
    base::tool_schema::{first_paragraph, shorten},
    commands::{COMMANDS, Effect, Entry},
};

pub fn all() -> Vec<Tool> {
    COMMANDS.iter().filter_map(tool).collect()
}

fn tool(entry: &Entry) -> Option<Tool> {
    let input = entry.input_schema().as_value();
    let mut fields = entry.fields_with(entry.adapt_tool);
    fields.retain(|name, _| name != "profile" && !entry.tool_omits.contains(&name.as_str()));
    // Most tools have a `page` field. To save tokens it is described only in `navigate`, which a model calls first.
    if let Some(page) = fields.get_mut("page").filter(|_| entry.spec.name != "navigate") {
        page["description"] = Value::Null;
    }
    let schema = shorten(&json!({ "type": "object", "properties": fields, "required": input["required"] }));
    // An omitted hint has the protocol's default value, which for `readOnlyHint` is false.
    let hints = match entry.spec.effect {
        Effect::Read => ToolAnnotations::new().read_only(true),
        Effect::Browse | Effect::Manage => ToolAnnotations::new().destructive(false),
        Effect::Act | Effect::RunCode => ToolAnnotations::new().destructive(true),
    };
    Some(Tool::new(entry.tool?, first_paragraph(&input["description"]), schema).annotate(hints))
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use rmcp::model::ListToolsResult;

    use super::*;

    #[test]
    fn the_list_of_tools_is_small_and_has_no_name_twice() {
        let tools = all();
        assert_eq!(tools.iter().map(|tool| &tool.name).collect::<HashSet<_>>().len(), tools.len());
        let sizes: Vec<_> = tools.iter().map(|tool| (tool.name.clone(), json!(tool).to_string().len())).collect();
        let length = json!(ListToolsResult::with_all_items(tools)).to_string().chars().count();
        assert!(length < 12_000, "{length} characters: {sizes:?}");
    }
}
