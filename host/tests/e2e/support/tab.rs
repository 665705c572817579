//! Acting in a page through real input.
//!
//! A selector is CSS, in which ` >>> ` steps into an open shadow root. Or it is `text=Save`, for the innermost visible
//! element with just that text, or `js=` and an expression that gives the element.

use std::{fs, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use tabtrace::setup::browser::Page;

use super::{Button, Click, Modifiers, Point, block_on, poll, wait_until};

/// A tab, a popup, or a frame in one.
#[derive(Clone)]
pub struct Tab {
    page: Page,
    /// For a frame: the document that holds it, and the selector of its element there.
    parent: Option<Box<(Tab, String)>>,
}

fn element(selector: &str) -> String {
    if let Some(expression) = selector.strip_prefix("js=") {
        return format!("({expression})");
    }
    if let Some(text) = selector.strip_prefix("text=") {
        let matches = format!("(e) => e.textContent.trim() === {} && e.checkVisibility()", json!(text));
        return format!("[...document.querySelectorAll('body *')].findLast({matches})");
    }
    let steps: Vec<_> = selector.split(" >>> ").map(|css| format!("querySelector({})", json!(css))).collect();
    format!("document.{}", steps.join("?.shadowRoot?."))
}

impl Tab {
    pub fn new(page: Page) -> Self {
        Self { page, parent: None }
    }

    pub fn page(&self) -> &Page {
        &self.page
    }

    /// Input goes to the top page, from where the browser routes it as it routes a user's.
    fn top(&self) -> &Page {
        self.parent.as_ref().map_or(&self.page, |parent| parent.0.top())
    }

    #[track_caller]
    pub fn call(&self, method: &str, params: Value) -> Value {
        block_on(self.page.call(method, params)).unwrap()
    }

    #[track_caller]
    pub fn goto(&self, url: &str) {
        block_on(self.page.goto(url)).unwrap();
    }

    #[track_caller]
    pub fn eval(&self, script: &str) -> Value {
        block_on(self.page.eval(script)).unwrap()
    }

    /// Waits until an expression is truthy, also across navigations.
    #[track_caller]
    pub fn wait_for(&self, condition: &str) -> Value {
        block_on(self.page.wait_for(condition)).unwrap()
    }

    #[track_caller]
    pub fn wait_for_url(&self, part: &str) {
        self.wait_for(&format!("location.href.includes({}) && document.readyState === 'complete'", json!(part)));
    }

    #[track_caller]
    pub fn wait_for_text(&self, text: &str) {
        self.wait_for(&format!("document.body.innerText.includes({})", json!(text)));
    }

    /// Waits for the element and gives its text.
    #[track_caller]
    pub fn text(&self, selector: &str) -> String {
        self.wait_for(&format!("[{}.innerText]", element(selector)))[0].as_str().unwrap().to_owned()
    }

    /// The browser's Back button for -1, and its Forward button for 1.
    #[track_caller]
    pub fn go(&self, steps: i64) {
        let history = self.call("Page.getNavigationHistory", json!({}));
        let entry = &history["entries"][(history["currentIndex"].as_i64().unwrap() + steps) as usize];
        self.call("Page.navigateToHistoryEntry", json!({ "entryId": entry["id"] }));
        self.wait_for_url(entry["url"].as_str().unwrap());
    }

    /// The document that is now in that frame, once it has loaded. It may be of any origin.
    #[track_caller]
    pub fn frame(&self, selector: &str) -> Tab {
        let owner = self.call("DOM.describeNode", json!({ "objectId": self.object_id(selector) }));
        let frame_id = owner["node"]["frameId"].as_str().expect("that is not a frame");
        let starts_blank =
            self.eval(&format!("((f) => !f.srcdoc && ['', 'about:blank'].includes(f.src))({})", element(selector)));
        let loaded =
            format!("document.readyState === 'complete' && ({starts_blank} || document.URL !== 'about:blank')");
        let page = poll(&format!("the frame {selector} to load"), || {
            let is_remote = block_on(self.page.cdp().targets()).unwrap().iter().any(|t| t.target_id == frame_id);
            let page = if is_remote {
                block_on(Page::attach(self.page.cdp(), frame_id)).ok()?
            } else {
                self.local_frame(frame_id)?
            };
            (block_on(page.eval(&loaded)).ok()? == true).then_some(page)
        });
        Tab { page, parent: Some(Box::new((self.clone(), selector.to_owned()))) }
    }

    /// Enabling `Runtime` reports every execution context that exists.
    fn local_frame(&self, frame_id: &str) -> Option<Page> {
        let mut events = self.page.cdp().events();
        self.call("Runtime.enable", json!({}));
        self.call("Runtime.disable", json!({}));
        std::iter::from_fn(|| events.try_recv().ok()).find_map(|event| {
            let context = &event.params["context"];
            let is_it = context["auxData"]["frameId"] == frame_id && context["auxData"]["isDefault"] == true;
            context["id"].as_u64().filter(|_| is_it).map(|id| self.page.in_context(id))
        })
    }

    /// Waits for the element and gives its `Runtime.RemoteObjectId`.
    #[track_caller]
    pub fn object_id(&self, selector: &str) -> Value {
        self.wait_for(&format!("!!{}", element(selector)));
        block_on(self.page.evaluate(&element(selector), false)).unwrap()["objectId"].take()
    }

    /// Waits until the element is in view and still, and gives its centre in the top page's viewport.
    #[track_caller]
    pub fn point(&self, selector: &str) -> Point {
        self.in_top_page(block_on(self.page.locate(&element(selector))).unwrap())
    }

    #[track_caller]
    fn in_top_page(&self, point: Point) -> Point {
        let Some((parent, selector)) = self.parent.as_deref() else { return point };
        block_on(parent.page.locate(&element(selector))).unwrap();
        let corner =
            "(f) => ({ x: f.getBoundingClientRect().x + f.clientLeft, y: f.getBoundingClientRect().y + f.clientTop })";
        let corner: Point = serde_json::from_value(parent.eval(&format!("({corner})({})", element(selector)))).unwrap();
        parent.in_top_page(Point { x: corner.x + point.x, y: corner.y + point.y })
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.click_at(self.point(selector), Click::PLAIN);
    }

    #[track_caller]
    pub fn double_click(&self, selector: &str) {
        self.click_at(self.point(selector), Click { count: 2, ..Click::PLAIN });
    }

    #[track_caller]
    pub fn right_click(&self, selector: &str) {
        self.click_at(self.point(selector), Click { button: Button::Right, ..Click::PLAIN });
    }

    #[track_caller]
    pub fn click_with(&self, selector: &str, modifiers: Modifiers) {
        self.click_at(self.point(selector), Click { modifiers, ..Click::PLAIN });
    }

    #[track_caller]
    pub fn click_at(&self, point: Point, click: Click) {
        block_on(self.top().click_at(point, click)).unwrap();
    }

    #[track_caller]
    pub fn hover(&self, selector: &str) {
        block_on(self.top().hover_at(self.point(selector))).unwrap();
    }

    /// Turns the wheel over an element. A positive distance scrolls down.
    #[track_caller]
    pub fn wheel(&self, selector: &str, distance: f64) {
        self.wheel_at(self.point(selector), distance);
    }

    #[track_caller]
    pub fn wheel_at(&self, point: Point, distance: f64) {
        let event = json!({ "type": "mouseWheel", "x": point.x, "y": point.y, "deltaX": 0, "deltaY": distance });
        block_on(self.top().call("Input.dispatchMouseEvent", event)).unwrap();
    }

    /// Drags one element onto another, be it by HTML drag and drop or by a page's own pointer handlers.
    #[track_caller]
    pub fn drag(&self, from: &str, to: &str) {
        self.drag_between(self.point(from), self.point(to));
    }

    #[track_caller]
    pub fn drag_between(&self, from: Point, to: Point) {
        let send = |kind: &str, part: f64| {
            let (x, y) = (from.x + (to.x - from.x) * part, from.y + (to.y - from.y) * part);
            let event = json!({ "type": kind, "x": x, "y": y, "button": "left", "clickCount": 1 });
            block_on(self.top().call("Input.dispatchMouseEvent", event)).unwrap();
        };
        block_on(self.top().hover_at(from)).unwrap();
        send("mousePressed", 0.0);
        for part in [0.2, 0.4, 0.6, 0.8, 0.99, 1.0] {
            send("mouseMoved", part);
        }
        send("mouseReleased", 1.0);
    }

    /// Types into whatever has the focus, one key at a time.
    #[track_caller]
    pub fn type_text(&self, text: &str) {
        block_on(self.top().type_text(text)).unwrap();
    }

    /// Clicks a field and types into it.
    #[track_caller]
    pub fn fill(&self, selector: &str, text: &str) {
        self.click(selector);
        self.type_text(text);
    }

    /// Presses a key, such as `Enter`, or a chord, such as `Control+a`.
    #[track_caller]
    pub fn press(&self, chord: &str) {
        block_on(self.top().press(chord)).unwrap();
    }

    /// Gives a file input its files, as the file dialog does.
    #[track_caller]
    pub fn set_files(&self, selector: &str, files: &[&Path]) {
        self.call("DOM.setFileInputFiles", json!({ "objectId": self.object_id(selector), "files": files }));
    }

    #[track_caller]
    pub fn screenshot(&self, png: impl AsRef<Path>) {
        let reply = block_on(self.top().call("Page.captureScreenshot", json!({}))).unwrap();
        fs::write(png, BASE64_STANDARD.decode(reply["data"].as_str().unwrap()).unwrap()).unwrap();
    }

    /// Switches to this tab.
    #[track_caller]
    pub fn activate(&self) {
        self.call("Page.bringToFront", json!({}));
    }

    #[track_caller]
    pub fn close(&self) {
        block_on(self.page.cdp().call("Target.closeTarget", json!({ "targetId": self.page.target_id() }))).ok();
        self.wait_until_closed();
    }

    /// Kills the page's process.
    #[track_caller]
    pub fn crash(&self) {
        let (mut events, page) = (self.page.cdp().events(), self.page.clone());
        // The call is never answered.
        block_on(async { drop(tokio::spawn(async move { page.call("Page.crash", json!({})).await })) });
        wait_until("the page to crash", || {
            let mut events = std::iter::from_fn(|| events.try_recv().ok());
            events
                .any(|it| it.method == "Inspector.targetCrashed" && it.session.as_deref() == Some(self.page.session()))
        });
    }

    #[track_caller]
    pub fn wait_until_closed(&self) {
        wait_until("the tab to close", || {
            block_on(self.page.cdp().targets()).unwrap().iter().all(|target| target.target_id != self.page.target_id())
        });
    }
}

impl Tab {
    /// Saves a light and a dark screenshot in the folder that `TABTRACE_SHOTS` names.
    pub fn save_screenshots(&self, name: &str) {
        let Ok(folder) = std::env::var("TABTRACE_SHOTS") else { return };
        for scheme in ["dark", "light"] {
            self.call(
                "Emulation.setEmulatedMedia",
                json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] }),
            );
            self.screenshot(format!("{folder}/{name}-{scheme}.png"));
        }
    }
}
