//! Clears away what one row of a skill's loop has left behind, so that the next row starts as the first did.

use tabtrace_schema::drive::{ClosePage, Dialog, Navigate, PageOptions};

use super::player::Player;
use crate::{
    base::error::{ErrorCode, Result},
    runs::lifecycle::{BLANK, now},
};

impl Player<'_> {
    /// The recorded tabs that are open, with the current one last.
    pub fn open_tabs(&self) -> Vec<u32> {
        self.pages.iter().map(|(tab, _)| *tab).collect()
    }

    /// Makes the recorded tab the current one, if it is open.
    pub fn switch_to_tab(&mut self, tab: u32) {
        if let Some((_, page)) = self.pages.iter().find(|(own, _)| *own == tab).cloned() {
            self.adopt(tab, page);
        }
    }

    /// Closes every tab but these, and forgets what has been chosen and sent so far.
    pub async fn begin_row(&mut self, kept_tabs: &[u32]) -> Result<()> {
        let closed: Vec<_> = self.pages.extract_if(.., |(tab, _)| !kept_tabs.contains(tab)).collect();
        kept_tabs.last().into_iter().for_each(|tab| self.switch_to_tab(*tab));
        for (_, name) in closed {
            match self.run.command(ClosePage { name, profile: None }).await {
                Err(error) if error.code == ErrorCode::PageNotFound => {}
                outcome => drop(outcome?),
            }
        }
        self.chosen_rows.clear();
        self.played.differences.clear();
        self.values_since = now().0;
        Ok(())
    }

    /// Leaves the current page, whatever it asks, and gives up what was entered there.
    pub async fn leave_page(&mut self) -> Result<()> {
        let answer = |accept| Dialog { accept, text: None, on: PageOptions::default() };
        let leave = || self.run.command(Navigate { url: BLANK.into(), on: PageOptions::default() });
        let left = match leave().await {
            Err(error) if error.code == ErrorCode::DialogOpen => {
                self.run.command(answer(false)).await?;
                leave().await?
            }
            left => left?,
        };
        if left.changes.dialog.is_some_and(|dialog| dialog.kind == "beforeunload") {
            self.run.command(answer(true)).await?;
        }
        Ok(())
    }
}
