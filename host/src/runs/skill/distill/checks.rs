//! Gives a plan its checks: those of each step, and those of the outcome, which tie it to the values.

use std::collections::BTreeSet;

use tabtrace_schema::{
    PageState,
    evidence::Cell,
    run::{CheckKind, Need},
};

use super::{merged_steps::MergedStep, outline::Outline};
use crate::{
    runs::{
        outcome::{Check, CheckDeriver, ParamValue, Supply, is_distinctive},
        skill::plan::{SkillAction, SkillStep, Verb},
        template::{self, placeholder, replace_words, words},
    },
    traces::plan::{ReplayPlan, RowChoice, is_command, is_whole},
};

pub struct PlanChecks<'a> {
    outline: &'a Outline,
    merged_steps: &'a [MergedStep],
    /// The action of each merged step, with its parameters bound.
    actions: &'a [SkillAction],
    recorded: &'a ReplayPlan,
    deriver: CheckDeriver<'a>,
}

impl<'a> PlanChecks<'a> {
    pub fn new(
        outline: &'a Outline,
        merged_steps: &'a [MergedStep],
        actions: &'a [SkillAction],
        values: &'a [ParamValue],
        recorded: &'a ReplayPlan,
    ) -> Self {
        let chosen = merged_steps.iter().zip(actions).filter(|(_, action)| !action.choosing_params().is_empty());
        let cells = chosen.flat_map(|(merged, _)| {
            merged.target().map(|target| RowChoice::all(target, &merged.before.rows)).unwrap_or_default()
        });
        let is_data = |cell: &Cell| {
            let is_control = cell.role.as_deref() == Some("button") || is_command(&cell.text);
            !cell.others.is_empty() && !is_control && words(&cell.text).len() <= 3
        };
        let data = cells.filter(|choice| is_data(choice.cell));
        let row_words =
            data.map(|choice| &choice.cell.text).chain(&outline.row_names).flat_map(|text| words(text)).collect();
        Self {
            outline,
            merged_steps,
            actions,
            recorded,
            deriver: CheckDeriver { values, row_words, chosen_parts: Vec::new() },
        }
    }

    /// The checks of the intent at this index. Call it for each intent in turn.
    pub fn of_step(&mut self, at: usize) -> Vec<Check> {
        let intents = &self.outline.intents;
        let (intent, next) = (&intents[at], intents.get(at + 1));
        let sends =
            |at: &usize| !intents[*at].login && intents[*at].steps.iter().any(|number| self.actions[number - 1].once);
        let is_last_sender = (0..intents.len()).rfind(sends) == Some(at);
        let mut checks: Vec<Check> = Vec::new();
        for (place, &number) in intent.steps.iter().enumerate() {
            let (merged, action) = (&self.merged_steps[number - 1], &self.actions[number - 1]);
            let arrival =
                merged.arrival.as_ref().filter(|to| **to != merged.at && !action.closes && !merged.is(Verb::Open));
            if let Some(to) = arrival.filter(|_| action.verb == Verb::Choose || !action.choosing_params().is_empty()) {
                self.deriver.note_choice(&merged.at, to);
            }
            // A step is checked after all its actions, when only the last URL still holds.
            checks.retain(|check| !matches!(check, Check::Url(_)) || merged.arrival.is_none());
            checks.extend(merged.request.as_ref().and_then(|sent| self.deriver.request(sent)));
            // A pattern that the page before fits too would prove nothing.
            let address = arrival.and_then(|to| self.deriver.address(to));
            checks.extend(address.filter(|check| Some(check) != self.deriver.address(&merged.at).as_ref()));
            if (action.risk.is_some() || next.is_none() || is_last_sender) && place + 1 == intent.steps.len() {
                checks.extend(self.text_after(merged));
            }
        }
        // URLs around a login are not checked. A signed-in browser skips the login, and a login may redirect anywhere.
        checks
            .retain(|check| !matches!(check, Check::Url(_)) || !(intent.login || next.is_some_and(|next| next.login)));
        checks
    }

    /// After a write, a heading is often the record's own, so one without a parameter is checked only if it was an alert.
    fn text_after(&self, MergedStep { before, after, request, .. }: &MergedStep) -> Option<Check> {
        let news = self.deriver.news(before, after);
        let has_param = news.as_ref().is_some_and(|check| template::has_param(check.parts().1));
        let alert = || self.deriver.news(before, &PageState { headings: Vec::new(), ..after.clone() });
        match self.deriver.success(before, after) {
            _ if has_param => news,
            Some(success) => Some(success),
            None if request.is_some() && self.actions.iter().any(|it| !it.choosing_params().is_empty()) => alert(),
            None => news,
        }
    }

    /// Moves the last step's checks to the plan. If there are none, checks are made from what has changed since the
    /// start. Then come the checks of the values.
    pub fn of_outcome(&self, kept: &[&MergedStep], steps: &mut [SkillStep]) -> Result<Vec<Check>, String> {
        let mut checks = steps.last_mut().map(|last| std::mem::take(&mut last.checks)).unwrap_or_default();
        let (Some(first), Some(last)) = (kept.iter().find(|merged| !merged.before.url.is_empty()), kept.last()) else {
            return Ok(checks);
        };
        if checks.is_empty() && !last.is(Verb::Download) && !last.after.closed {
            checks.extend(self.deriver.address(&last.after.url).filter(|_| last.after.url != first.before.url));
            checks.extend(self.deriver.news(&first.before, &PageState { alerts: Vec::new(), ..last.after.clone() }));
        }
        if !self.outline.expect_text.is_empty() {
            checks.retain(|check| !matches!(check, Check::Shows(_)));
        }
        for text in &self.outline.expect_text {
            let example = |name: &str| {
                self.deriver.values.iter().find(|value| value.name == name).map(|value| value.text.clone())
            };
            let text = template::fill(text, example);
            let messages = last.after.messages.iter().map(|message| &message.text);
            let mut shown = last.after.alerts.iter().chain(&last.after.headings).chain(messages);
            let check = self
                .deriver
                .text(&text)
                .filter(|_| shown.any(|shown| shown.to_lowercase().contains(&text.to_lowercase())));
            checks.push(
                check.ok_or(format!("{text:?} is in no heading or alert after the last step, or says too little."))?,
            );
        }
        let passed =
            self.recorded.checks.iter().filter(|check| {
                check.kind == CheckKind::Text && check.passed == Some(true) && is_whole(&check.expected)
            });
        for check in passed.filter_map(|check| self.deriver.text(&check.expected)).chain(self.of_values(last)) {
            checks.extend((!checks.contains(&check)).then_some(check));
        }
        Ok(checks)
    }

    fn of_values(&self, last: &MergedStep) -> Vec<Check> {
        let own_steps = self.outline.intents.iter().filter(|intent| !intent.login).flat_map(|intent| &intent.steps);
        let steps: Vec<_> =
            own_steps.map(|number| (&self.merged_steps[number - 1], &self.actions[number - 1])).collect();
        let mut checks = Vec::new();
        for ParamValue { name, text } in self.deriver.values {
            // A value that is both searched for and chosen is judged as the row that it chose.
            let chooses = steps.iter().rposition(|(_, action)| action.choosing_params().contains(name));
            let Some(at) = chooses.or_else(|| steps.iter().position(|(_, action)| action.params().contains(name)))
            else {
                continue;
            };
            let (merged, action) = steps[at];
            let is_deleted = steps[at..].iter().any(|(later, _)| later.action.risk == Some(Need::Delete));
            let is_row = merged
                .target()
                .is_some_and(|target| target.row.is_some() || (target.item.is_some() && merged.before.rows.is_empty()));
            let supply = match action.verb {
                _ if chooses.is_some() && (is_row || is_deleted) => Supply::Row { page: &merged.at, is_deleted },
                Verb::Fill if chooses.is_none() => Supply::Typed,
                _ => Supply::Chosen,
            };
            let writes = steps[at..].iter().flat_map(|(later, _)| &later.writes);
            checks.extend(self.deriver.fate(text, &placeholder(name), supply, writes, &last.after));
        }
        checks
    }

    pub fn usual_messages(&self) -> BTreeSet<String> {
        let general = |message: &String| {
            let values = self.deriver.values.iter().filter(|value| is_distinctive(&value.text));
            values.fold(
                template::escape_placeholders(message).replace(tabtrace_schema::REDACTED, "*"),
                |message, value| replace_words(&message, &value.text, &placeholder(&value.name)).unwrap_or(message),
            )
        };
        // An error that the user met and then put right is no usual one.
        let kept =
            self.outline.intents.iter().flat_map(|intent| &intent.steps).map(|number| &self.merged_steps[number - 1]);
        let after_kept: Vec<_> = kept
            .flat_map(|merged| {
                merged
                    .after
                    .messages
                    .iter()
                    .filter(|it| !merged.before.messages.contains(it) || merged.arrival.is_some())
            })
            .collect();
        let usual =
            self.recorded.usual_messages.iter().filter(|text| after_kept.iter().any(|message| message.text == **text));
        usual.map(general).collect()
    }
}
