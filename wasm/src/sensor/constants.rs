//! The values that the sensor and the worker have to agree on. This file is their only home. A test writes the sensor's
//! copy, `extension/sensor/generated-constants.js`, and fails when that is stale:
//!
//! ```sh
//! TABTRACE_UPDATE=1 cargo test -p tabtrace-wasm sensor::constants
//! ```

/// Declares each constant, and lists them all for the test that generates the JavaScript.
macro_rules! shared_constants {
    ($($(#[doc = $doc:literal])+ $name:ident: $kind:ty = $value:expr;)+) => {
        $($(#[doc = $doc])+ pub const $name: $kind = $value;)+

        #[cfg(test)]
        fn names_and_values() -> Vec<(&'static str, serde_json::Value)> {
            vec![$((stringify!($name), serde_json::json!($name))),+]
        }
    };
}

shared_constants! {
    /// The name of the port that a sensor opens to the worker.
    PORT_NAME: &str = "sensor";

    /// The sensor truncates a captured string after this many UTF-16 units, and adds an ellipsis. This is far more than
    /// a trace keeps, so that the redactor sees a secret whole before the text is shortened.
    MAX_CAPTURED_STRING: usize = 1000;
    /// The sensor copies at most this many ancestors of an element.
    MAX_CAPTURED_ANCESTORS: usize = 1000;
    /// The reach of a selector that nothing else in the document or shadow root matches.
    UNIQUE_IN_ROOT: u8 = 255;
    /// Attributes that give an element a click handler. The sensor copies them without their code.
    HANDLER_ATTRIBUTES: &[&str] = &[
        "onclick", "ondblclick", "oncontextmenu", "onmousedown", "onmouseup", "onpointerdown", "onpointerup",
        "jsaction", "ng-click",
    ];
    /// A page's state has at most this many headings, and as many alerts.
    MAX_PAGE_STATE_TEXTS: usize = 6;
    /// The ARIA states whose change is a step's effect.
    WATCHED_STATES: &[&str] = &["expanded", "pressed", "selected"];

    /// The `how` of an edit to a slider that a press or a key moved with no event.
    SLIDER_INPUT_TYPE: &str = "slide";
    /// While the user types in a field, the sensor sends an `Input::Editing` this often.
    EDITING_NOTICE_INTERVAL_MS: i64 = 1000;
    /// A scroll can go on for this long after the last touch or turn of the wheel, and is reported only at its end.
    SCROLL_MOMENTUM_MS: i64 = 3000;
    /// While pictures are taken, the sensor notices a change that fires no event within this time. Examples are a value
    /// that a script sets, and a new shadow root.
    SILENT_CHANGE_DELAY_MS: i64 = 500;
    /// For how long screencast frames, and the sensor's measurements of what to mask in them, are kept.
    MASK_HISTORY_MS: i64 = 4000;

    /// The worker remembers the secrets of at most this many fields and listed elements, so the sensor sends no more.
    MAX_KNOWN_FIELDS: usize = 500;
    /// A secret up to this long, such as a CVC, equals unrelated text too often to be replaced wherever it occurs.
    MAX_SHORT_SECRET_LENGTH: usize = 4;
    /// No shorter value is distinctive enough to be learned from a hidden input, so the sensor does not send one.
    MIN_DISTINCTIVE_LENGTH: usize = 8;
    /// One box in a row of boxes for a code or a card number holds at most this many characters.
    MAX_CODE_BOX_LENGTH: u32 = 4;
    /// A keypad for a secret has at least a key for each digit, so the sensor reports no smaller one.
    MIN_KEYPAD_KEYS: usize = 10;

    /// Marks the edge of a block in a passage of page text. All the marks are Unicode noncharacters, which are reserved
    /// for a program's own use.
    BLOCK_MARK: char = '\u{fdd0}';
    /// Marks the start of a table row.
    ROW_MARK: char = '\u{fdd1}';
    /// Marks the start of a table cell.
    CELL_MARK: char = '\u{fdd2}';
    /// Marks the start of a header cell.
    HEADER_CELL_MARK: char = '\u{fdd3}';
    /// Separates two nodes whose texts touch. A style sheet may still draw them apart.
    NODE_BOUNDARY_MARK: char = '\u{fdd4}';
    /// Stands for a field that takes input, so that its label is not read as the caption of the text after it.
    FIELD_MARK: char = '\u{fdd5}';
}

#[cfg(test)]
mod tests {
    use std::{env, fs};

    use tabtrace_schema::REDACTED;

    const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../extension/sensor/generated-constants.js");
    const HEADER: &str = "// Generated from wasm/src/sensor/constants.rs, which documents each value. Do not edit.\n\n";

    /// Chrome refuses to load a content script that contains a noncharacter.
    fn ascii_only(json: &str) -> String {
        let escape = |unit: u16| match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
            _ => format!("\\u{unit:04x}"),
        };
        json.encode_utf16().map(escape).collect()
    }

    #[test]
    fn the_sensors_copy_is_current() {
        let mut script = HEADER.to_owned();
        for (name, value) in super::names_and_values().into_iter().chain([("REDACTED", REDACTED.into())]) {
            script += &format!("export const {name} = {};\n", ascii_only(&value.to_string()));
        }
        if env::var_os("TABTRACE_UPDATE").is_some() {
            fs::write(PATH, &script).unwrap();
        }
        assert!(fs::read_to_string(PATH).unwrap() == script, "stale: run this test with TABTRACE_UPDATE=1");
    }
}
