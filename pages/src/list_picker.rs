//! The part of the popup in which the user marks one of the page's lists, for a skill to read.

use tabtrace_schema::popup::{ListPicker, OfferedList, PopupRequest};
use wasm_bindgen::JsCast;
use web_sys::{Element, Event};

use super::{
    dom::{self, element, set_attribute, set_text, within},
    wording,
};

const INDEX: &str = "data-index";

pub fn show(picker: &ListPicker) {
    let had_focus = dom::focused_in("#lists").is_some();
    let is_open = *picker != ListPicker::Closed;
    element("lists").set_hidden(!is_open);
    set_attribute(&element("read-list"), "aria-expanded", if is_open { "true" } else { "false" });
    let (lists, status) = match picker {
        ListPicker::Closed => (&[][..], ""),
        ListPicker::Searching => (&[][..], "Looking at the page…"),
        ListPicker::Found { lists } if lists.is_empty() => {
            (&[][..], "This page shows no table or list that can be read.")
        }
        ListPicker::Found { lists } => (&lists[..], "Which one? The page stays as it is."),
    };
    set_text(&element("lists-status"), status);
    let offers = element("offered-lists");
    offers.set_text_content(None);
    for (index, list) in lists.iter().enumerate() {
        show_list(&dom::append_template(&offers, "list-row"), index, list);
    }
    if !lists.is_empty() {
        dom::focus(&within(&offers, ".primary"));
    } else if had_focus && !is_open {
        dom::focus(&element("read-list"));
    }
}

fn show_list(row: &Element, index: usize, list: &OfferedList) {
    let name = if list.name.is_empty() { format!("List {}", index + 1) } else { list.name.clone() };
    let columns = list.columns.join(" · ");
    set_attribute(row, INDEX, &index.to_string());
    for (part, text) in [(".what", &name), (".columns", &columns)] {
        set_text(&within(row, part), text);
        within(row, part).set_title(text);
    }
    let rows = wording::counted(list.rows as u64, "row");
    set_text(&within(row, ".aside"), &if list.has_more { format!("{rows}, and more") } else { rows });
    for (choice, words) in [(".one", "this page"), (".all", "all pages")] {
        set_attribute(&within(row, choice), "aria-label", &format!("Read {words} of {name}"));
    }
    // A list that is short today may well have pages when the skill runs.
    if index == 0 {
        within(row, ".all").class_list().add_1("primary").ok();
    }
}

pub fn toggled() -> PopupRequest {
    if element("lists").hidden() { PopupRequest::FindLists } else { PopupRequest::CloseLists }
}

pub fn marked(event: &Event) -> Option<PopupRequest> {
    let button = event.target()?.dyn_into::<Element>().ok()?.closest("button").ok()??;
    let index = button.closest("li").ok()??.get_attribute(INDEX)?.parse().ok()?;
    Some(PopupRequest::MarkList { index, all_pages: button.class_list().contains("all") })
}
