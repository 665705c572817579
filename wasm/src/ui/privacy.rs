//! The form for the person's privacy lists.
//!
//! Each field's default value is the list that the worker has. So a field that was not edited follows the worker by
//! itself, and resetting the form discards the edits.

use std::collections::HashMap;

use serde_json::json;
use tabtrace_schema::{PrivacyList, PrivacyRules};
use web_sys::HtmlTextAreaElement;

use super::{
    dom::{self, element, set_text},
    lists::{self, field_of},
    wording,
};
use crate::chrome;

/// Chrome closes the popup at any click outside it, with no time for a message. `localStorage` is written at once.
const DRAFT_KEY: &str = "privacy-draft";

#[derive(Default)]
pub struct Form {
    is_started: bool,
    /// Not called saved until the worker shows the same rules.
    sent: Option<PrivacyRules>,
}

impl Form {
    pub fn show(&mut self, rules: &PrivacyRules) {
        for (list, text) in PrivacyList::ALL.into_iter().zip(lists::write(rules)) {
            if saved_text(list) != text {
                field(list).set_default_value(&text).ok();
            }
        }
        if !std::mem::replace(&mut self.is_started, true) {
            restore_draft();
            dom::on("discard-privacy", "click", |_| {
                discard_edits();
                dom::focus(&element("save-privacy"));
            });
        }
        let warnings = rules.warnings();
        for list in PrivacyList::ALL {
            let own: Vec<_> = warnings.iter().filter(|warning| warning.list == list).map(|it| &*it.message).collect();
            set_text(&element(&format!("{}-warnings", field_of(list))), &own.join("\n"));
        }
        let entries = PrivacyList::ALL.map(|list| rules.entries(list).len()).iter().sum();
        for (id, count, noun) in [("privacy-count", entries, "rule"), ("privacy-warnings", warnings.len(), "warning")] {
            set_text(&element(id), &if count == 0 { String::new() } else { wording::counted(count as u64, noun) });
        }
        if self.sent.take_if(|sent| sent == rules).is_some() {
            discard_edits();
            let result =
                if warnings.is_empty() { "Saved. These rules apply from now on." } else { "Saved, with a warning." };
            set_text(&element("privacy-result"), result);
        }
    }

    pub fn edit(&mut self) {
        self.sent = None;
        clear_result();
        store_draft();
    }

    /// The rules to send, or none when an entry was refused.
    pub fn submit(&mut self) -> Option<PrivacyRules> {
        self.edit();
        match entered_rules() {
            Ok(rules) => self.sent = Some(rules),
            Err(refusal) => {
                set_text(&element("privacy-result"), &refusal.message);
                let field = field(refusal.list);
                dom::set_attribute(&field, "aria-invalid", "true");
                dom::focus(&field);
            }
        }
        self.sent.clone()
    }
}

fn field(list: PrivacyList) -> HtmlTextAreaElement {
    dom::by_id(field_of(list))
}

fn saved_text(list: PrivacyList) -> String {
    field(list).default_value().unwrap_or_default()
}

fn entered_rules() -> Result<PrivacyRules, lists::Refusal> {
    lists::read(&PrivacyList::ALL.map(|list| field(list).value()), is_selector)
}

fn clear_result() {
    set_text(&element("privacy-result"), "");
    for list in PrivacyList::ALL {
        field(list).remove_attribute("aria-invalid").ok();
    }
}

fn discard_edits() {
    chrome::invoke(&element("privacy-form"), "reset", [(); 0]).ok();
    clear_result();
    store_draft();
}

/// Keeps the fields that differ from the saved lists, and says that they do not apply yet.
fn store_draft() {
    let edited = PrivacyList::ALL.into_iter().filter(|&list| field(list).value() != saved_text(list));
    let draft: HashMap<_, _> = edited.map(|list| (field_of(list), field(list).value())).collect();
    chrome::invoke(&js_sys::global(), "localStorage.setItem", (DRAFT_KEY, json!(draft).to_string())).ok();
    for id in ["privacy-unsaved", "discard-privacy"] {
        element(id).set_hidden(draft.is_empty());
    }
}

fn restore_draft() {
    let stored = chrome::invoke(&js_sys::global(), "localStorage.getItem", (DRAFT_KEY,)).ok();
    let text = stored.and_then(|text| text.as_string()).unwrap_or_default();
    let draft: HashMap<String, String> = serde_json::from_str(&text).unwrap_or_default();
    for list in PrivacyList::ALL {
        if let Some(text) = draft.get(field_of(list)) {
            field(list).set_value(text);
        }
    }
    // The popup may have closed between Save and the worker's answer.
    let is_saved = entered_rules().is_ok_and(|rules| lists::write(&rules) == PrivacyList::ALL.map(saved_text));
    if is_saved { discard_edits() } else { store_draft() }
}

/// CSS closes a bracket or quote that is left open at the end, so such a typo would pass alone and then swallow the
/// selectors after it in a list. A whole selector can be followed by another, and not by a bare comma.
fn is_selector(text: &str) -> bool {
    let nothing = dom::document().create_document_fragment();
    let parses = |selector: &str| nothing.query_selector(selector).is_ok();
    parses(&format!("{text},a")) && !parses(&format!("{text},"))
}
