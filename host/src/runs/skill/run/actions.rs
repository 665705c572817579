//! Performs one action of a skill with no model: dismisses any consent overlay, finds and uses the target, and reads
//! the value back.

use tabtrace_schema::{
    Target,
    drive::{self, ConsentButton, Download, Intent, PageOptions, Purpose, Recognized},
    payload::{Button, Choice},
};
use tabtrace_wasm::matching::without_qualifier;

use super::{executor::SkillExecutor, masks::is_masked_form};
use crate::{
    base::error::{Error, ErrorCode, Result},
    runs::skill::{
        plan::{SEPARATOR, SkillAction, Verb, element_name},
        template::{self, has_param, is_same},
    },
    traces::plan::{Destination, Effects, Gesture, Place, ReplayAction, ReplayStep, Text, is_whole},
};

/// How long to wait for a target before looking for a consent overlay.
pub const OVERLAY_SUSPECT_MS: u64 = 1000;

/// Whether the error means that the page got no input, so that a retry cannot repeat anything.
pub fn is_untouched(error: &Error) -> bool {
    use ErrorCode::*;
    match error.code {
        TargetNotFound | TargetAmbiguous | TargetNotVisible | TargetCovered | TargetDisabled | TargetNotEditable => {
            true
        }
        // A refused origin may be the redirect after a form was already submitted.
        NotGranted => error.evidence.as_ref().is_none_or(|evidence| evidence.get("origin").is_none()),
        code => code == NotPermitted,
    }
}

fn rejected(message: String) -> Error {
    Error::new(ErrorCode::ValueRejected, message)
}

impl SkillExecutor<'_> {
    pub(super) async fn act(&mut self, action: &SkillAction) -> Result<()> {
        let step = self.as_step(action);
        self.player.timeout = Some(self.timeout_ms);
        self.player.begin(&step).await?;
        let mut is_patient = matches!(action.verb, Verb::Choose | Verb::PickDate);
        loop {
            self.player.set_timeout(if is_patient { self.timeout_ms } else { OVERLAY_SUSPECT_MS.min(self.timeout_ms) });
            let error = match self.attempt(action, &step.act).await {
                Err(error)
                    if is_untouched(&error)
                        && !matches!(error.code, ErrorCode::NotGranted | ErrorCode::NotPermitted) =>
                {
                    error
                }
                done => break done?,
            };
            if !self.refuse_consent().await? && std::mem::replace(&mut is_patient, true) {
                return Err(error);
            }
        }
        self.player.finish(&step).await.map(|()| self.player.switch_to_last_open_page())
    }

    /// Declines a consent overlay, and returns whether there was one. An overlay that keeps coming back is left alone.
    pub(super) async fn refuse_consent(&mut self) -> Result<bool> {
        const MAX_REFUSALS: u32 = 10;
        let ConsentButton { button } =
            self.player.drive(drive::Action::FindRefusal { on: self.player.page_options() }).await?;
        let Some(button) = button.filter(|_| self.refusals < MAX_REFUSALS) else { return Ok(false) };
        self.refusals += 1;
        match self.player.click(&button.reference).await {
            Err(error) if is_untouched(&error) || error.code == ErrorCode::StaleRef => return Ok(false),
            clicked => clicked?,
        }
        self.player.remark(format!("Closed a consent overlay with {:?}.", button.name));
        Ok(true)
    }

    async fn attempt(&mut self, action: &SkillAction, act: &ReplayAction) -> Result<()> {
        let value = self.values.fill(action.value());
        self.player.intent = Some(action.target.as_ref().map(|target| intent(target, action)).unwrap_or_default());
        match (action.verb, &action.target) {
            (Verb::Choose, Some(_)) => return self.choose(action, act, &value).await,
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
            _ => self.player.perform(act).await.map_err(|error| {
                let lacks_option = error.evidence.as_ref().is_some_and(|evidence| evidence.get("options").is_some());
                if lacks_option { rejected(error.message) } else { error }
            })?,
        }
        let Some(held) = self.player.entered().take().map(|entered| entered.value).filter(|held| is_whole(held)) else {
            return Ok(());
        };
        let is_right = match action.verb {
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
        self.player.intent = Some(intent(target, action));
        let is_hidden_often = matches!(action.verb, Verb::Check | Verb::Uncheck | Verb::Upload);
        self.player
            .find(&filled.target.unwrap_or_default(), if is_hidden_often { Purpose::Set } else { Purpose::Use })
            .await
    }

    /// Clicks the suggestion or the day of this name, and returns its full name.
    pub(super) async fn take_choice(&mut self, action: &SkillAction, name: &str) -> Result<String> {
        let choice = Target { name: name.into(), ..action.choice.clone().unwrap_or_default() };
        self.player.intent = Some(Intent { supplies_name: true, ..Intent::default() });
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
        let (field_intent, beginning) = (self.player.intent, without_qualifier(value));
        let mut typings = vec![beginning, beginning.split(' ').next().unwrap_or_default()];
        typings.dedup();
        let mut chosen = Ok(String::new());
        for typed in typings {
            self.player.intent = field_intent;
            let typing = Gesture::Fill { text: Text::Plain(typed.into()), keys: true, submit: false };
            self.player.perform(&ReplayAction::On(field.clone(), typing)).await?;
            chosen = self.take_choice(action, value).await;
            if !chosen.as_ref().is_err_and(|error| error.code == ErrorCode::TargetNotFound) {
                break;
            }
        }
        let name = chosen.map_err(|error| Error {
            message: error.message.replacen("The recorded element", &format!("The suggestion {value:?}"), 1),
            ..error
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
    pub(super) fn as_step(&self, action: &SkillAction) -> ReplayStep {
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
            (Verb::Reload, _) => ReplayAction::Reload,
            (Verb::Close, _) => ReplayAction::Close,
            (Verb::Click | Verb::Download | Verb::PickDate, _) => on(Gesture::Click {
                button: action.button.unwrap_or(Button::Left),
                count,
                modifiers: action.modifiers.clone(),
                place,
            }),
            (Verb::Hover, _) => on(Gesture::Hover(place)),
            (Verb::Fill | Verb::Choose, text) => on(Gesture::Fill { text, keys: action.keys, submit: false }),
            (Verb::Select, Text::Secret(name)) => on(Gesture::SelectSecret(name)),
            (Verb::Select, _) => on(Gesture::Select(
                list().into_iter().map(|text| Choice { value: text.into(), text: text.into() }).collect(),
            )),
            (Verb::Check | Verb::Uncheck, _) => on(Gesture::Check { checked: action.verb == Verb::Check, was: None }),
            (Verb::Press, _) => on(Gesture::Press { key: filled.value().into(), count: count.into() }),
            (Verb::Slide, _) => filled
                .value()
                .trim()
                .parse()
                .map_or(ReplayAction::Unknown("its value is no number"), |level| on(Gesture::Slide(level))),
            (Verb::Drag, _) => {
                let onto = filled.choice.clone().map(|to| Destination::Element(Box::new(to), Place::Anywhere(None)));
                on(Gesture::Drag { from: place, to: onto.unwrap_or(Destination::By(action.by.unwrap_or_default())) })
            }
            (Verb::Upload, _) => on(Gesture::Upload(filled.value().split(SEPARATOR).map(String::from).collect())),
        };
        let dialogs = action
            .dialogs
            .iter()
            .map(|answer| answer.map(|message| self.values.fill(message), |text| self.text_of(text)));
        let effects = Effects { dialogs: dialogs.collect(), closes: action.closes, ..Effects::default() };
        let (number, tab) = (action.tab as usize, action.tab);
        ReplayStep {
            number,
            event: String::new(),
            tab,
            words: String::new(),
            act,
            at: None,
            pause_ms: 0,
            risk: action.risk,
            effects,
        }
    }
}

fn intent(target: &Target, action: &SkillAction) -> Intent {
    Intent {
        supplies_name: has_param(element_name(target)),
        supplies_item: target.item.as_deref().is_some_and(has_param),
        submits: action.submits && action.verb == Verb::Click,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_refused_step_has_sent_nothing_but_one_whose_answer_led_to_a_refused_origin_may_have() {
        let error_code = || Error::new(ErrorCode::NotGranted, "No.");
        assert!(is_untouched(&error_code().with_evidence(json!({ "step": "e4" }))));
        assert!(!is_untouched(&error_code().with_evidence(json!({ "step": "e4", "origin": "https://pay.test" }))));
    }
}
