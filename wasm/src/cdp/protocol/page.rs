use serde::Deserialize;

use super::Ignored;

request!("Page.enable" => Enable {} -> Ignored);
request!("Page.navigate" => Navigate { url: String } -> NavigateReply);
request!("Page.reload" => Reload {} -> Ignored);
request!("Page.close" => Close {} -> Ignored);
request!("Page.removeScriptToEvaluateOnNewDocument" => RemoveScriptToEvaluateOnNewDocument {
    identifier: String,
} -> Ignored);
request!("Page.startScreencast" => StartScreencast {
    format: &'static str,
    quality: u8,
    max_width: u32,
    max_height: u32,
} -> Ignored);
request!("Page.stopScreencast" => StopScreencast {} -> Ignored);
request!("Page.screencastFrameAck" => ScreencastFrameAck { session_id: i64 } -> Ignored);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NavigateReply {
    pub error_text: Option<String>,
    pub is_download: bool,
}
