//! The types in which the rule table is written, and how each signal is matched.

use tabtrace_schema::payload::AntibotState;

use super::{
    address::{Address, parse},
    facts::{ElementFacts, Facts, Response, Size},
};

pub struct Vendor {
    pub name: &'static str,
    pub kind: Kind,
    /// Selectors of the fields into which the vendor's widget writes its response token.
    pub fields: &'static [&'static str],
    pub rules: &'static [Rule],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// A widget that can be in a page, in any frame, or in another vendor's wall.
    Captcha,
    /// A product that stands in front of a whole site. It can block only from the main document.
    Gate,
    /// A gate whose denial and challenge look alike, except that the challenge has a captcha inside its frame.
    GateAroundCaptcha,
}

/// The state, the confidence in percent, and the signals that must all hold in one document or one response.
/// A `Cleared` rule says that a widget has been answered.
pub struct Rule(pub AntibotState, pub u8, pub &'static [Signal]);

pub enum Signal {
    Element(ElementState, &'static str),
    Frame(ElementState, Address),
    /// A script element, or any response that is not the main document.
    Resource(Address),
    /// Text near the start of an inline script.
    Inline(&'static str),
    /// A cookie's name. A final `*` matches any ending.
    Cookie(&'static str),
    /// The whole title.
    Title(&'static str),
    /// Words in a small document.
    Text(&'static str),
    /// The document is no larger than this size. The string names the size in the evidence.
    Page(&'static str, Size),
    /// A header's name. A final `*` matches any ending.
    Header(&'static str),
    HeaderIs(&'static str, &'static str),
    Status(u16),
}

#[derive(Clone, Copy)]
pub enum ElementState {
    Exists,
    Visible,
    /// Visible, with an empty response field.
    Unanswered,
    /// Unanswered for longer than an automatic check takes.
    Waiting,
    Answered,
}

impl ElementState {
    fn fits(self, seen: &ElementFacts) -> bool {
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
            Self::Element(state, selector) => {
                facts.elements.iter().any(|seen| seen.key == *selector && state.fits(seen))
            }
            Self::Frame(state, address) => {
                facts.frames.iter().any(|seen| state.fits(seen) && is_at(address, &seen.key))
            }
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

    /// The signal's name in an event's evidence. It holds only strings from the rule table.
    pub fn name(&self) -> String {
        match self {
            Self::Element(state, selector) => format!("{}element {selector}", state.prefix()),
            Self::Frame(state, address) => format!("{}frame {}", state.prefix(), address.name),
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
