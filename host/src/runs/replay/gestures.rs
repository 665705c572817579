//! Performs one step's action through page commands.

use tabtrace_schema::{
    Target,
    drive::{
        Action, Back, Candidate, Check, Click, ClosePage, DEFAULT_TIMEOUT_MS, Drag, Entered, Forward, Hover, Keyboard,
        Navigate, OpenPage, Outcome, PageOptions, PointerTarget, Purpose, Recognize, Recognized, Reload, Scroll,
        Select, Type, Upload,
    },
    payload::Point,
};

use super::{
    compare::is_same_page,
    player::{Player, SearchTerms},
};
use crate::{
    base::error::{Error, ErrorCode, Result},
    runs::{
        page_commands::PageCommand,
        template::{has_phrase, words},
    },
    traces::plan::{Destination, Gesture, Place, ReplayAction, Text, is_page, is_whole},
};

/// How often an action is retried when the page re-renders its element between finding it and using it.
const REDRAWS: usize = 3;
const MAX_CLICK_COUNT: u8 = 3;
const MAX_SLIDES: usize = 1000;
/// A longer text in a code editor is the document, and not a word or a line that places a click.
const MAX_ANCHOR_BYTES: usize = 120;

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

    pub async fn press(&mut self, key: &str) -> Result<()> {
        self.act(Keyboard { key: Some(key.into()), ..Keyboard::default() }).await
    }

    pub async fn find(&mut self, target: &Target, purpose: Purpose) -> Result<Recognized> {
        self.find_part(target, purpose, None).await
    }

    async fn find_part(&mut self, target: &Target, purpose: Purpose, part: Option<String>) -> Result<Recognized> {
        let SearchTerms { intent, name_pattern, item_pattern, turns_pages, .. } = self.search.clone();
        let (target, is_thorough, on) = (target.clone(), self.current.search.1, self.page_options());
        let wanted = Recognize {
            target,
            purpose,
            intent,
            item_pattern,
            name_pattern,
            part,
            is_thorough,
            turns_pages: turns_pages && is_thorough,
            on,
            ..Recognize::default()
        };
        let found: Recognized = self.drive(Action::Recognize(Box::new(wanted.clone()))).await?;
        self.chosen_rows.extend(wanted.target.row.is_some().then_some(wanted));
        if !found.changed.is_empty() {
            let Candidate { role, name, .. } = &found.element;
            self.remark(format!("Found as {role} {name:?}, with another {}.", found.changed.join(", ")));
        }
        self.current.last_found = Some(found.element.reference.clone());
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
            // The text in a code editor changes, and a click in it is placed by its offset.
            Gesture::Click { is_in_editor: true, .. }
                if target.text.as_ref().is_none_or(|text| text.len() > MAX_ANCHOR_BYTES) =>
            {
                Purpose::Contain
            }
            _ => Purpose::Use,
        };
        let part = if let Gesture::Click { part, .. } = gesture { part.clone() } else { None };
        let found = self.find_part(target, purpose, part).await?;
        self.note_view_before().await?;
        if matches!(gesture, Gesture::Click { .. }) && self.is_effect_there(Some(&found)).await? {
            return Ok(());
        }
        let selector = found.element.reference.clone();
        // A command's timeout also covers the page load that it causes, so a short timeout is not passed on.
        let on = PageOptions {
            timeout: self.page_options().timeout.filter(|ms| *ms >= DEFAULT_TIMEOUT_MS),
            ..PageOptions::default()
        };
        match gesture {
            Gesture::Click { button, count, modifiers, place, .. } => {
                let part =
                    found.part.clone().map(|part| PointerTarget { selector: Some(part), ..PointerTarget::default() });
                for done in (0..*count).step_by(MAX_CLICK_COUNT.into()) {
                    let click = Click {
                        no_settle: false,
                        aim: part.clone().unwrap_or_else(|| aim(&found, *place)),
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
            Gesture::Fill { text, keys, submit, edit } => {
                let (text, edit) = (text.with_placeholder(), edit.as_ref().map(|edit| edit.place.clone()));
                let typing = Type { selector, text, keys: *keys, submit: *submit, edit, on, ..Type::default() };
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
                let before = self.read_view().await?;
                let choice = Select { selector, choices: chosen.clone(), on, ..Select::default() };
                let Entered { value, differs } = self.command(choice).await?;
                if differs && self.has_acted_on(chosen, &before).await? {
                    return Ok(());
                }
                *self.entered() = Some(Entered { value: value.clone(), differs: false });
                let texts = chosen.iter().map(|choice| choice.text.as_str());
                let is_right = !is_whole(&value)
                    || texts.clone().all(|text| {
                        !is_whole(text) || has_phrase(&value, &[&words(text).join(" ")]) || value.contains(text)
                    });
                let message = format!("The list holds {value:?}, and not {:?}.", texts.collect::<Vec<_>>().join(", "));
                if is_right { Ok(()) } else { Err(Error::new(ErrorCode::ValueRejected, message)) }
            }
            Gesture::SelectSecret(name) => {
                let value = Text::Secret(name.clone()).with_placeholder();
                self.act(Select { selector, value: Some(value), on, ..Select::default() }).await
            }
            Gesture::Check { checked, modifiers, .. } => {
                if found.checked == Some(*checked) {
                    self.skip("It is that way already.");
                } else if !modifiers.is_empty() {
                    let click = Click {
                        aim: aim(&found, Place::Anywhere(None)),
                        modifiers: modifiers.clone(),
                        ..Click::default()
                    };
                    return self.act(click).await;
                }
                match self.act(Check { selector, checked: Some(*checked), on }).await {
                    // A page may draw the tick itself, and leave its input as it was.
                    Err(error) if error.code == ErrorCode::ValueRejected && self.has_shown_recorded_texts().await? => {
                        Ok(())
                    }
                    done => done,
                }
            }
            Gesture::Upload(names) => {
                let files = self.inputs.paths_of(names).into_iter().cloned().collect();
                self.act(Upload { selector, files, on }).await
            }
            Gesture::Drag { from, to } => {
                let (end, point) = match to {
                    Destination::Element(target, place) => {
                        let is_named = !target.name.is_empty() || target.text.is_some();
                        let is_spot = is_named && !is_container(target);
                        let terms = self.search.destination.clone().unwrap_or_default();
                        let own_terms = std::mem::replace(&mut self.search, *terms);
                        let end = self.find(target, if is_spot { Purpose::Use } else { Purpose::Contain }).await;
                        self.search = own_terms;
                        let end = end?;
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

/// Whether the element's text is that of the things in it, which change.
fn is_container(target: &Target) -> bool {
    target.name.is_empty() && target.text.as_ref().is_some_and(|text| text.ends_with('…')) || target.tag == "svg"
}
