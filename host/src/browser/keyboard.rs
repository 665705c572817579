//! Real keyboard input.

use serde::Serialize;
use serde_json::json;

use super::Page;
use crate::error::{Error, ErrorCode, Result};

/// The keys that are held down, as the protocol's bit field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Modifiers(u8);

impl Modifiers {
    pub const NONE: Self = Self(0);
    pub const ALT: Self = Self(1);
    pub const CONTROL: Self = Self(2);
    pub const META: Self = Self(4);
    pub const SHIFT: Self = Self(8);

    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// Name, virtual key code, and the text that it types.
const NAMED_KEYS: [(&str, u32, &str); 18] = [
    ("Backspace", 8, ""),
    ("Tab", 9, ""),
    ("Enter", 13, "\r"),
    ("Shift", 16, ""),
    ("Control", 17, ""),
    ("Alt", 18, ""),
    ("Escape", 27, ""),
    ("PageUp", 33, ""),
    ("PageDown", 34, ""),
    ("End", 35, ""),
    ("Home", 36, ""),
    ("ArrowLeft", 37, ""),
    ("ArrowUp", 38, ""),
    ("ArrowRight", 39, ""),
    ("ArrowDown", 40, ""),
    ("Delete", 46, ""),
    ("Meta", 91, ""),
    ("F2", 113, ""),
];

#[derive(Debug, PartialEq)]
struct Key {
    name: String,
    code: String,
    number: u32,
    text: String,
}

impl Key {
    fn typing(character: char) -> Self {
        let upper = character.to_ascii_uppercase();
        let (code, number) = match upper {
            'A'..='Z' => (format!("Key{upper}"), upper.into()),
            '0'..='9' => (format!("Digit{upper}"), upper.into()),
            ' ' => ("Space".into(), upper.into()),
            _ => (String::new(), 0),
        };
        Self { name: character.into(), code, number, text: character.into() }
    }

    fn named(name: &str) -> Result<Self> {
        if let Some(&(name, number, text)) = NAMED_KEYS.iter().find(|key| key.0 == name) {
            let mut key = Self { name: name.into(), code: name.into(), number, text: text.into() };
            if key.modifier() != Modifiers::NONE {
                key.code += "Left";
            }
            return Ok(key);
        }
        let character = if name == "Space" { Ok(' ') } else { name.parse() };
        character.map(Self::typing).map_err(|_| Error::new(ErrorCode::InvalidInput, format!("{name} is not a key")))
    }

    fn modifier(&self) -> Modifiers {
        match self.name.as_str() {
            "Alt" => Modifiers::ALT,
            "Control" => Modifiers::CONTROL,
            "Meta" => Modifiers::META,
            "Shift" => Modifiers::SHIFT,
            _ => Modifiers::NONE,
        }
    }
}

impl Page {
    /// Types into whatever has the focus, one key at a time.
    pub async fn type_text(&self, text: &str) -> Result<()> {
        for character in text.chars() {
            let key = if character == '\n' { Key::named("Enter")? } else { Key::typing(character) };
            self.press_together(&[key]).await?;
        }
        Ok(())
    }

    /// Presses a key, such as `Enter`, or a chord, such as `Control+a`.
    pub async fn press(&self, chord: &str) -> Result<()> {
        self.press_together(&chord.split('+').map(Key::named).collect::<Result<Vec<_>>>()?).await
    }

    async fn press_together(&self, keys: &[Key]) -> Result<()> {
        let held = |keys: &[Key]| keys.iter().fold(Modifiers::NONE, |held, key| held.and(key.modifier()));
        for (index, key) in keys.iter().enumerate() {
            let modifiers = held(&keys[..=index]);
            let types = !key.text.is_empty() && modifiers.and(Modifiers::SHIFT) == Modifiers::SHIFT;
            let (kind, text) = if types { ("keyDown", key.text.as_str()) } else { ("rawKeyDown", "") };
            self.key_event(kind, key, text, modifiers).await?;
        }
        for (index, key) in keys.iter().enumerate().rev() {
            self.key_event("keyUp", key, "", held(&keys[..index])).await?;
        }
        Ok(())
    }

    async fn key_event(&self, kind: &str, key: &Key, text: &str, modifiers: Modifiers) -> Result<()> {
        let event = json!({
            "type": kind, "key": key.name, "code": key.code, "windowsVirtualKeyCode": key.number,
            "text": text, "modifiers": modifiers,
        });
        self.input("Input.dispatchKeyEvent", event).await
    }
}
