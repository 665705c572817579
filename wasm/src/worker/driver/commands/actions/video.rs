//! The command that starts a video of one page.

use tabtrace_schema::{
    Result,
    video::{Video, VideoOptions},
};

use crate::worker::driver::commands::{context::DrivenTab, documents::require_access_to_page};

pub async fn start_video(tab: &DrivenTab, options: VideoOptions) -> Result<Video> {
    require_access_to_page(tab).await?;
    tab.state.change(|state| state.recording.start_page_video(tab.id, options)).await?
}
