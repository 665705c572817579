//! The review before a skill is made: each step with its picture, and each value to keep fixed or to name.

use std::rc::Rc;

use serde::Deserialize;
use serde_json::{Value, json};
use tabtrace_schema::{Result, Screenshot, wire::DaemonRequest};
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::spawn_local;
use web_sys::{Element, HtmlInputElement};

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
}

#[derive(Deserialize)]
struct ReviewStep {
    words: String,
    screenshot: Option<Screenshot>,
    values: Vec<ReviewValue>,
}

#[derive(Deserialize)]
struct ReviewValue {
    step: usize,
    value: String,
    name: String,
    varies: bool,
}

#[derive(Deserialize)]
struct MadeSkill {
    name: String,
    caveats: Vec<String>,
}

/// A value with its two controls.
struct ValueRow {
    value: ReviewValue,
    varies: HtmlInputElement,
    name: HtmlInputElement,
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

async fn show(bridge: Rc<Bridge>, Review { session_id, task, steps }: Review) {
    dom::set_task(&element("review-task"), &task);
    let (mut rows, mut pictures) = (Vec::new(), Vec::new());
    for ReviewStep { words, screenshot, values } in steps {
        let step = dom::append_template(&element("review-steps"), "review-step");
        set_text(&within(&step, ".words"), &words);
        rows.extend(values.into_iter().map(|value| append_value(&within(&step, ".values"), value)));
        pictures.extend(screenshot.map(|screenshot| (within(&step, "svg"), screenshot)));
    }
    let rows = Rc::new(rows);
    show_choices(&rows);
    let changed = Rc::clone(&rows);
    dom::on("review-form", "input", move |_| show_choices(&changed));
    let (sender, id) = (Rc::clone(&bridge), session_id.clone());
    dom::on("review-form", "submit", move |event| {
        event.prevent_default();
        spawn_local(make_skill(Rc::clone(&sender), json!({ "id": id, "params": varying(&rows) })));
    });
    element("review-form").set_hidden(false);
    for (frame, screenshot) in pictures {
        let request = DaemonRequest::Picture { session_id: session_id.clone(), file: screenshot.file.clone() };
        if let Ok(jpeg) = bridge.call::<String>(request).await {
            show_picture(&frame, &screenshot, &jpeg);
        }
    }
}

fn append_value(list: &Element, value: ReviewValue) -> ValueRow {
    let row = dom::append_template(list, "review-value");
    let [varies, name] =
        ["[type=checkbox]", "[type=text]"].map(|kind| within(&row, kind).unchecked_into::<HtmlInputElement>());
    set_text(&within(&row, "q"), &value.value);
    within(&row, "q").set_title(&value.value);
    varies.set_checked(value.varies);
    name.set_value(&value.name.replace('_', " "));
    set_attribute(&name, "aria-label", &format!("Name for {}", value.value));
    ValueRow { value, varies, name }
}

fn name_of(row: &ValueRow) -> String {
    row.name.value().split_whitespace().collect::<Vec<_>>().join("_")
}

/// Enables the name of each value that varies, and refuses a name that two of them have.
fn show_choices(rows: &[ValueRow]) {
    let mut names: Vec<String> = Vec::new();
    for row in rows {
        let name = name_of(row).to_lowercase();
        row.name.set_disabled(!row.varies.checked());
        row.name.set_custom_validity(if names.contains(&name) { "Another value has this name." } else { "" });
        names.extend(row.varies.checked().then_some(name));
    }
    let asked = match names.len() {
        0 => "Every run does exactly what you did.".into(),
        count => format!("Each run asks for {}.", wording::counted(count as u64, "value")),
    };
    set_text(&element("review-state"), &asked);
}

fn varying(rows: &[ValueRow]) -> Vec<Value> {
    let ticked = rows.iter().filter(|row| row.varies.checked());
    ticked.map(|row| json!({ "name": name_of(row), "value": row.value.value, "step": row.value.step })).collect()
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
