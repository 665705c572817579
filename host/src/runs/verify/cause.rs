//! Finds a more specific reason for a failed task, from its last page and its last steps.

use tabtrace_schema::{
    EndReason, Event,
    drive::{Obstacle, ProbedPage},
};

use crate::runs::sign_in_words::SIGN_IN;

pub fn of(page: &ProbedPage, events: &[Event]) -> Option<EndReason> {
    let last_nav = events.iter().rev().find(|event| event.kind == "nav");
    let mut since_secret = events
        .iter()
        .rev()
        .take_while(|event| event.kind != "type" || event.data.get("redacted") != Some(&true.into()));
    let has_tried = since_secret.clone().count() < events.len()
        && since_secret.any(|event| ["click", "submit", "key", "nav"].contains(&event.kind.as_str()));
    let names = format!("{} {}", page.url, page.title).to_lowercase();
    Some(match &page.obstacle {
        Some(Obstacle::Wall(vendor)) => EndReason::AntibotBlocked(vendor.clone()),
        Some(Obstacle::Code) => EndReason::SecondFactorRequired,
        Some(Obstacle::Login) if has_tried => EndReason::LoginFailed("invalid_credentials".into()),
        // Many pages have a password field in a corner, so the URL or the title has to mention signing in too.
        Some(Obstacle::Login) if SIGN_IN.iter().any(|word| names.contains(word)) => EndReason::LoginRequired,
        _ if last_nav.is_some_and(|nav| nav.data.contains_key("error")) => EndReason::NetworkError,
        _ => return None,
    })
}
