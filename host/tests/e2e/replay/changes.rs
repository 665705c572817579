//! A page that has changed since the recording. What the server was sent is the judge.

use super::{replay, stop};
use crate::{
    recording::Recording,
    support::{Response, Site},
};

fn row(item: &str) -> String {
    format!("<tr><td>{item}<td><button name=item value=\"{item}\">Choose</button>")
}

fn form(field: &str, rows: &[&str]) -> String {
    let rows: String = rows.iter().map(|item| row(item)).collect();
    format!("<form method=post action=/chosen>{field}<table>{rows}</table></form>")
}

#[test]
fn an_element_is_followed_where_that_is_clear_and_no_guess_is_clicked() {
    let field = "<label>Name <input id=name name=name></label>";
    // The buttons say nothing of their rows, which leaves only the rows' text.
    let mute =
        |page: String| page.replace(" name=item value=", " onclick=\"form.action += '?' + dataset.for\" data-for=");
    let recording = Recording::on(
        Site::new().page("/", &mute(form(field, &["Kettle", "Teapot", "Mug"]))).page("/chosen", "Chosen"),
    );
    let Recording { tab, home, site, .. } = &recording;
    tab.fill("#name", "Ada");
    tab.click("tr:nth-child(2) button");
    tab.wait_for_url("/chosen");
    let id = stop(home);
    let sent = || -> Vec<_> {
        site.requests()
            .into_iter()
            .filter(|one| one.method == "POST")
            .map(|one| format!("{} {}", one.query, one.body))
            .collect()
    };

    let moved = "<label>Coupon <input name=coupon disabled></label><p><label>Who is it for? <input id=mui-17 name=name></label>";
    let many: Vec<_> = (0..300).map(|n| if n == 250 { "Teapot".into() } else { format!("Teapot {n}") }).collect();
    let late = format!(
        "<script>setTimeout(() => document.body.innerHTML = {}, 700)</script><body>",
        serde_json::json!(mute(form(field, &["Teapot"])))
    );
    for page in [mute(form(moved, &many.iter().map(String::as_str).collect::<Vec<_>>())), late] {
        site.set("/", Response::html(&page));
        let (before, (code, result)) = (sent().len(), replay(home, &[&id, "--expect-text", "Chosen"], &[]));
        assert_eq!((code, &sent()[before..]), (0, &["Teapot name=Ada".to_owned()][..]), "{result}");
    }

    let before = sent().len();
    for (page, told) in [
        (
            form(field, &["Kettle", "Teapot XL", "Mug"]),
            "There is no row “Teapot”. The list has “Kettle”, “Teapot XL”, “Mug”.",
        ),
        (form(field, &["Teapot", "Kettle", "Teapot"]), "The row “Teapot” is there 2 times"),
        (form(field, &["Kettle", "Teapot"]).replace("Choose", "Drop"), "is missing"),
        (form(field, &["Kettle", "Teapot"]).replace("<button ", "<button disabled "), "is disabled"),
    ] {
        site.set("/", Response::html(&mute(page)));
        // A check that holds from the start must not pass a replay that stopped.
        let (code, result) = replay(home, &[&id, "--timeout", "3000", "--expect-text", "Name"], &[]);
        assert!(code == 1 && result["reason"] == "page_changed" && result["first_difference"]["step"] == 4, "{result}");
        assert!(result["summary"].as_str().unwrap().contains(told), "{result}");
    }
    assert_eq!(sent().len(), before);
}

#[test]
fn paying_needs_approval_and_a_repeated_run_says_first_how_often() {
    let page = "<form method=post action=/paid><button>Place order</button></form>";
    let recording = Recording::on(Site::new().page("/", page).page("/paid", "Paid"));
    let Recording { tab, home, site, .. } = &recording;
    tab.click("button");
    tab.wait_for_url("/paid");
    let id = stop(home);
    let orders = || super::order::posts(site).len();

    let (code, result) = replay(home, &[&id, "--runs", "3"], &[]);
    assert!(
        code == 1 && result["reason"] == "approval_required" && result["runs"].as_array().unwrap().len() == 1,
        "{result}"
    );
    assert_eq!(orders(), 1);

    let output = home.run(&["replay", &id, "--runs", "2", "--yes", "--expect-text", "Paid"]);
    let warning = "Step 2 looks like paying, and will be done 2 times: Clicked the “Place order” button";
    assert!(output.code == 0 && output.stderr.starts_with(warning) && output.stdout.contains("Stable"), "{output:?}");
    assert_eq!(orders(), 3);
}
