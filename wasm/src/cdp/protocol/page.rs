use serde::{Deserialize, Serialize};

use super::Ignored;

request!("Page.enable" => Enable { enable_file_chooser_opened_event: bool } -> Ignored);
request!("Page.navigate" => Navigate { url: String } -> NavigateReply);
request!("Page.reload" => Reload {} -> Ignored);
request!("Page.stopLoading" => StopLoading {} -> Ignored);
request!("Page.getNavigationHistory" => GetNavigationHistory {} -> NavigationHistory);
request!("Page.navigateToHistoryEntry" => NavigateToHistoryEntry { entry_id: i64 } -> Ignored);
request!("Page.handleJavaScriptDialog" => HandleJavaScriptDialog { accept: bool, prompt_text: String } -> Ignored);
request!("Page.setInterceptFileChooserDialog" => SetInterceptFileChooserDialog { enabled: bool } -> Ignored);
request!("Page.getLayoutMetrics" => GetLayoutMetrics {} -> LayoutMetrics);
request!("Page.captureScreenshot" => CaptureScreenshot {
    format: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    quality: Option<u8>,
    optimize_for_speed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    clip: Option<ScreenshotClip>,
    capture_beyond_viewport: bool,
} -> CapturedImage);
request!("Page.close" => Close {} -> Ignored);
request!("Page.removeScriptToEvaluateOnNewDocument" => RemoveScriptToEvaluateOnNewDocument {
    identifier: String,
} -> Ignored);
request!("Page.startScreencast" => StartScreencast {
    format: &'static str,
    quality: u8,
    max_width: u32,
    max_height: u32,
    every_nth_frame: i32,
    max_frames_in_flight: u8,
} -> Ignored);
request!("Page.stopScreencast" => StopScreencast {} -> Ignored);
request!("Page.screencastFrameAck" => ScreencastFrameAck { session_id: i64 } -> Ignored);

pub const ENABLE: Enable = Enable { enable_file_chooser_opened_event: true };

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NavigateReply {
    pub error_text: Option<String>,
    pub is_download: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NavigationHistory {
    pub current_index: usize,
    pub entries: Vec<HistoryEntry>,
}

#[derive(Deserialize)]
pub struct HistoryEntry {
    pub id: i64,
    pub url: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LayoutMetrics {
    pub css_layout_viewport: LayoutViewport,
    pub css_visual_viewport: VisualViewport,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LayoutViewport {
    pub client_width: f64,
    pub client_height: f64,
}

#[derive(Deserialize)]
pub struct VisualViewport {
    /// The pinch zoom.
    pub scale: f64,
    /// The page zoom.
    pub zoom: Option<f64>,
}

#[derive(Clone, Serialize)]
pub struct ScreenshotClip {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
    pub scale: f64,
}

#[derive(Deserialize)]
pub struct CapturedImage {
    /// In base64.
    pub data: String,
}
