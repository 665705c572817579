//! All that a solution can do: read through `snapshot`, `find` and `text`, and act through the page commands.

use serde_json::{Value, json};

use crate::{
    driving::{Driven, ref_of},
    support::Reply,
};

pub struct Episode<'a> {
    driven: &'a Driven,
    pub instruction: String,
}

impl<'a> Episode<'a> {
    pub fn of(driven: &'a Driven) -> Self {
        let mut episode = Self { driven, instruction: String::new() };
        episode.instruction = episode.text("#query");
        episode
    }

    /// What the instruction has in its `n`th quotation marks, from 0.
    #[track_caller]
    pub fn quoted(&self, n: usize) -> &str {
        self.instruction.split('"').nth(2 * n + 1).unwrap()
    }

    /// The part of the instruction between two others. An empty `end` is the instruction's.
    #[track_caller]
    pub fn between(&self, start: &str, end: &str) -> &str {
        let rest = self.instruction.split_once(start).unwrap().1;
        if end.is_empty() { rest } else { rest.split_once(end).unwrap().0 }
    }

    pub fn says(&self, part: &str) -> bool {
        self.instruction.contains(part)
    }

    #[track_caller]
    pub fn snapshot(&self) -> String {
        self.driven.snapshot(&[("full", "true")])
    }

    /// The ref on the snapshot's first line that holds `part`.
    #[track_caller]
    pub fn first(&self, part: &str) -> String {
        ref_of(&self.snapshot(), part)
    }

    /// The refs on all of the snapshot's lines that hold `part`.
    #[track_caller]
    pub fn all(&self, part: &str) -> Vec<String> {
        let snapshot = self.snapshot();
        snapshot
            .lines()
            .filter(|line| line.contains(part) && line.contains("[ref="))
            .map(|line| ref_of(line, part))
            .collect()
    }

    /// The ref of the first element in the snapshot with this role and name.
    #[track_caller]
    pub fn named(&self, role: &str, name: &str) -> String {
        self.first(&format!("{role} \"{name}\""))
    }

    #[track_caller]
    pub fn find(&self, query: &[(&str, &str)]) -> Vec<Value> {
        self.driven.read("find", query)["elements"].as_array().unwrap().clone()
    }

    #[track_caller]
    pub fn text(&self, target: &str) -> String {
        self.driven.read("text", &[("selector", target)])["text"].as_str().unwrap().to_owned()
    }

    /// Whether the target is there now.
    #[track_caller]
    pub fn has(&self, target: &str) -> bool {
        let query = url::form_urlencoded::Serializer::new(String::new()).append_pair("selector", target).finish();
        let reply = Reply::to(self.driven.rest.request("GET", &format!("/text?timeout=0&{query}"))).json();
        assert!(reply["success"] == true || reply["code"] == "target_not_found", "{reply}");
        reply["success"] == true
    }

    #[track_caller]
    pub fn act(&self, command: &str, input: Value) {
        let commands = ["click", "type", "select", "check", "hover", "keyboard", "scroll", "drag", "wait"];
        assert!(commands.contains(&command), "a solution may not use {command}");
        self.driven.act(command, input);
    }

    #[track_caller]
    pub fn click(&self, target: &str) {
        self.act("click", json!({ "selector": target }));
    }

    #[track_caller]
    pub fn fill(&self, target: &str, text: &str) {
        self.act("type", json!({ "selector": target, "text": text }));
    }

    #[track_caller]
    pub fn press(&self, key: &str) {
        self.act("keyboard", json!({ "key": key }));
    }

    #[track_caller]
    pub fn submit(&self) {
        self.click(&self.named("button", "Submit"));
    }

    /// Types into the last field, and submits.
    #[track_caller]
    pub fn answer(&self, text: &str) {
        self.fill(self.all("- textbox").last().unwrap(), text);
        self.submit();
    }
}

/// The target whose whole text this is.
pub fn exactly(text: &str) -> String {
    format!("text=\"{text}\"")
}

/// The first whole number in a text, as in "the 3rd box".
#[track_caller]
pub fn number(text: &str) -> i32 {
    text.split(|c: char| !c.is_ascii_digit() && c != '-').find_map(|part| part.parse().ok()).unwrap()
}

/// The place from 0 that a text's "1st" or "4th" means.
#[track_caller]
pub fn place(text: &str) -> usize {
    usize::try_from(number(text) - 1).unwrap()
}
