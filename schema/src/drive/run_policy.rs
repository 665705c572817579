//! The policy of a run, and the requests with which a run observes its page. Callers have no access to any of this.

use std::{collections::BTreeSet, fmt};

use regex_lite::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use super::{PageInfo, PageOptions};
use crate::Redacted;

/// The limits of one run. They apply in addition to the caller policy and the user's grants, until the run's recording
/// ends.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RunPolicy {
    /// The origins that the run may use. Any other needs the user's approval.
    pub origins: BTreeSet<String>,
    /// The URL at which the user told the run to start.
    pub first_url: Option<String>,
    /// Regular expressions for URLs that are refused.
    pub blocked: Vec<String>,
    pub secrets: Vec<Secret>,
}

impl RunPolicy {
    pub fn pattern(text: &str) -> Result<Regex, regex_lite::Error> {
        RegexBuilder::new(text).case_insensitive(true).build()
    }

    pub fn blocks(&self, url: &str) -> bool {
        let spellings = [url.to_owned(), super::policy::plain(url)];
        let matches = |pattern: Regex| spellings.iter().any(|spelling| pattern.is_match(spelling));
        url != "about:blank" && self.blocked.iter().any(|text| Self::pattern(text).map_or(true, matches))
    }
}

/// A secret that the worker types in place of its placeholder. The value is never revealed in any other way.
#[derive(Clone, Serialize, Deserialize)]
pub struct Secret {
    pub name: String,
    pub value: String,
    /// The origin into whose frames the secret may be typed. `None` means the origin on which the run starts.
    pub origin: Option<String>,
}

impl Secret {
    pub fn placeholder(&self) -> String {
        format!("{{{{{}}}}}", self.name)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.placeholder())
    }
}

/// The page on which a run starts. If there is no such page, the run gets a blank one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum StartAt {
    Blank,
    Named(String),
    Current,
    /// The tab that the user is looking at. Starting the run from the extension also grants that tab's origin.
    Front {
        is_granted: bool,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StartedRun {
    pub session_id: String,
    pub page: String,
    /// The page's origin, or `None` for a blank page.
    pub origin: Option<String>,
}

/// Requests everything that the agent is shown of a page, in one round trip. No step is recorded.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Observe {
    pub on: PageOptions,
    pub max_chars: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Observation {
    pub snapshot: String,
    /// `None` if the position of a secret field was uncertain.
    pub picture: Option<ModelScreenshot>,
    /// The page's vertical scroll offset, and its maximum.
    pub scroll: [i64; 2],
    pub pages: Vec<PageInfo>,
    /// The vendor of an antibot challenge that blocks the page.
    pub wall: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelScreenshot {
    /// The picture in base64.
    pub jpeg: Redacted<String>,
    pub width: u32,
    pub height: u32,
    /// CSS pixels for each pixel of the picture.
    pub scale: f64,
}

/// The facts about a page that final checks need, and any obstacle on it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ProbedPage {
    pub url: String,
    pub title: String,
    /// For each selector, whether a match is visible. `None` if that is unknown.
    pub shown: Vec<Option<bool>>,
    /// True if the caller is allowed to read the page.
    pub is_open: bool,
    pub obstacle: Option<Obstacle>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Obstacle {
    /// An antibot challenge, with its vendor.
    Wall(String),
    /// A visible password field.
    Login,
    /// A visible field for a one-time code.
    Code,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_blocked_address_is_blocked_however_it_is_spelt() {
        let run_policy =
            RunPolicy { blocked: vec![".*admin.*".into(), "^https://b\\.".into()], ..RunPolicy::default() };
        for url in ["https://a.example/ADMIN/", "https://a.example/%61dmin", "https://b.example/"] {
            assert!(run_policy.blocks(url), "{url}");
        }
        assert!(!run_policy.blocks("https://a.example/shop"));
    }
}
