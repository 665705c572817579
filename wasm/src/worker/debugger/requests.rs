//! The CDP requests that set a tab up. Chrome carries them out in order, so none waits for the one before.

use futures_util::future::Either;
use serde_json::json;
use tabtrace_schema::{Result, drive::Viewport};

use super::{CdpEvents, DebuggerEvent, TabActivity};
use crate::{
    cdp::{
        RequestPattern,
        protocol::{dom, emulation, fetch, log, network, page, runtime, target},
    },
    platform::{cdp_call, cdp_send, platform, spawn},
    recorder::TabId,
    secrets::MAX_BODY_BYTES,
    traffic::{BodyRequest, Stream, cdp::FetchedBody},
    worker::{
        driver::CdpClients,
        events::{Event, EventSender},
    },
};

/// Attaching fails if this extension is attached already, as after a restart of the worker, and requests then work all
/// the same. So the outcome is taken from the first request.
pub fn attach(tab: TabId, events: &EventSender, cdp_events: &CdpEvents) {
    let attached = platform().attach_debugger(tab);
    let info = cdp_call(tab, None, target::GetTargetInfo {});
    // If a killed worker left the domain enabled, enabling it again would not list the existing script contexts.
    cdp_send(tab, None, runtime::Disable {});
    let cdp_events = cdp_events.clone();
    events.send_when_ready(async move {
        let outcome = match info.await {
            Ok(target::TargetInfoReply { target_info }) => {
                let main_frame = target_info["targetId"].as_str().unwrap_or_default().to_owned();
                cdp_events.clients.handle_debugger_attached(tab, target_info);
                cdp_events.with_tab(tab, |listener| listener.activity.main_frame.clone_from(&main_frame));
                Ok(main_frame)
            }
            Err(error) => Err(attached.await.err().unwrap_or(error)),
        };
        Event::Debugger(DebuggerEvent::Attached(tab, outcome))
    });
}

pub fn set_traffic(tab: TabId, is_on: bool, events: &EventSender) {
    for stream in Stream::ALL {
        set_stream(tab, None, stream, is_on);
    }
    // Switching this off first resumes any child that a killed worker left paused, and has all children announced again.
    set_auto_attach(tab, None, false);
    if is_on {
        set_auto_attach(tab, None, true);
    }
    let last_request = cdp_call(tab, None, page::ENABLE);
    events.send_when_ready(async move {
        last_request.await.ok();
        Event::Debugger(DebuggerEvent::Ready(tab))
    });
}

/// A file input that was never in the document sends no event that a sensor could hear, so this hands it to the sensors.
pub fn show_file_input_to_sensors(tab: TabId, activity: &TabActivity) {
    let Some(chooser) = activity.file_chooser.as_ref().filter(|_| !activity.intercepts_file_dialogs) else { return };
    let contexts = activity.sensor_contexts.iter().rev().filter(|(session, _)| *session == chooser.session);
    for (session, context) in contexts.cloned() {
        let node = dom::ResolveNode { backend_node_id: chooser.backend_node_id, execution_context_id: context };
        let resolved = cdp_call(tab, session.as_deref(), node);
        spawn(async move {
            let Some(object_id) = resolved.await.ok().and_then(|node| node.object.object_id) else { return };
            let request = runtime::CallFunctionOn {
                object_id,
                function_declaration: "function () { globalThis.watchFileInput?.(this); }",
                arguments: Vec::new(),
                await_promise: false,
                return_by_value: true,
            };
            cdp_send(tab, session.as_deref(), request);
        });
    }
}

pub fn set_stream(tab: TabId, session: Option<&str>, stream: Stream, is_on: bool) {
    match (stream, is_on) {
        (Stream::Console, true) => {
            cdp_send(tab, session, runtime::Enable {});
            cdp_send(tab, session, log::Enable {});
        }
        (Stream::Console, false) => {
            cdp_send(tab, session, runtime::Disable {});
            cdp_send(tab, session, log::Disable {});
        }
        (Stream::Network, true) => {
            // The page's process buffers bodies for the debugger, by default up to 200 MB of them.
            let limits = network::Enable {
                max_post_data_size: 2 * MAX_BODY_BYTES,
                max_resource_buffer_size: 2 << 20,
                max_total_buffer_size: 20 << 20,
                // This keeps a second copy outside the page, which outlasts a navigation and is complete even if the page
                // never reads it. `Network.configureDurableMessages` would keep only that copy, which lacks what a
                // service worker answers. A child is paused, and Chrome warns that the option can then deadlock.
                enable_durable_messages: session.is_none(),
            };
            cdp_send(tab, session, limits);
        }
        (Stream::Network, false) => cdp_send(tab, session, network::Disable {}),
    }
}

/// While this is on, each new cross-process frame and worker gets a session, and is paused until it is told to run.
pub fn set_auto_attach(tab: TabId, session: Option<&str>, is_on: bool) {
    cdp_send(
        tab,
        session,
        target::SetAutoAttach { auto_attach: is_on, wait_for_debugger_on_start: is_on, flatten: true },
    );
}

/// While this is on, the page behaves as if it had the focus, wherever the user is working.
pub fn set_focus_emulation(tab: TabId, enabled: bool) {
    cdp_send(tab, None, emulation::SetFocusEmulationEnabled { enabled });
}

/// While this is on, Chrome pauses each request for a document until the driver has checked it.
pub fn set_document_interception(tab: TabId, is_on: bool) {
    // Switching this off first resumes any request that a killed worker left paused.
    cdp_send(tab, None, fetch::Disable {});
    if is_on {
        cdp_send(tab, None, fetch::Enable { patterns: vec![RequestPattern::documents()] });
    }
}

pub fn set_viewport(tab: TabId, viewport: Option<Viewport>, clients: &CdpClients) {
    let Some(Viewport { width, height }) = viewport else {
        clients.set_viewport(tab, None);
        return cdp_send(tab, None, emulation::ClearDeviceMetricsOverride {});
    };
    let metrics = emulation::SetDeviceMetricsOverride { width, height, device_scale_factor: 0, mobile: false };
    clients.set_viewport(tab, Some(json!(metrics)));
    cdp_send(tab, None, metrics);
}

pub fn fetch_body(tab: TabId, body: BodyRequest) -> impl Future<Output = Result<FetchedBody>> {
    let BodyRequest { session, request_id, is_response, .. } = body;
    if is_response {
        Either::Left(cdp_call(tab, session.as_deref(), network::GetResponseBody { request_id }))
    } else {
        Either::Right(cdp_call(tab, session.as_deref(), network::GetRequestPostData { request_id }))
    }
}
