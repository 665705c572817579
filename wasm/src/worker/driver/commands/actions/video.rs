//! The command that starts a video of one page.

use tabtrace_schema::{
    Result,
    video::{Video, VideoOptions},
};

use crate::worker::{
    WorkerState,
    driver::commands::{
        context::DrivenTab,
        documents::{current_documents, require_access},
    },
    pending_replies::START_TIMEOUT_MS,
};

const FIRST_FRAME_POLL_MS: i64 = 20;

/// Returns once the video has its first frame, so that it shows the page as it was before the caller's next action.
pub async fn start_video(tab: &DrivenTab, options: VideoOptions) -> Result<Video> {
    let page = current_documents(tab).await?;
    require_access(tab, page.access).await?;
    let video = tab.state.change(|state| state.recording.start_page_video(tab.id, options)).await??;
    // A page without a sensor, such as a blank one, is not filmed.
    if page.documents.is_some() {
        let is_ready = |WorkerState { recording, .. }: &mut WorkerState| {
            !recording.debugger.sends_frames_of(tab.id)
                || recording.frames.has_picture_since(tab.id, video.started_at.0)
        };
        tab.state.task.wait_for_state(START_TIMEOUT_MS, FIRST_FRAME_POLL_MS, is_ready).await?;
    }
    Ok(video)
}
