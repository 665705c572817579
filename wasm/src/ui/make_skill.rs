//! The popup's "Make a skill" button, for the recording that has just been saved.

use std::rc::Rc;

use serde::Deserialize;
use serde_json::json;
use wasm_bindgen_futures::spawn_local;

use super::{
    bridge::Bridge,
    dom::{self, element, set_attribute, set_text},
};
use crate::{bridge::PORT_NAME, popup::PopupView};

const SESSION: &str = "data-session";

#[derive(Deserialize)]
struct DistilledSkill {
    name: String,
    distiller: String,
    caveats: Vec<String>,
}

pub fn start() {
    let bridge = Bridge::new(PORT_NAME, drop);
    dom::on("make-skill", "click", move |_| {
        let (bridge, button, notice) = (Rc::clone(&bridge), element("make-skill"), element("made"));
        let input = json!({ "id": button.get_attribute(SESSION) });
        button.set_hidden(true);
        set_attribute(&notice, "data-state", "busy");
        set_text(&notice, "Making a skill. It goes on if you close this.");
        spawn_local(async move {
            let distilled = bridge.command::<DistilledSkill>("skill distill", input).await;
            button.set_hidden(distilled.is_ok());
            set_attribute(&notice, "data-state", if distilled.is_ok() { "made" } else { "failed" });
            set_text(&notice, &distilled.map_or_else(|error| error.message, in_words));
        });
    });
}

fn in_words(DistilledSkill { name, distiller, caveats }: DistilledSkill) -> String {
    format!("Made the skill {name}, by {distiller}. Run it from the side panel. {}", caveats.join(" "))
}

pub fn show(view: &PopupView) {
    let is_saved = |id: &&str| view.saved.as_ref().is_some_and(|path| path.contains(id));
    let id = view.recent.iter().map(|recording| &*recording.session_id).find(is_saved).unwrap_or_default();
    let button = element("make-skill");
    if button.get_attribute(SESSION).as_deref() != Some(id) {
        set_attribute(&button, SESSION, id);
        button.set_hidden(id.is_empty());
        set_text(&element("made"), "");
    }
}
