//! The `audit` format, which writes an agent run as a folder: `cycles.jsonl`, `summary.json`, and the screenshots that
//! the model saw in `frames/`.

use std::{collections::BTreeMap, fs, path::Path};

use serde_json::{Value, json};
use tabtrace_schema::{Event, Payload, run::RunKind};

use crate::{
    base::{
        error::{Context, Error, ErrorCode, Result},
        files::write_atomically,
        home::{Home, create_private_dir},
    },
    store::media,
};

/// Creates the folder. A folder that is not empty is refused, because another run's frames could be mistaken for this
/// run's.
pub fn prepare(folder: &Path) -> Result<()> {
    create_private_dir(folder)?;
    if !media::names_in(folder)?.is_empty() {
        let message = format!("{} is not empty; name a new folder", folder.display());
        return Err(Error::new(ErrorCode::InvalidInput, message));
    }
    Ok(())
}

#[derive(Default)]
pub struct Audit {
    is_run: bool,
    cycles: BTreeMap<u32, Value>,
    summary: Value,
}

impl Audit {
    /// Writes the folder, once every event has been added.
    pub fn write(mut self, home: &Home, session_id: &str, folder: &Path) -> Result<()> {
        if !self.is_run {
            return Err(Error::new(
                ErrorCode::InvalidInput,
                format!("{session_id} is no run of the agent; export it as jsonl or zip"),
            ));
        }
        prepare(folder)?;
        create_private_dir(&folder.join(media::FRAMES))?;
        for (number, cycle) in &mut self.cycles {
            let source = cycle["frame"].take().as_str().and_then(|file| media::frame_path(home, session_id, file).ok());
            if let Some(source) = source.filter(|source| source.exists()) {
                let name = format!("{}/cycle-{number}.jpg", media::FRAMES);
                fs::copy(source, folder.join(&name)).context(ErrorCode::Io, format!("cannot write {name}"))?;
                cycle["frame"] = name.into();
            }
        }
        let lines: String = self.cycles.values().map(|cycle| format!("{cycle}\n")).collect();
        write_atomically(&folder.join("cycles.jsonl"), lines.as_bytes(), 0o600)?;
        self.summary["session_id"] = session_id.into();
        write_atomically(&folder.join("summary.json"), format!("{:#}\n", self.summary).as_bytes(), 0o600)
    }

    pub fn add(&mut self, event: &Event) {
        match event.payload() {
            Some(Payload::SessionStart(start)) => self.summary = json!({ "task": start.task, "started_at": event.ts }),
            Some(Payload::RunStart(start)) => {
                self.is_run = start.kind == RunKind::Agent;
                self.summary["model"] = json!(start.model);
            }
            Some(Payload::LlmCall(call)) => {
                let Some(number) = call.cycle else { return };
                let cycle = json!({
                    "cycle": number, "timestamp": event.ts, "url": call.url, "frame": call.screenshot.map(|shot| shot.file),
                    "action": null, "result": null, "actions": [], "text": call.text, "error": call.error,
                    "tokens": call.tokens, "cost_usd": call.cost_usd, "model_ms": call.duration_ms, "duration_ms": call.duration_ms,
                });
                self.cycles.insert(number, cycle);
            }
            Some(Payload::AgentAction(action)) => {
                let Some(cycle) = self.cycles.get_mut(&action.cycle) else { return };
                let (call, result) = (
                    json!({ "name": action.name, "input": action.arguments, "why": action.thought }),
                    json!({ "success": action.ok, "text": action.result }),
                );
                cycle["duration_ms"] =
                    cycle["duration_ms"].as_u64().unwrap_or(0).saturating_add(action.duration_ms).into();
                if let Some(actions) = cycle["actions"].as_array_mut() {
                    actions.push(json!({ "action": call, "result": result }));
                }
                if cycle["action"].is_null() {
                    cycle["action"] = call;
                    cycle["result"] = result;
                }
            }
            Some(Payload::RunResult(_) | Payload::SessionEnd(_)) => {
                event.data.iter().for_each(|(key, value)| self.summary[key] = value.clone())
            }
            _ => {}
        }
    }
}
