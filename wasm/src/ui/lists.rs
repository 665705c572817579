//! The privacy lists as a person writes them, one entry a line.

use tabtrace_schema::{PrivacyRules, SitePattern};

/// The ids of the three fields, in the order that `read` and `write` use.
pub const FIELDS: [&str; 3] = ["secret-selectors", "secret-sites", "excluded-sites"];

const QUOTED_CHARS: usize = 32;

/// The first entry that cannot be used.
#[derive(Debug, PartialEq)]
pub struct Refusal {
    pub field: &'static str,
    pub message: String,
}

/// Reads all three lists or none. Only the browser knows what a selector is, so the caller brings that test.
pub fn read(texts: &[String; 3], is_selector: impl Fn(&str) -> bool) -> Result<PrivacyRules, Refusal> {
    let selector = |entry: &str| is_selector(entry).then(|| entry.to_owned());
    let site = |entry: &str| SitePattern::try_from(entry.to_owned()).ok();
    Ok(PrivacyRules {
        secret_selectors: entries(FIELDS[0], &texts[0], "a CSS selector such as #iban", selector)?,
        secret_sites: entries(FIELDS[1], &texts[1], "a site such as bank.example", site)?,
        excluded_sites: entries(FIELDS[2], &texts[2], "a site such as mail.example", site)?,
        not_secret_selectors: Vec::new(),
    })
}

pub fn write(rules: &PrivacyRules) -> [String; 3] {
    let sites = |sites: &[SitePattern]| sites.iter().cloned().map(String::from).collect::<Vec<_>>().join("\n");
    [rules.secret_selectors.join("\n"), sites(&rules.secret_sites), sites(&rules.excluded_sites)]
}

fn entries<T: PartialEq>(
    field: &'static str,
    text: &str,
    expected: &str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<Vec<T>, Refusal> {
    let mut entries = Vec::new();
    for line in text.lines().map(|line| line.trim_start_matches('\u{feff}').trim()).filter(|line| !line.is_empty()) {
        let refuse = || Refusal { field, message: format!("Not saved: “{}” is not {expected}.", shortened(line)) };
        let entry = parse(line).ok_or_else(refuse)?;
        if !entries.contains(&entry) {
            entries.push(entry);
        }
    }
    Ok(entries)
}

fn shortened(text: &str) -> String {
    text.char_indices().nth(QUOTED_CHARS).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tidied(texts: [&str; 3]) -> Result<[String; 3], Refusal> {
        read(&texts.map(String::from), |selector| !selector.contains('!')).map(|rules| write(&rules))
    }

    #[test]
    fn pasted_lists_are_tidied() {
        let texts = ["\u{feff}#a\r\n\r\n  .b > i \r\n", "https://www.Bank.example/login\nbank.example", "localhost:81"];
        assert_eq!(tidied(texts).unwrap(), ["#a\n.b > i", "bank.example", "localhost:81"]);
        assert_eq!(tidied(["", " \n", ""]).unwrap(), ["", "", ""]);
    }

    #[test]
    fn a_bad_entry_is_refused_by_field_and_name() {
        let long = "é ".repeat(500);
        for (texts, field, named) in [
            (["#a\nb!", "", ""], "secret-selectors", "“b!” is not a CSS selector"),
            (["#a", "a.example\nmy bank", ""], "secret-sites", "“my bank” is not a site"),
            (["", "", "a.example,b.example"], "excluded-sites", "“a.example,b.example” is not a site"),
            (["", "", &long], "excluded-sites", "é …” is not a site"),
        ] {
            let refusal = tidied(texts).unwrap_err();
            assert_eq!(refusal.field, field);
            assert!(refusal.message.contains(named), "{}", refusal.message);
        }
    }
}
