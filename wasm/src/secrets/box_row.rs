//! Recognises a row of input boxes that together hold one value, such as a code with one box for each digit.

use serde::Deserialize;

use super::{SecretKind, field::names_a_code, field_labels};
use crate::sensor::MAX_CODE_BOX_LENGTH;

/// A group of similar, adjacent inputs.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Row {
    pub boxes: Vec<RowBox>,
    /// The legend, label or text before the whole row.
    pub labels: Vec<String>,
    pub narrow: bool,
    /// True if each box is in its own table cell.
    pub in_cells: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct RowBox {
    pub node: u32,
    pub value: String,
    /// The box's label, placeholder and name.
    pub name: String,
}

impl Row {
    pub fn value(&self) -> String {
        self.boxes.iter().map(|one| one.value.as_str()).collect()
    }

    /// Whether the boxes are parts of one value, rather than separate fields that happen to be nearly empty.
    pub(super) fn is_one_value(&self, max_length: Option<u32>) -> bool {
        let room = max_length.filter(|&length| length <= MAX_CODE_BOX_LENGTH).unwrap_or(1) as usize;
        let is_small = matches!(max_length, Some(1 | 2)) || (self.narrow && room == 1);
        self.boxes.iter().all(|one| one.value.chars().count() <= room) && (is_small || self.are_named_alike())
    }

    pub(super) fn secret_kind(&self, max_length: Option<u32>) -> Option<SecretKind> {
        let is_code = match max_length {
            Some(length) => length == 1,
            None => self.narrow && self.are_named_alike() && !self.in_cells,
        };
        let value = self.value();
        let begins_a_card = value.starts_with(['2', '3', '4', '5', '6']) && value.bytes().all(|b| b.is_ascii_digit());
        (self.labels.iter().find_map(|label| field_labels::by_label(label)))
            .or_else(|| (is_code || names_a_code(&self.labels)).then_some(SecretKind::Code))
            .or_else(|| (max_length == Some(4) && self.boxes.len() == 4 && begins_a_card).then_some(SecretKind::Card))
    }

    /// Whether the boxes' names differ only in their numbers. The first is skipped, since it may carry the row's label.
    fn are_named_alike(&self) -> bool {
        let letters = |one: &RowBox| one.name.chars().filter(|c| c.is_alphabetic()).collect::<String>();
        let names: Vec<String> = self.boxes.iter().skip(1).map(letters).collect();
        names.windows(2).all(|pair| pair[0] == pair[1])
    }
}
