//! Turning keys and chords such as `Control+a` into CDP key events, for the US keyboard layout.

use serde_json::{Value, json};
use tabtrace_schema::{Error, ErrorCode, Result, payload::Modifier};

use crate::cdp::protocol::input::{DispatchKeyEvent, KeyEventType};

/// Each key's name and Windows virtual key code.
#[rustfmt::skip]
const NAMED: &[(&str, u32)] = &[
    ("Backspace", 8), ("Tab", 9), ("Enter", 13), ("Shift", 16), ("Control", 17), ("Alt", 18), ("CapsLock", 20),
    ("Escape", 27), ("PageUp", 33), ("PageDown", 34), ("End", 35), ("Home", 36), ("ArrowLeft", 37), ("ArrowUp", 38),
    ("ArrowRight", 39), ("ArrowDown", 40), ("Insert", 45), ("Delete", 46), ("Meta", 91), ("ContextMenu", 93),
    ("F1", 112), ("F2", 113), ("F3", 114), ("F4", 115), ("F5", 116), ("F6", 117), ("F7", 118), ("F8", 119), ("F9", 120),
    ("F10", 121), ("F11", 122), ("F12", 123),
];
#[rustfmt::skip]
const ALIASES: &[(&str, &str)] = &[
    ("Ctrl", "Control"), ("Cmd", "Meta"), ("Command", "Meta"), ("Option", "Alt"), ("Return", "Enter"), ("Esc", "Escape"),
    ("Del", "Delete"), ("Up", "ArrowUp"), ("Down", "ArrowDown"), ("Left", "ArrowLeft"), ("Right", "ArrowRight"), ("Space", " "),
];
/// Each key's character, its character with Shift, its `KeyboardEvent.code` and its Windows virtual key code.
#[rustfmt::skip]
const PUNCTUATION: &[(char, char, &str, u32)] = &[
    (' ', ' ', "Space", 32), (';', ':', "Semicolon", 186), ('=', '+', "Equal", 187), (',', '<', "Comma", 188),
    ('-', '_', "Minus", 189), ('.', '>', "Period", 190), ('/', '?', "Slash", 191), ('`', '~', "Backquote", 192),
    ('[', '{', "BracketLeft", 219), ('\\', '|', "Backslash", 220), (']', '}', "BracketRight", 221), ('\'', '"', "Quote", 222),
];
const SHIFTED_DIGITS: &str = ")!@#$%^&*(";
/// On a Mac these shortcuts belong to the menu bar, which CDP's key events bypass. So the event names the command.
const MAC_COMMANDS: &[(&str, &str)] = &[("a", "selectAll"), ("c", "copy"), ("x", "cut"), ("v", "paste"), ("z", "undo")];

const ALT: u8 = 1;
const CONTROL: u8 = 2;
const META: u8 = 4;
const SHIFT: u8 = 8;

/// Returns the modifiers as CDP's bit field.
pub fn modifier_bits(modifiers: &[Modifier]) -> u8 {
    modifiers.iter().fold(0, |bits, modifier| bits | bit_of(&format!("{modifier:?}")))
}

fn modifiers_of(keys: &[Key]) -> u8 {
    keys.iter().fold(0, |bits, key| bits | bit_of(&key.name))
}

fn bit_of(name: &str) -> u8 {
    [("Alt", ALT), ("Control", CONTROL), ("Meta", META), ("Shift", SHIFT)]
        .iter()
        .find(|key| key.0 == name)
        .map_or(0, |key| key.1)
}

/// Keys that go down in order and come up in reverse.
#[derive(Debug, PartialEq)]
pub struct Chord(Vec<Key>);

#[derive(Debug, PartialEq)]
struct Key {
    name: String,
    code: String,
    virtual_code: u32,
    /// The character that the key types with Shift. `None` for a key that types no character.
    shifted: Option<char>,
}

impl Key {
    fn event(&self, r#type: KeyEventType, modifiers: u8) -> DispatchKeyEvent {
        DispatchKeyEvent {
            r#type,
            key: self.name.clone(),
            code: self.code.clone(),
            windows_virtual_key_code: self.virtual_code,
            modifiers,
            text: None,
            commands: None,
        }
    }

    fn typing(character: char) -> Self {
        let upper = character.to_ascii_uppercase();
        let digit = character.to_digit(10).map(|digit| digit as usize).or(SHIFTED_DIGITS.find(character));
        let mark = PUNCTUATION.iter().find(|(plain, shifted, ..)| [*plain, *shifted].contains(&character));
        let (code, virtual_code, shifted) = match (digit, mark) {
            (Some(digit), _) => (format!("Digit{digit}"), 48 + digit as u32, SHIFTED_DIGITS.chars().nth(digit)),
            (_, Some(&(_, shifted, code, virtual_code))) => (code.into(), virtual_code, Some(shifted)),
            _ if upper.is_ascii_uppercase() => (format!("Key{upper}"), upper.into(), Some(upper)),
            _ => (String::new(), 0, Some(character)),
        };
        Self { name: character.into(), code, virtual_code, shifted }
    }

    fn named(name: &str, is_mac: bool) -> Option<Self> {
        let alias = ALIASES.iter().find(|(alias, _)| alias.eq_ignore_ascii_case(name)).map(|(_, name)| *name);
        let name =
            if name == "ControlOrMeta" { ["Control", "Meta"][usize::from(is_mac)] } else { alias.unwrap_or(name) };
        if let Some(&(name, virtual_code)) = NAMED.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
            let code = if bit_of(name) == 0 { name.into() } else { format!("{name}Left") };
            return Some(Self { name: name.into(), code, virtual_code, shifted: None });
        }
        let character =
            name.strip_prefix("Key").map(str::to_lowercase).unwrap_or_else(|| name.trim_start_matches("Digit").into());
        character.parse().ok().map(Self::typing)
    }
}

impl Chord {
    /// Parses a chord such as `Enter`, `a` or `Control+Shift+k`.
    pub fn parse(chord: &str, is_mac: bool) -> Result<Self> {
        let head = chord.strip_suffix("++").or(chord.strip_suffix('+').filter(|head| head.is_empty()));
        let names =
            head.unwrap_or(chord).split('+').filter(|name| head.is_none() || !name.is_empty()).chain(head.map(|_| "+"));
        let unknown = || {
            Error::new(
                ErrorCode::InvalidInput,
                "That is no key. Write one such as Enter, ArrowDown, a or Control+a; give `text` to type words.",
            )
        };
        let mut keys: Vec<Key> =
            names.map(|name| Key::named(name, is_mac).ok_or_else(unknown)).collect::<Result<_>>()?;
        let held = modifiers_of(&keys);
        for key in keys.iter_mut().filter(|key| key.shifted.is_some() && held != 0) {
            // Users write Control+A when they mean Control+a.
            key.name = key.shifted.filter(|_| held & SHIFT != 0).map_or_else(|| key.name.to_lowercase(), String::from);
        }
        Ok(Self(keys))
    }

    pub fn typing(character: char) -> Self {
        let named = match character {
            '\n' | '\r' => Key::named("Enter", false),
            '\t' => Key::named("Tab", false),
            _ => None,
        };
        Self(vec![named.unwrap_or_else(|| Key::typing(character))])
    }

    /// True if the chord types a character, which may be part of a secret.
    pub fn types_character(&self) -> bool {
        modifiers_of(&self.0) & (CONTROL | META) == 0 && self.0.iter().any(|key| key.shifted.is_some())
    }

    pub fn pastes(&self) -> bool {
        let has = |name: &str| self.0.iter().any(|key| key.name.eq_ignore_ascii_case(name));
        (has("v") && modifiers_of(&self.0) & (CONTROL | META) != 0) || (has("Insert") && has("Shift"))
    }

    pub fn name(&self) -> String {
        self.0.iter().map(|key| if key.name == " " { "Space" } else { &key.name }).collect::<Vec<_>>().join("+")
    }

    /// Returns the events that press the keys and release them again.
    pub fn requests(&self, is_mac: bool) -> Vec<DispatchKeyEvent> {
        let downs = self.0.iter().enumerate().map(|(index, key)| {
            let held = modifiers_of(&self.0[..=index]);
            let text = if key.name == "Enter" { Some("\r") } else { key.shifted.map(|_| key.name.as_str()) };
            let text = text.filter(|_| held & !SHIFT == 0);
            let commands = MAC_COMMANDS.iter().filter(|(letter, _)| is_mac && held == META && *letter == key.name);
            DispatchKeyEvent {
                text: Some(text.unwrap_or_default().into()),
                commands: Some(commands.map(|(_, command)| *command).collect()),
                ..key.event(if text.is_some() { KeyEventType::KeyDown } else { KeyEventType::RawKeyDown }, held)
            }
        });
        let up = |(index, key): (usize, &Key)| key.event(KeyEventType::KeyUp, modifiers_of(&self.0[..index]));
        downs.chain(self.0.iter().enumerate().rev().map(up)).collect()
    }

    /// Returns the parameters of [`Self::requests`] as JSON, for the host's own CDP connection.
    pub fn events(&self, is_mac: bool) -> Vec<Value> {
        self.requests(is_mac).iter().map(|request| json!(request)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chord_is_read_as_people_write_it() {
        for (written, name, text) in [
            ("ctrl+A", "Control+a", ""),
            ("ControlOrMeta+KeyK", "Control+k", ""),
            ("Shift+1", "Shift+!", "!"),
            ("Control++", "Control++", ""),
            ("+", "+", "+"),
            ("enter", "Enter", "\r"),
            ("Space", "Space", " "),
            ("é", "é", "é"),
        ] {
            let chord = Chord::parse(written, false).unwrap();
            let events = chord.events(false);
            assert_eq!(
                (chord.name().as_str(), &events[events.len() / 2 - 1]["text"]),
                (name, &json!(text)),
                "{written}"
            );
        }
        assert!(["", "hello", "Control+"].iter().all(|written| Chord::parse(written, false).is_err()));
        assert_eq!(Chord::parse("ControlOrMeta+a", true).unwrap().events(true)[1]["commands"], json!(["selectAll"]));
    }
}
