//! The `dialog` command, which answers an `alert`, `confirm`, `prompt` or `beforeunload` dialog.

use std::collections::BTreeSet;

use tabtrace_schema::{Error, ErrorCode, Result, drive};

use super::navigation::navigate_by;
use crate::{
    cdp::protocol::page::HandleJavaScriptDialog,
    driver::{origin_of, risk, secrets},
    worker::driver::commands::{
        approval::quoted,
        context::{CommandContext, DrivenTab},
        documents::require_access_to_page,
    },
};

pub async fn answer_dialog(
    CommandContext { tab, approval, .. }: &CommandContext<'_>,
    input: &drive::Dialog,
) -> Result<()> {
    require_access_to_page(tab).await?;
    let no_dialog = || Error::new(ErrorCode::NoDialog, "The page shows no dialog.");
    let checked = tab.state.activity(|activity| activity.dialog.clone()).ok_or_else(no_dialog)?;
    if tab.is_run
        && input.accept
        && checked.kind != "alert"
        && let Some(need) = risk::of_question(&checked.message)
    {
        approval.request_approval(need, &format!("Agree to {}", quoted(&checked.message))).await?;
    }
    let prompt_text = fill_secrets(tab, input.text.clone().unwrap_or_default()).await?;
    tab.progress.check_cancelled()?;
    // Another dialog may have taken the place of the checked one while the user was asked.
    let dialog = tab.state.activity(|activity| activity.dialog.take_if(|open| open.message == checked.message));
    let answer = HandleJavaScriptDialog { accept: input.accept, prompt_text };
    if dialog.ok_or_else(no_dialog)?.kind == "beforeunload" && input.accept {
        navigate_by(tab, answer).await
    } else {
        tab.cdp.send_input([answer]).await
    }
}

/// Fills in a run's secrets for the origin of the frame that opened the dialog, which need not be the page's origin.
async fn fill_secrets(tab: &DrivenTab, text: String) -> Result<String> {
    let url = tab.state.activity(|activity| activity.dialog_url.clone());
    let filled = tab.state.read(|recording| {
        let session = &recording.session;
        let Some(run) = session.driving.run(tab.owner()) else { return Ok(text) };
        // A blank or `srcdoc` frame has the origin of the document that made it, which only its sensor can tell.
        let documents =
            session.recorder_in(tab.id).and_then(|recorder| recorder.documents_in(tab.id)).unwrap_or_default();
        let origins: BTreeSet<_> = documents.into_iter().filter(|it| it.url == url).map(|it| it.origin).collect();
        let origin = origin_of(&url).or_else(|| origins.first().filter(|_| origins.len() == 1).cloned());
        Ok(secrets::fill(&run.run_policy.secrets, &text, origin.as_deref().unwrap_or("no origin"))?.unwrap_or(text))
    });
    filled.await?
}
