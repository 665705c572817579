//! Performs one step's action through page commands.

use tabtrace_schema::{
    Target,
    drive::{
        Action, Back, Check, Click, ClosePage, DEFAULT_TIMEOUT_MS, Drag, Entered, Forward, Hover, Keyboard, Navigate,
        OpenPage, Outcome, PageOptions, PointerTarget, Purpose, Recognize, Recognized, Reload, Scroll, Select, Type,
        Upload,
    },
    payload::{Choice, Point},
};

use super::{compare::is_same_page, player::Player};
use crate::{
    base::error::{Error, ErrorCode, Result},
    runs::page_commands::PageCommand,
    traces::plan::{Destination, Gesture, Place, ReplayAction, Text, is_page, is_whole},
};

/// How often an action is retried when the page re-renders its element between finding it and using it.
const REDRAWS: usize = 3;
const MAX_CLICK_COUNT: u8 = 3;
const MAX_SLIDES: usize = 1000;

impl Player<'_> {
    pub async fn perform(&mut self, act: &ReplayAction) -> Result<()> {
        match act {
            ReplayAction::Navigate(url) => {
                self.act(Navigate { url: self.inputs.value_of(url), on: PageOptions::default() }).await
            }
            ReplayAction::Traverse { by, to } => {
                if *by < 0 {
                    self.act(Back::default()).await?;
                } else {
                    self.act(Forward::default()).await?;
                }
                // A trace does not say whether client-side routing pushed or replaced a history entry, so this may land
                // elsewhere.
                match to.as_ref().filter(|to| is_whole(to) && !is_same_page(to, &self.url())) {
                    Some(to) => self.act(Navigate { url: to.clone(), on: PageOptions::default() }).await,
                    None => Ok(()),
                }
            }
            ReplayAction::Reload => self.act(Reload::default()).await,
            ReplayAction::Resize(viewport) => {
                self.act(OpenPage { name: self.run.page(), viewport: Some(*viewport), ..OpenPage::default() }).await
            }
            ReplayAction::Close => self.run.command(ClosePage { name: self.run.page(), profile: None }).await.map(drop),
            ReplayAction::Wait(wait) => self.act(wait.clone()).await,
            ReplayAction::Attempt { command, selector } => {
                let on = PageOptions { timeout: self.page_options().timeout, ..PageOptions::default() };
                let aim = PointerTarget { selector: Some(selector.clone()), ..PointerTarget::default() };
                // The trace lacks the value that the failed command was to enter, so this only tries to reach the
                // element.
                match command.as_str() {
                    "type" => self.act(Type { selector: selector.clone(), append: true, on, ..Type::default() }).await,
                    "click" | "download" => self.act(Click { aim, on, ..Click::default() }).await,
                    _ => self.act(Hover { aim, on }).await,
                }
            }
            ReplayAction::On(target, gesture) => {
                for _ in 0..REDRAWS {
                    match self.gesture(target, gesture).await {
                        Err(error) if error.code == ErrorCode::StaleRef => {}
                        done => return done,
                    }
                }
                self.gesture(target, gesture).await
            }
            ReplayAction::Unknown(why) => {
                Err(Error::new(ErrorCode::InvalidTrace, format!("It cannot be done again: {why}.")))
            }
        }
    }

    /// Runs a command whose result is not needed.
    pub async fn act<T>(&mut self, input: impl PageCommand<Output = Outcome<T>>) -> Result<()> {
        self.command(input).await.map(drop)
    }

    /// Clicks an element by its ref in the latest snapshot.
    pub async fn click(&mut self, reference: &str) -> Result<()> {
        let aim = PointerTarget { selector: Some(reference.into()), ..PointerTarget::default() };
        self.act(Click { aim, ..Click::default() }).await
    }

    async fn press(&mut self, key: &str) -> Result<()> {
        self.act(Keyboard { key: Some(key.into()), ..Keyboard::default() }).await
    }

    pub async fn find(&mut self, target: &Target, purpose: Purpose) -> Result<Recognized> {
        let wanted = Recognize { target: target.clone(), purpose, intent: self.intent, on: self.page_options() };
        let found: Recognized = self.drive(Action::Recognize(Box::new(wanted))).await?;
        if !found.changed.is_empty() {
            self.remark(format!("Found as {}, with another {}.", found.element, found.changed.join(", ")));
        }
        Ok(found)
    }

    /// Presses the arrow keys for as long as each press brings the slider closer to the value.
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
            self.press(if level < wanted { "ArrowRight" } else { "ArrowLeft" }).await?;
        }
        Err(Error::new(ErrorCode::ValueRejected, format!("The arrow keys did not bring the slider to {wanted}.")))
    }

    async fn gesture(&mut self, target: &Target, gesture: &Gesture) -> Result<()> {
        let purpose = match gesture {
            Gesture::Press { .. } | Gesture::Write(_) if is_page(target) => Purpose::Contain,
            // These keys only move the focus or close something, so they are harmless if another element has the focus.
            Gesture::Press { key, .. } if ["Tab", "Shift+Tab", "Escape"].contains(&key.as_str()) => Purpose::Contain,
            Gesture::Press { .. } | Gesture::Write(_) => Purpose::Key,
            Gesture::Check { .. } | Gesture::Upload(_) => Purpose::Set,
            Gesture::Scroll(_) | Gesture::Slide(_) => Purpose::Contain,
            _ => Purpose::Use,
        };
        let found = self.find(target, purpose).await?;
        let selector = found.element.reference.clone();
        // A command's timeout also covers the page load that it causes, so a short timeout is not passed on.
        let on = PageOptions {
            timeout: self.page_options().timeout.filter(|ms| *ms >= DEFAULT_TIMEOUT_MS),
            ..PageOptions::default()
        };
        match gesture {
            Gesture::Click { button, count, modifiers, place } => {
                for done in (0..*count).step_by(MAX_CLICK_COUNT.into()) {
                    let click = Click {
                        aim: aim(&found, *place),
                        button: Some(*button),
                        count: Some(MAX_CLICK_COUNT.min(count - done)),
                        modifiers: modifiers.clone(),
                        on: on.clone(),
                    };
                    self.act(click).await?;
                }
                Ok(())
            }
            Gesture::Hover(place) => self.act(Hover { aim: aim(&found, *place), on }).await,
            Gesture::Fill { text, keys, submit } => {
                let text = text.with_placeholder();
                let typing = Type { selector, text, keys: *keys, submit: *submit, on, ..Type::default() };
                *self.entered() = Some(self.command(typing).await?);
                Ok(())
            }
            Gesture::Slide(level) => {
                self.act(Click { aim: aim(&found, Place::Anywhere(None)), on, ..Click::default() }).await?;
                self.slide(target, *level).await
            }
            Gesture::Write(Text::Plain(text)) => {
                self.act(Keyboard { text: Some(text.clone()), ..Keyboard::default() }).await
            }
            Gesture::Write(secret) => {
                let text = secret.with_placeholder();
                self.act(Type { selector, text, keys: true, append: true, on, ..Type::default() }).await
            }
            Gesture::Press { key, count } => {
                for _ in 0..*count {
                    self.press(key).await?;
                }
                Ok(())
            }
            Gesture::Select(chosen) => {
                let values = chosen.iter().map(|choice| option_name(choice).into()).collect();
                let Entered { value, .. } = self.command(Select { selector, value: None, values, on }).await?;
                *self.entered() = Some(Entered { value: value.clone(), differs: false });
                let texts = chosen.iter().map(|choice| choice.text.as_str());
                let is_right = !is_whole(&value) || texts.clone().all(|text| !is_whole(text) || value.contains(text));
                let message = format!("The list holds {value:?}, and not {:?}.", texts.collect::<Vec<_>>().join(", "));
                if is_right { Ok(()) } else { Err(Error::new(ErrorCode::ValueRejected, message)) }
            }
            Gesture::SelectSecret(name) => {
                let value = Text::Secret(name.clone()).with_placeholder();
                self.act(Select { selector, value: Some(value), values: Vec::new(), on }).await
            }
            Gesture::Check { checked, .. } => self.act(Check { selector, checked: Some(*checked), on }).await,
            Gesture::Upload(names) => {
                let files = self.inputs.paths_of(names).into_iter().cloned().collect();
                self.act(Upload { selector, files, on }).await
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
                let (to_x, to_y) = point.map(|[x, y]| (x, y)).unzip();
                self.act(Drag { aim: aim(&found, *from), to: Some(end), to_x, to_y, on }).await
            }
            Gesture::Scroll(to) if *to == found.scrolled => Ok(()),
            Gesture::Scroll(to) => {
                let x = Some(to.x.saturating_sub(found.scrolled.x).into());
                let y = Some(to.y.saturating_sub(found.scrolled.y).into());
                if is_page(target) && target.frames.is_empty() {
                    self.act(Scroll { x, y, ..Scroll::default() }).await
                } else {
                    self.act(Scroll { selector: Some(selector), x, y, on }).await
                }
            }
        }
    }
}

fn aim(found: &Recognized, place: Place) -> PointerTarget {
    let (x, y) = offset(found, place).map(|[x, y]| (x, y)).unzip();
    PointerTarget { selector: Some(found.element.reference.clone()), x, y }
}

/// The point relative to the element's corner, or `None` if any point works.
fn offset(found: &Recognized, place: Place) -> Option<[f64; 2]> {
    match place {
        Place::Anywhere(_) => None,
        Place::Offset(Point { x, y }) => Some([x.into(), y.into()]),
        Place::Viewport(Point { x, y }) => Some([f64::from(x) - found.area[0], f64::from(y) - found.area[1]]),
    }
}

/// Prefers an option's text, since its value may be an id that has changed. A text of digits alone is avoided, since it
/// could match another option's value.
fn option_name(choice: &Choice) -> &str {
    let is_telling = is_whole(&choice.text) && choice.text.contains(|c: char| !c.is_ascii_digit());
    if is_telling || !is_whole(&choice.value) { &choice.text } else { &choice.value }
}
