use serde::Deserialize;
use serde_json::Value;

use super::Ignored;

request!("Target.getTargetInfo" => GetTargetInfo {} -> TargetInfoReply);
request!("Target.setAutoAttach" => SetAutoAttach {
    auto_attach: bool,
    wait_for_debugger_on_start: bool,
    flatten: bool,
} -> Ignored);
request!(
    /// Unlike the other ways to close a tab, this does not let the page ask whether to leave.
    "Target.closeTarget" => CloseTarget { target_id: String } -> Ignored
);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TargetInfoReply {
    /// Kept whole, because CDP clients are shown every field.
    pub target_info: Value,
}
