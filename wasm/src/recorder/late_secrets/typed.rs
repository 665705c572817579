//! Keeps what was typed into ordinary fields, and when. It may turn out to be a secret, or a prefix of one.

use std::collections::{HashMap, VecDeque};

use serde::{Deserialize, Serialize};

use crate::{
    capture::NodeId,
    recorder::{DocumentId, TabId, documents::MessageContext},
};

/// The recorder is persisted after each input, so these limits are small.
const MAX_INSERTIONS: usize = 100;
const MAX_INSERTION_BYTES: usize = 400;
/// How much of the preceding text an insertion includes, normally and when it continues another insertion.
const LEAD_BYTES: usize = 12;
const CARRIED_BYTES: usize = 100;
const PROGRESS_STEP_MS: i64 = 500;

#[derive(Default, Serialize, Deserialize)]
pub struct TypedText {
    insertions: VecDeque<Insertion>,
    #[serde(skip)]
    values: HashMap<(DocumentId, NodeId), String>,
}

/// Text that was entered at one place in a field, with no deletion in between.
#[derive(Serialize, Deserialize)]
pub struct Insertion {
    pub document: DocumentId,
    pub tab: TabId,
    pub node: NodeId,
    pub selector: Option<String>,
    /// The inserted text, after some of the text that preceded it.
    pub text: String,
    /// Pairs of a length and the time from which `text` was longer than that.
    progress: Vec<(usize, i64)>,
    pub last_edit: i64,
    /// When the field was emptied, typed over or left behind.
    pub until: Option<i64>,
    pub was_wiped: bool,
    /// The time from which the field was masked in pictures.
    pub masked: Option<i64>,
    /// The offset in the field at which a next character would continue this insertion.
    end: Option<usize>,
}

impl Insertion {
    /// When the byte at `offset` was entered, at the earliest.
    pub fn entered(&self, offset: usize) -> i64 {
        let reached = self.progress.iter().rfind(|(length, _)| *length <= offset).or(self.progress.first());
        reached.map_or(self.last_edit, |(_, ts)| *ts)
    }
}

impl TypedText {
    /// Notes the field's new `value`. Returns the insertion that was evicted to make room, if any.
    pub fn edited(
        &mut self,
        at: MessageContext,
        node: NodeId,
        selector: Option<String>,
        value: &str,
    ) -> Option<Insertion> {
        let previous = self.values.insert((at.document.to_owned(), node), value.to_owned()).unwrap_or_default();
        let same = |(a, b): &(u8, u8)| a == b;
        let start = value.floor_char_boundary(previous.bytes().zip(value.bytes()).take_while(same).count());
        let kept = previous.bytes().skip(start).rev().zip(value.bytes().skip(start).rev()).take_while(same).count();
        let end = value.ceil_char_boundary(value.len() - kept);
        let has_deleted = start + kept < previous.len();
        let is_wiped = has_deleted && start + kept <= 1;

        let mut own =
            self.insertions.iter_mut().filter(|own| own.node == node && own.document == at.document).peekable();
        let mut carried = LEAD_BYTES;
        while let Some(insertion) = own.next() {
            if is_wiped && insertion.until.is_none() {
                insertion.until = Some(at.ts);
                insertion.was_wiped = true;
            }
            let goes_on = own.peek().is_none() && insertion.end == Some(start) && !has_deleted;
            if goes_on && insertion.text.len() + end - start <= MAX_INSERTION_BYTES {
                if insertion.progress.last().is_none_or(|(_, ts)| at.ts - ts >= PROGRESS_STEP_MS) {
                    insertion.progress.push((insertion.text.len(), at.ts));
                }
                insertion.text += &value[start..end];
                insertion.end = Some(end);
                insertion.last_edit = at.ts;
                return None;
            }
            if insertion.end.take().is_some() && !is_wiped {
                carried = CARRIED_BYTES;
            }
        }
        if start == end && !(has_deleted && start > 0) {
            return None;
        }
        let from = value.floor_char_boundary(start.saturating_sub(if start == end { CARRIED_BYTES } else { carried }));
        // The preceding text that is included was entered as early as the insertion before this one.
        let is_same_text = |own: &&Insertion| own.node == node && own.document == at.document && own.until.is_none();
        let earlier = self.insertions.iter().rfind(is_same_text).filter(|_| from < start);
        let mut progress: Vec<_> =
            earlier.map(|own| (0, own.entered(own.text.len().saturating_sub(CARRIED_BYTES)))).into_iter().collect();
        progress.push((start - from, at.ts));
        let text = value[from..end.min(value.floor_char_boundary(from + 10 * MAX_INSERTION_BYTES))].to_owned();
        // Each key in a run of deletions would otherwise leave an insertion behind.
        self.insertions.pop_back_if(|last| {
            last.node == node
                && last.document == at.document
                && last.progress.last().is_some_and(|(length, _)| *length == last.text.len())
        });
        self.insertions.push_back(Insertion {
            document: at.document.to_owned(),
            tab: at.tab,
            node,
            selector,
            text,
            progress,
            last_edit: at.ts,
            until: None,
            was_wiped: false,
            masked: None,
            end: Some(end),
        });
        (self.insertions.len() > MAX_INSERTIONS).then(|| self.insertions.pop_front()).flatten()
    }

    /// Notes a value that was set with no edit.
    pub fn found(&mut self, at: MessageContext, node: NodeId, value: &str) {
        let Some(known) = self.values.get_mut(&(at.document.to_owned(), node)) else { return };
        value.clone_into(known);
        // The page has emptied the field, as a chat does after sending.
        let own = self.insertions.iter_mut().filter(|own| own.node == node && own.document == at.document);
        for insertion in own.filter(|own| value.is_empty() && own.until.is_none()) {
            insertion.until = Some(at.ts);
            insertion.end = None;
        }
    }

    /// Notes that the field has become secret. Its earlier text is part of the secret, unless `value` has replaced
    /// that.
    pub fn turned_secret(&mut self, at: MessageContext, node: NodeId, value: &str) {
        let key = (at.document.to_owned(), node);
        if self
            .values
            .get(&key)
            .is_some_and(|previous| !value.starts_with(&previous[..previous.floor_char_boundary(2)]))
        {
            self.found(at, node, "");
        }
        self.values.remove(&key);
    }

    /// Notes whether pictures mask the field from this time on. Returns whether any of its text is kept here.
    pub fn set_masked(&mut self, at: MessageContext, node: NodeId, is_masked: bool) -> bool {
        let mut has_any = false;
        for insertion in self.insertions.iter_mut().filter(|own| own.node == node && own.document == at.document) {
            insertion.masked = insertion.masked.or(Some(at.ts)).filter(|_| is_masked);
            has_any = true;
        }
        has_any
    }

    pub fn document_left(&mut self, document: &str, ts: i64) {
        self.values.retain(|(own, _), _| own != document);
        for insertion in self.insertions.iter_mut().filter(|insertion| insertion.document == document) {
            insertion.until.get_or_insert(ts);
            insertion.end = None;
        }
    }

    /// Removes and returns each insertion for which `find` returns Some.
    pub fn take_where<T>(&mut self, find: impl Fn(&Insertion) -> Option<T>) -> Vec<(Insertion, T)> {
        let mut taken = Vec::new();
        for insertion in std::mem::take(&mut self.insertions) {
            match find(&insertion) {
                Some(found) => taken.push((insertion, found)),
                None => self.insertions.push_back(insertion),
            }
        }
        taken
    }
}
