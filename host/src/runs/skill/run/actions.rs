//! One action of a plan, with no model: finding its target past any consent overlay, using it, and reading the value back.

use tabtrace_schema::{
    Target,
    drive::{self, Download, Intent, On, Purpose, Recognized, WayOut},
    payload::{Button, Choice},
};
use tabtrace_wasm::matching::head;

use super::{executor::Performer, masks::is_masked_form};
use crate::{
    base::error::{Error, ErrorCode, Result},
    runs::skill::{
        plan::{Action, SEPARATOR, Verb, reading},
        template::{self, has_param, is_same},
    },
    traces::{
        plan as replay,
        plan::{Act, Destination, Effects, Gesture, Place, Text, is_whole},
    },
};

/// How long a target is waited for before an overlay is suspected.
pub const GLANCE_MS: u64 = 1000;

/// Whether the page got no input, so that trying again repeats nothing.
pub fn is_untouched(error: &Error) -> bool {
    use ErrorCode::*;
    match error.code {
        TargetNotFound | TargetAmbiguous | TargetNotVisible | TargetCovered | TargetDisabled | TargetNotEditable => {
            true
        }
        // An origin may be refused only as the answer to a form leads there.
        NotGranted => error.evidence.as_ref().is_none_or(|evidence| evidence.get("origin").is_none()),
        code => code == NotPermitted,
    }
}

fn rejected(message: String) -> Error {
    Error::new(ErrorCode::ValueRejected, message)
}

impl Performer<'_> {
    pub(super) async fn act(&mut self, action: &Action) -> Result<()> {
        let step = self.as_step(action);
        self.player.timeout = Some(self.patience_ms);
        self.player.begin(&step).await?;
        let mut is_patient = matches!(action.verb, Verb::Choose | Verb::PickDate);
        loop {
            self.player.set_patience(if is_patient { self.patience_ms } else { GLANCE_MS.min(self.patience_ms) });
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
        self.player.finish(&step).await.map(|()| self.player.turn_to_open_page())
    }

    /// Gives whether there was an overlay. One that keeps coming back is left alone.
    pub(super) async fn refuse_consent(&mut self) -> Result<bool> {
        const MAX_REFUSALS: u32 = 10;
        let WayOut { button } = self.player.drive(drive::Action::FindRefusal { on: self.player.on() }).await?;
        let Some(button) = button.filter(|_| self.refusals < MAX_REFUSALS) else { return Ok(false) };
        self.refusals += 1;
        match self.player.click(&button.reference).await {
            Err(error) if is_untouched(&error) || error.code == ErrorCode::StaleRef => return Ok(false),
            clicked => clicked?,
        }
        self.player.remark(format!("Closed a consent overlay with {:?}.", button.name));
        Ok(true)
    }

    async fn attempt(&mut self, action: &Action, act: &Act) -> Result<()> {
        let value = self.values.fill(action.value());
        self.player.intent = Some(action.target.as_ref().map(|target| intent(target, action)).unwrap_or_default());
        match (action.verb, &action.target) {
            (Verb::Choose, Some(_)) => return self.choose(action, act, &value).await,
            (Verb::PickDate, _) => return self.pick_date(action, act, &value).await,
            (Verb::Download, Some(target)) => {
                let found = self.find(target, action).await?;
                let saved =
                    self.player.command(Download { selector: found.element.reference, on: On::default() }).await?;
                self.trail.files.extend((!saved.path.is_empty()).then_some(saved));
                return Ok(());
            }
            // The list is there, so it is the value that is at fault, and not the page.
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
        is_right.then_some(()).ok_or_else(|| rejected(format!("The field holds {held:?}, and not {value:?}.")))
    }

    /// `target` is one of the action's, with its placeholders.
    pub(super) async fn find(&mut self, target: &Target, action: &Action) -> Result<Recognized> {
        let filled = self.values.fill_action(&Action { target: Some(target.clone()), ..Action::default() });
        self.player.intent = Some(intent(target, action));
        let is_hidden_often = matches!(action.verb, Verb::Check | Verb::Uncheck | Verb::Upload);
        self.player
            .find(&filled.target.unwrap_or_default(), if is_hidden_often { Purpose::Set } else { Purpose::Use })
            .await
    }

    /// Clicks the suggestion or the day of this name, and gives its whole name.
    pub(super) async fn take_choice(&mut self, action: &Action, name: &str) -> Result<String> {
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

    /// A site may find nothing for a suggestion's whole name, so ever less of it is typed.
    async fn choose(&mut self, action: &Action, act: &Act, value: &str) -> Result<()> {
        let Act::On(field, _) = act else { return Ok(()) };
        let (field_intent, beginning) = (self.player.intent, head(value));
        let mut typings = vec![beginning, beginning.split(' ').next().unwrap_or_default()];
        typings.dedup();
        let mut chosen = Ok(String::new());
        for typed in typings {
            self.player.intent = field_intent;
            let typing = Gesture::Fill { text: Text::Plain(typed.into()), keys: true, submit: false };
            self.player.perform(&Act::On(field.clone(), typing)).await?;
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
        action: &Action,
        wanted: &str,
        holds: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let Some(field) = &action.field else { return Ok(()) };
        let found = self.find(field, &Action::default()).await.map_err(|error| match is_untouched(&error) {
            true => rejected(format!("The field cannot be read back. {}", error.message)),
            false => error,
        })?;
        let held = found.value.unwrap_or(found.element.name);
        holds(&held).then_some(()).ok_or_else(|| rejected(format!("The field holds {held:?}, and not {wanted:?}.")))
    }

    fn text_of(&self, template: &str) -> Text {
        let secret =
            self.plan.params.iter().find(|param| param.secret && template::placeholder(&param.name) == template);
        secret.map_or_else(|| Text::Plain(self.values.fill(template)), |param| Text::Secret(param.name.clone()))
    }

    /// What a replay would do for it.
    pub(super) fn as_step(&self, action: &Action) -> replay::Step {
        let (filled, text) = (self.values.fill_action(action), self.text_of(action.value()));
        let list = || if action.several { filled.value().split(SEPARATOR).collect() } else { vec![filled.value()] };
        let (place, count) = (action.offset.map_or(Place::Anywhere(None), Place::Offset), action.count.unwrap_or(1));
        let on = |gesture| Act::On(Box::new(filled.target.clone().unwrap_or_default()), gesture);
        let act = match (action.verb, text) {
            (Verb::Open, Text::Plain(_)) => Act::Navigate(Text::Plain(self.values.fill_address(action.value()))),
            (Verb::Open, secret) => Act::Navigate(secret),
            (Verb::Back, _) => Act::Traverse { by: -1, to: None },
            (Verb::Forward, _) => Act::Traverse { by: 1, to: None },
            (Verb::Reload, _) => Act::Reload,
            (Verb::Close, _) => Act::Close,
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
                .map_or(Act::Unknown("its value is no number"), |level| on(Gesture::Slide(level))),
            (Verb::Drag, _) => {
                let onto = filled.choice.clone().map(|to| Destination::Element(Box::new(to), Place::Anywhere(None)));
                on(Gesture::Drag { from: place, to: onto.unwrap_or(Destination::By(action.by.unwrap_or_default())) })
            }
            (Verb::Upload, _) => on(Gesture::Upload(filled.value().split(SEPARATOR).map(String::from).collect())),
        };
        let dialogs = action.dialogs.iter().map(|answer| replay::Answer {
            kind: answer.kind.clone(),
            message: self.values.fill(&answer.message),
            accept: answer.accept,
            text: answer.text.as_deref().map(|text| self.text_of(text)),
        });
        let effects = Effects { dialogs: dialogs.collect(), closes: action.closes, ..Effects::default() };
        let (number, tab) = (action.tab as usize, action.tab);
        replay::Step {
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

fn intent(target: &Target, action: &Action) -> Intent {
    Intent {
        supplies_name: has_param(reading(target)),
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
        let refusal = || Error::new(ErrorCode::NotGranted, "No.");
        assert!(is_untouched(&refusal().with_evidence(json!({ "step": "e4" }))));
        assert!(!is_untouched(&refusal().with_evidence(json!({ "step": "e4", "origin": "https://pay.test" }))));
    }
}
