//! The `/script` routes.

use std::{fs, os::unix::fs::symlink};

use serde_json::{Value, json};

use super::{assert_no_user_steps, form, steps_of};
use crate::{
    driving::Driven,
    support::{installed, is_running, wait_until},
};

const RUN: &str = "script/execute-playwright";

fn enabled() -> Driven {
    let d = Driven::on(form());
    d.home.write_config("[scripts]\nenabled = true");
    symlink(installed("node_modules"), d.home.path().join("node_modules")).unwrap();
    d
}

#[test]
fn scripts_are_off_until_they_are_turned_on_and_say_what_to_install() {
    let d = Driven::on(form());
    let refusal =
        |route: &str, input: Value, code: &str| d.fails(route, input, code)["error"].as_str().unwrap().to_owned();
    let code = json!({ "code": "return 1" });
    for (route, input) in [
        (RUN, code.clone()),
        ("script/save", json!({ "name": "a", "code": "1" })),
        ("script/execute", json!({ "name": "a" })),
    ] {
        assert!(refusal(route, input, "not_permitted").contains("`enabled = true` under [scripts]"));
    }
    d.home.write_config("[scripts]\nenabled = true\n[policy]\nread_only = true");
    assert!(refusal(RUN, code.clone(), "not_permitted").contains("read_only"));
    d.home.write_config("[scripts]\nenabled = true\nnode = '/nowhere/node'");
    assert!(refusal(RUN, code.clone(), "not_installed").contains("install Node"));
    // Node also looks in the folders above the home, where this machine may have the real package.
    let package = d.home.path().join("node_modules/playwright-core");
    fs::create_dir_all(&package).unwrap();
    fs::write(package.join("package.json"), r#"{"main":"gone.js"}"#).unwrap();
    d.home.write_config("[scripts]\nenabled = true");
    assert!(refusal(RUN, code, "not_installed").contains("npm install --prefix"));
}

#[test]
fn code_gets_the_current_or_the_named_page_and_its_work_is_recorded() {
    let d = enabled();
    d.rest.post("/pages", json!({ "name": "other", "url": d.url("/thanks") }));
    let code = "await page.fill('#name', 'Ada'); console.log('Filled');
        return { title: await page.title(), isOne: page.context() === context, isOn: browser.isConnected() }";
    let ran = d.act(RUN, json!({ "code": code, "timeout": 55_000 }));
    assert_eq!(
        [&ran["result"], &ran["output"]],
        [&json!({ "title": "Order", "isOne": true, "isOn": true }), &json!("Filled\n")]
    );

    let saved = d.rest.post("/script/save", json!({ "name": "heading", "code": "return page.textContent('h1')" }));
    assert_eq!(saved["path"], json!(d.home.path().join("scripts/heading.js")));
    assert_eq!(d.home.json(&["script", "execute", "heading", "--page", "other"])["result"], "Thank you");
    assert!(
        d.fails("script/execute", json!({ "name": "headnig" }), "not_found")["error"]
            .as_str()
            .unwrap()
            .contains("heading")
    );
    d.fails("script/execute", json!({ "name": "heading", "page": "none" }), "page_not_found");
    d.fails("script/save", json!({ "name": "../config", "code": "1" }), "invalid_input");
    d.fails(RUN, json!({ "code": " " }), "invalid_input");
    let trace = d.trace();
    assert_eq!(steps_of(&trace).last().unwrap(), "client: Typed “Ada” into “Name”");
    assert_no_user_steps(&trace);
}

#[test]
fn code_that_fails_or_never_ends_is_told_and_leaves_nothing_running() {
    let d = enabled();
    for (code, words) in [
        ("return (", "SyntaxError"),
        ("console.log('So far'); throw new Error('No kettle')", "No kettle"),
        ("process.exit(7)", "exited with code 7"),
    ] {
        let failed = d.fails(RUN, json!({ "code": code }), "script_failed");
        assert!(failed["error"].as_str().unwrap().contains(words), "{failed}");
        assert_eq!(failed["evidence"]["output"] == "So far\n", code.contains("So far"));
    }
    let left = d.act(
        RUN,
        json!({ "code": "return require('node:child_process').spawn('sleep', ['600']).pid", "timeout": 55_000 }),
    );
    wait_until("what the script started to end", || !is_running(left["result"].as_u64().unwrap() as u32));
    d.fails(RUN, json!({ "code": "for (;;);", "timeout": 3000 }), "timeout");
    let endless = "await page.evaluate((pid) => (window.script = pid), process.pid); await new Promise(() => {})";
    let caller = d.rest.begin(&format!("/{RUN}"), json!({ "code": endless, "timeout": 600_000 }));
    let pid = d.browser.tab("a.test").wait_for("window.script").as_u64().unwrap() as u32;
    drop(caller);
    wait_until("a cancelled script to end", || !is_running(pid));
    assert_eq!(d.rest.get("/title")["title"], "Order");
}
