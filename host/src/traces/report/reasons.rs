//! What each `session_end.reason` means, and what to do about it.

use tabtrace_schema::{EndReason, SessionStatus};

use super::units::spaced;

/// Which entry the report opens at for a reason.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EntryToOpen {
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
    pub look: EntryToOpen,
}

const ADD_CHECKS: &str =
    "For a verdict, add a check such as --expect-url or --expect-text when you stop, run or replay.";
const RAISE_LIMIT: &str = "Raise the limit, or split the task.";
const SIGN_IN: &str = "Sign in beforehand, or give the credentials with --secret.";

impl Meaning {
    fn new(headline: impl Into<String>, advice: &'static str, look: EntryToOpen) -> Self {
        Self { headline: headline.into(), advice, look }
    }
}

pub fn meaning(status: &SessionStatus, reason: &EndReason) -> Meaning {
    let ended_with = || format!("It ended with: {}.", spaced(&reason.to_string()));
    match (status, explained(reason)) {
        (SessionStatus::Recording, _) => Meaning::new("It is still being recorded.", "", EntryToOpen::Nowhere),
        (_, Some(known)) if *status != SessionStatus::Completed || known.look == EntryToOpen::BotCheck => known,
        (SessionStatus::Completed, _) => Meaning::new(
            "No check was given, so nothing proves that the task was done.",
            ADD_CHECKS,
            EntryToOpen::Nowhere,
        ),
        _ if *reason == EndReason::default() => {
            Meaning::new("The trace gives no reason for its end.", "", EntryToOpen::Suspect)
        }
        (SessionStatus::Passed | SessionStatus::Unverified, _) => Meaning::new(ended_with(), "", EntryToOpen::Nowhere),
        _ => Meaning::new(ended_with(), "", EntryToOpen::Suspect),
    }
}

/// Gives `None` for a reason that has no sentence of its own, which the report shows by its code.
fn explained(reason: &EndReason) -> Option<Meaning> {
    Some(match reason {
        EndReason::ChecksPassed => Meaning::new("Every check passed.", "", EntryToOpen::Nowhere),
        EndReason::CheckFailed => Meaning::new("A final check failed.", "", EntryToOpen::Suspect),
        EndReason::AgentDone => {
            Meaning::new("The agent says that it is done, and no check confirms it.", ADD_CHECKS, EntryToOpen::Nowhere)
        }
        EndReason::ReplayDone => Meaning::new(
            "Every step was done again, and no check confirms the result.",
            ADD_CHECKS,
            EntryToOpen::Nowhere,
        ),
        EndReason::CommandDone => Meaning::new(
            "The command came to its end, and no check confirms the result.",
            ADD_CHECKS,
            EntryToOpen::Nowhere,
        ),
        EndReason::CommandFailed => Meaning::new(
            "The command failed, so no check was made.",
            "Its own output may say why.",
            EntryToOpen::Suspect,
        ),
        EndReason::CheckImpossible => Meaning::new("A final check could not be made.", "", EntryToOpen::Nowhere),
        EndReason::FailureReproduced => {
            Meaning::new("The step failed again, as it did in the recording.", "", EntryToOpen::Last)
        }
        EndReason::FailureNotReproduced => Meaning::new("The step did not fail this time.", "", EntryToOpen::Nowhere),
        EndReason::StepFailed => Meaning::new("A step could not be done.", "", EntryToOpen::Suspect),
        EndReason::SchemaMismatch => {
            Meaning::new("The agent's data never fitted the schema.", "", EntryToOpen::Suspect)
        }
        EndReason::ApprovalDenied => Meaning::new("The person refused a step.", "", EntryToOpen::Question),
        EndReason::PageClosed => Meaning::new("The tab was closed before the end.", "", EntryToOpen::Last),
        EndReason::AgentFailed => Meaning::new("The agent gave up.", "", EntryToOpen::Suspect),
        EndReason::AgentLoop => Meaning::new(
            "The agent repeated itself and got no further.",
            "Say more exactly what to do on this page.",
            EntryToOpen::Last,
        ),
        EndReason::BudgetSpent(budget) => Meaning::new(
            format!("The run used up its budget of {}.", spaced(&budget.to_string())),
            RAISE_LIMIT,
            EntryToOpen::Last,
        ),
        EndReason::TooManyErrors => Meaning::new("Too many actions in a row failed.", "", EntryToOpen::Suspect),
        EndReason::ApprovalRequired => Meaning::new(
            "A step needed approval and did not get it.",
            "Approve it when asked, or give --yes.",
            EntryToOpen::Question,
        ),
        EndReason::QuestionUnanswered => Meaning::new(
            "The agent asked a question that nobody answered.",
            "Put the answer in the task.",
            EntryToOpen::Question,
        ),
        EndReason::LoginRequired => Meaning::new("The site wants a sign-in.", SIGN_IN, EntryToOpen::Question),
        EndReason::LoginFailed(cause) => Meaning::new(
            format!("The sign-in failed: {}.", spaced(cause)),
            "Check the user name and the password.",
            EntryToOpen::Last,
        ),
        EndReason::SecondFactorRequired => Meaning::new(
            "The site wants a second factor.",
            "Enter the code when asked, or sign in beforehand.",
            EntryToOpen::Question,
        ),
        EndReason::AntibotBlocked(vendor) => Meaning::new(
            format!("A bot check blocked the way: {}.", spaced(vendor)),
            "Only a person can pass it, in the browser.",
            EntryToOpen::BotCheck,
        ),
        EndReason::PageChanged => {
            Meaning::new("The page is no longer as it was recorded.", "Record the task again.", EntryToOpen::Suspect)
        }
        EndReason::NetworkError => {
            Meaning::new("A page could not be loaded.", "Check the address and the connection.", EntryToOpen::Network)
        }
        EndReason::Model(failure) => Meaning::new(
            format!("The model could not be used: {}.", spaced(&failure.to_string())),
            "",
            EntryToOpen::Model,
        ),
        EndReason::UserStop => Meaning::new("It was stopped before it came to an end.", "", EntryToOpen::Last),
        EndReason::BrowserClosed => Meaning::new("The browser closed before the end.", "", EntryToOpen::Last),
        EndReason::ConnectionLost => Meaning::new("The connection to the browser was lost.", "", EntryToOpen::Last),
        EndReason::TraceTruncated => Meaning::new("The trace is cut off.", "", EntryToOpen::Last),
        _ => return None,
    })
}
