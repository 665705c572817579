//! Good input, damaged at random, may be refused but never crashes anything. `TABTRACE_FUZZ` multiplies the rounds.

mod files;
mod logic;

use std::env;

use fastrand::Rng;
use serde_json::{Value, json};

/// What parsers and encoders give a meaning to, and characters whose case or bytes have another length.
const PIECES: &[&str] = &[
    "",
    " ",
    "\n",
    "\0",
    "\"",
    "'",
    "\\",
    "\\u",
    "%",
    "%E2%8",
    "&#x",
    "&amp;",
    "{{",
    "}}",
    "${",
    "</script>",
    "+",
    "=",
    "?",
    "#",
    ":",
    "/",
    "..",
    "@",
    "*",
    "-1",
    "0",
    "e9",
    "text=",
    "http://",
    "İ",
    "ß",
    "é",
    "😀",
    "\u{202e}",
    "[REDACTED]",
];

/// One generator for each round, so that a failure names the number that brings it back.
pub fn rounds(count: u64) -> impl Iterator<Item = Rng> {
    let factor = env::var("TABTRACE_FUZZ").map_or(1, |factor| factor.parse().unwrap());
    (0..count * factor).inspect(|round| eprint!("{round} ")).map(Rng::with_seed)
}

pub fn damaged_text(text: &str, random: &mut Rng) -> String {
    let mut chars: Vec<char> = text.chars().collect();
    for _ in 0..random.usize(1..4) {
        let from = random.usize(..=chars.len());
        let to = (from + [0, 1, 5, 500][random.usize(..4)]).min(chars.len());
        chars.splice(from..to, random.choice(PIECES).unwrap().chars());
    }
    chars.into_iter().collect()
}

/// Changes about one value in `odds`. It mostly keeps the type, since another is refused before any logic sees it.
pub fn damage(value: &mut Value, odds: u32, random: &mut Rng) {
    let is_hit = random.u32(..odds) == 0;
    match value {
        _ if is_hit && random.u8(..10) == 0 => {
            *value = [json!(null), json!([]), json!({}), json!("")][random.usize(..4)].take()
        }
        Value::Array(items) => {
            if is_hit && !items.is_empty() {
                let item = items.swap_remove(random.usize(..items.len()));
                items.extend(vec![item; random.usize(..3)]);
            }
            items.iter_mut().for_each(|item| damage(item, odds, random));
        }
        Value::Object(fields) => {
            fields.retain(|_, _| !is_hit || random.u8(..4) > 0);
            fields.values_mut().for_each(|field| damage(field, odds, random));
        }
        _ if !is_hit => {}
        Value::String(text) => *text = damaged_text(text, random),
        Value::Number(_) => *value = json!([0, 1, 2, 3, -1, 70_000, i64::from(i32::MAX)][random.usize(..7)]),
        Value::Bool(flag) => *flag = !*flag,
        Value::Null => *value = json!(0),
    }
}
