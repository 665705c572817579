//! What a run may do, and how it looks at its page. No caller can ask for any of this.

use std::{collections::BTreeSet, fmt};

use regex_lite::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use super::{On, PageInfo};
use crate::Redacted;

/// Holds beside the policy and the person's grants, for as long as the run's recording lasts.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Charter {
    /// Any other needs the person's approval.
    pub origins: BTreeSet<String>,
    /// Where the person told it to begin.
    pub first_url: Option<String>,
    /// Regular expressions for addresses that are refused.
    pub blocked: Vec<String>,
    pub secrets: Vec<Secret>,
}

impl Charter {
    pub fn pattern(text: &str) -> Result<Regex, regex_lite::Error> {
        RegexBuilder::new(text).case_insensitive(true).build()
    }

    pub fn blocks(&self, url: &str) -> bool {
        let spellings = [url.to_owned(), super::policy::plain(url)];
        let matches = |pattern: Regex| spellings.iter().any(|spelling| pattern.is_match(spelling));
        url != "about:blank" && self.blocked.iter().any(|text| Self::pattern(text).map_or(true, matches))
    }
}

/// A value that is typed in place of its placeholder, and has no other way out.
#[derive(Clone, Serialize, Deserialize)]
pub struct Secret {
    pub name: String,
    pub value: String,
    /// The one into whose frames it may be typed. None for that on which the run begins.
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

/// The page on which a run begins. Where there is none such, it gets a blank one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum StartAt {
    Blank,
    Named(String),
    Current,
    /// The tab that the person is looking at. If they asked in the extension, that is their grant for its origin.
    Front {
        is_granted: bool,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Begun {
    pub session_id: String,
    pub page: String,
    /// That of the page, unless it is blank.
    pub origin: Option<String>,
}

/// All that the agent is shown of a page, in one trip. It is no step.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Observe {
    pub on: On,
    pub max_chars: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Observation {
    pub snapshot: String,
    /// None if the place of some secret field was not certain.
    pub picture: Option<Sight>,
    /// How far down the page is scrolled, and how far it can be.
    pub scroll: [i64; 2],
    pub pages: Vec<PageInfo>,
    /// The vendor of an antibot wall.
    pub wall: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sight {
    /// In base64.
    pub jpeg: Redacted<String>,
    pub width: u32,
    pub height: u32,
    /// How many CSS pixels one of its pixels is.
    pub scale: f64,
}

/// A page as final checks see it, and what stands in the way on it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Probed {
    pub url: String,
    pub title: String,
    /// For each selector, whether a match is visible. None where that cannot be told.
    pub shown: Vec<Option<bool>>,
    /// The caller may read it.
    pub is_open: bool,
    pub obstacle: Option<Obstacle>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Obstacle {
    /// With its vendor.
    Wall(String),
    /// A visible field for a password, or for a one-time code.
    Login,
    Code,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_blocked_address_is_blocked_however_it_is_spelt() {
        let charter = Charter { blocked: vec![".*admin.*".into(), "^https://b\\.".into()], ..Charter::default() };
        for url in ["https://a.example/ADMIN/", "https://a.example/%61dmin", "https://b.example/"] {
            assert!(charter.blocks(url), "{url}");
        }
        assert!(!charter.blocks("https://a.example/shop"));
    }
}
