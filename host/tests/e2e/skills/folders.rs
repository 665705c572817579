//! A skill's folder with no browser: the first format, edited plans, and installing.

use std::{fs, path::Path};

use super::{assert_valid, each};
use crate::support::TestHome;

const FIRST_FORMAT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/v1-skill/search-flights");

#[test]
fn a_skill_of_the_first_format_opens_whole_and_is_installed() {
    let home = TestHome::new();
    let skill = home.json(&["skill", "show", FIRST_FORMAT]);
    assert_eq!(each(&skill["params"], "name"), ["email", "password", "to", "from", "departure"]);
    // An approval is kept under the hash, which is that of all that was read.
    assert_eq!(
        (skill["steps"].as_array().unwrap().len(), skill["hash"].as_str().unwrap()),
        (6, "811a6eba81f33fdf56be09c0eb81350de314567600411c8312196496e067b0d8")
    );

    home.json(&["skill", "install", FIRST_FORMAT]);
    let installed = home.user_home().join(".claude/skills/search-flights");
    assert_valid(&installed);
    assert_eq!(
        fs::read(installed.join("SKILL.md")).unwrap(),
        fs::read(Path::new(FIRST_FORMAT).join("SKILL.md")).unwrap()
    );
    assert!(home.run(&["skill", "install", FIRST_FORMAT]).stderr.contains("--force"));
    home.json(&["skill", "install", FIRST_FORMAT, "--force"]);
    assert!(home.text(&["skill", "list"]).contains("no skill yet"));
    home.json(&["skill", "install", FIRST_FORMAT, "--agent", "tabtrace"]);
    assert_eq!(each(&home.json(&["skill", "list"])["skills"], "name"), ["search-flights"]);
}

#[test]
fn a_skill_of_the_second_format_opens_whole() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/v2-skill/delete-variables");
    let skill = TestHome::new().json(&["skill", "show", folder]);
    assert_eq!(each(&skill["params"], "name"), ["first_key", "second_key"]);
    assert_eq!(skill["hash"], "54c8e8ffbadcd07e8cb18c2ceb67339b2b069de45df64178b78cf1c491ef3393");
}

#[test]
fn a_skill_of_the_third_format_opens_whole() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/v3-skill/close-issues");
    let skill = TestHome::new().json(&["skill", "show", folder]);
    assert_eq!(each(&skill["params"], "name"), ["rows", "leave_comment"]);
    assert_eq!(skill["loop"], "For each row of {{rows}}");
    assert_eq!(skill["hash"], "06eaffb01cca7d0262ee9ca98004fd50842e05481a451864e9381d16f0cf3b47");
    assert_valid(Path::new(folder));
}

#[test]
fn a_fault_in_an_edited_plan_is_named() {
    let home = TestHome::new();
    let file =
        Path::new(home.json(&["skill", "install", FIRST_FORMAT, "--agent", "tabtrace"])["path"].as_str().unwrap())
            .join("plan.json");
    let (plan, hash) =
        (fs::read_to_string(&file).unwrap(), || home.json(&["skill", "show", "search-flights"])["hash"].take());
    let before = hash();
    fs::write(&file, format!("\u{feff}{}", plan.replace('\n', "\r\n"))).unwrap();
    assert_eq!(hash(), before);
    for (old, new, fault) in [
        ("\"format\": 1", "\"format\": 4", "the format 4"),
        ("\"intent\"", "\"intnet\"", "steps[0].intnet"),
        ("\"value\": \"{{to}}\"", "\"value\": \"{{too}}\"", "step 3: {{too}} is no parameter"),
        ("\"value\": \"{{email}}\"", "\"value\": \"a {{password}}\"", "can only be a whole typed value"),
        ("screenshots/", "../", "`screenshot` must be like"),
        ("],", "]", "line"),
    ] {
        fs::write(&file, plan.replacen(old, new, 1)).unwrap();
        let refused = home.run(&["skill", "run", "search-flights"]);
        assert!(refused.code == 2 && refused.stderr.contains(fault), "{refused:?}");
        assert!(home.text(&["skill", "list"]).contains(fault));
    }
}
