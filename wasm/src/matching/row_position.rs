//! Describes an element's place in its row and its form, which a target does not record.

use crate::{
    aria::role_of,
    capture::{Capture, Element, NodeId},
    target::text::{heading, pieces, row, visible, within},
};

/// How many ancestors are searched for a row that has no row markup.
const MAX_ANCESTORS: usize = 3;

#[derive(Clone, Debug, Default)]
pub struct RowPosition {
    /// The pieces of the element's own text, such as a city, a country and a code.
    pub own: Vec<String>,
    /// The pieces of text by which the element's row can be named.
    pub row: Vec<String>,
    /// True if the row has no other element with the same role.
    pub is_alone: bool,
    /// True if the element is the only submit button of the focused form.
    pub submits: bool,
}

impl RowPosition {
    /// Describes the subject of `capture`.
    pub fn of(capture: &Capture, survey: Option<&Capture>) -> Self {
        let Some(element) = capture.get(capture.subject()) else { return Self::default() };
        let own = pieces(element).collect();
        let Some(row) = row(element).or_else(|| unmarked_row(survey?.get(element.id())?)) else {
            return Self { own, ..Self::default() };
        };
        // The boxes of a group share its text, so that text names none of them.
        let is_group = |kind| within(row).filter(|other| other.input_type() == Some(kind)).nth(1).is_some();
        if element
            .input_type()
            .is_some_and(|kind| matches!(kind, "checkbox" | "radio") && is_group(kind) && !matches!(row.tag(), "tr"))
        {
            return Self { own, ..Self::default() };
        }
        // If the row has a heading, its other text may name a different item, as in "Goes with the Teapot". Text with a
        // number or an email address still counts.
        let title = heading(row);
        let names =
            pieces(row).filter(|text| title.is_none() || text.contains(|c: char| c.is_ascii_digit() || c == '@'));
        let loose = visible(row).replacen(&visible(element), "", 1);
        Self {
            own,
            row: names.chain(title.clone()).chain([loose]).collect(),
            is_alone: !row.node().partial && count_same_role(row, element) == 1,
            submits: false,
        }
    }
}

fn count_same_role(row: Element, element: Element) -> usize {
    within(row).filter(|&other| role_of(other) == role_of(element)).count()
}

/// Guesses the row of a list's only item, which has no similar siblings to be recognised by.
fn unmarked_row(element: Element) -> Option<Element> {
    let around = element.ancestors().take(MAX_ANCESTORS).take_while(|up| !matches!(up.tag(), "body" | "main" | "form"));
    let around: Vec<_> = around.take_while(|&up| count_same_role(up, element) == 1).collect();
    let says_more = |up: &&Element| visible(**up) != visible(element);
    around.iter().find(|&&up| heading(up).is_some()).or_else(|| around.iter().find(says_more)).copied()
}

/// Returns the submit button of the focused form, if it has exactly one.
pub fn submitter(survey: &Capture) -> Option<NodeId> {
    let focused = within(survey.get(survey.subject())?).find(|element| element.node().focused)?;
    let submits = |element: &Element| match element.tag() {
        "button" => element.attr("type").is_none_or(|kind| kind.eq_ignore_ascii_case("submit")),
        _ => matches!(element.input_type(), Some("submit" | "image")),
    };
    let mut buttons = within(focused.ancestors().find(|up| up.tag() == "form")?).filter(submits);
    buttons.next().filter(|_| buttons.next().is_none()).map(Element::id)
}
