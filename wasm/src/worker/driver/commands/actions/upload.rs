//! The `upload` command. Its element is a file input, or a button that opens a file dialog.

use tabtrace_schema::{Error, ErrorCode, Result, drive, payload};

use super::click::{LEFT_CLICK, send_click};
use crate::{
    capture::Capture,
    cdp::protocol::{
        dom::{NodeReference, SetFileInputFiles},
        page, runtime,
    },
    driver::queries::{ExposeElement, FindControl, InspectFileInput},
    platform::{cdp_send, random_id},
    recorder::StepAction,
    snapshot::Handle,
    worker::{
        debugger::Session,
        driver::commands::{
            actionability::{RequiredStates, by_selector, wait_until_ready},
            context::{CommandContext, Deadline, DrivenTab, Wait},
            locate::locate,
        },
        errors::invalid,
    },
};

/// A file input as the debugger knows it.
struct FileInput {
    session: Session,
    node: NodeReference,
    is_multiple: bool,
}

pub async fn upload(CommandContext { tab, step, .. }: &CommandContext<'_>, input: &drive::Upload) -> Result<()> {
    let files = input.files.iter().map(|path| file_name(path).into()).collect();
    let action = |_: &_, _| StepAction::Upload(payload::Upload { files, opened_by: None, dropped: false });
    let (_, mut element) = locate(tab, &input.selector).await?;
    element.node = tab.sensors.query_element(&element, FindControl { kinds: "input[type=file]" }).await?;
    let state = tab.sensors.query_element(&element, InspectFileInput {}).await?;
    let file_input = if state.is_file_input {
        step.set_target(&element, action).await?;
        let (session, node) = find_for_debugger(tab, &element).await?;
        FileInput { session, node, is_multiple: state.multiple }
    } else {
        let button = wait_until_ready(tab, &by_selector(&input.selector), RequiredStates::CLICKABLE).await?;
        step.set_target_from(&button.handle, button.spot, Capture::subject, action).await?;
        intercept_file_dialogs(tab, true);
        let opened = open_file_dialog(tab, button.point).await;
        intercept_file_dialogs(tab, false);
        opened?
    };
    if input.files.len() > 1 && !file_input.is_multiple {
        return Err(invalid("This input takes one file."));
    }

    tab.progress.check_cancelled()?;
    tab.progress.mark_acted();
    let request = SetFileInputFiles { input: file_input.node, files: input.files.clone() };
    if let Err(error) = tab.cdp.call_in_session(file_input.session.as_deref(), request).await? {
        let message = format!(
            "The browser refused the files ({error}). Turn on “Allow access to file URLs” for Tabtrace at \
             chrome://extensions."
        );
        return Err(Error::new(ErrorCode::NotPermitted, message));
    }
    Ok(())
}

pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or_default()
}

/// The debugger does not know the sensor's node ids. So the sensor stores the element in a global of its isolated world,
/// and the debugger looks for that in each sensor's script context.
async fn find_for_debugger(tab: &DrivenTab, element: &Handle) -> Result<(Session, NodeReference)> {
    let key = random_id(12)?;
    let expression = format!("globalThis.exposed?.key === '{key}' ? exposed.element : null");
    tab.sensors.query_element(element, ExposeElement { key }).await?;
    for (session, context) in tab.state.activity(|activity| activity.sensor_contexts.clone()).into_iter().rev() {
        let request =
            runtime::Evaluate { expression: expression.clone(), context_id: Some(context), ..Default::default() };
        if let Ok(evaluation) = tab.cdp.call_in_session(session.as_deref(), request).await?
            && let Some(object_id) = evaluation.result.object_id
        {
            return Ok((session, NodeReference::ObjectId(object_id)));
        }
    }
    let message = "The debugger does not see the input's frame. Reload the page, and try again.";
    Err(Error::new(ErrorCode::DebuggerUnavailable, message))
}

fn intercept_file_dialogs(tab: &DrivenTab, enabled: bool) {
    let cdp_events = &tab.state.task.cdp_events;
    cdp_events.if_listening(tab.id, |listener| {
        listener.activity.file_chooser = None;
        listener.activity.intercepts_file_dialogs = enabled;
        for session in listener.sessions() {
            cdp_send(tab.id, session.as_deref(), page::SetInterceptFileChooserDialog { enabled });
        }
    });
    // A CDP client shares the debugger's session, and may have switched the interception on for itself.
    cdp_events.clients.restore_settings(tab.id);
}

async fn open_file_dialog(tab: &DrivenTab, point: [f64; 2]) -> Result<FileInput> {
    // The page handles requests in order, so the reply to this one shows that the interception is on.
    tab.cdp.call(page::ENABLE).await?;
    send_click(&tab.cdp, point, LEFT_CLICK).await?;
    tab.progress.restart_deadlines();
    loop {
        if let Some(chooser) = tab.state.activity(|activity| activity.file_chooser.take()) {
            let node = NodeReference::BackendNodeId(chooser.backend_node_id);
            return Ok(FileInput { session: chooser.session, node, is_multiple: chooser.is_multiple });
        }
        tab.progress.check_deadline(Wait::FileDialog, Deadline::Element)?;
        tab.progress.pause(Wait::FileDialog).await?;
    }
}
