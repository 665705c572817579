//! Typed functions for running a command in the daemon from another process.

use serde_json::{Value, json};
use tabtrace_schema::Event;

use crate::{
    base::{
        error::{Context, ErrorCode, Result},
        home::Home,
        output,
    },
    commands::{Command, Export, ExportOutput, Shutdown, ShutdownOutput},
    daemon::{
        client::{send, send_last},
        ipc::{Request, Shell},
    },
};

/// Runs a command in the daemon, as in `call(&home, commands::Status {})`.
pub async fn call<C: Command>(home: &Home, input: C) -> Result<C::Output> {
    stream(home, input, |_| Ok(())).await
}

/// Like [`call`], but also passes each piece of data that the command streams to `on_data`.
pub async fn stream<C: Command>(home: &Home, input: C, on_data: impl FnMut(&[u8]) -> Result<()>) -> Result<C::Output> {
    send(home, request(input), on_data, output::note).await
}

/// Runs a JSONL export, and calls `on_event` with each event.
pub async fn events(home: &Home, export: Export, mut on_event: impl FnMut(Event)) -> Result<ExportOutput> {
    let mut rest = Vec::new();
    let read = |data: &[u8]| {
        rest.extend(data);
        let whole: Vec<u8> =
            rest.drain(..rest.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1)).collect();
        serde_json::Deserializer::from_slice(&whole)
            .into_iter()
            .try_for_each(|event| event.map(&mut on_event))
            .context(ErrorCode::InvalidTrace, "an event cannot be read")
    };
    stream(home, export, read).await
}

/// Like [`stream`], but also sends settings from the user's shell.
pub async fn stream_from<C: Command>(
    home: &Home,
    input: C,
    shell: Shell,
    on_data: impl FnMut(&[u8]) -> Result<()>,
) -> Result<C::Output> {
    let request = Request { shell: Some(shell), ..request(input) };
    send(home, request, on_data, output::note).await
}

/// Runs a command for a model, which is trusted less than the user at the command line.
pub async fn call_as_tool(home: &Home, command: &str, input: Value, on_notice: impl FnMut(&str)) -> Result<Value> {
    let request = Request { command: command.into(), input, mcp: true, shell: None, takes_notices: true };
    send(home, request, |_| Ok(()), on_notice).await
}

/// Ends the daemon, and waits until it has exited. If no daemon is running, returns `None` without starting one.
pub async fn shut_down(home: &Home) -> Result<Option<ShutdownOutput>> {
    send_last(home, request(Shutdown {})).await
}

fn request<C: Command>(input: C) -> Request {
    Request { command: C::SPEC.name.into(), input: json!(input), mcp: false, shell: None, takes_notices: true }
}
