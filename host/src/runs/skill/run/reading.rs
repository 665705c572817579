//! Performs the actions that read: a text for later steps to enter, or a list as a table.

use std::time::Duration;

use serde_json::Value;
use tabtrace_schema::{
    REDACTED,
    drive::{PageOptions, PageView, Purpose, Table, TableContent, Text},
};
use tabtrace_wasm::view::text_of;
use tokio::time::{Instant, sleep};

use super::{executor::SkillExecutor, row_outcome::listed, values::may_be_one_row};
use crate::{
    base::error::{Error, ErrorCode, Result},
    runs::{
        skill::plan::{SkillAction, is_field},
        template::{self, placeholder},
    },
};

const POLL_INTERVAL: Duration = Duration::from_millis(100);

impl SkillExecutor<'_> {
    pub(super) async fn read_text(&mut self, action: &SkillAction) -> Result<()> {
        let name = action.into.clone().unwrap_or_default();
        let pattern = action.pattern.clone().unwrap_or_else(|| placeholder(&name));
        let deadline = Instant::now() + Duration::from_millis(self.player.page_options().timeout.unwrap_or_default());
        let earlier = self.player.view_before_last_step.as_ref().filter(|_| action.is_new);
        let earlier = earlier.map(|view| lines_of(view, action)).unwrap_or_default();
        let value = loop {
            let mut texts = self.texts_for(action).await?;
            texts.retain(|text| !earlier.contains(text));
            let extract = |text: &String| template::extract(&pattern, &name, text, |part| self.values.fill(part));
            let mut values: Vec<_> = texts.iter().filter_map(extract).collect();
            values.sort();
            values.dedup();
            match &values[..] {
                [only] => break only.clone(),
                [] if Instant::now() < deadline => sleep(POLL_INTERVAL).await,
                [] if action.pattern.is_none() => return Err(Error::new(ErrorCode::TargetNotFound, "It has no text.")),
                [] => {
                    let wanted = self.values.fill(&pattern).replace(&placeholder(&name), "…").replace('*', "…");
                    return Err(Error::new(ErrorCode::TargetNotFound, format!("The page does not show “{wanted}”.")));
                }
                several => {
                    let message = format!("It could be {}.", listed(several.iter().map(String::as_str)));
                    return Err(Error::new(ErrorCode::TargetAmbiguous, message));
                }
            }
        };
        let names_secret = |name: &String| self.plan.param(name).is_some_and(|param| param.secret);
        if value.contains(REDACTED) || template::names(&value).iter().any(names_secret) {
            return Err(Error::new(
                ErrorCode::ValueRejected,
                "The text is a secret or names one, and is not passed on.",
            ));
        }
        self.player.remark(format!("It is {}.", listed([value.as_str()].into_iter())));
        self.data.insert(name.clone(), value.clone().into());
        self.values.0.insert(name, value);
        Ok(())
    }

    /// The texts of which one has the value: a cell's, the target's, or else every line of the page.
    async fn texts_for(&mut self, action: &SkillAction) -> Result<Vec<String>> {
        let Some(target) = &action.target else { return Ok(lines_of(&self.player.read_view().await?, action)) };
        let filled = self.values.fill_action(action).target.unwrap_or_default();
        self.player.search = self.search_terms(target, action);
        let purpose = if target.row.is_some() || is_field(target) { Purpose::Use } else { Purpose::Contain };
        let found = self.player.find(&filled, purpose).await?;
        if let Some(slot) = &action.cell {
            let content = self.read_list_of(action, false).await?;
            let pattern = target.item.as_deref().unwrap_or_default();
            let is_wanted = |item: &String| match template::names(pattern).first() {
                Some(name) => template::extract(pattern, name, item, |part| self.values.fill(part))
                    .is_some_and(|own| may_be_one_row(&own, &self.values.fill(&placeholder(name)))),
                None => may_be_one_row(item, pattern),
            };
            let rows = content.evidence.iter().filter(|row| row.item.as_ref().is_some_and(is_wanted));
            return Ok(rows.filter_map(|row| row.text_in(slot)).map(String::from).collect());
        }
        if is_field(target) {
            return Ok(Vec::from_iter(found.value));
        }
        let read = self.player.command(Text { selector: Some(found.element.reference), ..Text::default() }).await?;
        Ok(vec![read.text])
    }

    /// Reads the list in which the action finds its target.
    pub(super) async fn read_list_of(&mut self, action: &SkillAction, all_pages: bool) -> Result<TableContent> {
        let on = PageOptions { timeout: Some(self.timeout_ms), ..PageOptions::default() };
        self.player
            .command(Table { target: action.target.clone().map(Box::new), all_pages, on, ..Table::default() })
            .await
    }

    pub(super) async fn read_table(&mut self, action: &SkillAction) -> Result<()> {
        let on = PageOptions { timeout: self.player.page_options().timeout, ..PageOptions::default() };
        let table = Table { list: action.list.clone(), all_pages: action.all_pages, on, ..Table::default() };
        let content = self.player.command(table).await?;
        if let Some(stop) = content.stopped_short.filter(|_| action.all_pages) {
            return Err(Error::new(
                ErrorCode::ValueRejected,
                format!("The list could not be read whole. {}", stop.message),
            ));
        }
        let rows = content.rows.into_iter().map(Value::Object).collect();
        self.data.insert(action.into.clone().unwrap_or_default(), rows);
        Ok(())
    }
}

/// The page's lines and messages, joined into as many lines at a time as the action's pattern has.
fn lines_of(view: &PageView, action: &SkillAction) -> Vec<String> {
    let messages = view.messages.iter().map(|message| message.text.clone());
    let lines: Vec<_> = view.lines.iter().map(|line| text_of(line)).chain(messages).collect();
    let line_count = action.pattern.as_ref().map_or(1, |pattern| pattern.lines().count().max(1));
    lines.windows(line_count).map(|lines| lines.join("\n")).collect()
}
