//! Picks a date in a page's own calendar widget: opens it, pages to the month, and clicks the day.

use std::collections::HashSet;

use tabtrace_schema::drive::Snapshot;

use super::executor::SkillExecutor;
use crate::{
    base::error::{Error, ErrorCode, Result},
    runs::{
        dates::{Day, month_shown},
        skill::{distill::merged_steps::pager, plan::SkillAction},
    },
    traces::plan::ReplayAction,
};

const MAX_MONTHS: usize = 60;

impl SkillExecutor<'_> {
    /// `opening` is the click that opens the calendar.
    pub(super) async fn pick_date(&mut self, action: &SkillAction, opening: &ReplayAction, value: &str) -> Result<()> {
        let stuck = |why: String| Error::new(ErrorCode::ValueRejected, why);
        let day = Day::readings(value).first().copied().ok_or_else(|| stuck(format!("{value:?} is no date.")))?;
        let mut page = String::new();
        if action.target.is_some() {
            page = self.outline().await?;
            self.player.perform(opening).await?;
        }
        // Lines that were there before the calendar opened are ignored, since the rest of the page may have dates too.
        let page: HashSet<_> = page.lines().map(gist).collect();
        let mut last = None;
        for _ in 0..MAX_MONTHS {
            let outline = self.outline().await?;
            let new: Vec<_> = outline.lines().filter(|line| !page.contains(gist(line))).collect();
            // If no month can be read, only the day's name or the field's value can confirm the date.
            let shown = month_shown(new.iter().copied()).or_else(|| month_shown(outline.lines()));
            let way = shown.map_or(0, |shown| (day.months() - shown).signum());
            if way == 0 {
                break;
            }
            let button = new
                .iter()
                .copied()
                .chain(outline.lines())
                .find_map(|line| turning(line, way))
                .filter(|_| shown != last);
            let button =
                button.ok_or_else(|| stuck(format!("The calendar cannot be turned to the month of {day}.")))?;
            self.player.click(button).await?;
            last = shown;
        }
        let sample = action.choice.as_ref().map_or("", |choice| &choice.name);
        self.take_choice(action, &day.written_like(sample)).await?;
        self.verify_field(action, value, |held| day.is_shown_as(held)).await
    }

    async fn outline(&mut self) -> Result<String> {
        self.player.command(Snapshot::default()).await.map(|outline| outline.snapshot)
    }
}

/// A snapshot line without its indentation and its state.
fn gist(line: &str) -> &str {
    line.trim_start().split(" [").next().unwrap_or_default()
}

/// The ref on a snapshot line, if the line is a button that pages the calendar in this direction.
fn turning(line: &str, way: i32) -> Option<&str> {
    let name = line.split('"').nth(1).filter(|name| Day::readings(name).is_empty() && !line.contains("[disabled]"))?;
    line.split_once("[ref=")?.1.split(']').next().filter(|_| pager(name) == Some(way))
}
