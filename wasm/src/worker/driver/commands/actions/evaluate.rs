//! The `evaluate` command, which runs the caller's JavaScript in the page.

use serde_json::Value;
use tabtrace_schema::{Error, ErrorCode, Result, drive::Evaluated};

use crate::{
    cdp::protocol::runtime::{CallArgument, CallFunctionOn, Evaluate, Evaluation, ReleaseObjectGroup},
    worker::driver::commands::{
        context::{DrivenTab, TabCdp},
        documents::{require_access_to_page, wait_for_documents},
    },
};

const MAX_RESULT_BYTES: usize = 32 << 20;
const MAX_EXCEPTION_CHARS: usize = 2000;
const OBJECT_GROUP: &str = "evaluate";
/// Runs with the code's result as `this`. It awaits a promise, which the console's mode returns as it is.
const RESULT_TO_JSON: &str = "async function (calls) { \
    const value = await (calls && typeof this === 'function' ? this() : this); \
    return value === undefined ? null : JSON.parse(JSON.stringify(value) ?? 'null') }";

pub async fn evaluate(tab: &DrivenTab, code: &str) -> Result<Evaluated> {
    wait_for_documents(tab).await?;
    // A dialog that is already open makes the request below fail, and must not pass for the script's outcome.
    if tab.state.activity(|activity| activity.dialog.is_none()) {
        tab.progress.mark_acted();
    }
    let evaluation = run_script(&tab.cdp, code).await?;
    if let Some(message) = evaluation.exception_message() {
        return Err(Error::new(ErrorCode::ScriptFailed, message.chars().take(MAX_EXCEPTION_CHARS).collect::<String>()));
    }
    // The page may have moved to another origin since it was checked.
    require_access_to_page(tab).await?;
    let result =
        evaluation.result.value.or(evaluation.result.unserializable_value.map(Value::from)).unwrap_or_default();
    if result.to_string().len() > MAX_RESULT_BYTES {
        return Err(Error::new(ErrorCode::TooLarge, "The result is longer than the limit of 32 MiB. Return less."));
    }
    Ok(Evaluated { result })
}

/// `code` can be an expression, statements, a function's body with `return`, or a function, which is then called.
async fn run_script(cdp: &TabCdp, code: &str) -> Result<Evaluation> {
    let run = |expression| {
        cdp.call(Evaluate {
            expression,
            object_group: Some(OBJECT_GROUP),
            repl_mode: true,
            user_gesture: true,
            await_promise: true,
            ..Evaluate::default()
        })
    };
    let mut evaluation = run(code.into()).await?;
    if evaluation.exception_message().is_some_and(|message| message.starts_with("SyntaxError: Illegal return")) {
        evaluation = run(format!("(async () => {{\n{code}\n}})()")).await?;
    }
    if evaluation.exception_details.is_none()
        && let Some(object_id) = evaluation.result.object_id.take()
    {
        let is_function = ["(", "async", "function"].iter().any(|start| code.trim_start().starts_with(start));
        let to_json = CallFunctionOn {
            object_id,
            function_declaration: RESULT_TO_JSON,
            arguments: vec![CallArgument { value: is_function.into() }],
            await_promise: true,
            return_by_value: true,
        };
        evaluation = cdp.call(to_json).await?;
        cdp.send(ReleaseObjectGroup { object_group: OBJECT_GROUP });
    }
    Ok(evaluation)
}
