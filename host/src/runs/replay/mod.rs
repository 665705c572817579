//! Repeats the steps of a recording, with no model. A skill performs its steps with the same [`Player`].

mod compare;
mod effects;
mod gestures;
mod inputs;
mod judging;
mod means;
mod options;
mod output;
mod playback;
mod player;
mod recorded_outcome;
mod repeat_options;
mod restart;
mod series;
mod step_end;
mod step_selection;

pub use self::{
    compare::{Difference, Stability},
    inputs::Inputs,
    judging::{Judgement, UsualMessages},
    means::{Rounds, SHORT_WAIT_MS, is_untouched},
    options::Replay,
    output::ReplayOutput,
    player::{Player, ReplayState, SearchTerms, StepRules},
    repeat_options::{Rebase, RepeatOptions, dry_run_ending},
    series::{Replayed, series},
    step_selection::{FIRST_FAILED, SelectedSteps},
};
