//! Keeps the user's place in the list while they look at a report or a review. Chrome loads the page anew on Back.
//!
//! The place is kept in the tab's session storage, and not in the address, so that no search enters the browser's
//! history. It is stored once for its history entry, where Back and a reload find it, and once as the tab's latest, for
//! the link to the library, which makes a new entry.

use serde::{Deserialize, Serialize};
use serde_json::json;
use tabtrace_chrome::{self as chrome, property};
use wasm_bindgen::JsCast;
use web_sys::HtmlElement;

use super::recording_row::SESSION;
use crate::dom::{self, element, within};

const LATEST_KEY: &str = "place";
const ROW_CONTROLS: [&str; 5] = [".task", "[value=ticket]", ".make-skill", "[value=rename]", "[value=delete]"];

thread_local! {
    /// Read when the page opens. While the page is being left, the current entry may already be the next one.
    static ENTRY_KEY: String = {
        let entry = property(&js_sys::global(), "navigation.currentEntry.key");
        format!("place of {}", entry.as_string().unwrap_or_default())
    };
}

#[derive(Serialize, Deserialize)]
pub struct ListPlace {
    pub search: String,
    /// How many rows were loaded, and the id of the last.
    pub rows: usize,
    pub last_row: Option<String>,
    pub position: Position,
}

impl ListPlace {
    pub fn saved() -> Option<Self> {
        let read = |key: &str| chrome::invoke(&js_sys::global(), "sessionStorage.getItem", (key,)).ok()?.as_string();
        serde_json::from_str(&ENTRY_KEY.with(|key| read(key)).or_else(|| read(LATEST_KEY))?).ok()
    }

    pub fn save(&self) {
        let text = json!(self).to_string();
        for key in [ENTRY_KEY.with(String::clone), LATEST_KEY.into()] {
            let _ = chrome::invoke(&js_sys::global(), "sessionStorage.setItem", (key, &text));
        }
    }
}

/// The scroll position and the focus, in terms of recordings, so that both hold when rows are added above.
#[derive(Serialize, Deserialize)]
pub struct Position {
    scroll_top: i32,
    /// The id of the first row in view, and its distance from the top of the window. `None` while the search is in view.
    top_row: Option<(String, i32)>,
    focus: Option<Focus>,
}

#[derive(Serialize, Deserialize)]
enum Focus {
    InRow { id: String, control: usize },
    ShowMore,
}

impl Position {
    pub fn current() -> Self {
        let scroll_top = element("shelf").scroll_top();
        let is_search_in_view = scroll_top < element("recordings").offset_top();
        let top_row = rows().find(|row| row.offset_top() >= scroll_top).filter(|_| !is_search_in_view);
        let top_row = top_row.and_then(|row| Some((row.get_attribute(SESSION)?, row.offset_top() - scroll_top)));
        let in_row = dom::focused_in("#recordings").and_then(|focused| {
            let control = ROW_CONTROLS.iter().position(|selector| focused.matches(selector) == Ok(true))?;
            Some(Focus::InRow { id: focused.closest("li").ok()??.get_attribute(SESSION)?, control })
        });
        Self { scroll_top, top_row, focus: in_row.or_else(|| dom::focused_in("#more").map(|_| Focus::ShowMore)) }
    }

    pub fn restore(&self) {
        // Focusing scrolls, so it comes first.
        let focused = self.focus.as_ref().and_then(|focus| match focus {
            Focus::InRow { id, control } => Some(within(row_of(id)?.as_ref(), ROW_CONTROLS.get(*control)?)),
            Focus::ShowMore => Some(element("more")),
        });
        focused.iter().for_each(dom::focus);
        let at_row = self.top_row.as_ref().and_then(|(id, distance)| Some(row_of(id)?.offset_top() - distance));
        element("shelf").set_scroll_top(at_row.unwrap_or(self.scroll_top));
    }
}

fn rows() -> impl Iterator<Item = HtmlElement> {
    let first = element("recordings").first_element_child();
    std::iter::successors(first, |row| row.next_element_sibling()).map(JsCast::unchecked_into)
}

fn row_of(id: &str) -> Option<HtmlElement> {
    rows().find(|row| row.get_attribute(SESSION).as_deref() == Some(id))
}
