//! What each `session_end.reason` means, and what to do about it.

use super::units::spaced;

/// Which entry tells the most about a reason.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Look {
    Nowhere,
    Last,
    /// The step that went wrong, if one did.
    Suspect,
    Question,
    BotCheck,
    Network,
    Model,
}

pub struct Meaning {
    pub headline: String,
    pub advice: &'static str,
    pub look: Look,
}

const ADD_CHECKS: &str =
    "For a verdict, give `record stop`, `run` or `replay` a check such as --expect-url or --expect-text.";
const RAISE_LIMIT: &str = "Raise the limit, or split the task.";
const SIGN_IN: &str = "Sign in beforehand, or give the credentials with --secret.";

/// A code that ends in `_` stands for all that begin with it, and `{}` for the rest of it.
const REASONS: &[(&str, &str, &str, Look)] = &[
    ("checks_passed", "Every check passed.", "", Look::Nowhere),
    ("check_failed", "A final check failed.", "", Look::Suspect),
    ("agent_done", "The agent says that it is done, and no check confirms it.", ADD_CHECKS, Look::Nowhere),
    ("replay_done", "Every step was done again, and no check confirms the result.", ADD_CHECKS, Look::Nowhere),
    ("command_done", "The command came to its end, and no check confirms the result.", ADD_CHECKS, Look::Nowhere),
    ("command_failed", "The command failed, so no check was made.", "Its own output may say why.", Look::Suspect),
    ("check_impossible", "A final check could not be made.", "", Look::Nowhere),
    ("failure_reproduced", "The step failed again, as it did in the recording.", "", Look::Last),
    ("failure_not_reproduced", "The step did not fail this time.", "", Look::Nowhere),
    ("step_failed", "A step could not be done.", "", Look::Suspect),
    ("schema_mismatch", "The agent's data never fitted the schema.", "", Look::Suspect),
    ("approval_denied", "The person refused a step.", "", Look::Question),
    ("page_closed", "The tab was closed before the end.", "", Look::Last),
    ("agent_failed", "The agent gave up.", "", Look::Suspect),
    (
        "agent_loop",
        "The agent repeated itself and got no further.",
        "Say more exactly what to do on this page.",
        Look::Last,
    ),
    ("budget_", "The run used up its budget of {}.", RAISE_LIMIT, Look::Last),
    ("too_many_errors", "Too many actions in a row failed.", "", Look::Suspect),
    (
        "approval_required",
        "A step needed approval and did not get it.",
        "Approve it when asked, or give --yes.",
        Look::Question,
    ),
    (
        "question_unanswered",
        "The agent asked a question that nobody answered.",
        "Put the answer in the task.",
        Look::Question,
    ),
    ("login_required", "The site wants a sign-in.", SIGN_IN, Look::Question),
    ("login_failed_", "The sign-in failed: {}.", "Check the user name and the password.", Look::Last),
    (
        "second_factor_required",
        "The site wants a second factor.",
        "Enter the code when asked, or sign in beforehand.",
        Look::Question,
    ),
    (
        "antibot_blocked_",
        "A bot check blocked the way: {}.",
        "Only a person can pass it, in the browser.",
        Look::BotCheck,
    ),
    ("page_changed", "The page is no longer as it was recorded.", "Record the task again.", Look::Suspect),
    ("network_error", "A page could not be loaded.", "Check the address and the connection.", Look::Network),
    ("model_", "The model could not be used: {}.", "", Look::Model),
    ("user_stop", "It was stopped before it came to an end.", "", Look::Last),
    ("browser_closed", "The browser closed before the end.", "", Look::Last),
    ("connection_lost", "The connection to the browser was lost.", "", Look::Last),
    ("trace_truncated", "The trace is cut off.", "", Look::Last),
];

pub fn meaning(status: &str, reason: &str) -> Meaning {
    let plain = |headline: &str, advice, look| Meaning { headline: headline.into(), advice, look };
    let known = REASONS.iter().find_map(|&(code, headline, advice, look)| {
        let rest = reason.strip_prefix(code).filter(|rest| rest.is_empty() != code.ends_with('_'))?;
        Some(Meaning { headline: headline.replace("{}", &spaced(rest)), advice, look })
    });
    match (status, known) {
        ("recording", _) => plain("It is still being recorded.", "", Look::Nowhere),
        (_, Some(known)) if status != "completed" || known.look == Look::BotCheck => known,
        ("completed", _) => {
            plain("No check was given, so nothing proves that the task was done.", ADD_CHECKS, Look::Nowhere)
        }
        _ if reason.is_empty() => plain("The trace gives no reason for its end.", "", Look::Suspect),
        ("passed" | "unverified", _) => plain(&format!("It ended with: {}.", spaced(reason)), "", Look::Nowhere),
        _ => plain(&format!("It ended with: {}.", spaced(reason)), "", Look::Suspect),
    }
}
