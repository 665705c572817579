//! The form for the person's privacy lists.

use tabtrace_schema::PrivacyRules;
use web_sys::HtmlTextAreaElement;

use super::{
    dom::{self, element, set_text},
    lists::{self, FIELDS},
    wording,
};

/// How the fields stand to the rules that the worker has.
#[derive(Default)]
pub enum Form {
    #[default]
    Untouched,
    /// The person's edits, which no news from the worker may overwrite.
    Edited,
    /// Sent, and not called saved until the worker shows the same rules.
    Sent(PrivacyRules),
}

impl Form {
    pub fn show(&mut self, rules: &PrivacyRules) {
        let count = rules.secret_selectors.len() + rules.secret_sites.len() + rules.excluded_sites.len();
        let count = if count == 0 { String::new() } else { wording::counted(count as u64, "rule") };
        set_text(&element("privacy-count"), &count);
        match self {
            Self::Untouched => {}
            Self::Sent(sent) if sent == rules => {
                set_text(&element("privacy-result"), "Saved. These rules apply from now on.");
                *self = Self::Untouched;
            }
            Self::Edited | Self::Sent(_) => return,
        }
        for (id, text) in FIELDS.into_iter().zip(lists::write(rules)) {
            if field(id).value() != text {
                field(id).set_value(&text);
            }
        }
    }

    pub fn edit(&mut self) {
        *self = Self::Edited;
        set_text(&element("privacy-result"), "");
        for id in FIELDS {
            let _ = field(id).remove_attribute("aria-invalid");
            let _ = field(id).remove_attribute("aria-describedby");
        }
    }

    /// The rules to send, or none when an entry was refused.
    pub fn submit(&mut self) -> Option<PrivacyRules> {
        self.edit();
        match lists::read(&FIELDS.map(|id| field(id).value()), is_selector) {
            Ok(rules) => {
                *self = Self::Sent(rules.clone());
                Some(rules)
            }
            Err(refusal) => {
                set_text(&element("privacy-result"), &refusal.message);
                let field = field(refusal.field);
                dom::set_attribute(&field, "aria-invalid", "true");
                dom::set_attribute(&field, "aria-describedby", "privacy-result");
                dom::focus(&field);
                None
            }
        }
    }
}

fn field(id: &str) -> HtmlTextAreaElement {
    dom::by_id(id)
}

/// CSS closes a bracket or quote that is left open at the end, so such a typo would pass alone and then swallow the
/// selectors after it in a list. A whole selector can be followed by another, and not by a bare comma.
fn is_selector(text: &str) -> bool {
    let nothing = dom::document().create_document_fragment();
    let parses = |selector: &str| nothing.query_selector(selector).is_ok();
    parses(&format!("{text},a")) && !parses(&format!("{text},"))
}
