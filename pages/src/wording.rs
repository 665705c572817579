//! Formats numbers, times and states for the extension's pages.

use tabtrace_schema::{
    payload::PauseReason,
    popup::HostState,
    wire::{RecordState, RecordStatus},
};

/// Formats a duration like a stopwatch: `0:07`, `12:34`, `1:02:03`.
pub fn clock(ms: u64) -> String {
    let seconds = ms / 1000;
    match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
        (0, minutes, seconds) => format!("{minutes}:{seconds:02}"),
        (hours, minutes, seconds) => format!("{hours}:{minutes:02}:{seconds:02}"),
    }
}

/// Formats a count with its noun: `1 event`, `12,345 events`.
pub fn counted(count: u64, noun: &str) -> String {
    let mut digits = count.to_string();
    for end in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(end, ',');
    }
    format!("{digits} {noun}{}", if count == 1 { "" } else { "s" })
}

/// How long ago something was, in its largest whole unit.
pub fn ago(ms: i64) -> String {
    const UNITS: [(&str, u64); 5] =
        [("year", 365 * 1440), ("month", 30 * 1440), ("day", 1440), ("hour", 60), ("minute", 1)];
    let minutes = u64::try_from(ms / 60_000).unwrap_or(0);
    let unit = UNITS.into_iter().find(|&(_, length)| minutes >= length);
    unit.map_or_else(|| "Just now".into(), |(name, length)| format!("{} ago", counted(minutes / length, name)))
}

pub fn state(status: &RecordStatus) -> &'static str {
    match (status.state, status.pause_reason) {
        (RecordState::Recording, _) => "Recording",
        (RecordState::Paused, Some(PauseReason::ScreenLocked)) => "Paused: the screen locked",
        (RecordState::Paused, _) => "Paused",
        (RecordState::Idle | RecordState::Stopped, _) => "Not recording",
    }
}

/// Returns the host state's name for the style sheet, and its message. Backticks mark a command.
pub fn host(state: &HostState) -> (&'static str, String) {
    match state {
        HostState::Connecting => ("connecting", "Connecting to the host…".into()),
        HostState::Connected => ("connected", "Host connected. Traces are kept on this computer.".into()),
        HostState::Missing => (
            "missing",
            "No host. Recording and download still work. For history and the command line, run `tabtrace install`"
                .into(),
        ),
        HostState::Stopped => ("stopped", "Host stopped. It starts with the next recording.".into()),
        HostState::Failed { message } => ("failed", format!("Host failed: {message}")),
    }
}

/// The heading of the steps of a skill's loop that have this `repeat`.
pub fn loop_part(repeat: &str) -> &'static str {
    match repeat {
        "each_row" => "For each row",
        "each_page" => "For the selected rows of each page",
        _ => "Before the next row",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_clock_rounds_down_and_shows_hours_only_when_there_are_some() {
        for (ms, shown) in
            [(999, "0:00"), (7000, "0:07"), (3_599_999, "59:59"), (3_600_000, "1:00:00"), (90_123_000, "25:02:03")]
        {
            assert_eq!(clock(ms), shown);
        }
    }

    #[test]
    fn counts_are_grouped_and_agree_with_their_noun() {
        for (count, shown) in [
            (0, "0 events"),
            (1, "1 event"),
            (999, "999 events"),
            (1000, "1,000 events"),
            (123_456, "123,456 events"),
            (1_234_567, "1,234,567 events"),
        ] {
            assert_eq!(counted(count, "event"), shown);
        }
    }

    #[test]
    fn an_age_takes_its_largest_unit_and_a_clock_set_back_reads_as_now() {
        for (minutes, shown) in [
            (-90, "Just now"),
            (0, "Just now"),
            (1, "1 minute ago"),
            (59, "59 minutes ago"),
            (60, "1 hour ago"),
            (3 * 1440, "3 days ago"),
            (61 * 1440, "2 months ago"),
            (400 * 1440, "1 year ago"),
        ] {
            assert_eq!(ago(minutes * 60_000), shown);
        }
    }

    #[test]
    fn a_pause_that_the_user_did_not_ask_for_gives_its_reason() {
        let paused = |reason| RecordStatus { state: RecordState::Paused, pause_reason: Some(reason), ..<_>::default() };
        assert_eq!(state(&paused(PauseReason::User)), "Paused");
        assert_eq!(state(&paused(PauseReason::ScreenLocked)), "Paused: the screen locked");
    }

    #[test]
    fn a_host_that_is_not_there_comes_with_remedy_or_cause() {
        assert!(host(&HostState::Missing).1.contains("`tabtrace install`"));
        assert_eq!(host(&HostState::Failed { message: "disk full".into() }).1, "Host failed: disk full");
    }

    #[test]
    fn each_part_of_a_loop_has_a_heading_of_its_own() {
        assert_eq!(
            ["each_row", "each_page", "between_rows"].map(loop_part),
            ["For each row", "For the selected rows of each page", "Before the next row"]
        );
    }
}
