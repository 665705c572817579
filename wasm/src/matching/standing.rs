//! Where an element stands in its row and its form, which a target does not say.

use crate::{
    aria::role_of,
    capture::{Capture, Element, NodeId},
    target::text::{heading, pieces, row, visible, within},
};

/// A row that no markup tells of is sought this far up.
const MAX_CLIMB: usize = 3;

#[derive(Clone, Debug, Default)]
pub struct Standing {
    /// The pieces of its own text, such as a city, a country and a code.
    pub own: Vec<String>,
    /// Those by which its row can be called.
    pub row: Vec<String>,
    /// Its row has nothing else of its role.
    pub is_alone: bool,
    /// It is the one submit button of the form that has the focus.
    pub submits: bool,
}

impl Standing {
    /// Of a capture's subject.
    pub fn of(capture: &Capture, survey: Option<&Capture>) -> Self {
        let Some(element) = capture.get(capture.subject()) else { return Self::default() };
        let own = pieces(element).collect();
        let Some(row) = row(element).or_else(|| unmarked_row(survey?.get(element.id())?)) else {
            return Self { own, ..Self::default() };
        };
        // Beside a heading, other words may name another thing, as in "Goes with the Teapot". A number still counts.
        let title = heading(row);
        let names =
            pieces(row).filter(|text| title.is_none() || text.contains(|c: char| c.is_ascii_digit() || c == '@'));
        let loose = visible(row).replacen(&visible(element), "", 1);
        Self {
            own,
            row: names.chain(title.clone()).chain([loose]).collect(),
            is_alone: !row.node().partial && alike(row, element) == 1,
            submits: false,
        }
    }
}

fn alike(row: Element, element: Element) -> usize {
    within(row).filter(|&other| role_of(other) == role_of(element)).count()
}

/// A list's only item repeats nothing, and so is not seen to be one.
fn unmarked_row(element: Element) -> Option<Element> {
    let around = element.ancestors().take(MAX_CLIMB).take_while(|up| !matches!(up.tag(), "body" | "main" | "form"));
    let around: Vec<_> = around.take_while(|&up| alike(up, element) == 1).collect();
    let says_more = |up: &&Element| visible(**up) != visible(element);
    around.iter().find(|&&up| heading(up).is_some()).or_else(|| around.iter().find(says_more)).copied()
}

/// The one submit button of the form that has the focus.
pub fn submitter(survey: &Capture) -> Option<NodeId> {
    let focused = within(survey.get(survey.subject())?).find(|element| element.node().focused)?;
    let submits = |element: &Element| match element.tag() {
        "button" => element.attr("type").is_none_or(|kind| kind.eq_ignore_ascii_case("submit")),
        _ => matches!(element.input_type(), Some("submit" | "image")),
    };
    let mut buttons = within(focused.ancestors().find(|up| up.tag() == "form")?).filter(submits);
    buttons.next().filter(|_| buttons.next().is_none()).map(Element::id)
}
