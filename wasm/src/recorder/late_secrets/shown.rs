//! Keeps the text that pages have shown unmasked in memory, so that a secret that becomes known later can be found in
//! it.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    hash::{BuildHasher, RandomState},
};

use crate::{
    capture::NodeId,
    recorder::{DocumentId, TabId, documents::MessageContext},
    sensor::SILENT_CHANGE_DELAY_MS,
};

/// Above this size, records are evicted: first those of pages that were left, the oldest first.
const MAX_BYTES: usize = 8 << 20;
const MAX_LINES_PER_DOCUMENT: usize = 200_000;

#[derive(Default)]
pub struct ShownText {
    records: VecDeque<Record>,
    bytes: usize,
    /// For each open document, the hashes of the lines that are in a record already.
    lines: HashMap<DocumentId, HashSet<u64>>,
    hasher: RandomState,
}

pub struct Record {
    pub document: DocumentId,
    pub tab: TabId,
    /// Set if the text is this field's value.
    pub field: Option<NodeId>,
    pub text: String,
    pub since: i64,
    /// When the document was left, or the field got another value.
    pub until: Option<i64>,
}

impl ShownText {
    pub fn has_line(&self, document: &str, line: &str) -> bool {
        self.lines.get(document).is_some_and(|lines| lines.contains(&self.hasher.hash_one(line)))
    }

    pub fn add_text(&mut self, at: MessageContext, since: i64, text: &str) {
        let lines = self.lines.entry(at.document.to_owned()).or_default();
        if lines.len() > MAX_LINES_PER_DOCUMENT {
            lines.clear();
        }
        let is_new = |line: &&str| !line.trim().is_empty() && lines.insert(self.hasher.hash_one(line));
        let text: String = text.split('\n').filter(is_new).flat_map(|line| [line, "\n"]).collect();
        self.add(at, None, since, text);
    }

    /// Notes a value that nobody typed.
    pub fn add_value(&mut self, at: MessageContext, node: NodeId, value: &str) {
        let is_own = |record: &&mut Record| record.field == Some(node) && record.document == at.document;
        match self.records.iter_mut().rev().find(is_own).filter(|last| last.until.is_none()) {
            Some(last) if last.text == value => return,
            Some(last) => last.until = Some(at.ts),
            None => {}
        }
        self.add(at, Some(node), at.ts - SILENT_CHANGE_DELAY_MS, value.to_owned());
    }

    fn add(&mut self, at: MessageContext, field: Option<NodeId>, since: i64, text: String) {
        if text.is_empty() {
            return;
        }
        self.bytes += text.len() + size_of::<Record>();
        self.records.push_back(Record {
            document: at.document.to_owned(),
            tab: at.tab,
            field,
            text,
            since,
            until: None,
        });
        while self.bytes > MAX_BYTES && self.records.len() > 1 {
            let oldest = self.records.iter().position(|record| record.until.is_some());
            // The first record of an open page is most of that page, so one from the middle is evicted instead.
            let Some(record) = self.records.remove(oldest.unwrap_or(self.records.len() / 2)) else { break };
            self.bytes = self.bytes.saturating_sub(record.text.len() + size_of::<Record>());
        }
    }

    pub fn document_left(&mut self, document: &str, ts: i64) {
        self.lines.remove(document);
        for record in self.records.iter_mut().filter(|record| record.document == document) {
            record.until.get_or_insert(ts);
        }
    }

    pub fn forget_left_before(&mut self, ts: i64) {
        self.records.retain(|record| {
            let is_kept = record.until.is_none_or(|until| until >= ts);
            self.bytes = self.bytes.saturating_sub(if is_kept { 0 } else { record.text.len() + size_of::<Record>() });
            is_kept
        });
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn records_mut(&mut self) -> impl Iterator<Item = &mut Record> {
        self.records.iter_mut()
    }
}
