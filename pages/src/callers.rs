//! The part of the popup about programs that drive the browser: their request for access, the pages that they drive,
//! and their grants.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tabtrace_chrome::monotonic_time_ms;
use tabtrace_schema::popup::{Consent, DrivingView};
use wasm_bindgen::prelude::*;
use web_sys::{Element, Event, HtmlTemplateElement};

use super::{
    dom::{self, element, set_attribute, set_text, within},
    wording,
};

const ASKING_RUN: &str = "data-run";
const CONSENT: &str = "data-consent";
const CONTENT: &str = "data-content";
const SHOWN_AT: &str = "data-shown";
/// Clicks are ignored for this long after a question appears, since they were meant for what was there before.
const CLICK_GUARD_MS: i64 = 500;

pub fn show(view: &DrivingView) {
    let (question, origin) = (element("question"), view.question.as_deref().unwrap_or_default());
    let run = view.asking_run.as_deref().unwrap_or_default();
    if element("question-origin").text_content().as_deref() != Some(origin)
        || question.get_attribute(ASKING_RUN).as_deref() != Some(run)
    {
        set_attribute(&question, SHOWN_AT, &monotonic_time_ms().to_string());
    }
    set_attribute(&question, ASKING_RUN, run);
    let others = format!("{} agents are asking. “Allow once” is for the first.", view.other_askers + 1);
    set_text(&element("question-others"), &others);
    element("question-others").set_hidden(view.other_askers == 0);
    question.set_hidden(view.question.is_none());
    set_text(&element("question-origin"), origin);

    let active: Vec<_> = view.pages.iter().filter(|page| page.is_active).collect();
    element("driven").set_hidden(active.is_empty() && !view.is_stopped);
    set_attribute(&element("driven"), "data-state", if view.is_stopped { "stopped" } else { "driving" });
    // The callers count as one agent, and each run as another.
    let agents = active.iter().map(|page| &page.run).collect::<BTreeSet<_>>().len();
    let tabs = wording::counted(active.len() as u64, "tab");
    let state = match agents {
        _ if view.is_stopped => "Agents are stopped".into(),
        ..=1 => format!("An agent is driving {tabs}"),
        _ => format!("{agents} agents are driving {tabs}"),
    };
    set_text(&element("stop-callers"), if agents > 1 { "Stop all" } else { "Stop" });
    set_text(&element("driven-state"), &state);
    element("stop-callers").set_hidden(view.is_stopped);
    element("allow-callers").set_hidden(!view.is_stopped);
    let site = |origin: &str| origin.trim_start_matches("https://").to_owned();
    let label = |page: &tabtrace_schema::popup::DrivenPage| {
        if page.title.is_empty() { page.name.clone() } else { page.title.clone() }
    };
    let stop = |session_id| ("Stop", json!(Consent::StopRun { session_id }));
    let rows =
        active.iter().map(|page| (label(page), site(&page.origin), page.run.clone().filter(|_| agents > 1).map(stop)));
    fill("driven-pages", rows);

    let shared = view.pages.iter().filter(|page| page.is_shared);
    let shared = shared.map(|page| {
        (label(page), "Shared tab".into(), Some(("Take back", json!(Consent::TakeBack { page: page.name.clone() }))))
    });
    let revoke = |origin| Some(("Revoke", json!(Consent::Revoke { origin })));
    let all_sites = view.all_sites.then(|| ("All sites".into(), "Always".into(), revoke(None)));
    let grants = view.grants.iter().map(|(origin, is_lasting)| {
        (site(origin), if *is_lasting { "Always" } else { "Once" }.into(), revoke(Some(origin.clone())))
    });
    fill("grants", shared.chain(all_sites).chain(grants));
    element("share").toggle_attribute_with_force("disabled", !view.can_share).ok();
    let count = if view.all_sites { "All sites".into() } else { wording::counted(view.grants.len() as u64, "site") };
    set_text(&element("access-count"), if view.all_sites || !view.grants.is_empty() { &count } else { "" });
}

fn fill(id: &str, rows: impl Iterator<Item = (String, String, Option<(&'static str, Value)>)>) {
    let (list, rows) = (element(id), rows.collect::<Vec<_>>());
    // A row that is replaced between the press and the release of the mouse gets no click.
    let content = json!(rows).to_string();
    if list.get_attribute(CONTENT).as_ref() == Some(&content) {
        return;
    }
    set_attribute(&list, CONTENT, &content);
    let had_focus = dom::focused_in(&format!("#{id}")).is_some();
    list.set_text_content(None);
    for (what, aside, action) in rows {
        let template = dom::by_id::<HtmlTemplateElement>("access-row").content().first_element_child();
        let row = template.and_then(|row| list.append_child(&row.clone_node_with_deep(true).ok()?).ok());
        let row: Element = row.expect_throw("access-row").unchecked_into();
        set_text(&within(&row, ".what"), &what);
        within(&row, ".what").set_title(&what);
        set_text(&within(&row, ".aside"), &aside);
        let button = within(&row, "button");
        let Some((verb, consent)) = action else {
            button.remove();
            continue;
        };
        set_text(&button, verb);
        set_attribute(&button, "aria-label", &format!("{verb} {what}"));
        set_attribute(&button, CONSENT, &consent.to_string());
    }
    if had_focus {
        dom::focus(&within(&element("access"), "summary"));
    }
}

fn button_of(event: &Event) -> Option<Element> {
    event.target()?.dyn_into::<Element>().ok()?.closest("button").ok()?
}

/// Returns what a click in the list of grants or of driven pages asks for.
pub fn withdrawn(event: &Event) -> Option<Consent> {
    serde_json::from_str(&button_of(event)?.get_attribute(CONSENT)?).ok()
}

pub fn answered(event: &Event) -> Option<Consent> {
    let shown: i64 = element("question").get_attribute(SHOWN_AT)?.parse().ok()?;
    let grant = serde_json::from_value(button_of(event)?.get_attribute("data-grant")?.into()).ok()?;
    let origin = element("question-origin").text_content()?;
    let run = element("question").get_attribute(ASKING_RUN).filter(|run| !run.is_empty());
    (monotonic_time_ms() - shown >= CLICK_GUARD_MS).then_some(Consent::Answer { origin, grant, run })
}
