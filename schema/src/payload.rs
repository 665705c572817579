//! The `type` and `data` of each event that this release writes.

use std::ops::Not;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{
    EndReason, PageState, SessionStatus, Target,
    evidence::{EditKind, ListIdentity, Row},
    run, traffic,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
pub enum Payload {
    SessionStart(SessionStart),
    SessionEnd(SessionEnd),
    Pause(Pause),
    Resume(TabPage),
    Nav(Nav),
    Click(Step<Click>),
    Type(Step<Type>),
    Select(Step<Select>),
    Check(Step<Check>),
    Submit(Step<Submit>),
    Key(Step<Key>),
    Upload(Step<Upload>),
    Drag(Step<Drag>),
    Scroll(Step<Scroll>),
    /// The pointer rested on an element, and that revealed the target of a later step.
    Hover(Step<Hover>),
    /// A caller's command that had no element for its target, or failed before it had one.
    Command(CommandStep),
    /// The user copied from an element. It is not a step, and the clipboard is not read.
    Copy(Box<Copied>),
    /// The user marked a list in the popup, for a skill to read.
    Table(TableMark),
    TabOpen(TabOpen),
    TabSwitch(TabSwitch),
    TabClose(TabPage),
    Download(Download),
    AntibotDetected(AntibotDetected),
    Gap(Gap),
    NetworkRequest(traffic::Request),
    NetworkResponse(traffic::Response),
    NetworkFailed(traffic::Failure),
    WebsocketOpen(traffic::WebSocket),
    WebsocketClose(traffic::WebSocket),
    WebsocketMessage(traffic::StreamMessage),
    EventStreamMessage(traffic::StreamMessage),
    Console(traffic::Console),
    PageError(traffic::PageError),
    Dialog(traffic::Dialog),
    RunStart(run::RunStart),
    LlmCall(run::LlmCall),
    AgentAction(run::AgentAction),
    Question(run::Question),
    FinalCheck(run::FinalCheck),
    RunResult(run::RunResult),
    Label(Label),
}

impl Payload {
    /// Returns the event's `type` and `data` fields.
    pub fn to_parts(&self) -> (String, Map<String, Value>) {
        let mut tagged = json!(self);
        match (tagged["type"].take(), tagged["data"].take()) {
            (Value::String(kind), Value::Object(data)) => (kind, data),
            _ => unreachable!("every payload is a tagged struct"),
        }
    }
}

/// Something done to an element.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "{T}Step")]
pub struct Step<T> {
    pub target: Target,
    #[serde(flatten)]
    pub action: T,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<PageState>,
    /// Absent if the step led to an excluded site, or the browser ended before the page had settled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<PageState>,
    /// The caller's command that made the step.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<CommandNote>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CommandStep {
    pub command: CommandNote,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<PageState>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<PageState>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CommandNote {
    pub name: String,
    /// The arguments, except entered text, which is in the step itself.
    pub arguments: Map<String, Value>,
    pub duration_ms: u64,
    /// `ok`, or the code of its error.
    pub outcome: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SessionStart {
    pub task: String,
    /// The browser's name and version.
    pub browser: String,
    /// The version of Tabtrace that recorded.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub recorder: String,
    /// The operating system, such as `Linux`, `macOS` or `Windows`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub system: String,
    /// The size of the front tab's page when the recording began.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub window: Option<WindowSize>,
}

/// CSS pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct WindowSize {
    pub width: u32,
    pub height: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SessionEnd {
    /// `completed` or `interrupted`; for a run, or with final checks, `passed`, `failed`, `unverified` or `errored`.
    pub status: SessionStatus,
    /// A stable code, such as `user_stop`, `browser_closed`, `agent_loop` or `antibot_blocked_<vendor>`.
    pub reason: EndReason,
    /// The page at the end, if its messages or its `shown` texts have changed since the last step's `after`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub page: Option<Box<PageState>>,
}

impl SessionEnd {
    pub fn new(status: SessionStatus, reason: EndReason) -> Self {
        Self { status, reason, page: None }
    }

    pub fn completed(reason: EndReason) -> Self {
        Self::new(SessionStatus::Completed, reason)
    }

    pub fn interrupted(reason: EndReason) -> Self {
        Self::new(SessionStatus::Interrupted, reason)
    }

    pub fn errored(reason: EndReason) -> Self {
        Self::new(SessionStatus::Errored, reason)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Pause {
    pub reason: PauseReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PauseReason {
    User,
    ScreenLocked,
}

/// What a tab shows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TabPage {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Nav {
    /// Null for a tab's first page, and after an excluded site.
    pub from: Option<String>,
    pub to: String,
    pub trigger: NavTrigger,
    /// The address that was asked for, where a server redirected it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub redirected_from: Option<String>,
    /// The browser's code for a page that failed to load, such as `net::ERR_CONNECTION_REFUSED`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NavTrigger {
    /// The page that was open when the recording began.
    Start,
    Link,
    /// The address bar or a bookmark.
    Typed,
    FormSubmit,
    Reload,
    BackForward,
    /// A script or a refresh header sent the tab on.
    Redirect,
    /// A single-page application changed its route.
    History,
    Fragment,
    #[serde(other)]
    Other,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Click {
    /// What the element reads as: its visible text, or else its name.
    pub text: String,
    pub button: Button,
    /// 2 for a double click.
    pub count: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub modifiers: Vec<Modifier>,
    /// Where in the element; absent for a click made with the keyboard or assistive technology.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub offset: Option<Point>,
    /// A selector for the inner part that was hit, such as an arrow in a row. Absent for a control that acts as a whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part: Option<String>,
    /// The click put the caret in a code editor that takes its keys through a hidden input.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_in_editor: bool,
}

impl Click {
    /// A click on the element as a whole.
    pub fn on(target: &Target, button: Button, modifiers: Vec<Modifier>) -> Self {
        let text = target.text.clone().unwrap_or_else(|| target.name.clone());
        Self { text, button, count: 1, modifiers, offset: None, part: None, is_in_editor: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Button {
    Left,
    Middle,
    Right,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
pub enum Modifier {
    Control,
    Alt,
    Shift,
    Meta,
}

/// CSS pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Point {
    pub x: i32,
    pub y: i32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Type {
    /// All that the field held when the typing paused. With `is_typed_only`, the text that was typed.
    pub value: String,
    pub redacted: bool,
    pub source: TypeSource,
    /// How the typing changed the text that was there. Absent if the field was empty.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edit: Option<EditKind>,
    /// The field does not hold the text: it is a code editor's hidden input, or the page took the text out of it.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_typed_only: bool,
}

impl Type {
    pub fn new(value: String, redacted: bool, source: TypeSource) -> Self {
        Self { value, redacted, source, edit: None, is_typed_only: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TypeSource {
    Keyboard,
    Paste,
    Ime,
    Autofill,
    /// A slider, a date or colour picker, or a keypad on the page.
    Picker,
    /// The page, or another extension such as a password manager.
    Script,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Select {
    /// The value of the first chosen option.
    pub value: String,
    /// The text of the first chosen option.
    pub text: String,
    pub redacted: bool,
    /// Every chosen option, for a list that allows several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chosen: Option<Vec<Choice>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Choice {
    pub value: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Check {
    /// The state that the step left.
    pub checked: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub modifiers: Vec<Modifier>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Submit {
    /// The name of the button that submitted the form, if one did.
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Key {
    /// With its modifiers, as in `Enter`, `Shift+Tab` or `Control+k`.
    pub key: String,
    /// How often it was pressed in a row.
    pub count: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Upload {
    /// Names only: never a path or content.
    pub files: Vec<String>,
    /// The control that opened the file dialog, where that was not the input itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub opened_by: Option<Box<Target>>,
    /// The files were dropped on the target.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub dropped: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Drag {
    /// Absent if the drag ended outside the document.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub destination: Option<Box<Target>>,
    /// How far the pointer moved.
    pub delta: Point,
    /// Where in the target the drag began.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub offset: Option<Point>,
    /// Where in the destination it ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub drop: Option<Point>,
    /// The like things that the destination is in, such as the columns of a board.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub drop_rows: Vec<Row>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Scroll {
    /// The scroll offset at which the target came to rest.
    #[serde(flatten)]
    pub to: Point,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Hover {}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TabOpen {
    pub url: String,
    /// The recorded tab that opened this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub opener: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TabSwitch {
    pub url: String,
    pub title: String,
    /// The recorded tab that was in use before.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Download {
    pub url: String,
    /// The file's name, without its folder.
    pub filename: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub mime: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AntibotDetected {
    /// Such as `cloudflare_turnstile`, `recaptcha`, `hcaptcha`, `datadome` or `perimeterx`.
    pub vendor: String,
    pub state: AntibotState,
    /// From 0 to 1: how well the strongest signal is documented. A rank, not a measured probability.
    pub confidence: f64,
    /// The names of the signals seen. Never a cookie's value, a token or a query.
    pub evidence: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AntibotState {
    /// A widget was answered, or a wall went away.
    Cleared,
    /// A script, cookie, badge or hidden frame, which hinders nobody.
    Present,
    /// A visible, unanswered control on a page that is otherwise usable.
    Widget,
    /// An interstitial or an open puzzle.
    Challenge,
    /// A refusal with nothing to solve.
    Denied,
}

impl AntibotState {
    pub fn is_blocking(self) -> bool {
        self >= Self::Challenge
    }
}

/// A harness's name for the steps that follow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Label {
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Copied {
    /// The field, or the innermost element that has all of the selected text.
    pub target: Target,
    /// The page's line that ends with the element's text. If it has nothing else, the line before it comes first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub around: Option<String>,
    pub before: PageState,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TableMark {
    pub list: ListIdentity,
    /// All of the list's pages are wanted, and not only the one that it shows.
    pub all_pages: bool,
    /// The address of the tab.
    pub url: String,
}

/// A place where the trace is, or may be, incomplete.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Gap {
    /// A stable code, such as `sensor_error` or `page_not_recordable`.
    pub cause: String,
    /// What is missing, for people.
    pub detail: String,
    /// How many events were lost, where that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lost: Option<u64>,
}
