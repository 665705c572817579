//! Typing, choosing and checking.

use serde_json::json;

use super::{
    Task,
    episode::{Episode, number},
    solve,
};

#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "January", "February", "March", "April", "May", "June", "July", "August", "September", "October", "November", "December",
];

pub const TASKS: &[Task] = &[
    ("enter-text", |e| e.answer(e.quoted(0))),
    ("enter-password", password),
    ("login-user", login),
    ("enter-date", date),
    ("enter-time", time),
    ("choose-list", list),
    ("click-scroll-list", multiple_list),
    ("click-checkboxes", |e| check(e, "checkbox")),
    ("click-option", |e| check(e, "radio")),
    ("use-autocomplete", autocomplete),
    ("use-spinner", spinner),
    ("choose-date", date_picker),
];

#[test]
fn tasks_of_filling_in_are_solved() {
    solve(TASKS);
}

fn password(e: &Episode) {
    e.all("- textbox").iter().for_each(|field| e.fill(field, e.quoted(0)));
    e.submit();
}

fn login(e: &Episode) {
    e.all("- textbox").iter().enumerate().for_each(|(at, field)| e.fill(field, e.quoted(at)));
    e.click(&e.named("button", "Login"));
}

fn month_day_year(text: &str) -> [i32; 3] {
    text.split('/').map(number).collect::<Vec<_>>().try_into().unwrap()
}

fn date(e: &Episode) {
    let [month, day, year] = month_day_year(e.between("Enter ", " as"));
    e.answer(&format!("{year}-{month:02}-{day:02}"));
}

fn time(e: &Episode) {
    let hour = number(e.between("Enter ", ":")) % 12 + if e.says(" PM ") { 12 } else { 0 };
    e.answer(&format!("{hour:02}:{}", e.between(":", " ")));
}

fn list(e: &Episode) {
    e.act("select", json!({ "ref": e.first("- combobox"), "value": e.between("Select ", " from the list") }));
    e.submit();
}

fn multiple_list(e: &Episode) {
    let values: Vec<_> = e.between("Select ", " from the scroll list").split(", ").collect();
    e.act("select", json!({ "ref": e.first("- listbox [multiple]"), "values": values }));
    e.submit();
}

fn check(e: &Episode, role: &str) {
    for name in e.between("Select ", " and click").split(", ").filter(|name| *name != "nothing") {
        e.act("check", json!({ "ref": e.named(role, name) }));
    }
    e.submit();
}

/// The suggestions come after a timer, which only `wait` sees the end of.
fn autocomplete(e: &Episode) {
    let end = if e.says("ends with") { e.quoted(1) } else { "" };
    e.fill(&e.named("textbox", "Tags:"), e.quoted(0));
    e.act("wait", json!({ "selector": ".ui-autocomplete" }));
    let suggestions = e.find(&[("role", "listitem"), ("name", e.quoted(0))]);
    let fits = |name: &str| name.starts_with(e.quoted(0)) && name.ends_with(end);
    let fitting = suggestions.iter().find(|item| fits(item["name"].as_str().unwrap()));
    e.click(fitting.unwrap()["ref"].as_str().unwrap());
    e.submit();
}

/// The page takes no keys in the field, and hides its arrows from assistive technology.
fn spinner(e: &Episode) {
    let wanted = number(&e.instruction);
    (0..wanted.abs()).for_each(|_| e.click(if wanted > 0 { ".ui-spinner-up" } else { ".ui-spinner-down" }));
    e.submit();
}

fn date_picker(e: &Episode) {
    let [month, day, _] = month_day_year(e.between("Select ", " as"));
    e.click(&e.first("- textbox [readonly]"));
    let snapshot = e.snapshot();
    let shown = (1..).zip(MONTHS).find(|(_, name)| snapshot.contains(name)).unwrap().0;
    (0..month.abs_diff(shown)).for_each(|_| e.click(&e.named("link", if month < shown { "Prev" } else { "Next" })));
    e.click(&e.named("link", &day.to_string()));
    e.submit();
}
