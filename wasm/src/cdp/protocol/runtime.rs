use super::Ignored;

request!("Runtime.enable" => Enable {} -> Ignored);
request!("Runtime.disable" => Disable {} -> Ignored);
request!("Runtime.runIfWaitingForDebugger" => RunIfWaitingForDebugger {} -> Ignored);
request!("Runtime.releaseObjectGroup" => ReleaseObjectGroup { object_group: &'static str } -> Ignored);
request!("Runtime.removeBinding" => RemoveBinding { name: String } -> Ignored);
