//! The `schema` command, which prints the JSON Schema of a trace line.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Command, Effect, HelpSection, Spec};
use crate::{
    base::{error::Result, home::Home, output},
    runs::call::Call,
};

/// Print the JSON Schema of a trace's lines
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
pub struct Schema {}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct SchemaOutput {
    pub schema: Value,
}

impl Command for Schema {
    const SPEC: Spec =
        Spec { name: "schema", route: Some(("GET", "/schema")), effect: Effect::Read, example: "> trace.schema.json" };
    const SECTION: HelpSection = HelpSection::Connect;
    type Output = SchemaOutput;

    async fn run(self, _: &Call) -> Result<SchemaOutput> {
        Ok(SchemaOutput { schema: tabtrace_schema::json_schema() })
    }

    fn render(output: &SchemaOutput) -> String {
        format!("{:#}", output.schema)
    }

    /// Prints the schema directly, without starting a daemon.
    async fn invoke(self, _: &Home, json: bool) -> Result<()> {
        let output = SchemaOutput { schema: tabtrace_schema::json_schema() };
        output::print(json, &output, &Self::render(&output))
    }
}
