//! Compares the page's state before and after a step.

use tabtrace_schema::PageState;

#[derive(Debug, PartialEq)]
pub struct Change {
    pub what: &'static str,
    pub gone: Vec<String>,
    pub new: Vec<String>,
}

pub fn between(before: &PageState, after: &PageState) -> Vec<Change> {
    if after.closed {
        return vec![Change { what: "Tab", gone: vec!["open".into()], new: vec!["closed".into()] }];
    }
    let facts = |state: &PageState| {
        let checked = state.checked.map(|is_on| if is_on { "checked" } else { "unchecked" }.to_owned());
        [
            ("Address", vec![state.url.clone()]),
            ("Title", vec![state.title.clone()]),
            // The value is recorded afterwards only for a step that sets a field.
            ("Value", state.value.iter().filter(|_| after.value.is_some()).cloned().collect()),
            ("State", checked.into_iter().filter(|_| after.checked.is_some()).collect()),
            ("Alerts", state.alerts.clone()),
            ("Headings", state.headings.clone()),
        ]
    };
    let only_in = |these: &[String], others: &[String]| {
        these.iter().filter(|text| !text.is_empty() && !others.contains(text)).cloned().collect()
    };
    let pairs = facts(before).into_iter().zip(facts(after));
    let changes =
        pairs.map(|((what, old), (_, new))| Change { what, gone: only_in(&old, &new), new: only_in(&new, &old) });
    changes.filter(|change| !change.gone.is_empty() || !change.new.is_empty()).collect()
}
