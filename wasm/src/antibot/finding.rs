//! Applies the rule table to one document or one response.

use serde::{Deserialize, Serialize};
use tabtrace_schema::payload::{AntibotDetected, AntibotState};

use super::{
    address::parse,
    facts::{Facts, Response},
    signal::{Kind, Rule, Signal},
    vendors::VENDORS,
};

/// A vendor's state, as found by the rules. It holds only strings from the rule table, so it is safe to store.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub vendor: String,
    pub state: AntibotState,
    pub percent: u8,
    pub evidence: Vec<String>,
}

impl Finding {
    pub fn new(vendor: &str, state: AntibotState, percent: u8, evidence: &str) -> Self {
        Self { vendor: vendor.into(), state, percent, evidence: vec![evidence.into()] }
    }

    pub fn into_event(self) -> AntibotDetected {
        let Self { vendor, state, percent, evidence } = self;
        AntibotDetected { vendor, state, confidence: f64::from(percent) / 100.0, evidence }
    }
}

/// Adds to `findings`, which keeps one entry for each vendor and state.
pub fn merge(findings: &mut Vec<Finding>, more: impl IntoIterator<Item = Finding>) {
    for new in more {
        let Some(known) = findings.iter_mut().find(|known| known.vendor == new.vendor && known.state == new.state)
        else {
            findings.push(new);
            continue;
        };
        known.percent = known.percent.max(new.percent);
        for name in new.evidence {
            if !known.evidence.contains(&name) {
                known.evidence.push(name);
            }
        }
    }
}

/// A gate in a frame blocks only that frame, which may well be hidden, so there only a captcha counts as blocking.
pub fn in_document(facts: &Facts, is_main: bool) -> Vec<Finding> {
    apply(|signal| signal.is_in_document(facts), |kind| is_main || kind == Kind::Captcha)
}

/// A challenge in response to a fetch or a frame blocks that request, and not the page.
pub fn in_response(response: &Response) -> Vec<Finding> {
    let Some(url) = parse(&response.url) else { return Vec::new() };
    apply(|signal| signal.is_in_response(response, &url), |_| response.main_document)
}

/// A `Present` finding if the document's own URL is that of a vendor's frame.
pub fn as_vendor_frame(facts: &Facts) -> Option<Finding> {
    let url = parse(&facts.url)?;
    VENDORS.iter().find_map(|vendor| {
        vendor.signals().find_map(|signal| match signal {
            Signal::Frame(_, address) if address.matches(&url) => {
                Some(Finding::new(vendor.name, AntibotState::Present, 70, &format!("frame {}", address.name)))
            }
            _ => None,
        })
    })
}

fn apply(holds: impl Fn(&Signal) -> bool, can_block: impl Fn(Kind) -> bool) -> Vec<Finding> {
    let mut findings = Vec::new();
    for vendor in VENDORS {
        let met = vendor.rules.iter().filter(|rule| rule.2.iter().all(&holds));
        let found = met.map(|&Rule(state, percent, signals)| Finding {
            vendor: vendor.name.into(),
            state: if state.is_blocking() && !can_block(vendor.kind) { AntibotState::Present } else { state },
            percent,
            evidence: signals.iter().map(Signal::name).collect(),
        });
        merge(&mut findings, found);
    }
    findings
}
