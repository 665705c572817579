//! Checking a HAR file against har-validator, and against the rules that it lets through.

use std::{fs, path::Path, process::Command};

use serde_json::Value;

use super::{Output, installed};

/// Gives the file's `log`.
#[track_caller]
pub fn valid_har(path: &Path) -> Value {
    let check = "require(process.argv[1]).har(JSON.parse(fs.readFileSync(process.argv[2], 'utf8')))
        .catch((error) => { console.error(error.errors); process.exit(1); })";
    let mut node = Command::new("node");
    let output = Output::of(node.args(["-e", check]).arg(installed("node_modules/har-validator")).arg(path));
    assert_eq!(output.code, 0, "{output:?}");

    let log = serde_json::from_slice::<Value>(&fs::read(path).unwrap()).unwrap()["log"].take();
    for entry in log["entries"].as_array().unwrap() {
        let ms = |phase: &str| entry["timings"][phase].as_i64().unwrap();
        let sum: i64 =
            ["blocked", "dns", "connect", "send", "wait", "receive"].map(|phase| ms(phase).max(0)).iter().sum();
        assert!(entry["time"] == sum && ms("ssl") <= ms("connect"), "{entry}");
        assert!(["send", "wait", "receive"].iter().all(|phase| ms(phase) >= 0), "{entry}");
        let is_its_page = |page: &Value| {
            page["id"] == entry["pageref"] && page["startedDateTime"].as_str() <= entry["startedDateTime"].as_str()
        };
        assert!(entry["pageref"].is_null() || log["pages"].as_array().unwrap().iter().any(is_its_page), "{entry}");
    }
    log
}
