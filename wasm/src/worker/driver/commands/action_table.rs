//! The table of page commands: which function carries out each [`Action`], and how the lifecycle treats it.

use serde::Serialize;
use serde_json::{Value, json};
use tabtrace_schema::{
    Result,
    drive::{Action, OpenPage},
};

use super::{actions::*, context::CommandContext};

#[derive(Clone, Copy, PartialEq)]
pub enum ActionKind {
    /// The command makes no step in the trace, and runs alongside other commands.
    Reads,
    /// The command makes a step, but leaves the page alone and so runs alongside other commands.
    Waits,
    /// The command makes a step and may change the page, so it holds the page's lock.
    Acts,
}

pub async fn perform(command: &CommandContext<'_>, action: &Action) -> Result<Value> {
    let tab = command.tab;
    match action {
        Action::Navigate(input) => navigation::navigate(command, &input.url).await.map(empty),
        Action::OpenPage(OpenPage { url: Some(url), .. }) => navigation::navigate(command, url).await.map(empty),
        Action::Back(_) => navigation::go_through_history(tab, -1).await.map(empty),
        Action::Forward(_) => navigation::go_through_history(tab, 1).await.map(empty),
        Action::Reload(_) => navigation::reload(tab).await.map(empty),
        Action::Click(input) => click::click(command, input).await.map(empty),
        Action::Hover(input) => hover::hover(command, &input.aim).await.map(empty),
        Action::Check(input) => checkbox::set_checked(command, input).await.map(empty),
        Action::Drag(input) => drag::drag(command, input).await.map(empty),
        Action::Scroll(input) => scroll::scroll(command, input).await.map(to_json),
        Action::Type(input) => typing::type_into_field(command, input).await.map(to_json),
        Action::Keyboard(input) => keyboard::keyboard(command, input).await.map(empty),
        Action::Select(input) => select::select(command, input).await.map(to_json),
        Action::Upload(input) => upload::upload(command, input).await.map(empty),
        Action::Download(input) => download::download(command, &input.selector).await.map(to_json),
        Action::Dialog(input) => dialog::answer_dialog(command, input).await.map(empty),
        Action::Wait(input) => wait::wait(tab, input).await.map(empty),
        Action::Evaluate(input) => evaluate::evaluate(tab, &input.code).await.map(to_json),
        Action::Screenshot(input) => screenshot::screenshot(tab, input).await.map(to_json),
        Action::Snapshot(input) => snapshot::snapshot(tab, input).await.map(to_json),
        Action::Find(input) => snapshot::find(tab, input).await.map(to_json),
        Action::Text(input) => page_content::text(tab, input).await.map(to_json),
        Action::Content(_) => page_content::markup(tab).await.map(to_json),
        Action::Url(_) | Action::Title(_) => page_content::refresh_url_and_title(tab).await.map(empty),
        Action::Describe(input) => describe::describe(tab, &input.selector).await.map(to_json),
        Action::Recognize(input) => recognize::recognize(tab, input).await.map(to_json),
        Action::FindRow(input) => recognize::find_row(command, input).await.map(to_json),
        Action::Table(input) => table::table(command, input).await.map(to_json),
        Action::ReadView(_) => page_view::read_view(tab).await.map(to_json),
        Action::FindWayThrough(input) => way_through::find_way_through(tab, input).await.map(to_json),
        Action::FindRefusal { .. } => consent_overlay::find_reject_button(tab).await.map(to_json),
        Action::Observe(input) => agent_observation::observe(command, input).await.map(to_json),
        Action::StartVideo { options, .. } => {
            video::start_video(tab, *options).await.map(|video| json!({ "video": video }))
        }
        Action::ClosePage(_) => close_page::close_page(tab).await.map(empty),
        // `driver/dispatch.rs` has already opened the page or switched to it.
        Action::OpenPage(_) | Action::SwitchPage(_) | Action::SwitchLatest(_) => Ok(empty(())),
        // These are about no single page, so `driver/dispatch.rs` carries them out itself.
        Action::ListPages(_) | Action::SaveState { .. } | Action::LoadState { .. } | Action::Release { .. } => {
            Ok(empty(()))
        }
    }
}

pub fn kind_of(action: &Action) -> ActionKind {
    use Action::*;
    match action {
        Snapshot(_) | Find(_) | Text(_) | Content(_) | Url(_) | Title(_) => ActionKind::Reads,
        Observe(_) | Recognize(_) | Describe(_) | FindRefusal { .. } => ActionKind::Reads,
        ReadView(_) | FindWayThrough(_) => ActionKind::Reads,
        Table(input) if !input.all_pages => ActionKind::Reads,
        Table(_) | FindRow(_) => ActionKind::Acts,
        Wait(_) | SwitchPage(_) | SwitchLatest(_) | StartVideo { .. } => ActionKind::Waits,
        Navigate(_) | Back(_) | Forward(_) | Reload(_) | OpenPage(_) | ClosePage(_) => ActionKind::Acts,
        Click(_) | Type(_) | Select(_) | Check(_) | Hover(_) | Keyboard(_) | Scroll(_) | Drag(_) => ActionKind::Acts,
        Upload(_) | Download(_) | Dialog(_) | Screenshot(_) | Evaluate(_) => ActionKind::Acts,
        // These are about no single page, and never get here.
        ListPages(_) | SaveState { .. } | LoadState { .. } | Release { .. } => ActionKind::Acts,
    }
}

/// True for a command whose reply says what has changed in the page's outline.
pub fn reports_outline(action: &Action) -> bool {
    use Action::*;
    match action {
        OpenPage(input) => input.url.is_some(),
        Wait(_) => true,
        Screenshot(_) | Evaluate(_) | ClosePage(_) | Table(_) => false,
        _ => kind_of(action) == ActionKind::Acts && action.settles(),
    }
}

/// True for a command that turns pages. It waits for the effect of each input itself, and what it has read stays its
/// result even if a later page fails.
pub fn judges_own_input(action: &Action) -> bool {
    matches!(action, Action::Table(_) | Action::FindRow(_) | Action::Recognize(_))
}

/// True for a command that does not need the current document, and so also works after the page has crashed.
pub fn replaces_page(action: &Action) -> bool {
    use Action::*;
    matches!(action, Navigate(_) | Reload(_) | Back(_) | Forward(_) | OpenPage(_) | ClosePage(_))
}

fn empty((): ()) -> Value {
    json!({})
}

fn to_json(result: impl Serialize) -> Value {
    json!(result)
}
