//! What must never be in a trace, and what must stay.

use serde_json::json;

use super::Recording;
use crate::support::Site;

#[test]
fn secret_fields_are_redacted_and_ordinary_ones_are_kept() {
    let boxes = "<input maxlength=1 oninput='this.nextSibling?.focus()'>".repeat(6);
    let r = Recording::with_video(Site::new().page(
        "/",
        &format!(
            "<input id=q type=search aria-label=Search><input id=a type=PASSWORD aria-label=First>
        <input id=b aria-label=Second type=password><button id=show onclick='b.type = \"text\"'>Show</button>
        <input id=c type=tel autocomplete=one-time-code><label>Card number <input id=d inputmode=numeric></label>
        <input id=e name=cvv type=number><table><tr><td>Passphrase</td><td><input id=f></td></tr></table>
        <input id=g aria-label=Reference><div id=boxes>{boxes}</div><button id=echo onclick='document.title =
        [...boxes.children].map((box) => box.value).join(\"\")'>Echo</button>"
        ),
    ));
    r.tab.fill("#q", "electric kettle");
    r.tab.click("#show");
    let secrets = ["first-pass-1", "revealed-pass-2", "481902", "4000 0566 5566 5556", "7391", "correct horse battery"];
    for (field, secret) in ["#a", "#b", "#c", "#d", "#e", "#f"].iter().zip(secrets) {
        r.tab.fill(field, secret);
    }
    r.tab.click("#g");
    r.tab.call("Input.insertText", json!({ "text": "5555 5555 5555 4444" }));
    r.tab.fill("#boxes input", "650317");
    r.tab.click("#echo");

    let trace = r.stop();
    let mut values = vec!["[REDACTED]"; 14];
    values[0] = "electric kettle";
    assert_eq!(trace.each("type", "/value"), json!(values));
    assert_eq!(
        trace.each("type", "/redacted").as_array().unwrap().iter().filter(|redacted| **redacted == true).count(),
        13
    );
    assert_eq!(trace.all("click").last().unwrap()["data"]["after"]["title"], "[REDACTED]");
    r.assert_nowhere(&[
        "first-pass",
        "revealed-pass",
        "481902",
        "4000 0566",
        "\"7391\"",
        "horse",
        "5555 5555",
        "650317",
    ]);
}

#[test]
fn a_secret_that_the_page_shows_again_is_scrubbed_there_too() {
    let site = Site::new().page("/done", "<h1>Done</h1>").page(
        "/",
        "<h1 id=h>Sign in</h1><form action=/done><input id=pw type=password name=x aria-label=Password>
        <input id=pick aria-label=Pick><button id=go>Go</button></form><script>
        pw.onkeydown = (event) => history.replaceState(0, '', '?v=' + encodeURIComponent(pw.value + event.key));
        pw.oninput = () => {
            pw.setAttribute('value', pw.value);
            document.title = h.textContent = pick.placeholder = go.title = go.dataset.testid = go.textContent = 'Hi ' + pw.value;
        };
        </script>",
    );
    let r = Recording::with_video(site);
    r.tab.fill("#pw", "Zq9 &/pl@nted#7");
    r.tab.click("#pick");
    r.tab.click("#go");
    r.wait_for("Went to a.test/done");

    let trace = r.stop();
    assert_eq!(trace.all("click")[2]["data"]["target"]["name"], "Hi [REDACTED]");
    assert_eq!(trace.all("click")[2]["data"]["before"]["title"], "Hi [REDACTED]");
    assert_eq!(trace.all("nav").last().unwrap()["data"]["to"], r.site.url_on("a.test", "/done?x=[REDACTED]"));
    r.assert_nowhere(&["Zq9", "v=Z", "nted"]);
}

#[test]
fn what_was_filled_before_record_or_by_a_script_counts() {
    let r = Recording::ready(Site::new().page("/next", "").page(
        "/",
        "<form action=/next><input name=a type=password id=early><input name=b id=made autocomplete=new-password>
        <input name=c value=kettle><button>Go</button></form><button id=make onclick='made.value = \"generated-pass-5\"'>Make</button>",
    ));
    r.tab.fill("#early", "typed-before-4");
    let r = r.begin_with_video();
    r.tab.click("#make");
    r.tab.click("form button");
    r.wait_for("Went to");

    let trace = r.stop();
    assert_eq!(trace.all("nav")[1]["data"]["to"], r.site.url_on("a.test", "/next?a=[REDACTED]&b=[REDACTED]&c=kettle"));
    r.assert_nowhere(&["typed-before", "generated-pass"]);
}

#[test]
fn a_password_that_is_in_the_address_when_recording_begins_is_scrubbed() {
    let r = Recording::ready(Site::new().page("/", "<input type=password oninput='location.hash = this.value'>"));
    r.tab.fill("input", "early-bird-8");
    let r = r.begin_with_video();
    assert_eq!(r.stop().each("nav", "/to"), json!([r.site.url_on("a.test", "/#[REDACTED]")]));
    r.assert_nowhere(&["early-bird"]);
}

#[test]
fn tokens_in_addresses_are_scrubbed_in_every_field() {
    let jwt = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJwbGFudGVkIn0.c2lnbmF0dXJlLXBsYW50ZWQ";
    let link = format!("/reset/Zx81kQp0aLm3?d={jwt}&next=%2Fa%3Ftoken%3Dnested77&lang=en#access_token=fragment88");
    let site = Site::new()
        .page("/", &format!("<a href='{link}'>Reset</a>"))
        .page("/reset/Zx81kQp0aLm3", "<a href=#/inbox>Inbox</a>");
    let r = Recording::with_video(site);
    r.tab.click("a");
    r.tab.wait_for_url("/reset");
    r.tab.click("a");
    r.tab.wait_for_url("#/inbox");

    let clean = "/reset/[REDACTED]?d=[REDACTED]&next=%2Fa%3Ftoken%3D[REDACTED]&lang=en";
    let urls = ["/", &format!("{clean}#access_token=[REDACTED]"), &format!("{clean}#/inbox")]
        .map(|path| r.site.url_on("a.test", path));
    assert_eq!(r.stop().each("nav", "/to"), json!(urls));
    r.assert_nowhere(&["Zx81kQp0aLm3", "eyJzdWIi", "nested77", "fragment88"]);
}

#[test]
fn the_users_selectors_and_sites_are_secret() {
    let site = Site::new()
        .page("/", "<h1>Pay of <b class=private>Employee 5521</b></h1><div class=private><input id=pay aria-label=Salary></div>
            <ul><li><span class=private>NO93 8601 1117</span> <button>Copy</button></li></ul><input id=town aria-label=Town>")
        .page("/accounts/90210", "<title>Balance 8,412</title><h1>Balance 8,412</h1><a href=#savings>Savings 8,412</a>
            <input aria-label=Payee><button>Send</button>");
    let r = Recording::ready(site);
    r.home.write_config("[privacy]\nsecret_selectors = ['.private']\nsecret_sites = ['bank.test']\n");
    let r = r.begin_with_video();
    r.tab.fill("#pay", "83250");
    r.tab.click("button");
    r.tab.fill("#town", "Oslo");
    r.tab.goto(&r.site.url_on("www.bank.test", "/accounts/90210"));
    r.tab.click("a");
    r.tab.fill("input", "Landlord");
    r.tab.click("button");

    let trace = r.stop();
    assert_eq!(trace.each("type", "/value"), json!(["[REDACTED]", "Oslo", "[REDACTED]"]));
    assert_eq!(trace.all("click").last().unwrap()["data"]["target"]["name"], "Send");
    r.assert_nowhere(&["Employee 5521", "\"83250", "NO93", "8,412", "/90210", "avings", "Landlord"]);
}

#[test]
fn a_listed_element_hides_what_is_chosen_or_hidden_in_it() {
    let site = Site::new().page("/next", "").page(
        "/",
        "<form action=/next onsubmit='file.value = `F7`'><fieldset class=private>
        <select id=blood name=blood><option>none<option value=AB>Group AB negative</select>
        <input type=radio name=status id=is-single value=s><input type=radio name=status id=is-widowed value=w>
        <label for=is-widowed>Widowed</label><input type=checkbox name=smoker id=smokes><input type=hidden name=file>
        <span role=combobox aria-controls=wards>Ward</span></fieldset>
        <input type=hidden name=grade value=AB><input type=checkbox name=news id=news><button>Send</button></form>
        <ul role=listbox id=wards><li role=option>Oncology</ul>",
    );
    let r = Recording::ready(site);
    r.home.write_config("[privacy]\nsecret_selectors = ['.private']\n");
    r.home.json(&["record", "start", "--no-video"]);
    r.tab.eval("blood.focus()");
    r.tab.press("End");
    for control in ["label", "#smokes", "li", "#news", "button"] {
        r.tab.click(control);
    }
    r.wait_for("Went to");

    let trace = r.stop();
    let query = "blood=[REDACTED]&status=[REDACTED]&[REDACTED]&file=[REDACTED]&grade=AB&news=on";
    assert_eq!(trace.all("nav")[1]["data"]["to"], r.site.url_on("a.test", &format!("/next?{query}")));
    assert_eq!(trace.each("check", "/target/selector"), json!(["[REDACTED]", "[REDACTED]", "#news"]));
    r.assert_nowhere(&["AB negative", "blood=AB", "idowed", "smoke", "file=F7", "Oncology"]);
}

#[test]
fn a_field_that_is_listed_as_not_secret_is_kept_and_a_password_beside_it_is_not() {
    let page =
        "<form><input id=post aria-label='PIN code'><input id=pw type=password></form><input id=pin aria-label=PIN>";
    let r = Recording::ready(Site::new().page("/", page));
    r.home.write_config("[privacy]\nnot_secret_selectors = ['form input']\n");
    r.home.json(&["record", "start", "--no-cdp"]);
    for (field, text) in [("#post", "560001"), ("#pw", "tulip-9"), ("#pin", "7391")] {
        r.tab.fill(field, text);
    }
    assert_eq!(r.stop().each("type", "/value"), json!(["560001", "[REDACTED]", "[REDACTED]"]));
}

#[test]
fn an_excluded_site_yields_nothing_as_a_page_a_frame_or_a_pop_up() {
    let site = Site::new()
        .page("/", "<a id=same href='http://clinic.test:{port}/results'>Go</a><a id=new target=_blank href='http://clinic.test:{port}/results?new'>New</a>
            <iframe src='http://clinic.test:{port}/results'></iframe>")
        .page("/results", "<title>Diagnosis</title><input aria-label=Diagnosis><a href='http://a.test:{port}/back'>Leave</a>
            <iframe src='http://b.test:{port}/back'></iframe>")
        .page("/back", "<button>Outside</button>");
    let r = Recording::ready(site);
    r.home.write_config("[privacy]\nexcluded_sites = ['clinic.test']\n");
    let r = r.begin_with_video();
    r.tab.frame("iframe").fill("input", "Diagnosis");
    r.tab.click("#new");
    let child = r.browser.tab("?new");
    child.fill("input", "Diagnosis");
    child.close();
    r.tab.click("#same");
    r.tab.wait_for_url("clinic.test");
    r.tab.fill("input", "Diagnosis");
    r.tab.frame("iframe").click("button");
    r.tab.click("a");
    r.wait_for("Went to a.test/back");

    let trace = r.stop();
    trace.assert_steps(&["Clicked the “New” link", "Clicked the “Go” link", "Went to a.test/back"]);
    assert_eq!(trace.each("nav", "/from"), json!([null, null]));
    r.assert_nowhere(&["Diagnosis", "clinic.test:", "/results"]);
}

#[test]
fn a_config_that_cannot_be_read_stops_a_recording_from_starting() {
    let r = Recording::ready(Site::new().page("/", ""));
    for (config, cause) in
        [("exclude_sites = ['clinic.test']", "exclude_sites"), ("secret_selectors = ['#a >']", "#a >")]
    {
        r.home.write_config(&format!("[privacy]\n{config}\n"));
        let refusal = r.home.run(&["record", "start", "--json"]).json();
        assert_eq!(refusal["code"], "invalid_config", "{refusal}");
        assert!(refusal["error"].as_str().unwrap().contains(cause), "{refusal}");
    }
    assert_eq!(r.home.json(&["record", "status"])["state"], "idle");
}
