//! The review before a skill is made: each step with its picture and its values, and the choice of a loop.

use std::rc::Rc;

use serde::Deserialize;
use serde_json::{Value, json};
use tabtrace_schema::{Result, Screenshot, wire::DaemonRequest};
use wasm_bindgen_futures::spawn_local;
use web_sys::{Element, HtmlElement, HtmlInputElement};

use super::review_values::{self, ReviewValue, ValueRow};
use crate::{
    bridge::Bridge,
    dom::{self, append, element, set_attribute, set_sentence, set_text, within},
    picture_crop, wording,
};

#[derive(Deserialize)]
struct Review {
    session_id: String,
    task: String,
    steps: Vec<ReviewStep>,
    #[serde(default, rename = "loop")]
    row_loop: Option<ReviewLoop>,
}

#[derive(Deserialize)]
struct ReviewLoop {
    row_count: u64,
    filters: Vec<RowFilter>,
    steps: Vec<ReviewStep>,
}

#[derive(Deserialize)]
struct RowFilter {
    column: String,
    value: String,
}

#[derive(Deserialize)]
struct ReviewStep {
    words: String,
    screenshot: Option<Screenshot>,
    values: Vec<ReviewValue>,
    #[serde(default)]
    repeat: Option<String>,
}

#[derive(Deserialize)]
struct MadeSkill {
    name: String,
    caveats: Vec<String>,
}

pub fn open(bridge: Rc<Bridge>, id: String) {
    dom::document().set_title("Make a skill · Tabtrace");
    element("review").set_hidden(false);
    spawn_local(async move {
        match bridge.command("skill review", json!({ "id": id })).await {
            Ok(review) => show(bridge, review).await,
            Err(error) => set_sentence(&element("review-problem"), &format!("This cannot become a skill: {error}.")),
        }
    });
}

async fn show(bridge: Rc<Bridge>, Review { session_id, task, steps, row_loop }: Review) {
    dom::set_task(&element("review-task"), &task);
    let mut pictures = Vec::new();
    let straight = append_steps("review-steps", steps, &mut pictures);
    let (looped, filters) = match row_loop {
        Some(ReviewLoop { row_count, filters, steps }) => {
            offer_loop(row_count, &filters);
            (append_steps("loop-steps", steps, &mut pictures), filters)
        }
        None => Default::default(),
    };
    let choices = Rc::new(Choices { straight, looped });
    choices.show();
    let changed = Rc::clone(&choices);
    dom::on("review-form", "input", move |_| changed.show());
    dom::on("where-column", "input", move |_| {
        let known = filters.iter().find(|filter| filter.column == field("where-column").value());
        known.into_iter().for_each(|filter| field("where-value").set_value(&filter.value));
    });
    let (sender, id) = (Rc::clone(&bridge), session_id.clone());
    dom::on("review-form", "submit", move |event| {
        event.prevent_default();
        spawn_local(make_skill(Rc::clone(&sender), choices.to_input(&id)));
    });
    element("review-form").set_hidden(false);
    // The loop's steps come last, and are the ones that are shown first.
    pictures.sort_by_key(|(frame, _)| !matches!(frame.closest("#looped"), Ok(Some(_))));
    for (frame, screenshot) in pictures {
        let request = DaemonRequest::Picture { session_id: session_id.clone(), file: screenshot.file.clone() };
        if let Ok(jpeg) = bridge.call::<String>(request).await {
            show_picture(&frame, &screenshot, &jpeg);
        }
    }
}

fn field(id: &str) -> HtmlInputElement {
    dom::by_id(id)
}

fn append_steps(list: &str, steps: Vec<ReviewStep>, pictures: &mut Vec<(HtmlElement, Screenshot)>) -> Vec<ValueRow> {
    let (mut rows, mut previous) = (Vec::new(), None);
    for ReviewStep { words, screenshot, values, repeat } in steps {
        let step = dom::append_template(&element(list), "review-step");
        set_text(&within(&step, ".words"), &words);
        if let Some(repeat) = &repeat {
            set_attribute(&step, "data-repeat", repeat);
            set_text(
                &within(&step, ".part"),
                if previous.as_ref() == Some(repeat) { "" } else { wording::loop_part(repeat) },
            );
        }
        previous = repeat;
        rows.extend(values.into_iter().map(|value| ValueRow::append(&within(&step, ".values"), value)));
        pictures.extend(screenshot.map(|screenshot| (within(&step, "svg"), screenshot)));
    }
    rows
}

fn offer_loop(row_count: u64, filters: &[RowFilter]) {
    set_text(&element("loop-legend"), &format!("You did the same steps for {}.", wording::counted(row_count, "row")));
    filters.iter().for_each(|filter| set_text(&append(&element("where-columns"), "option"), &filter.column));
    if let Some(RowFilter { column, value }) = filters.first() {
        field("where-column").set_value(column);
        field("where-value").set_value(value);
    }
    element("loop-choice").set_hidden(false);
}

/// The values of the steps as they were recorded, and of the steps with a loop if they can have one.
struct Choices {
    straight: Vec<ValueRow>,
    looped: Vec<ValueRow>,
}

impl Choices {
    fn has_loop(&self) -> bool {
        !self.looped.is_empty() && !field("loop-none").checked()
    }

    fn has_filter(&self) -> bool {
        self.has_loop() && field("loop-where").checked()
    }

    fn shown_values(&self) -> &[ValueRow] {
        if self.has_loop() { &self.looped } else { &self.straight }
    }

    fn show(&self) {
        // A field that is hidden has to be disabled too, or it could keep the form from being sent.
        for (id, is_shown) in [("straight", !self.has_loop()), ("looped", self.has_loop())] {
            element(id).set_hidden(!is_shown);
            dom::set_disabled(id, !is_shown);
        }
        ["where-column", "where-value"].into_iter().for_each(|id| dom::set_disabled(id, !self.has_filter()));
        self.looped.iter().for_each(|row| row.show_if_rows_are_named(!self.has_filter()));
        let asked = match review_values::check_names(self.shown_values()) + u64::from(self.has_filter()) {
            0 => "Every run does exactly what you did.".into(),
            count => format!("Each run asks for {}.", wording::counted(count, "value")),
        };
        set_text(&element("review-state"), &asked);
    }

    fn to_input(&self, id: &str) -> Value {
        let params: Vec<_> = self.shown_values().iter().filter_map(ValueRow::to_param).collect();
        let filter =
            json!({ "column": field("where-column").value().trim(), "value": field("where-value").value().trim() });
        json!({ "id": id, "params": params, "no_loop": !self.has_loop(), "where": self.has_filter().then_some(filter) })
    }
}

async fn make_skill(bridge: Rc<Bridge>, input: Value) {
    dom::set_disabled("make", true);
    set_text(&element("review-state"), "Making the skill…");
    let made: Result<MadeSkill> = bridge.command("skill distill", input).await;
    dom::set_disabled("make", false);
    set_text(&element("review-state"), "");
    let MadeSkill { name, caveats } = match made {
        Ok(made) => made,
        Err(error) => return set_sentence(&element("make-problem"), &format!("No skill was made: {error}.")),
    };
    set_text(&element("made-name"), &name);
    caveats.iter().for_each(|caveat| set_sentence(&append(&element("caveats"), "li"), caveat));
    crate::panel_opener::offer("open-panel", "review-problem", || {}).await;
    element("review-form").set_hidden(true);
    element("made").set_hidden(false);
    dom::focus(&element("open-panel"));
}

fn show_picture(frame: &Element, screenshot: &Screenshot, jpeg: &str) {
    let set = |selector: &str, values: &[(&str, String)]| {
        values.iter().for_each(|(name, value)| set_attribute(&within(frame, selector), name, value));
    };
    set_attribute(
        frame,
        "viewBox",
        &picture_crop::around_target(screenshot).map(|number| number.to_string()).join(" "),
    );
    let size = [("width", screenshot.width.to_string()), ("height", screenshot.height.to_string())];
    set("image", &size);
    set("image", &[("href", format!("data:image/jpeg;base64,{jpeg}"))]);
    if let Some(area) = screenshot.target_box {
        set("rect", &[("x", area.x.to_string()), ("y", area.y.to_string())]);
        set("rect", &[("width", area.width.to_string()), ("height", area.height.to_string())]);
    }
}
