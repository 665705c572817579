//! The words in which the rule table is written, and when each holds.

use tabtrace_schema::payload::AntibotState;

use super::{
    address::{Address, parse},
    facts::{Facts, Response, Sighting, Size},
};

pub struct Vendor {
    pub name: &'static str,
    pub kind: Kind,
    /// Selectors of the fields into which its widget writes the answer.
    pub fields: &'static [&'static str],
    pub rules: &'static [Rule],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Sits in a page, in any frame, or in another vendor's wall.
    Captcha,
    /// Stands in front of a site. Only the main document can be its wall.
    Gate,
    /// A gate whose refusal and challenge look alike, but for a captcha inside its frame.
    GateAroundCaptcha,
}

/// The state, the confidence in percent, and the signals that must all hold in one document or one response.
/// A `Cleared` rule says that a widget has its answer.
pub struct Rule(pub AntibotState, pub u8, pub &'static [Signal]);

pub enum Signal {
    Element(Look, &'static str),
    Frame(Look, Address),
    /// A script element, or any response that is not the main document.
    Resource(Address),
    /// Text near the start of an inline script.
    Inline(&'static str),
    /// A cookie's name. A last `*` stands for any ending.
    Cookie(&'static str),
    /// The whole title.
    Title(&'static str),
    /// Words in a small document.
    Text(&'static str),
    /// The document is no larger than this, under this name.
    Page(&'static str, Size),
    /// A header's name, where a last `*` stands for any ending.
    Header(&'static str),
    HeaderIs(&'static str, &'static str),
    Status(u16),
}

#[derive(Clone, Copy)]
pub enum Look {
    Exists,
    Visible,
    /// Visible, with an empty response field.
    Unanswered,
    /// Unanswered for longer than a check that needs nobody takes.
    Waiting,
    Answered,
}

impl Look {
    fn fits(self, seen: &Sighting) -> bool {
        match self {
            Self::Exists => true,
            Self::Visible => seen.is_visible(),
            Self::Unanswered => seen.is_visible() && !seen.filled,
            Self::Waiting => seen.is_visible() && !seen.filled && seen.settled,
            Self::Answered => seen.filled,
        }
    }

    fn prefix(self) -> &'static str {
        match self {
            Self::Exists => "",
            Self::Visible => "visible ",
            Self::Unanswered | Self::Waiting => "unanswered ",
            Self::Answered => "answered ",
        }
    }
}

impl Signal {
    pub fn is_in_document(&self, facts: &Facts) -> bool {
        let is_at = |address: &Address, url: &str| parse(url).is_some_and(|url| address.matches(&url));
        match self {
            Self::Element(look, selector) => facts.elements.iter().any(|seen| seen.key == *selector && look.fits(seen)),
            Self::Frame(look, address) => facts.frames.iter().any(|seen| look.fits(seen) && is_at(address, &seen.key)),
            Self::Resource(address) => facts.scripts.iter().any(|url| is_at(address, url)),
            Self::Inline(marker) => facts.markers.iter().any(|found| found == marker),
            Self::Cookie(pattern) => facts.cookies.iter().any(|name| name_matches(pattern, name)),
            Self::Title(title) => facts.title.as_deref() == Some(title),
            Self::Text(phrase) => facts.phrases.iter().any(|found| found == phrase),
            Self::Page(_, most) => {
                facts.size.is_some_and(|size| size.elements <= most.elements && size.characters <= most.characters)
            }
            Self::Header(_) | Self::HeaderIs(..) | Self::Status(_) => false,
        }
    }

    /// `url` is the response's, parsed once for all signals.
    pub fn is_in_response(&self, response: &Response, url: &url::Url) -> bool {
        match self {
            Self::Resource(address) => !response.main_document && address.matches(url),
            Self::Header(pattern) => response.headers.keys().any(|name| name_matches(pattern, name)),
            Self::HeaderIs(name, value) => {
                response.headers.get(*name).is_some_and(|sent| sent.trim().eq_ignore_ascii_case(value))
            }
            Self::Status(status) => response.status == *status,
            _ => false,
        }
    }

    /// Made of the table's words alone.
    pub fn name(&self) -> String {
        match self {
            Self::Element(look, selector) => format!("{}element {selector}", look.prefix()),
            Self::Frame(look, address) => format!("{}frame {}", look.prefix(), address.name),
            Self::Resource(address) => format!("resource {}", address.name),
            Self::Inline(marker) => format!("inline script {marker}"),
            Self::Cookie(name) => format!("cookie {name}"),
            Self::Title(title) => format!("title {title}"),
            Self::Text(phrase) => format!("text {phrase}"),
            Self::Page(name, _) => format!("{name} page"),
            Self::Header(name) | Self::HeaderIs(name, _) => format!("header {name}"),
            Self::Status(status) => format!("status {status}"),
        }
    }
}

fn name_matches(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start))
}
