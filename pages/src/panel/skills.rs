//! The side panel's skills: choosing one, filling in its form, approving it, and saving a repair that a run made.

use std::{cell::RefCell, rc::Rc};

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tabtrace_schema::{
    Result,
    run::{Need, Progress},
    wire::DaemonRequest,
};
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::spawn_local;
use web_sys::{Element, HtmlInputElement, HtmlSelectElement, HtmlTextAreaElement};

use super::{show_outcome, start_once};
use crate::{
    bridge::Bridge,
    dom::{self, append, element, set_attribute, set_text, within},
    wording,
};

#[derive(Deserialize)]
struct ListReply {
    skills: Vec<Skill>,
}

#[derive(Clone, Deserialize)]
struct Skill {
    name: String,
    description: String,
    params: Vec<Param>,
    login_params: Vec<String>,
    origins: Vec<String>,
    steps: Vec<Step>,
    approved: bool,
    hash: String,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Param {
    name: String,
    description: String,
    example: Option<String>,
    secret: bool,
    kind: String,
    options: Vec<String>,
    default: Option<String>,
    optional: bool,
    list: bool,
}

#[derive(Clone, Deserialize)]
struct Step {
    intent: String,
    risk: Option<Need>,
    #[serde(default)]
    repeat: Option<String>,
    #[serde(default)]
    condition: Option<String>,
}

pub struct Skills {
    bridge: Rc<Bridge>,
    all: RefCell<Vec<Skill>>,
    /// The skill whose form is shown, in the version that the user sees.
    shown: RefCell<Option<Skill>>,
    /// The id of the run whose repair is on offer.
    repaired_run: RefCell<String>,
}

impl Skills {
    pub fn start(bridge: Rc<Bridge>) -> Rc<Self> {
        let (all, shown, repaired_run) = Default::default();
        let skills = Rc::new(Self { bridge, all, shown, repaired_run });
        skills.on("skill", "change", async |skills| {
            skills.draw();
            Ok(())
        });
        skills.on("skill-form", "submit", Self::run);
        skills.on("trust", "change", Self::approve);
        skills.on("save-repair", "click", Self::save_repair);
        // Refresh on focus, since a skill may have been made or edited elsewhere.
        let own = Rc::clone(&skills);
        dom::on_window("focus", move |_| own.refresh());
        skills
    }

    fn on(self: &Rc<Self>, id: &str, event: &str, act: impl AsyncFn(&Self) -> Result<()> + Copy + 'static) {
        let skills = Rc::clone(self);
        dom::on(id, event, move |event| {
            event.prevent_default();
            let skills = Rc::clone(&skills);
            spawn_local(async move { show_outcome(act(&skills).await) });
        });
    }

    pub fn refresh(self: &Rc<Self>) {
        let skills = Rc::clone(self);
        spawn_local(async move { drop(skills.load().await) });
    }

    async fn load(&self) -> Result<()> {
        let ListReply { skills } = self.bridge.command("skill list", json!({})).await?;
        let names = |skills: &[Skill]| skills.iter().map(|skill| skill.name.clone()).collect::<Vec<_>>();
        let (before, now) = (names(&self.all.borrow()), names(&skills));
        self.all.replace(skills);
        if before != now {
            let list = dom::by_id::<HtmlSelectElement>("skill");
            let chosen = Some(list.value()).filter(|name| now.contains(name)).unwrap_or_default();
            element("skills").set_text_content(None);
            now.iter().for_each(|name| set_text(&append(&element("skills"), "option"), name));
            list.set_value(&chosen);
            list.set_hidden(now.is_empty());
        }
        self.draw();
        Ok(())
    }

    fn draw(&self) {
        let name = dom::by_id::<HtmlSelectElement>("skill").value();
        let skill = self.all.borrow().iter().find(|skill| skill.name == name).cloned();
        element("start").set_hidden(skill.is_some());
        element("skill-form").set_hidden(skill.is_none());
        let before = self.shown.replace(skill.clone());
        let Some(skill) = skill else { return };
        set_text(&element("about"), &skill.description);
        set_text(&element("origins"), &format!("It works at {}.", skill.origins.join(", ")));
        element("intents").set_text_content(None);
        for Step { intent, risk, repeat, condition } in &skill.steps {
            let row = append(&element("intents"), "li");
            append_intent(&row, intent);
            let when: Vec<_> =
                repeat.iter().map(|it| wording::loop_part(it).to_lowercase()).chain(condition.clone()).collect();
            if !when.is_empty() {
                append_intent(&append(&row, "small"), &format!(" ({})", when.join(", ")));
            }
            if let Some(need) = risk {
                set_text(&append(&row, "em"), &format!("Looks like {}", need.in_words()));
            }
        }
        dom::by_id::<HtmlInputElement>("trust").set_checked(skill.approved);
        // Rebuild the fields only if they changed, so that entered values are kept.
        if before.is_none_or(|before| (&before.name, &before.params) != (&skill.name, &skill.params)) {
            ["params", "login-params"].into_iter().for_each(|id| element(id).set_text_content(None));
            for param in skill.fields() {
                let is_login = skill.login_params.contains(&param.name);
                append_field(&element(if is_login { "login-params" } else { "params" }), param, is_login);
            }
            element("login").set_hidden(skill.login_params.is_empty());
        }
    }

    async fn run(&self) -> Result<()> {
        let Some(skill) = self.shown.borrow().clone() else { return Ok(()) };
        let (mut params, mut secrets) = (Map::new(), Map::new());
        for param in skill.fields() {
            // The line break at the end makes one line a list too, in which a semicolon separates nothing.
            let value = if param.list { list_field(param).value() + "\n" } else { field(param).value() };
            if !value.is_empty() || !(param.secret || skill.login_params.contains(&param.name)) {
                if param.secret { &mut secrets } else { &mut params }.insert(param.name.clone(), value.into());
            }
        }
        let input = json!({ "skill": skill.name, "params": params, "secrets": secrets, "signed_in": true });
        let start = DaemonRequest::Command { command: "skill start".into(), input };
        // The form shows these origins, so submitting it grants them. The run still asks before it leaves the first
        // one.
        start_once("run-skill", self.bridge.call_granting(start, skill.origins.clone())).await?;
        skill.fields().filter(|param| param.secret).for_each(|param| field(param).set_value(""));
        Ok(())
    }

    async fn approve(&self) -> Result<()> {
        let Some(Skill { name, hash, .. }) = self.shown.borrow().clone() else { return Ok(()) };
        let revoke = !dom::by_id::<HtmlInputElement>("trust").checked();
        let input = json!({ "skill": name, "hash": (!revoke).then_some(hash), "revoke": revoke });
        let outcome = self.bridge.command::<Value>("skill approve", input).await;
        self.load().await.and(outcome).map(drop)
    }

    /// Offers the repair of a run that has just ended, if it has one.
    pub fn follow(self: &Rc<Self>, run: Option<&Progress>) {
        let is_repaired = |run: &&Progress| run.model.is_some() && run.result.as_ref().is_some_and(|end| end.success);
        let id = run.filter(is_repaired).map(|run| run.session_id.clone()).unwrap_or_default();
        if self.repaired_run.replace(id.clone()) == id {
            return;
        }
        element("repair").set_hidden(true);
        let skills = Rc::clone(self);
        spawn_local(async move {
            if !id.is_empty()
                && let Ok(repair) = skills.bridge.command::<Value>("skill repair", json!({ "id": id })).await
                && *skills.repaired_run.borrow() == id
            {
                show_repair(repair["diff"].as_str().unwrap_or_default());
            }
        });
    }

    async fn save_repair(&self) -> Result<()> {
        let input = json!({ "id": *self.repaired_run.borrow(), "save": true });
        self.bridge.command::<Value>("skill repair", input).await?;
        element("save-repair").set_hidden(true);
        set_text(&element("repair-state"), "Saved. The next run needs no model for this step.");
        self.load().await
    }
}

impl Skill {
    /// The parameters that get a field. A one-time code has none, since the user enters it in the page when asked.
    fn fields(&self) -> impl Iterator<Item = &Param> {
        self.params.iter().filter(|param| param.kind != "code")
    }
}

fn field(param: &Param) -> HtmlInputElement {
    dom::by_id(&format!("param-{}", param.name))
}

fn list_field(param: &Param) -> HtmlTextAreaElement {
    dom::by_id(&format!("param-{}", param.name))
}

/// Shows each `{{name}}` as the name of its field.
fn append_intent(row: &Element, intent: &str) {
    for (part, tag) in intent.split("{{").flat_map(|part| part.splitn(2, "}}")).zip(["span", "var"].into_iter().cycle())
    {
        set_text(&append(row, tag), &if tag == "var" { part.replace('_', " ") } else { part.into() });
    }
}

fn append_field(parent: &Element, param: &Param, is_login: bool) {
    let label = append(parent, "label");
    set_text(&append(&label, "span"), &param.name.replace('_', " "));
    let hints = [param.list.then_some("One on each line"), param.optional.then_some("Optional")];
    let hint = hints.into_iter().flatten().collect::<Vec<_>>().join(" · ");
    if !hint.is_empty() {
        let aside = append(&within(&label, "span"), "span");
        aside.set_class_name("aside");
        set_text(&aside, &hint);
    }
    if param.list {
        return append_list_field(&label, param);
    }
    let input: HtmlInputElement = append(&label, "input").unchecked_into();
    input.set_id(&format!("param-{}", param.name));
    input.set_name(&param.name);
    input.set_type(match param.kind.as_str() {
        _ if param.secret => "password",
        "date" => "date",
        _ => "text",
    });
    input.set_required(!is_login && !param.optional && param.default.is_none());
    input.set_autocomplete("off");
    input.set_title(&param.description);
    input.set_placeholder(&param.example.as_ref().map(|example| format!("Such as {example}")).unwrap_or_default());
    input.set_value(param.default.as_deref().unwrap_or_default());
    if !param.options.is_empty() {
        let list = append(parent, "datalist");
        list.set_id(&format!("options-{}", param.name));
        param.options.iter().for_each(|option| set_text(&append(&list, "option"), option));
        set_attribute(&input, "list", &list.id());
    }
}

fn append_list_field(label: &Element, param: &Param) {
    let lines = |list: &Option<String>| {
        let list = list.as_deref().unwrap_or_default();
        if list.contains('\n') { list.trim_end().to_owned() } else { list.replace("; ", "\n") }
    };
    let area: HtmlTextAreaElement = append(label, "textarea").unchecked_into();
    area.set_id(&format!("param-{}", param.name));
    area.set_name(&param.name);
    area.set_rows(4);
    area.set_required(!param.optional && param.default.is_none());
    area.set_title(&param.description);
    area.set_placeholder(&lines(&param.example));
    area.set_value(&lines(&param.default));
}

fn show_repair(diff: &str) {
    let view = element("diff");
    view.set_text_content(None);
    for line in diff.lines().skip(2).filter(|line| !line.starts_with('@')) {
        let (mark, text) = line.split_at_checked(1).unwrap_or((" ", line));
        let tag = match mark {
            "+" => "ins",
            "-" => "del",
            _ => continue,
        };
        set_text(&append(&view, tag), &format!("{mark} {}", text.trim_start()));
    }
    set_text(&element("repair-state"), "The agent had to step in. This is what it would change in the skill.");
    ["repair", "save-repair"].into_iter().for_each(|id| element(id).set_hidden(false));
    element("log").set_scroll_top(element("log").scroll_height());
}
