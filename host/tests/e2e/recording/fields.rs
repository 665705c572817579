//! Fields that are secret by what stands around them, and keypads.

use serde_json::json;

use super::Recording;
use crate::support::{Site, wait_until};

const HIDDEN: &str = "[REDACTED]";

#[test]
fn boxes_lists_and_bare_fields_are_secret_by_their_company() {
    let boxes =
        |attributes: &str, count| format!("<input {attributes} oninput='this.nextSibling?.focus()'>").repeat(count);
    let letters: String = ('a'..='z').map(|letter| format!("<option>{letter}")).collect();
    let r = Recording::with_video(Site::new().page(
        "/",
        &format!(
            "<div id=narrow>{}</div><fieldset><legend>Verification code</legend><div id=pairs>{}</div></fieldset>
        <div id=wide><input autocomplete=one-time-code oninput='this.nextSibling.focus()'>{}</div>
        <form><input autocomplete=cc-number><input id=cvc></form><select name=password1>{letters}</select>
        <form><input id=pw type=password><button type=button id=show
            onclick='pw.outerHTML = `<input id=pw value=${{pw.value}}>`'>Show</button></form>
        <form><input id=airport aria-label='Airport code'><input aria-label='API token'><input id=city aria-label=City>
            <input aria-label=Street></form><div id=key>{}</div>",
            boxes("style='width: 2em'", 4),
            boxes("maxlength=2", 4),
            boxes("", 3),
            boxes("maxlength=4", 4),
        ),
    ));
    for row in ["#narrow", "#pairs", "#wide"] {
        r.tab.fill(&format!("{row} input"), "6503");
    }
    r.tab.fill("#cvc", "737");
    r.tab.eval("document.querySelector('select').focus()");
    r.tab.press("ArrowDown");
    r.tab.fill("#pw", "Zq");
    r.tab.click("#show");
    r.tab.fill("#pw", "9-swapped");
    for (field, text) in [("#airport", "OSL"), ("#city", "Y"), ("#key input", "K")] {
        r.tab.fill(field, text);
    }

    let trace = r.stop();
    assert_eq!(trace.each("type", "/value"), json!([vec![HIDDEN; 15], vec!["OSL", "Y", "K"]].concat()));
    assert_eq!(trace.each("select", "/value"), json!([HIDDEN]));
    assert_eq!(trace.each("select", "/before/options"), json!([null]));
    r.assert_nowhere(&["\"Zq", "swapped"]);
}

#[test]
fn a_keypad_for_a_secret_tells_no_key_and_a_calculator_does() {
    let keys: String = (0..10).map(|digit| format!("<button id=k{digit}><b>{digit}</b></button>")).collect();
    let pad = |then: &str| {
        format!(
            "<input id=shown readonly><div id=pad onclick='shown.value += event.target.textContent; {then}'>{keys}</div>"
        )
    };
    let announcing = pad("shown.dispatchEvent(new Event(`input`, { bubbles: true }))");
    let site = Site::new()
        .page("/", &format!("<h1>Enter your PIN</h1>{announcing}<a href='/sum?x=7331'>Go</a>"))
        .page("/sum", &format!("<h1>Calculator</h1>{}", pad("")));
    let r = Recording::with_video(site);
    r.tab.click("#k7 b");
    r.tab.double_click("#k3");
    r.tab.press("Shift+Tab");
    r.tab.press("Shift+Tab");
    r.tab.press("Enter");
    r.tab.click("a");
    r.tab.wait_for_url("/sum");
    r.tab.click("#k5");

    let trace = r.stop();
    trace.assert_steps(&[
        "Typed a secret into the element #pad",
        "Clicked the “Go” link",
        "Went to a.test/sum?x=[REDACTED]",
        "Clicked the “5” button",
    ]);
    r.assert_nowhere(&["#k7", "#k3", "#k1", "=7331"]);
}

#[test]
fn a_revealed_password_stays_secret_in_the_next_recording() {
    let r = Recording::of("<input id=a type=password><button onclick='a.type = `text`'>Show</button>");
    r.tab.click("button");
    r.stop();
    let r = r.begin();
    r.tab.fill("input", "second-time-3");
    assert_eq!(r.stop().each("type", "/value"), json!([HIDDEN]));
}

#[test]
fn a_page_of_thousands_of_fields_and_listed_texts_is_read_whole() {
    let fields: String = (0..5000).map(|n| format!("<label for=f{n}>Field {n}</label><input id=f{n}>")).collect();
    let listed: String = (100..300).map(|n| format!("<i class=private>Patient {n}x</i>")).collect();
    let r = Recording::ready(Site::new().page(
        "/",
        &format!(
            "<button>Call Patient 299x</button><label for=last>Passphrase</label>{listed}<div>{fields}</div><input id=last>"
        ),
    ));
    r.home.write_config("[privacy]\nsecret_selectors = ['.private']\n");
    r.tab.point("button");
    let r = r.begin();
    r.tab.click("button");
    r.tab.fill("#last", "far");

    let trace = r.stop();
    assert_eq!(trace.all("click")[0]["data"]["text"], "Call [REDACTED]");
    assert_eq!(trace.each("type", "/value"), json!([HIDDEN]));
}

#[test]
fn a_value_is_secret_by_the_name_beside_it_and_stays_so_when_it_is_sent_bare() {
    let pair =
        |n| format!("<div><p><input id=n{n} placeholder=Name></p><p><input id=v{n} placeholder=Value></p></div>");
    let r = Recording::ready(Site::new().page("/", &format!(
        "{}{}{}<div><b role=combobox aria-label=Header onclick='textContent = `Authorization`'>Accept</b>
        <select aria-label=Type><option>Text</select><input id=v4 aria-label=Value></div>
        <table><tr><th>Setting<th>Live<th>Comment<tr><th>SMTP_PASS<td><input id=cell><td><input id=comment></table>
        <p>All done. Copy it now, as you will not see it again. Your new password for the app is:</p>
        <input id=shown readonly value='k3Fq 9xLm 27Pd Zw8c'><input type=hidden name=_formnonce value=c4a9e71b20>
        <textarea id=env aria-label=Variables></textarea><label>Add tag <input id=form-token-input-1></label>
        <button onclick='fetch(`/sent?` + [v1, v2, v3, v4, cell, shown, document.querySelector(`[type=hidden]`)]
            .map((field) => `x=` + field.value.replaceAll(` `, ``)).join(`&`) + `&x=` + env.value.slice(-9))'>Send</button>",
        pair(1), pair(2), pair(3),
    )));
    r.home.json(&["record", "start", "--no-video"]);
    for (field, text) in [("#n1", "DB_PASSWORD"), ("#v1", "first-one"), ("#n2", "REGION"), ("#v2", "europe")] {
        r.tab.fill(field, text);
    }
    // These two are named only afterwards.
    r.tab.eval("v3.value = 'second-one'; v4.value = 'third-one'");
    r.tab.fill("#n3", "X-Api-Key");
    r.tab.click("b");
    for (field, text) in
        [("#cell", "fourth-one"), ("#comment", "mail"), ("#form-token-input-1", "autumn"), ("#env", "")]
    {
        r.tab.fill(field, text);
    }
    r.tab.call("Input.insertText", json!({ "text": "HOST=db\nSECRET=Quince4!x" }));
    r.tab.click("button");
    wait_until("the request", || r.home.text(&["export", "last"]).contains("/sent?"));

    let trace = r.stop();
    let typed = [
        "DB_PASSWORD",
        HIDDEN,
        "REGION",
        "europe",
        "X-Api-Key",
        HIDDEN,
        "mail",
        "autumn",
        "HOST=db\nSECRET=[REDACTED]",
    ];
    assert_eq!(trace.each("type", "/value"), json!(typed));
    let sent = format!("/sent?x={HIDDEN}&x=europe{}", format!("&x={HIDDEN}").repeat(6));
    assert!(trace.each("network_request", "/url").as_array().unwrap().contains(&json!(r.site.url_on("a.test", &sent))));
    r.assert_nowhere(&["first-one", "second-one", "third-one", "fourth-one", "k3Fq", "c4a9e71b20", "Quince4"]);
}
