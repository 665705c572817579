//! Parses and formats the privacy lists as the user writes them, with one entry on each line.

use tabtrace_schema::{PrivacyList, PrivacyRules, SitePattern, quoted_entry};

/// The first invalid entry.
#[derive(Debug, PartialEq)]
pub struct InvalidEntry {
    pub list: PrivacyList,
    pub message: String,
}

/// The id of the list's field in the popup.
pub fn field_of(list: PrivacyList) -> &'static str {
    match list {
        PrivacyList::SecretSelectors => "secret-selectors",
        PrivacyList::NotSecretSelectors => "not-secret-selectors",
        PrivacyList::SecretSites => "secret-sites",
        PrivacyList::ExcludedSites => "excluded-sites",
    }
}

/// Parses all four lists, given in the order of [`PrivacyList::ALL`], and fails if any entry is invalid. Only the
/// browser can validate a selector, so the caller supplies `is_selector`.
pub fn read(texts: &[String; 4], is_selector: impl Fn(&str) -> bool) -> Result<PrivacyRules, InvalidEntry> {
    use PrivacyList::*;
    let selector = |entry: &str| is_selector(entry).then(|| entry.to_owned());
    let site = |entry: &str| SitePattern::try_from(entry.to_owned()).ok();
    Ok(PrivacyRules {
        secret_selectors: entries(SecretSelectors, &texts[0], "a CSS selector such as #iban", selector)?,
        not_secret_selectors: entries(NotSecretSelectors, &texts[1], "a CSS selector such as #tags", selector)?,
        secret_sites: entries(SecretSites, &texts[2], "a site such as bank.example", site)?,
        excluded_sites: entries(ExcludedSites, &texts[3], "a site such as mail.example", site)?,
    })
}

pub fn write(rules: &PrivacyRules) -> [String; 4] {
    PrivacyList::ALL.map(|list| rules.entries(list).join("\n"))
}

fn entries<T: PartialEq>(
    list: PrivacyList,
    text: &str,
    expected: &str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<Vec<T>, InvalidEntry> {
    let mut entries = Vec::new();
    for line in text.lines().map(|line| line.trim_start_matches('\u{feff}').trim()).filter(|line| !line.is_empty()) {
        let refuse = || InvalidEntry { list, message: format!("Not saved: {} is not {expected}.", quoted_entry(line)) };
        let entry = parse(line).ok_or_else(refuse)?;
        if !entries.contains(&entry) {
            entries.push(entry);
        }
    }
    Ok(entries)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tidied(texts: [&str; 4]) -> Result<[String; 4], InvalidEntry> {
        read(&texts.map(String::from), |selector| !selector.contains('!')).map(|rules| write(&rules))
    }

    #[test]
    fn pasted_lists_are_tidied() {
        let texts =
            ["\u{feff}#a\r\n\r\n  .b > i \r\n", "#c", "https://www.Bank.example/login\nbank.example", "localhost:81"];
        assert_eq!(tidied(texts).unwrap(), ["#a\n.b > i", "#c", "bank.example", "localhost:81"]);
        assert_eq!(tidied(["", " \n", "", ""]).unwrap(), ["", "", "", ""]);
    }

    #[test]
    fn a_bad_entry_is_refused_by_field_and_name() {
        let long = "é ".repeat(500);
        for (texts, field, named) in [
            (["#a\nb!", "", "", ""], "secret-selectors", "“b!” is not a CSS selector"),
            (["", "c!", "", ""], "not-secret-selectors", "“c!” is not a CSS selector"),
            (["#a", "", "a.example\nmy bank", ""], "secret-sites", "“my bank” is not a site"),
            (["", "", "", "a.example,b.example"], "excluded-sites", "“a.example,b.example” is not a site"),
            (["", "", "", &long], "excluded-sites", "é …” is not a site"),
        ] {
            let invalid = tidied(texts).unwrap_err();
            assert_eq!(field_of(invalid.list), field);
            assert!(invalid.message.contains(named), "{}", invalid.message);
        }
    }
}
