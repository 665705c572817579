use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Ignored;

request!("Runtime.enable" => Enable {} -> Ignored);
request!("Runtime.disable" => Disable {} -> Ignored);
request!("Runtime.runIfWaitingForDebugger" => RunIfWaitingForDebugger {} -> Ignored);
request!("Runtime.releaseObjectGroup" => ReleaseObjectGroup { object_group: &'static str } -> Ignored);
request!("Runtime.removeBinding" => RemoveBinding { name: String } -> Ignored);
request!(#[derive(Default)] "Runtime.evaluate" => Evaluate {
    expression: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    context_id: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    object_group: Option<&'static str>,
    /// The DevTools console's mode, which allows a top-level `await` and a second `let` of the same name.
    repl_mode: bool,
    user_gesture: bool,
    await_promise: bool,
    return_by_value: bool,
} -> Evaluation);
request!("Runtime.callFunctionOn" => CallFunctionOn {
    object_id: String,
    function_declaration: &'static str,
    arguments: Vec<CallArgument>,
    await_promise: bool,
    return_by_value: bool,
} -> Evaluation);

#[derive(Clone, Serialize)]
pub struct CallArgument {
    pub value: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Evaluation {
    pub result: RemoteObject,
    pub exception_details: Option<ExceptionDetails>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RemoteObject {
    pub object_id: Option<String>,
    pub value: Option<Value>,
    /// The text of a value that JSON cannot hold, such as `NaN` or `1n`.
    pub unserializable_value: Option<String>,
    pub description: Option<String>,
    pub class_name: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ExceptionDetails {
    pub text: String,
    pub exception: RemoteObject,
}

impl Evaluation {
    /// Describes what the script threw, if anything.
    pub fn exception_message(&self) -> Option<&str> {
        let ExceptionDetails { text, exception } = self.exception_details.as_ref()?;
        let thrown_string = exception.value.as_ref().and_then(Value::as_str);
        Some(exception.description.as_deref().or(thrown_string).unwrap_or(text))
    }
}
