//! Sends trusted keyboard input through CDP, for the demo and the tests.

use serde::Serialize;
use tabtrace_wasm::driver::Chord;

use super::Page;
use crate::base::error::Result;

const IS_MAC: bool = cfg!(target_os = "macos");

/// The modifier keys that are held down, as CDP's bit field.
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

impl Page {
    /// Types into whatever has the focus, one key at a time.
    pub async fn type_text(&self, text: &str) -> Result<()> {
        for character in text.chars() {
            self.press_chord(&Chord::typing(character)).await?;
        }
        Ok(())
    }

    /// Presses a key, such as `Enter`, or a chord, such as `Control+a`.
    pub async fn press(&self, chord: &str) -> Result<()> {
        self.press_chord(&Chord::parse(chord, IS_MAC)?).await
    }

    async fn press_chord(&self, chord: &Chord) -> Result<()> {
        for event in chord.events(IS_MAC) {
            self.input("Input.dispatchKeyEvent", event).await?;
        }
        Ok(())
    }
}
