//! What the sensor must look for, derived from the rule table, so that the sensor knows no vendor.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{
    facts::MAX_ENTRIES,
    signal::Signal,
    vendors::{SMALL_SIZE, VENDORS},
};

/// How long a state has to last to count as settled. Turnstile looks the same while it works and while it waits for a
/// click, and by this time it has mostly finished working. A new frame has been laid out, and been seen by its parent.
const SETTLE_MS: u32 = 3000;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Query {
    selectors: BTreeSet<&'static str>,
    fields: BTreeSet<&'static str>,
    addresses: BTreeSet<UrlFilter>,
    /// The only URL parameters that may leave the page.
    parameters: BTreeSet<&'static str>,
    markers: BTreeSet<&'static str>,
    /// Prefixes of cookie names.
    cookies: BTreeSet<&'static str>,
    titles: BTreeSet<&'static str>,
    phrases: BTreeSet<&'static str>,
    small_elements: u32,
    small_characters: u32,
    settle_ms: u32,
    max_entries: usize,
}

/// A coarse filter for the sensor: a URL is reported if it contains `part`, and one of `hosts` if there are any.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct UrlFilter {
    hosts: &'static [&'static str],
    part: &'static str,
}

pub fn query() -> Query {
    let mut query = Query {
        fields: VENDORS.iter().flat_map(|vendor| vendor.fields).copied().collect(),
        small_elements: SMALL_SIZE.elements,
        small_characters: SMALL_SIZE.characters,
        settle_ms: SETTLE_MS,
        max_entries: MAX_ENTRIES,
        ..Query::default()
    };
    for signal in VENDORS.iter().flat_map(|vendor| vendor.signals()) {
        match signal {
            Signal::Element(_, selector) => query.selectors.insert(selector),
            Signal::Frame(_, address) | Signal::Resource(address) => {
                query.parameters.extend(address.with.iter().chain(&address.without).map(|(key, _)| key));
                query.addresses.insert(UrlFilter { hosts: address.hosts, part: address.literal() })
            }
            Signal::Inline(marker) => query.markers.insert(marker),
            Signal::Cookie(name) => query.cookies.insert(name.trim_end_matches('*')),
            Signal::Title(title) => query.titles.insert(title),
            Signal::Text(phrase) => query.phrases.insert(phrase),
            Signal::Page(..) | Signal::Header(_) | Signal::HeaderIs(..) | Signal::Status(_) => continue,
        };
    }
    query
}
