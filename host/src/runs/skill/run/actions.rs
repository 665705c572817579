//! Performs one action of a skill with no model: reaches and uses the target, and reads the value back.

use tabtrace_schema::{
    REDACTED, Target,
    drive::{Download, Intent, PageOptions, Purpose, Recognized, TextPattern, Wait},
    payload::{Button, Choice},
};
use tabtrace_wasm::matching::without_qualifier;

use super::{executor::SkillExecutor, masks::is_masked_form};
use crate::{
    base::error::{Error, ErrorCode, Result},
    runs::{
        outcome::Check,
        replay::{Rounds, SearchTerms, StepRules, is_untouched},
        skill::plan::{SEPARATOR, SkillAction, Verb, element_name},
        template::{self, has_param, is_same},
    },
    traces::plan::{
        Destination, Effects, Gesture, Necessity, Place, ReplayAction, ReplayStep, Text, TextEdit, is_keyed, is_whole,
    },
};

const MAX_LISTED_OPTIONS: usize = 8;

fn rejected(message: String) -> Error {
    Error::new(ErrorCode::ValueRejected, message)
}

impl SkillExecutor<'_> {
    /// `is_last` marks the skill's last action.
    pub(super) async fn act(&mut self, action: &SkillAction, is_last: bool) -> Result<()> {
        let step = self.as_step(action, is_last);
        let sends = action.once || action.submits || action.saves;
        let is_fixed_click = action.verb == Verb::Click
            && action.target.as_ref().is_some_and(|target| target.item.is_none())
            && action.params().is_empty();
        let rules = StepRules {
            may_be_refused: (action.once || action.submits || is_last) && action.target.is_some(),
            writes: action.once,
            is_repeatable: is_fixed_click && !sends && !is_last && action.effect.closes.is_none(),
        };
        self.player.timeout = Some(self.timeout_ms);
        self.player.begin(&step, rules).await?;
        let mut rounds =
            if matches!(action.verb, Verb::Choose | Verb::PickDate) { Rounds::patient() } else { Rounds::default() };
        loop {
            self.player.begin_round(&step, &rounds).await?;
            let outcome = self.attempt(action, &step.act).await;
            if self.player.end_round(&step, &mut rounds, outcome).await? {
                break;
            }
        }
        self.note_input(action);
        if action.leave {
            self.player.press("Tab").await?;
        }
        self.player.finish(&step).await.map(|()| self.player.switch_to_last_open_page())
    }

    /// A search or a filter is not among what has to be kept, since it belongs to the list on all its pages.
    fn note_input(&mut self, action: &SkillAction) {
        let selects = |target: &Target| target.row.is_some() && (action.verb.sets_value() || target.tag == "label");
        let mut checks = self.plan.checks.iter().chain(self.plan.row_loop.iter().flat_map(|row_loop| &row_loop.checks));
        let is_sent_later = checks.any(|check| matches!(check, Check::Sent(value) if template::names(value).iter().any(|name| action.params().contains(name))));
        let is_sent_now = action.once || action.submits || action.saves || action.verb == Verb::Open;
        self.has_unsent_input =
            !is_sent_now && (self.has_unsent_input || is_sent_later || action.target.as_ref().is_some_and(selects));
    }

    async fn attempt(&mut self, action: &SkillAction, act: &ReplayAction) -> Result<()> {
        let value = self.values.fill(action.value());
        self.player.search = self.search_terms(action.target.as_ref().unwrap_or(&Target::default()), action);
        self.player.search.destination = action.choice.as_ref().map(|end| Box::new(self.search_terms(end, action)));
        match (action.verb, &action.target) {
            (Verb::Choose, Some(_)) => return self.choose(action, act, &value).await,
            (Verb::Read, _) => return self.read_text(action).await,
            (Verb::Table, _) => return self.read_table(action).await,
            (Verb::PickDate, _) => return self.pick_date(action, act, &value).await,
            (Verb::Download, Some(target)) => {
                let found = self.find(target, action).await?;
                let saved = self
                    .player
                    .command(Download { selector: found.element.reference, on: PageOptions::default() })
                    .await?;
                self.state.files.extend((!saved.path.is_empty()).then_some(saved));
                return Ok(());
            }
            // If the list lacks the option, the fault lies with the value and not with a changed page.
            _ => self.player.perform(act).await.map_err(|error| no_such_option(&error, &value).unwrap_or(error))?,
        }
        let Some(held) = self.player.entered().take().map(|entered| entered.value).filter(|held| is_whole(held)) else {
            return Ok(());
        };
        let is_right = match action.verb {
            Verb::Fill if action.typed_only => true,
            Verb::Fill if action.edit.is_some() => {
                template::words(&held).concat().contains(&template::words(&value).concat())
            }
            Verb::Fill => is_masked_form(&held, &value),
            _ => action.several || is_same(&held, &value),
        };
        if !is_right {
            return Err(rejected(format!("The field holds {held:?}, and not {value:?}.")));
        }
        Ok(())
    }

    /// Finds one of the action's targets. `target` still has its placeholders.
    pub(super) async fn find(&mut self, target: &Target, action: &SkillAction) -> Result<Recognized> {
        let filled = self.values.fill_action(&SkillAction { target: Some(target.clone()), ..SkillAction::default() });
        self.player.search = self.search_terms(target, action);
        let is_hidden_often = matches!(action.verb, Verb::Check | Verb::Uncheck | Verb::Upload);
        self.player
            .find(&filled.target.unwrap_or_default(), if is_hidden_often { Purpose::Set } else { Purpose::Use })
            .await
    }

    /// Clicks the suggestion or the day of this name, and returns its full name.
    pub(super) async fn take_choice(&mut self, action: &SkillAction, name: &str) -> Result<String> {
        let choice = Target { name: name.into(), ..action.choice.clone().unwrap_or_default() };
        self.player.search =
            SearchTerms { intent: Some(Intent { supplies_name: true, ..Intent::default() }), ..SearchTerms::default() };
        let mut redraws = 0..3;
        loop {
            let found = self.player.find(&choice, Purpose::Use).await?.element;
            match self.player.click(&found.reference).await {
                Err(error) if error.code == ErrorCode::StaleRef && redraws.next().is_some() => {}
                clicked => return clicked.map(|()| found.name),
            }
        }
    }

    /// Types the start of the value and clicks its suggestion. A site may find nothing for the full name, so each try
    /// types less of it.
    async fn choose(&mut self, action: &SkillAction, act: &ReplayAction, value: &str) -> Result<()> {
        let ReplayAction::On(field, _) = act else { return Ok(()) };
        let (field_terms, beginning) = (self.player.search.clone(), without_qualifier(value));
        let mut typings = vec![beginning, beginning.split(' ').next().unwrap_or_default()];
        typings.dedup();
        let mut chosen = Ok(String::new());
        for typed in typings {
            self.player.search = field_terms.clone();
            let typing = Gesture::Fill { text: Text::Plain(typed.into()), keys: true, submit: false, edit: None };
            self.player.perform(&ReplayAction::On(field.clone(), typing)).await?;
            chosen = self.take_choice(action, value).await;
            if !chosen.as_ref().is_err_and(|error| error.code == ErrorCode::TargetNotFound) {
                break;
            }
        }
        let name = chosen.map_err(|error| match error.message.split_once("” is ") {
            Some((_, problem)) => Error { message: format!("The suggestion {value:?} is {problem}"), ..error },
            None => error,
        })?;
        self.verify_field(action, &name, |held| is_same(held, &name) || is_same(held, value)).await?;
        if let [param] = &template::names(action.value())[..]
            && action.value() == template::placeholder(param)
        {
            self.values.0.insert(param.clone(), name);
        }
        Ok(())
    }

    pub(super) async fn verify_field(
        &mut self,
        action: &SkillAction,
        wanted: &str,
        holds: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let Some(field) = &action.field else { return Ok(()) };
        let found = self.find(field, &SkillAction::default()).await.map_err(|error| match is_untouched(&error) {
            true => rejected(format!("The field cannot be read back. {}", error.message)),
            false => error,
        })?;
        let held = found.value.unwrap_or(found.element.name);
        if !holds(&held) {
            return Err(rejected(format!("The field holds {held:?}, and not {wanted:?}.")));
        }
        Ok(())
    }

    fn text_of(&self, template: &str) -> Text {
        let secret =
            self.plan.params.iter().find(|param| param.secret && template::placeholder(&param.name) == template);
        secret.map_or_else(|| Text::Plain(self.values.fill(template)), |param| Text::Secret(param.name.clone()))
    }

    /// Converts the action, with this run's values, to the step that the replay's player performs.
    fn as_step(&self, action: &SkillAction, is_last: bool) -> ReplayStep {
        let (filled, text) = (self.values.fill_action(action), self.text_of(action.value()));
        let list = || if action.several { filled.value().split(SEPARATOR).collect() } else { vec![filled.value()] };
        let (place, count) = (action.offset.map_or(Place::Anywhere(None), Place::Offset), action.count.unwrap_or(1));
        let on = |gesture| ReplayAction::On(Box::new(filled.target.clone().unwrap_or_default()), gesture);
        let act = match (action.verb, text) {
            (Verb::Open, Text::Plain(_)) => {
                ReplayAction::Navigate(Text::Plain(self.values.fill_address(action.value())))
            }
            (Verb::Open, secret) => ReplayAction::Navigate(secret),
            (Verb::Back, _) => ReplayAction::Traverse { by: -1, to: None },
            (Verb::Forward, _) => ReplayAction::Traverse { by: 1, to: None },
            (Verb::Read | Verb::Table, _) => ReplayAction::Wait(Wait::default()),
            (Verb::Reload, _) => ReplayAction::Reload,
            (Verb::Close, _) => ReplayAction::Close,
            (Verb::Click | Verb::Download | Verb::PickDate, _) => on(Gesture::Click {
                button: action.button.unwrap_or(Button::Left),
                count,
                modifiers: action.modifiers.clone(),
                place,
                part: action.part.clone(),
                is_in_editor: action.in_editor,
            }),
            (Verb::Hover, _) => on(Gesture::Hover(place)),
            (Verb::Fill | Verb::Choose, text) => {
                let keys = action.keys || matches!(&text, Text::Plain(text) if is_keyed(text, action.typed_only));
                let edit = TextEdit {
                    place: action.edit.clone().unwrap_or_default(),
                    result: None,
                    is_typed_only: action.typed_only,
                };
                on(Gesture::Fill { text, keys, submit: false, edit: Some(Box::new(edit)) })
            }
            (Verb::Select, Text::Secret(name)) => on(Gesture::SelectSecret(name)),
            (Verb::Select, _) => {
                // The recorded option's value says nothing about an option that reads differently.
                let example = template::fill(action.value(), |name| self.plan.param(name)?.example.clone());
                let value = |text: &str| action.option.clone().filter(|_| example == text).unwrap_or(text.into());
                on(Gesture::Select(
                    list().into_iter().map(|text| Choice { value: value(text), text: text.into() }).collect(),
                ))
            }
            (Verb::Check | Verb::Uncheck, _) => on(Gesture::Check {
                checked: action.verb == Verb::Check,
                was: None,
                modifiers: action.modifiers.clone(),
            }),
            (Verb::Press, _) => on(Gesture::Press { key: filled.value().into(), count: count.into() }),
            (Verb::Slide, _) => filled
                .value()
                .trim()
                .parse()
                .map_or(ReplayAction::Unknown("its value is no number"), |level| on(Gesture::Slide(level))),
            (Verb::Drag, _) => {
                let onto = filled.choice.clone().map(|to| {
                    Destination::Element(Box::new(to), action.drop.map_or(Place::Anywhere(None), Place::Offset))
                });
                on(Gesture::Drag { from: place, to: onto.unwrap_or(Destination::By(action.by.unwrap_or_default())) })
            }
            (Verb::Upload, _) => on(Gesture::Upload(filled.value().split(SEPARATOR).map(String::from).collect())),
        };
        // From the third format on, a `*` matches anything, as a redaction mark does for the player.
        let question = |message: &str| match self.plan.format >= 3 {
            true => self.values.fill_parts(message).join(REDACTED),
            false => self.values.fill(message),
        };
        let dialogs = action.dialogs.iter().map(|answer| answer.map(question, |text| self.text_of(text)));
        let effects = Effects {
            dialogs: dialogs.collect(),
            closes: action.closes,
            expected: filled.effect,
            ..Effects::default()
        };
        let necessity = match action.verb {
            Verb::Click if action.away && action.params().is_empty() => Necessity::ClickAway,
            Verb::Hover if !is_last && action.params().is_empty() => Necessity::Means,
            _ => Necessity::Required,
        };
        let (number, tab, hover_first) = (action.tab as usize, action.tab, filled.hover_first);
        ReplayStep { number, tab, act, risk: action.risk, effects, necessity, hover_first, ..ReplayStep::default() }
    }

    /// `target` still has its placeholders. A `*` matches anything only in a text that has a parameter.
    pub(super) fn search_terms(&self, target: &Target, action: &SkillAction) -> SearchTerms {
        let (name, item) = (element_name(target), target.item.as_deref().unwrap_or_default());
        let pattern =
            |text: &str| (has_param(text) && text.contains('*')).then(|| TextPattern(self.values.fill_parts(text)));
        let intent = Intent {
            supplies_name: has_param(name),
            supplies_item: has_param(item),
            submits: action.submits && action.verb == Verb::Click,
        };
        SearchTerms {
            intent: Some(intent),
            name_pattern: pattern(name),
            item_pattern: pattern(item),
            turns_pages: !self.has_unsent_input && target.row.is_some() && action.modifiers.is_empty(),
            destination: None,
        }
    }
}

/// If a list lacks the option, the fault lies with the value and not with a changed page.
fn no_such_option(error: &Error, value: &str) -> Option<Error> {
    let options = error.evidence.as_ref()?.get("options")?.as_array()?.iter().filter_map(|option| option.as_str());
    let mut listed: Vec<_> =
        options.filter(|option| !option.trim().is_empty()).map(|option| format!("“{option}”")).collect();
    let more = if listed.len() > MAX_LISTED_OPTIONS { " and more" } else { "" };
    listed.truncate(MAX_LISTED_OPTIONS);
    Some(rejected(format!("There is no option “{value}”. The list has {}{more}.", listed.join(", "))))
}
