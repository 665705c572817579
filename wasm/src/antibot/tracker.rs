//! Tracks one tab's antibot state. It merges the findings of the tab's documents and responses, and reports changes.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};
use tabtrace_schema::payload::{
    AntibotDetected,
    AntibotState::{self, Challenge, Cleared, Denied, Present, Widget},
};

use super::{
    address::parse,
    facts::{Facts, Response},
    finding::{self, Finding, merge},
    signal::Kind,
    vendors::{VENDORS, kind_of},
};

const MAIN_FRAME: i64 = 0;
const MAX_FRAMES: usize = 64;
const MAX_REPORTED_PAIRS: usize = 128;

/// This state is persisted. Of a page it holds only the host name, beside strings from the rule table.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Tracker {
    page: Page,
    /// The response for a main document that has yet to replace `page`.
    arriving: Option<Source>,
    /// For each vendor that was last reported as a widget or a wall: that state, and its confidence.
    reported_states: BTreeMap<String, (AntibotState, u8)>,
    /// The pairs of site and vendor that have had an event, oldest first.
    reported_pairs: VecDeque<(String, String)>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Page {
    /// The main document has been parsed and laid out.
    complete: bool,
    main: Source,
    response: Option<Source>,
    requests: Vec<Finding>,
    frames: Vec<Frame>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Source {
    site: String,
    findings: Vec<Finding>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Frame {
    id: i64,
    findings: Vec<Finding>,
    /// The vendor whose own frame this is, if it holds a captcha.
    captcha_of: Option<String>,
}

impl Tracker {
    /// Replaces a document's earlier facts with these. Frame 0 is the tab's main document.
    pub fn observe(&mut self, frame: i64, facts: &Facts) -> Vec<AntibotDetected> {
        let findings = finding::in_document(facts, frame == MAIN_FRAME);
        if frame == MAIN_FRAME {
            let site = site_of(&facts.url);
            // A response whose navigation was cancelled says nothing about the page that loaded instead.
            self.page.response.take_if(|response| response.site != site);
            self.page.main = Source { site, findings };
            self.page.complete = !facts.loading && !facts.awaits_layout();
            return self.changes();
        }
        self.page.frames.retain(|known| known.id != frame);
        let (findings, captcha_of) = match finding::as_vendor_frame(facts) {
            // Only the parent can tell whether a vendor's frame is visible, so what shows inside it does not count.
            // A new frame's report can overtake its parent's, and would then make a visible frame pass for hidden.
            Some(own) => {
                let captcha_of = findings.iter().any(is_captcha).then(|| own.vendor.clone());
                (if facts.is_new { Vec::new() } else { vec![own] }, captcha_of)
            }
            None if facts.awaits_layout() => (Vec::new(), None),
            None => (findings, None),
        };
        if (!findings.is_empty() || captcha_of.is_some()) && self.page.frames.len() < MAX_FRAMES {
            self.page.frames.push(Frame { id: frame, findings, captcha_of });
        }
        self.changes()
    }

    /// Notes that the main document was replaced. The new one's facts will show whether a wall has gone or was
    /// reloaded.
    pub fn navigated(&mut self) {
        self.page = Page { response: self.arriving.take(), ..Page::default() };
    }

    pub fn frame_gone(&mut self, frame: i64) -> Vec<AntibotDetected> {
        self.page.frames.retain(|known| known.id != frame);
        self.changes()
    }

    /// A main document's response is expected before the `navigated` that it leads to.
    pub fn response(&mut self, response: &Response) -> Vec<AntibotDetected> {
        let findings = finding::in_response(response);
        if response.main_document {
            self.arriving = Some(Source { site: site_of(&response.url), findings });
        } else {
            merge(&mut self.page.requests, findings);
        }
        self.changes()
    }

    /// The vendor that is blocking the page now.
    pub fn blocked_by(&self) -> Option<&str> {
        let wall = wall_in(&self.findings())?.vendor.clone();
        VENDORS.iter().map(|vendor| vendor.name).find(|name| *name == wall)
    }

    fn arriving_wall(&self) -> Option<&Source> {
        self.arriving.as_ref().filter(|arriving| wall_in(&arriving.findings).is_some())
    }

    fn findings(&self) -> Vec<Finding> {
        if let Some(arriving) = self.arriving_wall() {
            return arriving.findings.clone();
        }
        let Page { main, response, requests, frames, .. } = &self.page;
        let all = (main.findings.iter().chain(requests))
            .chain(response.iter().flat_map(|response| &response.findings))
            .chain(frames.iter().flat_map(|frame| &frame.findings));
        let mut findings = Vec::new();
        merge(&mut findings, all.cloned().map(|found| self.with_nested_captcha(found)));
        findings
    }

    /// Turns a denial into a challenge if the vendor's frame has a captcha inside.
    fn with_nested_captcha(&self, mut found: Finding) -> Finding {
        if found.state == Denied
            && kind_of(&found.vendor) == Some(Kind::GateAroundCaptcha)
            && self.page.frames.iter().any(|frame| frame.captcha_of.as_ref() == Some(&found.vendor))
        {
            found.state = Challenge;
            found.evidence.push("nested captcha".into());
        }
        found
    }

    fn changes(&mut self) -> Vec<AntibotDetected> {
        let findings = self.findings();
        let gate = wall_in(&findings).filter(|wall| !is_captcha(wall));
        if !self.page.complete || self.arriving_wall().is_some() {
            // An incomplete page can show that a gate is blocking. It cannot show that one has stopped, or whether a
            // captcha belongs to a gate.
            let site = self.arriving_wall().or(self.page.response.as_ref()).unwrap_or(&self.page.main).site.clone();
            let raised =
                gate.filter(|gate| self.reported_states.get(&gate.vendor).is_none_or(|was| was.0 < gate.state));
            return raised
                .and_then(|gate| self.report_if_new(&site, gate))
                .into_iter()
                .map(Finding::into_event)
                .collect();
        }
        let site = self.page.main.site.clone();
        let mut events = Vec::new();
        for vendor in VENDORS {
            let own = || findings.iter().filter(|found| found.vendor == vendor.name);
            let now = own().max_by_key(|found| found.state);
            let is_part_of_gate = gate.is_some_and(|gate| gate.vendor != vendor.name)
                && (vendor.kind == Kind::Captcha || now.is_some_and(|now| now.state.is_blocking()));
            if is_part_of_gate {
                continue;
            }
            if now.is_none_or(|now| now.state < Widget) {
                events.extend(self.clear(vendor.name, own().find(|found| found.state == Cleared)));
            }
            let has_event = events.last().is_some_and(|event: &Finding| event.vendor == vendor.name);
            events.extend(now.and_then(|now| self.report_if_new(&site, now)).filter(|_| !has_event));
        }
        events.sort_by_key(|event| event.state);
        events.into_iter().map(Finding::into_event).collect()
    }

    /// The `Cleared` event for a vendor whose widget or wall has gone. A widget that is left unanswered gives no event.
    fn clear(&mut self, vendor: &str, answer: Option<&Finding>) -> Option<Finding> {
        let (was, percent) = self.reported_states.remove(vendor)?;
        answer.cloned().or_else(|| was.is_blocking().then(|| Finding::new(vendor, Cleared, percent, "wall gone")))
    }

    /// Records the vendor's state, and returns the finding if it needs an event.
    fn report_if_new(&mut self, site: &str, now: &Finding) -> Option<Finding> {
        let pair = (site.to_owned(), now.vendor.clone());
        let is_first_on_site = !self.reported_pairs.contains(&pair);
        if is_first_on_site {
            if self.reported_pairs.len() >= MAX_REPORTED_PAIRS {
                self.reported_pairs.pop_front();
            }
            self.reported_pairs.push_back(pair);
        }
        if now.state < Widget {
            return is_first_on_site.then(|| Finding { state: Present, ..now.clone() });
        }
        let was = self.reported_states.insert(now.vendor.clone(), (now.state, now.percent));
        (is_first_on_site || was.is_none_or(|was| was.0 != now.state)).then(|| now.clone())
    }
}

/// The wall that counts when several vendors block at once. A blocking page outranks a captcha in it, and between two
/// gates the higher confidence wins.
fn wall_in(findings: &[Finding]) -> Option<&Finding> {
    let blocking = || findings.iter().filter(|found| found.state.is_blocking());
    let owner = blocking().max_by_key(|found| (!is_captcha(found), found.percent))?;
    blocking().filter(|found| found.vendor == owner.vendor).max_by_key(|found| found.state)
}

fn is_captcha(found: &Finding) -> bool {
    kind_of(&found.vendor) == Some(Kind::Captcha)
}

fn site_of(url: &str) -> String {
    parse(url).and_then(|url| Some(url.host_str()?.trim_start_matches("www.").to_owned())).unwrap_or_default()
}
