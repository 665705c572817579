//! Reading a page, and small applications of several screens.

use super::{
    Task,
    episode::{Episode, exactly, number, place},
    solve,
};
use crate::driving::ref_of;

pub const TASKS: &[Task] = &[
    ("read-table", table),
    ("find-word", |e| e.answer(&word(e.text("#area p").split_whitespace().nth(place(&e.instruction))))),
    ("scroll-text", |e| e.answer(&word(e.text(&e.first("[multiline]")).split_whitespace().last()))),
    ("simple-arithmetic", arithmetic),
    ("search-engine", search),
    ("email-inbox", inbox),
    ("social-media", social_media),
    ("phone-book", phone_book),
];

#[test]
fn tasks_of_reading_are_solved() {
    solve(TASKS);
}

fn word(with_punctuation: Option<&str>) -> String {
    with_punctuation.unwrap().replace(['.', ','], "")
}

fn table(e: &Episode) {
    let key = e.between("value of ", " into");
    let cells = e.find(&[("role", "cell"), ("name", key)]);
    e.answer(cells[0]["context"].as_str().unwrap().strip_prefix(key).unwrap().trim());
}

fn arithmetic(e: &Episode) {
    let problem = e.text("#area");
    let parts: Vec<_> = problem.split_whitespace().collect();
    let (left, right) = (number(parts[0]), number(parts[2]));
    let result = match parts[1] {
        "+" => left + right,
        "-" => left - right,
        _ => left * right,
    };
    e.answer(&result.to_string());
}

/// A page has three results, which are its first links.
fn search(e: &Episode) {
    e.fill(&e.first("- textbox"), e.quoted(0));
    e.click(&e.named("button", "Search"));
    let at = place(e.between("click the ", " search"));
    e.click(&e.named("link", &(at / 3 + 1).to_string()));
    e.click(&e.all("- link")[at % 3]);
}

fn inbox(e: &Episode) {
    e.click(&e.first(&format!("generic \"{} ", e.between("email by ", " and "))));
    if e.says(" icon ") {
        return e.click(&format!("#email .{}", e.between("click the ", " icon")));
    }
    let (button, text) =
        if e.says("reply") { ("Reply", e.quoted(0)) } else { ("Forward", e.between("email to ", ".")) };
    e.click(&exactly(button));
    e.fill(&e.first("- textbox"), text);
    let snapshot = e.snapshot();
    let above_id = snapshot.split_once("/id: send-").unwrap().0;
    e.click(&ref_of(above_id.lines().nth_back(1).unwrap(), "[clickable]"));
}

/// Its icons have no name, role or cursor until they are hovered over, so only selectors reach them.
fn social_media(e: &Episode) {
    let user = e.between("user ", ",");
    let mut posts = (1..).map(|n| format!(".media:nth-child({n})"));
    let post = posts.find(|post| e.text(post).split_whitespace().any(|word| word == user)).unwrap();
    match e.quoted(0) {
        icon @ ("Reply" | "Retweet" | "Like") => e.click(&format!("{post} .{}", icon.to_lowercase())),
        item => {
            e.click(&format!("{post} .more"));
            e.click(e.find(&[("role", "listitem"), ("text", item)])[0]["ref"].as_str().unwrap());
        }
    }
}

/// The phone book has five pages, of one contact each.
fn phone_book(e: &Episode) {
    let heading = format!("heading \"{}\"", e.between("Find ", " in the"));
    (1..5).take_while(|_| !e.snapshot().contains(&heading)).for_each(|_| e.click(&e.named("link", ">")));
    let at = ["their phone", "their email", "their address"].iter().position(|detail| e.says(detail));
    e.click(&e.all("- link")[at.unwrap()]);
}
