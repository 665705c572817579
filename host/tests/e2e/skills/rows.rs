//! `skill run --each`.

use std::fs;

use serde_json::json;

use crate::{
    agent::RunFixture,
    support::{Background, BrowserOptions, Output, Process, Response, wait_until},
};

#[test]
fn each_row_is_run_once_however_often_the_sheet_is_started() {
    let b = RunFixture::store(BrowserOptions::default());
    let (sheet, results) = (b.home.scratch("teas.csv"), b.home.scratch("teas.results.csv"));
    let command = || b.skill_command(&["order", "--each", sheet.to_str().unwrap(), "--yes", "--timeout=1500"]);
    let start = |rows: &str| {
        fs::write(&sheet, format!("\u{feff}Orders;;\r\n;;\r\nItem;Note;Who\r\n{rows}")).unwrap();
        Output::of(&mut command())
    };
    let refused = start("Black tea;A;x\r\n;B;x\r\n");
    assert!(refused.code == 2 && refused.stdout.contains("line 5") && b.orders().is_empty(), "{refused:?}");
    fs::write(&sheet, "item,remark\nBlack tea,A").unwrap();
    assert!(Output::of(&mut command()).stdout.contains("has no column note"));
    let refused = start("Black tea;A;#N/A\r\nOolong;#DIV/0!;x\r\n");
    assert!(
        refused.code == 2 && refused.stdout.contains("row 5, column B (Note)") && b.orders().is_empty(),
        "{refused:?}"
    );

    let rows = "Black tea;\"=1+1; süß\";x\r\nOolong;B;x\r\n;;\r\nWhite tea;C;x\r\n";
    let first = start(rows);
    assert_eq!(
        (first.code, [&first.json()["passed"], &first.json()["failed"]]),
        (1, [&json!(2), &json!(1)]),
        "{first:?}"
    );
    assert!(first.stderr.contains("Row 3 of 3 (line 7)"), "{first:?}");
    assert!(fs::read_to_string(&results).unwrap().contains("\nBlack tea,'=1+1; süß,x,passed,"));

    b.change_store(&[("<h2>Green tea</h2>", "<h2>Oolong</h2>")]);
    let second = start(&format!("White tea cup;D;x\r\n{rows}"));
    assert_eq!((second.code, &second.json()["skipped"]), (0, &json!(2)), "{second:?}");
    assert_eq!(b.orders(), ["Black tea: =1+1; süß", "White tea: C", "White tea cup: D", "Oolong: B"]);

    // A row whose order went out, and one whose end is not known, are not run again.
    b.site.set("/orders", Response::html("").status(500));
    assert_eq!([start("Black tea;E;x").code, start("Black tea;E;x").code], [1, 1]);
    b.change_store(&[(
        "const { ok }",
        "const { ok } = await fetch('/orders', { method: 'POST', body: 'F' }).then(() => new Promise(() => {})), never",
    )]);
    b.site.set("/orders", Response::html(""));
    fs::write(&sheet, "item,note\nBlack tea,F").unwrap();
    let killed =
        Process::spawn(&mut b.skill_command(&["order", "--each", sheet.to_str().unwrap(), "--yes", "--timeout=50000"]));
    wait_until("the order", || b.orders().len() == 6);
    drop(killed);

    // It begins while the killed run is still ending.
    let next_sheet = b.home.scratch("more-teas.csv");
    fs::write(&next_sheet, "item,note\nBlack tea,G\nBlack tea,H").unwrap();
    let stopped = Background::spawn(&mut b.skill_command(&[
        "order",
        "--each",
        next_sheet.to_str().unwrap(),
        "--yes",
        "--timeout=50000",
    ]));
    wait_until("the order", || b.orders().len() == 7);
    stopped.interrupt();
    let stopped = stopped.output();
    let totals = stopped.json();
    assert_eq!(
        json!([stopped.code, totals["success"], totals["is_whole"], totals["cut_short"]["reason"], totals["left"]]),
        json!([4, false, false, "user_stop", 1]),
        "{stopped:?}"
    );

    let last = Output::of(&mut command());
    assert!(last.code == 4 && last.stderr.contains("may have gone through") && b.orders().len() == 7, "{last:?}");
    assert_eq!(last.json()["is_whole"], false);
}
