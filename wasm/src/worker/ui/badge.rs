//! The label on the toolbar button.

use tabtrace_schema::wire::RecordState;

use super::popup_view::shown_status;
use crate::{platform::Badge, worker::recording::Recording};

const AMBER: &str = "#b45309";
const RED: &str = "#d92d20";
const GREY: &str = "#57606a";
const TEAL: &str = "#08756d";

pub fn badge_for(recording: &Recording, has_question: bool, has_problem: bool) -> Badge {
    let buffer = &recording.settings.buffer;
    let (minutes, keeping) = (format!("{}m", buffer.minutes), format!("Tabtrace keeps {}", buffer.length_in_words()));
    let is_buffering = recording.session.is_buffering() && recording.is_buffer_in_use();
    let (text, color, tooltip) = match shown_status(recording).state {
        _ if has_question => ("?", AMBER, "Tabtrace has a question"),
        RecordState::Recording if has_problem => ("REC!", AMBER, "Tabtrace is recording, with a problem"),
        RecordState::Recording => ("REC", RED, "Tabtrace is recording"),
        RecordState::Paused => ("II", GREY, "Tabtrace is paused"),
        _ if recording.session.driving.active().next().is_some() => ("RUN", TEAL, "A caller is driving this browser"),
        _ if recording.session.main.videos.on_demand().is_some() => ("VID", RED, "Tabtrace is making a video"),
        _ if is_buffering && has_problem => (&*format!("{minutes}!"), AMBER, &*format!("{keeping}, with a problem")),
        _ if is_buffering => (&*minutes, TEAL, &*keeping),
        _ if has_problem => ("!", AMBER, "Tabtrace has a problem"),
        _ => ("", GREY, "Tabtrace"),
    };
    Badge { text: text.into(), color, tooltip: tooltip.into() }
}
