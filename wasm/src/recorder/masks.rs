//! Decides what pictures have to mask beside secret fields: whatever the redactor would replace in a page's text or in
//! its ordinary fields.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Recorder, documents::MessageContext};
use crate::{
    capture::NodeId,
    secrets::{Passage, Redactor, TextMask},
    sensor::{Order, PageText},
};

/// A document that needs more masks than this is masked as a whole.
const MAX_TEXTS: usize = 1000;
const MAX_TEXT_BYTES: usize = 256 * 1024;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Masks {
    /// Rises with each addition. A picture is kept only if the sensor was following this revision when it was taken.
    pub revision: u32,
    texts: Vec<TextMask>,
    fields: BTreeSet<NodeId>,
    is_whole: bool,
    #[serde(skip)]
    pub is_sent: bool,
}

impl Masks {
    pub fn is_empty(&self) -> bool {
        self.revision == 0
    }

    pub fn add_text(&mut self, mask: TextMask) {
        if self.is_whole || self.texts.contains(&mask) {
            return;
        }
        let bytes: usize = self.texts.iter().chain([&mask]).map(|mask| mask.text.len()).sum();
        if self.texts.len() == MAX_TEXTS || bytes > MAX_TEXT_BYTES {
            return self.mask_whole();
        }
        self.texts.push(mask);
        self.raise_revision();
    }

    pub fn set_field(&mut self, node: NodeId, is_masked: bool) {
        if is_masked && self.fields.insert(node) {
            self.raise_revision();
        } else if !is_masked && self.fields.remove(&node) {
            self.is_sent = false;
        }
    }

    fn mask_whole(&mut self) {
        if !self.is_whole {
            self.is_whole = true;
            self.texts.clear();
            self.raise_revision();
        }
    }

    fn raise_revision(&mut self) {
        self.revision += 1;
        self.is_sent = false;
    }

    /// The order for the sensor, unless it already has these masks.
    pub fn take_order(&mut self) -> Option<Order> {
        let is_due = !self.is_sent && !self.is_empty();
        self.is_sent = true;
        is_due.then(|| Order::Mask(self.clone()))
    }
}

impl Recorder {
    pub(super) fn text_shown(&mut self, at: MessageContext, text: PageText) {
        let passages: Vec<Passage> = text.passages.iter().map(|passage| Passage::new(passage)).collect();
        let announced: Vec<Vec<String>> = passages.iter().map(Passage::announced).collect();
        for value in announced.iter().flatten() {
            self.known.learn_shown(value);
        }
        let redactor = Redactor { known: &self.known, rules: &self.rules };
        let redact = |text: &str| redactor.shown(text, at.document, at.ts);
        let masks = &mut self.documents.entry(at.document.to_owned()).or_default().masks;
        for (passage, announced) in passages.iter().zip(&announced) {
            let reading = passage.read(&redact, announced, |line| !self.late.shown.has_line(at.document, line));
            for mask in reading.masks {
                masks.add_text(mask);
            }
            self.late.shown.add_text(at, text.since, &reading.unmasked);
        }
        if text.is_cut {
            masks.mask_whole();
        }
    }
}
