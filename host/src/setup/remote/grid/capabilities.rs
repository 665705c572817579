//! The capabilities with which a session is requested.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{
    base::error::{Error, ErrorCode, Result},
    setup::{browser::PLAIN_ADDRESS_BAR, remote::address::SHORTEST_KEY},
};

const DOWNLOADS: &str = "se:downloadsEnabled";
/// A node need not have a display. `--remote-debugging-pipe` must stay out, since the Grid's CDP proxy needs the port.
const BROWSER_FLAGS: [&str; 4] =
    ["--headless", "--window-size=1280,860", "--enable-unsafe-extension-debugging", PLAIN_ADDRESS_BAR];

/// What the user asks for beyond the defaults. A hosted Grid may take its key here, so none of it is ever shown.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Capabilities {
    given: Map<String, Value>,
    flags: Vec<String>,
}

impl Capabilities {
    /// `json` is an object of WebDriver capabilities, and `flags` are added to the browser's command line.
    pub fn new(json: Option<&str>, flags: &[String]) -> Result<Self> {
        let given = json.map(serde_json::from_str).transpose().map_err(|_| {
            let message = r#"--capabilities takes a JSON object, such as '{"platformName": "linux"}'"#;
            Error::new(ErrorCode::InvalidInput, message)
        })?;
        Ok(Self { given: given.unwrap_or_default(), flags: flags.to_vec() })
    }

    /// Every text that the user gave and that is long enough for a key.
    pub(super) fn possible_keys(&self) -> Vec<String> {
        let (mut keys, mut values) = (Vec::new(), Vec::from_iter(self.given.values()));
        while let Some(value) = values.pop() {
            match value {
                Value::String(text) if text.len() >= SHORTEST_KEY => keys.push(text.clone()),
                Value::Array(items) => values.extend(items),
                Value::Object(fields) => values.extend(fields.values()),
                _ => {}
            }
        }
        keys
    }

    /// The body of the request. `status` is the Grid's answer to `GET /status`.
    pub(super) fn request(&self, status: &Value) -> Value {
        let browser = self.given.get("browserName").cloned().unwrap_or("chrome".into());
        let options_name = if browser == "MicrosoftEdge" { "ms:edgeOptions" } else { "goog:chromeOptions" };
        let mut wanted = json!({
            "browserName": browser,
            // The driver would otherwise switch off the pop-up blocker, and pages would behave as on no user's machine.
            options_name: { "args": BROWSER_FLAGS, "excludeSwitches": ["disable-popup-blocking"] },
            "unhandledPromptBehavior": "ignore",
        });
        // A request for managed downloads waits for a node that has them, so it is made only if there is one.
        let nodes = status["nodes"].as_array().into_iter().flatten();
        let mut slots = nodes.filter_map(|node| node["slots"].as_array()).flatten().map(|slot| &slot["stereotype"]);
        if slots.any(|slot| slot["browserName"] == browser && slot[DOWNLOADS] == true) {
            wanted[DOWNLOADS] = true.into();
        }
        merge(&mut wanted, &Value::Object(self.given.clone()));
        if let Some(flags) = wanted.pointer_mut(&format!("/{options_name}/args")).and_then(Value::as_array_mut) {
            flags.extend(self.flags.iter().map(|flag| flag.as_str().into()));
        }
        json!({ "capabilities": { "alwaysMatch": wanted } })
    }
}

/// Whether a session that was granted with these capabilities hands out its downloads.
pub(super) fn manages_downloads(request: &Value) -> bool {
    request["capabilities"]["alwaysMatch"][DOWNLOADS] == true
}

/// Objects are merged, and any other value replaces the default.
fn merge(defaults: &mut Value, given: &Value) {
    match (defaults, given) {
        (Value::Object(defaults), Value::Object(given)) => {
            given.iter().for_each(|(name, value)| merge(defaults.entry(name).or_insert(Value::Null), value));
        }
        (default, given) => *default = given.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn status(stereotype: Value) -> Value {
        json!({ "nodes": [{ "slots": [{ "stereotype": stereotype }] }] })
    }

    #[test]
    fn downloads_are_asked_for_only_where_a_node_with_that_browser_manages_them() {
        let asks = |status: Value| manages_downloads(&Capabilities::default().request(&status));
        assert!(asks(status(json!({ "browserName": "chrome", DOWNLOADS: true }))));
        assert!(!asks(status(json!({ "browserName": "firefox", DOWNLOADS: true }))));
        assert!(!asks(status(json!({ "browserName": "chrome" }))) && !asks(json!("no Grid")));
    }

    #[test]
    fn a_long_text_at_any_depth_may_be_a_key() {
        let given = r#"{"platformName": "linux", "vendor:options": {"keys": ["made-up-key"], "idle": 1000000}}"#;
        assert_eq!(Capabilities::new(Some(given), &[]).unwrap().possible_keys(), ["made-up-key"]);
    }

    #[test]
    fn the_users_capabilities_win_and_their_flags_are_added() {
        let given = r#"{"platformName": "linux", "goog:chromeOptions": {"args": ["--lang=de"]}}"#;
        let request = Capabilities::new(Some(given), &["--no-sandbox".into()]).unwrap().request(&Value::Null);
        let wanted = &request["capabilities"]["alwaysMatch"];
        assert_eq!((&wanted["platformName"], &wanted["browserName"]), (&json!("linux"), &json!("chrome")));
        assert_eq!(
            wanted["goog:chromeOptions"],
            json!({ "args": ["--lang=de", "--no-sandbox"], "excludeSwitches": ["disable-popup-blocking"] })
        );
        assert!(["[]", "linux", "{"].iter().all(|json| Capabilities::new(Some(json), &[]).is_err()));
    }
}
