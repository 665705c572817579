//! The command that starts a video of one page.

use tabtrace_schema::{
    Result,
    video::{Video, VideoOptions},
};

use crate::{
    platform::now,
    worker::{
        driver::commands::{
            context::{DrivenTab, Wait},
            documents::{current_documents, load_failure, require_access_to_page},
        },
        pending_replies::START_TIMEOUT_MS,
        recording::Recording,
    },
};

const FIRST_FRAME_POLL_MS: i64 = 20;

/// Waits briefly for the first frame, so that the video shows the page as it was before the caller's next action.
pub async fn start_video(tab: &DrivenTab, options: VideoOptions) -> Result<Video> {
    require_access_to_page(tab).await?;
    let video = tab.state.change(|state| state.recording.start_page_video(tab.id, options)).await??;
    if let Err(error) = wait_for_first_frame(tab, video.started_at.0).await {
        tab.state
            .change(|state| state.recording.session.partition_of_mut(tab.id).videos.begin_stop(&video.id, now()))
            .await?;
        return Err(error);
    }
    Ok(video)
}

/// Running out of time is not an error, since the video gets its frames once the page can be filmed.
async fn wait_for_first_frame(tab: &DrivenTab, started_at: i64) -> Result<()> {
    let is_pending = |recording: &Recording| {
        recording.debugger.sends_frames_of(tab.id)
            && !recording.session.partition_of(tab.id).frames.has_picture_since(tab.id, started_at)
    };
    while now() - started_at < START_TIMEOUT_MS && can_be_masked(tab).await? && tab.state.read(is_pending).await? {
        tab.progress.pause_unchecked(Wait::MaskableScreenshot, FIRST_FRAME_POLL_MS).await;
    }
    tab.progress.check_cancelled()
}

/// A frame is kept only once a sensor has said what to mask. A page that is blank, has failed or crashed, or shows a
/// dialog has no sensor to say so.
async fn can_be_masked(tab: &DrivenTab) -> Result<bool> {
    let is_blank = current_documents(tab).await?.url == "about:blank";
    Ok(!is_blank && tab.progress.check().is_ok() && load_failure(tab).await?.is_none())
}
