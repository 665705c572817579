//! The popup's controls for the rolling buffer: its sites, its length, the debugger, and the button that saves it.

use tabtrace_schema::rolling_buffer::{BufferChange, BufferView};
use wasm_bindgen::JsCast;
use web_sys::{Element, Event, HtmlInputElement, HtmlSelectElement};

use super::{
    dom::{self, element, set_attribute, set_text, within},
    wording,
};

const ORIGIN: &str = "data-origin";

pub fn show(view: &BufferView) {
    let settings = &view.settings;
    let summary = format!("{} min on {}", settings.minutes, wording::counted(settings.origins.len() as u64, "site"));
    set_text(&element("buffer-summary"), if settings.is_on() { &summary } else { "Off" });
    element("save-buffer").set_hidden(!view.is_in_use);
    set_text(&element("save-buffer-text"), &format!("Save last {} min", settings.minutes));
    dom::by_id::<HtmlSelectElement>("buffer-minutes").set_value(&settings.minutes.to_string());
    dom::by_id::<HtmlInputElement>("buffer-debugger").set_checked(settings.uses_debugger);

    // A site that was just switched off stays listed until the popup closes, so that a slip can be undone.
    let list = element("buffer-sites");
    let mut row = list.first_element_child();
    let mut listed = Vec::new();
    while let Some(current) = row {
        let switch: HtmlInputElement = within(&current, "input").unchecked_into();
        let origin = switch.get_attribute(ORIGIN).unwrap_or_default();
        switch.set_checked(settings.origins.contains(&origin));
        listed.push(origin);
        row = current.next_element_sibling();
    }
    let others = settings.origins.iter().filter(|origin| view.active_origin.as_ref() != Some(origin));
    for origin in view.active_origin.iter().chain(others).filter(|origin| !listed.contains(origin)) {
        append_site(&list, origin, view);
    }
    element("no-buffer-site").set_hidden(list.first_element_child().is_some());
}

fn append_site(list: &Element, origin: &str, view: &BufferView) {
    let row = dom::append_template(list, "buffer-site-row");
    let name = within(&row, ".what");
    set_text(&name, origin.trim_start_matches("https://"));
    name.set_title(origin);
    within(&row, ".aside").set_hidden(view.active_origin.as_deref() != Some(origin));
    let switch: HtmlInputElement = within(&row, "input").unchecked_into();
    set_attribute(&switch, ORIGIN, origin);
    switch.set_checked(view.settings.origins.contains(origin));
}

/// Returns what a `change` event in the section asks for.
pub fn changed(event: &Event) -> Option<BufferChange> {
    let switch = match event.target()?.dyn_into::<HtmlSelectElement>() {
        Ok(list) => return Some(BufferChange::Length { minutes: list.value().parse().ok()? }),
        Err(other) => other.dyn_into::<HtmlInputElement>().ok()?,
    };
    let is_on = switch.checked();
    Some(match switch.get_attribute(ORIGIN) {
        Some(origin) => BufferChange::Site { origin, is_on },
        None => BufferChange::Debugger { is_on },
    })
}
