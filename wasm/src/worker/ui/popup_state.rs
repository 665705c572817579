//! The open popups: carrying out their requests, and keeping them and the badge up to date.

use tabtrace_schema::{
    Result,
    popup::{PopupRequest, PopupView},
    wire::RecordState,
};

use super::{badge::badge_for, popup_view};
use crate::{
    platform::{Badge, Port, platform},
    recorder::TabInfo,
    worker::{
        driver::Driver,
        events::{Event, EventSender},
        host_connection::HostEvent,
        recording::{Recording, Requester},
    },
};

pub enum PopupEvent {
    Opened(Port),
    Request(PopupRequest),
    Closed(Port),
}

#[derive(Default)]
pub struct PopupState {
    ports: Vec<Port>,
    /// The tab that the popup was opened over.
    active_tab: Option<TabInfo>,
    last_view: Option<PopupView>,
    last_badge: Option<Badge>,
}

pub fn accept(events: &EventSender, port: Port) {
    events.send(Event::Popup(PopupEvent::Opened(port.clone())));
    let (on_request, on_close, closed) = (events.clone(), events.clone(), port.clone());
    port.listen(
        move |message| {
            if let Ok(request) = message.parse() {
                on_request.send(Event::Popup(PopupEvent::Request(request)));
            }
        },
        move |_| on_close.send(Event::Popup(PopupEvent::Closed(closed.clone()))),
    );
}

impl PopupState {
    pub fn is_open(&self) -> bool {
        !self.ports.is_empty()
    }

    pub async fn handle(&mut self, event: PopupEvent, recording: &mut Recording, driver: &mut Driver) -> Result<()> {
        // The popup expects a view in reply to each of these events, even if nothing has changed.
        self.last_view = None;
        match event {
            PopupEvent::Opened(port) => {
                self.ports.push(port);
                self.active_tab = platform().active_tab(None).await?;
                recording.events.send(Event::Host(HostEvent::Reconnect));
                recording.host.fetch_recent_recordings();
            }
            PopupEvent::Closed(port) => {
                self.ports.retain(|open| *open != port);
                recording.problem = None;
                recording.downloads.saved_file = None;
                driver.lists = Default::default();
            }
            PopupEvent::Request(request) => {
                recording.problem = None;
                self.carry_out(request, recording, driver).await?;
            }
        }
        Ok(())
    }

    async fn carry_out(&self, request: PopupRequest, recording: &mut Recording, driver: &mut Driver) -> Result<()> {
        match request {
            PopupRequest::Record { task } => recording.start(task, recording.settings.extras, false).await,
            PopupRequest::Pause => recording.pause(),
            PopupRequest::Resume => recording.resume(),
            PopupRequest::Stop => driver.stop_recording(recording, Requester::User),
            PopupRequest::FindLists => {
                driver.find_lists(recording, self.active_tab.as_ref().map(|tab| tab.id));
                Ok(())
            }
            PopupRequest::CloseLists => {
                driver.lists = Default::default();
                Ok(())
            }
            PopupRequest::MarkList { index, all_pages } => driver.lists.mark(recording, index, all_pages),
            PopupRequest::StopVideo => recording.stop_video(None, None),
            PopupRequest::Download { session_id } => {
                recording.downloads.request(session_id);
                Ok(())
            }
            PopupRequest::SaveExtras { extras } => recording.save_extras(extras).await,
            PopupRequest::ChangeBuffer { change } => recording.change_buffer(change).await,
            PopupRequest::SaveBuffer { task } => recording.begin_save(task, Requester::User),
            PopupRequest::SavePrivacy { rules } => recording.save_privacy(rules).await,
            PopupRequest::Consent { consent } => {
                driver.apply_consent(recording, consent, self.active_tab.as_ref()).await
            }
        }
    }

    pub fn update(&mut self, recording: &Recording, driver: &mut Driver, has_run_question: bool) {
        let problem = popup_view::problem(recording);
        let badge = badge_for(recording, has_run_question || driver.questions.first().is_some(), problem.is_some());
        if self.last_badge.as_ref() != Some(&badge) && !recording.is_between_runs() {
            self.last_badge = Some(badge.clone());
            platform().set_badge(badge);
        }
        driver.questions.announce(&recording.host, self.is_open());
        if !self.is_open() {
            return;
        }
        let mut view = popup_view::view(recording, driver.questions.shown(), self.active_tab.as_ref(), problem);
        if view.status.state != RecordState::Recording {
            driver.lists = Default::default();
        }
        view.lists = driver.lists.picker.clone();
        // The popup counts the elapsed time itself, so a change of that alone is not sent.
        let mut without_time = view.clone();
        without_time.status.elapsed_ms = 0;
        if self.last_view.as_ref() != Some(&without_time) {
            self.last_view = Some(without_time);
            self.ports.retain(|port| port.post(&view));
        }
    }
}
