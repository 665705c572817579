//! A recording as the distiller reads it: its merged steps, which of them are needed, and the values that they supply.

use tabtrace_schema::{Event, SessionSummary, evidence::Cell};
use tabtrace_wasm::secrets::Redactor;

use super::{
    Varying, build, events_of,
    folding::{DEFAULT_LIST_NAME, Folded, RowSource},
    found_values::{FoundValue, Standing, found_values, name_apart},
    merged_steps::{self, MergedStep},
    outline::{Outline, Supplied},
    page_turns, passed_values, prune, rules, told,
};
use crate::{
    base::{
        error::{Error, ErrorCode, Result},
        text::clipped,
    },
    runs::{
        call::Call,
        skill::{
            control_flow::{OPERATOR_SIGNS, ROW, ROW_COUNT, RowFilter},
            invalid, list_value,
            plan::SkillPlan,
            validate::MAX_STEPS,
        },
        template::is_same,
    },
    traces::plan::ReplayPlan,
};

#[derive(Default)]
pub struct Source {
    pub events: Vec<Event>,
    pub recorded: ReplayPlan,
    pub merged_steps: Vec<MergedStep>,
    /// The positions of the needed steps, from 1.
    pub numbers: Vec<usize>,
    /// Set if the steps that were repeated for several rows are among the merged steps only once.
    pub folded: Option<Folded>,
    /// The names of the parameters that the user wants to be optional.
    pub optional: Vec<String>,
}

impl Source {
    /// Returns the recording's whole id too.
    pub async fn load(call: &Call, id: &str, redactor: Redactor<'_>) -> Result<(String, Self)> {
        let SessionSummary { session_id: id, ended_at, .. } = call.daemon.store.with(|store| store.resolve(id)).await?;
        if ended_at.is_none() {
            let message = format!("{id} is still being recorded; end it with `tabtrace record stop` first");
            return Err(Error::new(ErrorCode::SessionActive, message));
        }
        // The trace is redacted again, since the privacy rules may have grown, and someone else redacted an imported one.
        let events = events_of(&call.daemon, &id).await?.into_iter().map(|event| redactor.event(event).into_inner());
        Self::of(&id, events.collect()).map(|source| (id, source))
    }

    pub fn of(id: &str, events: Vec<Event>) -> Result<Self> {
        let (recorded, merged_steps) = merged_steps::of(&events, i64::MIN)?;
        if merged_steps.len() > 2 * MAX_STEPS {
            let (count, most) = (merged_steps.len(), 2 * MAX_STEPS);
            return Err(invalid(format!("{id} has {count} steps, and a skill is made from at most {most}")));
        }
        let source = Self { events, ..Self::of_steps(recorded, merged_steps) };
        if source.numbers.len() < 2 {
            return Err(invalid(format!("nothing was done in {id} but opening a page; record the whole chore")));
        }
        Ok(source)
    }

    pub fn of_steps(recorded: ReplayPlan, merged_steps: Vec<MergedStep>) -> Self {
        let mut merged_steps = passed_values::add_readings(merged_steps);
        let mut numbers: Vec<_> = prune::needed(&merged_steps).into_iter().map(|at| at + 1).collect();
        page_turns::leave_out(&mut merged_steps, &mut numbers);
        Self { recorded, merged_steps, numbers, ..Self::default() }
    }

    /// Folds the steps that were repeated for several rows. If the user has said what varies, that is done only with a
    /// `filter`, or if a told value lists those rows. That value is then taken out of `told`.
    pub fn with_loop(self, told: &mut Option<Vec<Varying>>, filter: Option<RowFilter>) -> Result<Self> {
        let Some(mut found) = self.repetition() else {
            let message = "--where needs a recording that does the same steps for two or more rows of one list";
            return if filter.is_some() { Err(invalid(message)) } else { Ok(self) };
        };
        if let Some(RowFilter { column, value }) = &filter {
            let is_recorded = |text: &str| {
                self.recorded_cells().any(|cell| cell.text == text || cell.slot.column.as_deref() == Some(text))
            };
            if (column.ends_with(OPERATOR_SIGNS) && !is_recorded(column))
                || (value.starts_with(OPERATOR_SIGNS) && !is_recorded(value))
            {
                return Err(invalid(
                    "--where knows no comparison but =; name the one value that the rows have, as in Status=Unpaid",
                ));
            }
        }
        let mut list_name = told.is_none().then(|| DEFAULT_LIST_NAME.to_owned());
        if let Some(told) = told
            && let Some((varying, names)) = self.told_rows(&found, told)
        {
            (list_name, found.names) = (Some(varying.name.clone()), names);
            told.retain(|other| Some(&other.name) != list_name.as_ref());
        }
        let is_asked_for = filter.is_some() || told.is_some();
        let Some(rows) = filter.map(RowSource::Where).or(list_name.map(RowSource::List)) else { return Ok(self) };
        let (merged_steps, numbers) = (self.merged_steps.clone(), self.numbers.clone());
        let folded = self.folded(&found, rows);
        // The rows may turn out to have too little in common.
        let is_usable = is_asked_for || folded.by_rules(None).is_ok();
        Ok(if is_usable { folded } else { Self { merged_steps, numbers, folded: None, ..folded } })
    }

    fn recorded_cells(&self) -> impl Iterator<Item = &Cell> {
        self.merged_steps.iter().flat_map(|merged| &merged.before.rows).flat_map(|row| &row.cells)
    }

    /// What the user may not expect of a loop that is done for every row with a value.
    pub fn filter_caveats(&self, outline: &Outline) -> Vec<String> {
        let Some(RowSource::Where(RowFilter { column, .. })) = self.folded.as_ref().map(|it| &it.rows) else {
            return Vec::new();
        };
        let mut columns: Vec<_> = self.recorded_cells().filter_map(|cell| cell.slot.column.as_deref()).collect();
        let mut caveats = Vec::new();
        if !columns.is_empty() && !columns.iter().any(|own| is_same(own, column)) {
            columns.sort_unstable();
            columns.dedup();
            let columns: Vec<_> = columns.into_iter().map(rules::quoted).collect();
            caveats.push(format!(
                "The recorded rows show no column {}, only {}. Runs fail unless `tabtrace table` has it.",
                rules::quoted(column),
                columns.join(", ")
            ));
        }
        let differs =
            |param: &&Supplied| param.name != ROW && param.read_at.is_none() && !param.texts_of_rows.is_empty();
        let shared = |param: &Supplied| {
            format!(
                "The recorded rows got different values for {}. With --where, all rows get the one that a run is given.",
                param.name
            )
        };
        caveats.extend(outline.params.iter().filter(differs).map(shared));
        caveats
    }

    /// Tells the user that steps have become a loop, and what else they could become.
    pub fn loop_caveat(&self) -> Option<String> {
        let folded = self.folded.as_ref().filter(|folded| matches!(folded.rows, RowSource::List(_)))?;
        let filter = self.likely_filters().into_iter().next().map(|RowFilter { column, value }| {
            format!(
                " With --where COLUMN=VALUE, it is for every row with a value, such as {} in {}.",
                rules::quoted(&value),
                rules::quoted(&column)
            )
        });
        let (count, filter) = (folded.names.len(), filter.unwrap_or_default());
        Some(format!("The steps that were done for {count} rows are one loop, which --no-loop undoes.{filter}"))
    }

    /// A value that the user wants as a parameter is not read from the page.
    pub fn leave_out_readings_of(&mut self, told: &[Varying]) {
        let is_told = |value: &&FoundValue| {
            let listed = list_value::join(&value.texts_of_rows);
            let typed = self.merged_steps[value.step - 1].action.value();
            told.iter().any(|it| [&value.text, &listed, typed].iter().any(|text| is_same(&it.value, text)))
        };
        let readings: Vec<_> = self.found_values().iter().filter(is_told).filter_map(|value| value.read_at).collect();
        self.numbers.retain(|number| !readings.contains(number));
    }

    pub fn kept(&self) -> Vec<(usize, &MergedStep)> {
        self.kept_in(&self.merged_steps)
    }

    fn kept_in<'a>(&self, merged_steps: &'a [MergedStep]) -> Vec<(usize, &'a MergedStep)> {
        self.numbers.iter().map(|&number| (number, &merged_steps[number - 1])).collect()
    }

    /// The values in these merged steps, which are the source's own or those of another row of its loop.
    pub fn found_in(&self, merged_steps: &[MergedStep]) -> Vec<FoundValue> {
        found_values(&self.kept_in(merged_steps), &self.recorded.end)
    }

    pub fn found_values(&self) -> Vec<FoundValue> {
        let mut found = self.with_texts_of_rows(self.found_in(&self.merged_steps));
        let is_reserved = |name: &str| self.folded.is_some() && [ROW, ROW_COUNT, DEFAULT_LIST_NAME].contains(&name);
        found.iter_mut().filter(|value| is_reserved(&value.name)).for_each(|value| value.name += "_value");
        name_apart(&mut found, &self.kept());
        found
    }

    /// The values that differ in another recording of the same chore.
    pub fn differing_from(&self, other: &Self) -> Result<Vec<Varying>> {
        let [first, second] = [self, other].map(|source| {
            let found = source.found_values().into_iter();
            found
                .map(|value| (source.merged_steps[value.step - 1].action.verb, value))
                .map(|(verb, value)| (value, verb))
                .collect::<Vec<_>>()
        });
        told::differing(&first, &second)
    }

    /// The parameters and the values that are read, and the steps whose values stay fixed whatever they equal.
    pub fn params(&self, told: Option<&[Varying]>) -> Result<(Vec<Supplied>, Vec<usize>)> {
        let found = self.found_values();
        let is_taken =
            |value: &&FoundValue| value.read_at.is_some() || (told.is_none() && value.standing < Standing::Doubtful);
        let supplied = |value: &FoundValue| Supplied {
            name: value.name.clone(),
            description: value.description.clone(),
            step: value.step,
            example: Some(value.text.clone()),
            has_default: value.standing == Standing::Likely,
            texts_of_rows: value.texts_of_rows.clone(),
            read_at: value.read_at,
            ..Supplied::default()
        };
        let mut params = told::locate(told.unwrap_or_default(), &found, &self.kept())?;
        params.extend(self.row_param().into_iter().chain(found.iter().filter(is_taken).map(supplied)));
        params.sort_by_key(|param| param.step);
        params.iter_mut().for_each(|param| param.scope = self.scope_of(param));
        for name in &self.optional {
            let is_it = |param: &&mut Supplied| param.name.eq_ignore_ascii_case(name) && param.read_at.is_none();
            let param = params.iter_mut().find(is_it);
            param
                .ok_or_else(|| invalid(format!("--optional {:?} names no parameter of the skill", clipped(name, 60))))?
                .is_optional = true;
        }
        let is_exact = told.is_some_and(|told| told.iter().all(|varying| varying.step.is_some()));
        let steps = found.iter().map(|value| value.step);
        let fixed = steps.filter(|step| is_exact && params.iter().all(|param| param.step != *step)).collect();
        Ok((params, fixed))
    }

    /// A row's value is known only in the loop, and a value that is read only after that step.
    fn scope_of(&self, param: &Supplied) -> Option<std::ops::Range<usize>> {
        let is_of_row = |folded: &&Folded| {
            !param.texts_of_rows.is_empty() || param.read_at.is_some_and(|step| folded.row_steps().contains(&step))
        };
        let in_loop = self.folded.as_ref().filter(is_of_row).map(|folded| match folded.parts[1].1.is_empty() {
            true => folded.row_steps().start..folded.parts[2].1.end,
            false => folded.row_steps(),
        });
        let after_reading = param.read_at.map(|step| step + 1..in_loop.as_ref().map_or(usize::MAX, |steps| steps.end));
        after_reading.or(in_loop)
    }

    pub fn by_rules(&self, told: Option<&[Varying]>) -> Result<(Outline, SkillPlan)> {
        let (params, fixed) = self.params(told)?;
        let outline = rules::outline(&self.recorded.task, &self.merged_steps, &self.numbers, params, fixed);
        let plan = build::build(&outline, self);
        Ok((
            outline,
            plan.map_err(|faults| invalid(format!("the rules cannot make a skill of it. {}", faults.join(" "))))?,
        ))
    }

    /// A warning for each typed or chosen value that every run of the plan will repeat.
    pub fn fixed_values(&self, outline: &Outline, plan: &SkillPlan) -> Vec<String> {
        let warning = |value: FoundValue| {
            let (at, place) = outline
                .intents
                .iter()
                .enumerate()
                .find_map(|(at, intent)| Some((at, intent.steps.iter().position(|step| *step == value.step)?)))?;
            let (step, text) = (&plan.steps[at], rules::quoted(&value.text));
            let typed = self.merged_steps[value.step - 1].action.value().trim();
            if value.read_at.is_some() && typed != value.text {
                return Some(format!("Of {}, all but {text} stays fixed in step {}.", rules::quoted(typed), at + 1));
            }
            let is_fixed = !step.login && step.actions[place].params().is_empty();
            is_fixed.then(|| format!("{text} stays fixed: step {} uses it in every run.", at + 1))
        };
        self.found_values().into_iter().filter_map(warning).collect()
    }
}
