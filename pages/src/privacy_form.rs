//! The popup's form for the user's privacy lists.
//!
//! Each field's default value is the list that the worker has. An unedited field therefore follows the worker
//! automatically, and resetting the form discards the edits.

use std::collections::HashMap;

use serde_json::json;
use tabtrace_chrome as chrome;
use tabtrace_schema::{PrivacyList, PrivacyRules};
use web_sys::HtmlTextAreaElement;

use super::{
    dom::{self, element, set_text},
    privacy_lists::{self, field_of},
    wording,
};

/// Unsaved edits are kept in `localStorage`, which is synchronous. Chrome closes the popup on any click outside it,
/// with no time to send a message.
const DRAFT_KEY: &str = "privacy-draft";

#[derive(Default)]
pub struct Form {
    is_started: bool,
    /// The rules that were submitted. They are reported as saved only once the worker's view has them.
    sent: Option<PrivacyRules>,
}

impl Form {
    pub fn show(&mut self, rules: &PrivacyRules) {
        for (list, text) in PrivacyList::ALL.into_iter().zip(privacy_lists::write(rules)) {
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

    /// Returns the rules to send, or `None` if an entry is invalid.
    pub fn submit(&mut self) -> Option<PrivacyRules> {
        self.edit();
        match entered_rules() {
            Ok(rules) => self.sent = Some(rules),
            Err(invalid) => {
                set_text(&element("privacy-result"), &invalid.message);
                let field = field(invalid.list);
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

fn entered_rules() -> Result<PrivacyRules, privacy_lists::InvalidEntry> {
    privacy_lists::read(&PrivacyList::ALL.map(|list| field(list).value()), is_selector)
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

/// Persists the fields that differ from the saved lists, and shows that there are unsaved changes.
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
    let is_saved = entered_rules().is_ok_and(|rules| privacy_lists::write(&rules) == PrivacyList::ALL.map(saved_text));
    if is_saved { discard_edits() } else { store_draft() }
}

/// Whether the text is a complete selector. CSS closes an open bracket or quote at the end of its input, so such a typo
/// would parse alone and then swallow the selectors after it in a list. A complete selector parses when another follows
/// it, and fails when only a comma does.
fn is_selector(text: &str) -> bool {
    let nothing = dom::document().create_document_fragment();
    let parses = |selector: &str| nothing.query_selector(selector).is_ok();
    parses(&format!("{text},a")) && !parses(&format!("{text},"))
}
