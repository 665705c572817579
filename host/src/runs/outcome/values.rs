//! Fills a run's values into templates.

use std::collections::BTreeMap;

use crate::runs::template;

/// The values that are not secret, by their names in the plan. A replay has none.
#[derive(Clone, Debug, Default)]
pub struct Values(pub BTreeMap<String, String>);

impl Values {
    /// Fills in the parameters. A secret keeps its placeholder.
    pub fn fill(&self, text: &str) -> String {
        template::fill(text, |name| self.0.get(name).cloned())
    }

    /// The parts of a pattern between its `*`. It is split before it is filled in, so a `*` in a value is literal.
    pub fn fill_parts(&self, pattern: &str) -> Vec<String> {
        pattern.split('*').map(|part| self.fill(part)).collect()
    }

    /// Fills in the parameters of a URL, percent-encoded so that no value can change the URL's structure.
    pub fn fill_address(&self, url: &str) -> String {
        let encoded = |value: &String| {
            url::form_urlencoded::byte_serialize(value.as_bytes()).collect::<String>().replace('+', "%20")
        };
        template::fill(url, |name| self.0.get(name).map(encoded))
    }
}
