//! Work that Tabtrace does in a browser by itself: the lifecycle of a run, its final checks, models, the agent, replay,
//! skills, evaluation and the user's scripts.

pub(crate) mod agent;
pub mod call;
mod dates;
pub(crate) mod eval;
pub mod lifecycle;
pub mod model;
pub mod outcome;
pub mod page_commands;
pub mod replay;
pub mod result_text;
pub(crate) mod script;
pub mod series;
mod sign_in_words;
pub mod skill;
mod template;
pub mod verify;
