//! The commands that do one step again.

use serde_json::{Value, json};
use tabtrace_schema::{
    Target,
    drive::{Action, DEFAULT_TIMEOUT_MS, Entered, Plain, Purpose, Recognize, Recognized},
    payload::{Choice, Point},
};

use super::{compare::is_same_page, player::Player};
use crate::{
    base::error::{Error, ErrorCode, Result},
    traces::plan::{Act, Destination, Gesture, Place, Text, is_page, is_whole},
};

/// How often an element is sought again that the page drew anew between its finding and its use.
const REDRAWS: usize = 3;
const MAX_CLICK_COUNT: u8 = 3;
const MAX_SLIDES: usize = 1000;

impl Player<'_> {
    pub async fn perform(&mut self, act: &Act) -> Result<()> {
        match act {
            Act::Navigate(url) => self.act("navigate", json!({ "url": self.inputs.value_of(url) })).await,
            Act::Traverse { by, to } => {
                self.act(if *by < 0 { "back" } else { "forward" }, json!({})).await?;
                // A trace does not say whether a page's own route added an entry to the history, or replaced one.
                match to.as_ref().filter(|to| is_whole(to) && !is_same_page(to, &self.url())) {
                    Some(to) => self.act("navigate", json!({ "url": to })).await,
                    None => Ok(()),
                }
            }
            Act::Reload => self.act("reload", json!({})).await,
            Act::Resize(viewport) => {
                self.act("pages open", json!({ "name": self.run.page(), "viewport": viewport })).await
            }
            Act::Close => self.run.command("pages close", json!({ "name": self.run.page() })).await.map(drop),
            Act::Wait(wait) => self.act("wait", json!(wait)).await,
            Act::Attempt { command, selector } => {
                let mut input = json!({ "selector": selector, "timeout": self.on().timeout });
                // What it was to enter is not in the trace, so it only gets as far as the element.
                let command = match command.as_str() {
                    "type" => {
                        (input["text"], input["append"]) = ("".into(), true.into());
                        "type"
                    }
                    "click" | "download" => "click",
                    _ => "hover",
                };
                self.act(command, input).await
            }
            Act::On(target, gesture) => {
                for _ in 0..REDRAWS {
                    match self.gesture(target, gesture).await {
                        Err(error) if error.code == ErrorCode::StaleRef => {}
                        done => return done,
                    }
                }
                self.gesture(target, gesture).await
            }
            Act::Unknown(why) => Err(Error::new(ErrorCode::InvalidTrace, format!("It cannot be done again: {why}."))),
        }
    }

    pub async fn act(&mut self, command: &str, input: Value) -> Result<()> {
        self.command::<Plain>(command, input).await.map(drop)
    }

    pub async fn find(&mut self, target: &Target, purpose: Purpose) -> Result<Recognized> {
        let wanted = Recognize { target: target.clone(), purpose, intent: self.intent, on: self.on() };
        let found: Recognized = self.drive(Action::Recognize(Box::new(wanted))).await?;
        if !found.changed.is_empty() {
            self.remark(format!("Found as {}, with another {}.", found.element, found.changed.join(", ")));
        }
        Ok(found)
    }

    /// A command's input for an element.
    fn aimed(&self, found: &Recognized, place: Place, mut more: Value) -> Value {
        more["selector"] = found.element.reference.as_str().into();
        // One timeout holds for the target and for the page that it leads to, so a short one is not passed on.
        more["timeout"] = self.on().timeout.filter(|ms| *ms >= DEFAULT_TIMEOUT_MS).into();
        if let Some([x, y]) = offset(found, place) {
            (more["x"], more["y"]) = (x.into(), y.into());
        }
        more
    }

    /// With the arrow keys, for as long as each brings it nearer.
    async fn slide(&mut self, slider: &Target, wanted: f64) -> Result<()> {
        let mut distance = f64::INFINITY;
        for _ in 0..MAX_SLIDES {
            let Some(level) = self.find(slider, Purpose::Contain).await?.level else { break };
            if level == wanted {
                return Ok(());
            } else if (level - wanted).abs() >= distance {
                break;
            }
            distance = (level - wanted).abs();
            self.act("keyboard", json!({ "key": if level < wanted { "ArrowRight" } else { "ArrowLeft" } })).await?;
        }
        Err(Error::new(ErrorCode::ValueRejected, format!("The arrow keys did not bring the slider to {wanted}.")))
    }

    async fn gesture(&mut self, target: &Target, gesture: &Gesture) -> Result<()> {
        let purpose = match gesture {
            Gesture::Press { .. } | Gesture::Write(_) if is_page(target) => Purpose::Contain,
            // These only move the focus or close something, so they are harmless where it is not.
            Gesture::Press { key, .. } if ["Tab", "Shift+Tab", "Escape"].contains(&key.as_str()) => Purpose::Contain,
            Gesture::Press { .. } | Gesture::Write(_) => Purpose::Key,
            Gesture::Check { .. } | Gesture::Upload(_) => Purpose::Set,
            Gesture::Scroll(_) | Gesture::Slide(_) => Purpose::Contain,
            _ => Purpose::Use,
        };
        let found = self.find(target, purpose).await?;
        let at = |player: &Self, more| player.aimed(&found, Place::Anywhere(None), more);
        match gesture {
            Gesture::Click { button, count, modifiers, place } => {
                for done in (0..*count).step_by(MAX_CLICK_COUNT.into()) {
                    let click =
                        json!({ "button": button, "count": MAX_CLICK_COUNT.min(count - done), "modifiers": modifiers });
                    self.act("click", self.aimed(&found, *place, click)).await?;
                }
                Ok(())
            }
            Gesture::Hover(place) => self.act("hover", self.aimed(&found, *place, json!({}))).await,
            Gesture::Fill { text, keys, submit } => {
                let typing = json!({ "text": text.with_placeholder(), "keys": keys, "submit": submit });
                *self.entered() = Some(self.command("type", at(self, typing)).await?);
                Ok(())
            }
            Gesture::Slide(level) => {
                self.act("click", at(self, json!({}))).await?;
                self.slide(target, *level).await
            }
            Gesture::Write(Text::Plain(text)) => self.act("keyboard", json!({ "text": text })).await,
            Gesture::Write(secret) => {
                self.act("type", at(self, json!({ "text": secret.with_placeholder(), "keys": true, "append": true })))
                    .await
            }
            Gesture::Press { key, count } => {
                for _ in 0..*count {
                    self.act("keyboard", json!({ "key": key })).await?;
                }
                Ok(())
            }
            Gesture::Select(chosen) => {
                let values: Vec<_> = chosen.iter().map(option_name).collect();
                let Entered { value, .. } = self.command("select", at(self, json!({ "values": values }))).await?;
                *self.entered() = Some(Entered { value: value.clone(), differs: false });
                let texts = chosen.iter().map(|choice| choice.text.as_str());
                let is_right = !is_whole(&value) || texts.clone().all(|text| !is_whole(text) || value.contains(text));
                let message = format!("The list holds {value:?}, and not {:?}.", texts.collect::<Vec<_>>().join(", "));
                is_right.then_some(()).ok_or_else(|| Error::new(ErrorCode::ValueRejected, message))
            }
            Gesture::SelectSecret(name) => {
                let value = Text::Secret(name.clone()).with_placeholder();
                self.act("select", at(self, json!({ "value": value }))).await
            }
            Gesture::Check { checked, .. } => self.act("check", at(self, json!({ "checked": checked }))).await,
            Gesture::Upload(names) => {
                self.act("upload", at(self, json!({ "files": self.inputs.paths_of(names) }))).await
            }
            Gesture::Drag { from, to } => {
                let (end, point) = match to {
                    Destination::Element(target, place) => {
                        let is_named = !target.name.is_empty() || target.text.is_some();
                        let end = self.find(target, if is_named { Purpose::Use } else { Purpose::Contain }).await?;
                        (end.element.reference.clone(), offset(&end, *place))
                    }
                    Destination::By(Point { x, y }) => {
                        let start = offset(&found, *from).unwrap_or([found.area[2] / 2.0, found.area[3] / 2.0]);
                        (found.element.reference.clone(), Some([start[0] + f64::from(*x), start[1] + f64::from(*y)]))
                    }
                };
                let to = json!({ "to": end, "toX": point.map(|[x, _]| x), "toY": point.map(|[_, y]| y) });
                self.act("drag", self.aimed(&found, *from, to)).await
            }
            Gesture::Scroll(to) if *to == found.scrolled => Ok(()),
            Gesture::Scroll(to) => {
                let by =
                    json!({ "x": to.x.saturating_sub(found.scrolled.x), "y": to.y.saturating_sub(found.scrolled.y) });
                self.act("scroll", if is_page(target) && target.frames.is_empty() { by } else { at(self, by) }).await
            }
        }
    }
}

/// From the element's corner, where the place matters.
fn offset(found: &Recognized, place: Place) -> Option<[f64; 2]> {
    match place {
        Place::Anywhere(_) => None,
        Place::Offset(Point { x, y }) => Some([x.into(), y.into()]),
        Place::Viewport(Point { x, y }) => Some([f64::from(x) - found.area[0], f64::from(y) - found.area[1]]),
    }
}

/// Its text, as its value may be an id that differs now. But a number could be taken for another option's value.
fn option_name(choice: &Choice) -> &str {
    let is_telling = is_whole(&choice.text) && choice.text.contains(|c: char| !c.is_ascii_digit());
    if is_telling || !is_whole(&choice.value) { &choice.text } else { &choice.value }
}
