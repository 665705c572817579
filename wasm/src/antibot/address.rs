//! Patterns over parsed URLs. A vendor's name in a query, a user name or a longer host never matches.

use url::{Url, form_urlencoded};

const MAX_URL_BYTES: usize = 8192;

#[derive(Clone, Copy)]
pub struct Address {
    /// The name under which a match appears in an event's evidence.
    pub name: &'static str,
    /// Domains, each with its subdomains. An empty list means any host: some vendors are served by the site itself.
    pub hosts: &'static [&'static str],
    /// Segments, where `*` matches any one, `<uuid>` and `<number>` match one of that shape, and a final `**` matches
    /// the rest.
    pub path: &'static str,
    /// A parameter of the query or the fragment that must have this value.
    pub with: Option<(&'static str, &'static str)>,
    /// A parameter that must not have this value.
    pub without: Option<(&'static str, &'static str)>,
}

pub const fn at(name: &'static str, hosts: &'static [&'static str], path: &'static str) -> Address {
    Address { name, hosts, path, with: None, without: None }
}

impl Address {
    pub const fn with(self, key: &'static str, value: &'static str) -> Self {
        Self { with: Some((key, value)), ..self }
    }

    pub const fn without(self, key: &'static str, value: &'static str) -> Self {
        Self { without: Some((key, value)), ..self }
    }

    pub fn matches(&self, url: &Url) -> bool {
        let host = url.host_str().unwrap_or_default().trim_end_matches('.');
        let is_within = |domain| host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
        (self.hosts.is_empty() || self.hosts.iter().copied().any(is_within))
            && path_matches(self.path, url.path())
            && self.with.is_none_or(|parameter| has(url, parameter))
            && !self.without.is_some_and(|parameter| has(url, parameter))
    }

    /// The longest segment that every matching path contains.
    pub fn literal(&self) -> &'static str {
        let literals = self.path.split('/').filter(|segment| !segment.starts_with(['*', '<']));
        literals.max_by_key(|segment| segment.len()).unwrap_or_default()
    }
}

/// Parses an HTTP or HTTPS URL that is not too long.
pub fn parse(text: &str) -> Option<Url> {
    let url = Url::parse(Some(text).filter(|text| text.len() <= MAX_URL_BYTES)?).ok()?;
    matches!(url.scheme(), "http" | "https").then_some(url)
}

fn path_matches(pattern: &str, path: &str) -> bool {
    let mut segments = path.split('/');
    for wanted in pattern.split('/') {
        let fits = match (wanted, segments.next()) {
            ("**", _) => return true,
            (_, None) => false,
            ("*", _) => true,
            ("<uuid>", Some(segment)) => is_uuid(segment),
            ("<number>", Some(segment)) => segment.parse::<u32>().is_ok(),
            (_, Some(segment)) => segment == wanted,
        };
        if !fits {
            return false;
        }
    }
    segments.all(str::is_empty)
}

fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && text.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
}

fn has(url: &Url, (key, value): (&str, &str)) -> bool {
    let fragment = form_urlencoded::parse(url.fragment().unwrap_or_default().as_bytes());
    url.query_pairs().chain(fragment).any(|pair| pair.0 == key && pair.1 == value)
}
