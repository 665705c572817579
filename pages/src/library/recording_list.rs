//! The library's list of recordings, with searching, copying, renaming and deleting.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use serde::Deserialize;
use serde_json::{Value, json};
use tabtrace_chrome as chrome;
use tabtrace_schema::Result;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::spawn_local;
use web_sys::{Element, Event, HtmlInputElement};

use super::{
    list_place::{ListPlace, Position},
    recording_row::{self, ListedRecording, SESSION},
    ticket,
};
use crate::{
    bridge::Bridge,
    dom::{self, element, set_sentence, set_text},
    wording,
};

/// This many rows fit in one message from the host, even with the longest tasks.
const PAGE_ROWS: usize = 50;
/// The host answers searches one after another, so one is not sent for every key of a quickly typed word.
const TYPING_PAUSE_MS: i64 = 80;

struct RecordingList {
    bridge: Rc<Bridge>,
    shown: RefCell<Vec<ListedRecording>>,
    /// Where the user was when they last left the list. It is taken when the list is first shown.
    place_to_restore: RefCell<Option<ListPlace>>,
    /// Incremented by each load, so that a slow reply cannot replace a newer one.
    generation: Cell<u32>,
    /// The id of the recording that the open dialog is about. It is taken when the command is sent.
    dialog_recording: RefCell<Option<String>>,
}

#[derive(Deserialize)]
struct ListReply {
    sessions: Vec<ListedRecording>,
    total: usize,
}

pub fn open(bridge: Rc<Bridge>) {
    let (shown, generation, dialog_recording) = Default::default();
    let place = ListPlace::saved();
    search_field().set_value(place.as_ref().map_or("", |place| &place.search));
    let place_to_restore = RefCell::new(place);
    let recordings = Rc::new(RecordingList { bridge, shown, place_to_restore, generation, dialog_recording });
    recordings.on("search", "input", async |recordings, _| recordings.search().await);
    recordings.on("more", "click", async |recordings, _| recordings.load_more().await);
    recordings.on("recordings", "click", async |recordings, event| recordings.press(&event).await.unwrap_or_default());
    for command in ["rename", "delete"] {
        dom::on(&format!("{command}-cancel"), "click", move |_| call(command, "close"));
        dom::on(&format!("{command}-form"), "submit", |event| event.prevent_default());
        recordings
            .on(&format!("{command}-form"), "submit", async move |recordings, _| recordings.confirm(command).await);
    }
    // Reload when the tab becomes visible again, since recordings are made in other tabs.
    let returning = Rc::clone(&recordings);
    let on_return = Closure::<dyn Fn()>::new(move || {
        if dom::document().hidden() {
            // The browser may discard a hidden tab without any further event.
            returning.save_place();
        } else {
            let recordings = Rc::clone(&returning);
            spawn_local(async move { recordings.reload().await });
        }
    });
    dom::document().set_onvisibilitychange(Some(on_return.into_js_value().unchecked_ref()));
    let leaving = Rc::clone(&recordings);
    dom::on_window("pagehide", move |_| leaving.save_place());
    element("shelf").set_hidden(false);
    dom::focus(&element("search"));
    spawn_local(async move { recordings.reload().await });
}

impl RecordingList {
    fn on(self: &Rc<Self>, id: &str, event: &str, act: impl AsyncFn(&Self, Event) + Copy + 'static) {
        let recordings = Rc::clone(self);
        dom::on(id, event, move |event| {
            let recordings = Rc::clone(&recordings);
            spawn_local(async move { act(&recordings, event).await });
        });
    }

    fn save_place(&self) {
        if self.place_to_restore.borrow().is_none() {
            let last_row = self.shown.borrow().last().map(|recording| recording.summary.session_id.clone());
            let (search, rows) = (search_field().value(), self.shown.borrow().len());
            ListPlace { search, rows, last_row, position: Position::current() }.save();
        }
    }

    async fn search(&self) {
        self.place_to_restore.take();
        let generation = self.next_generation();
        chrome::sleep(TYPING_PAUSE_MS).await;
        if self.generation.get() == generation {
            self.load(PAGE_ROWS).await;
        }
    }

    async fn reload(&self) {
        let rows = self.place_to_restore.borrow().as_ref().map_or(self.shown.borrow().len(), |place| place.rows);
        self.load(rows.max(PAGE_ROWS)).await;
    }

    fn next_generation(&self) -> u32 {
        self.generation.set(self.generation.get() + 1);
        self.generation.get()
    }

    async fn load_more(&self) {
        let rows = self.shown.borrow().len();
        self.load(rows + PAGE_ROWS).await;
        focus_in(&format!("li:nth-child({}) a", rows + 1));
    }

    async fn load(&self, rows: usize) {
        let (generation, search) = (self.next_generation(), search_field().value());
        match self.fetch(&search, rows).await {
            _ if self.generation.get() != generation => {}
            Ok(listed) => self.show(listed, !search.trim().is_empty()),
            Err(error) => set_sentence(&element("problem"), &format!("The library cannot be read: {error}")),
        }
    }

    async fn fetch(&self, search: &str, rows: usize) -> Result<ListReply> {
        let last_row = self.place_to_restore.borrow().as_ref().and_then(|place| place.last_row.clone());
        let (mut sessions, mut offset) = (Vec::<ListedRecording>::new(), 0);
        loop {
            let input = json!({ "search": search, "offset": offset, "limit": PAGE_ROWS });
            let mut page: ListReply = self.bridge.command("list", input).await?;
            offset += PAGE_ROWS;
            // A recording that begins between two requests moves a row on to the next page.
            page.sessions.retain(|recording| place_of(&sessions, &recording.summary.session_id).is_none());
            sessions.extend(page.sessions);
            // So do recordings that were made while the user was away, and then one more page is loaded.
            let lacks_last_row = last_row.as_ref().is_some_and(|id| place_of(&sessions, id).is_none());
            if offset >= page.total || offset >= rows + if lacks_last_row { PAGE_ROWS } else { 0 } {
                return Ok(ListReply { sessions, total: page.total });
            }
        }
    }

    fn show(&self, ListReply { sessions, total }: ListReply, is_search: bool) {
        let mut position = self.place_to_restore.take().map(|place| place.position);
        if *self.shown.borrow() != sessions {
            position.get_or_insert_with(Position::current);
            let list = element("recordings");
            list.set_text_content(None);
            sessions.iter().for_each(|recording| recording_row::append(&list, recording));
        }
        let found = if is_search { " found" } else { "" };
        set_text(&element("total"), &format!("{}{found}", wording::counted(total as u64, "recording")));
        set_text(&element("problem"), "");
        element("more").set_hidden(sessions.len() >= total);
        let (title, help) = match is_search {
            true => ("Nothing matches", "Every word has to be in a recording's task, sites, steps, outcome or id."),
            false => ("Nothing here yet", "Record from Tabtrace's button in the toolbar, or run a task."),
        };
        set_text(&element("nothing-title"), title);
        set_text(&element("nothing-help"), help);
        element("nothing").set_hidden(total > 0);
        self.shown.replace(sessions);
        if let Some(position) = position {
            position.restore();
        }
    }

    /// Acts on a click on one of a row's buttons.
    async fn press(&self, event: &Event) -> Option<()> {
        let button = event.target()?.dyn_into::<Element>().ok()?.closest("button").ok()??;
        let (command, id) = (button.get_attribute("value")?, button.closest("li").ok()??.get_attribute(SESSION)?);
        if command == "ticket" {
            ticket::copy(&self.bridge, &id, &button).await;
            return Some(());
        }
        self.open_dialog(&command, id)
    }

    fn open_dialog(&self, command: &str, id: String) -> Option<()> {
        let shown = self.shown.borrow();
        let recording = &shown[place_of(&shown, &id)?];
        self.dialog_recording.replace(Some(id));
        dom::set_task(&element("doomed"), recording.name());
        dom::by_id::<HtmlInputElement>("new-name").set_value(recording.name());
        set_text(&element(&format!("{command}-problem")), "");
        call(command, "showModal");
        if command == "rename" {
            call("new-name", "select");
        }
        Some(())
    }

    async fn confirm(&self, command: &str) {
        let Some(id) = self.dialog_recording.take() else { return };
        let mut input = json!({ "id": id });
        if command == "rename" {
            input["task"] = dom::by_id::<HtmlInputElement>("new-name").value().into();
        }
        if let Err(error) = self.bridge.command::<Value>(command, input).await {
            self.dialog_recording.borrow_mut().get_or_insert(id);
            return set_sentence(&element(&format!("{command}-problem")), &format!("That did not work: {error}"));
        }
        let place = place_of(&self.shown.borrow(), &id).unwrap_or(0);
        self.reload().await;
        call(command, "close");
        // The focused button was removed with its row, so move the focus to the row in that position.
        focus_in(&format!("li:is(:nth-child({}), :last-child) a", place + 1));
    }
}

fn place_of(recordings: &[ListedRecording], id: &str) -> Option<usize> {
    recordings.iter().position(|recording| recording.summary.session_id == id)
}

fn search_field() -> HtmlInputElement {
    dom::by_id("search")
}

fn call(id: &str, method: &str) {
    let _ = chrome::invoke(&element(id), method, [(); 0]);
}

fn focus_in(selector: &str) {
    let found = element("recordings").query_selector(selector).ok().flatten();
    dom::focus(&found.map_or_else(|| element("search"), JsCast::unchecked_into));
}
