//! A command that its caller has given up gives no further input, however it was given up.

use serde_json::json;

use super::{Driven, TerminalCommand};
use crate::support::{Mcp, Rest, kill, wait_until};

const SHOP: &str = "<button id=pay disabled onclick='orders.value++'>Place order</button><output id=orders>0</output>
    <select id=size onchange='orders.value++'><option>Small</select>
    <form onsubmit='orders.value++; return false'>
        <input id=note onkeydown='for (const until = Date.now() + 20; Date.now() < until;);'></form>";

impl Driven {
    /// No interface tells of a command before it has ended, so this reads the worker's saved state.
    #[track_caller]
    fn wait_for_running_commands(&self, count: usize) {
        let running = "chrome.storage.session.get().then((it) => JSON.parse(it.tabtrace).main.recorder.running.length)";
        wait_until(&format!("{count} running commands"), || self.browser.eval_in_worker(running) == count);
    }
}

#[test]
fn a_cancelled_command_gives_no_further_input() {
    let d = Driven::of(SHOP);
    let (tab, mcp) = (d.browser.tab("a.test"), Mcp::start(&d.home, &[]));
    let patient_click = json!({ "selector": "#pay", "timeout": 600_000 });
    let cancel = |cancel: &mut dyn FnMut()| {
        d.wait_for_running_commands(1);
        cancel();
        d.wait_for_running_commands(0);
    };

    mcp.begin("click", patient_click.clone());
    cancel(&mut || drop(mcp.ask("cancelTool", json!(null))));
    mcp.begin("select", json!({ "selector": "#size", "value": "Large", "timeout": 600_000 }));
    cancel(&mut || drop(mcp.ask("close", json!(null))));
    let typed = TerminalCommand::start(&d.home, &["click", "#pay", "--timeout", "600000"]);
    cancel(&mut || typed.press_control_c());

    // The second waits for the first one's turn to end.
    let typing =
        json!({ "selector": "#note", "text": "x".repeat(2000), "keys": true, "submit": true, "timeout": 600_000 });
    let typing = d.rest.begin("/type", typing);
    tab.wait_for("note.value.length > 2");
    let queued = d.rest.begin("/keyboard", json!({ "key": "Enter", "timeout": 600_000 }));
    d.rest.get("/pages");
    Rest::give_up(queued);
    d.rest.get("/pages");
    drop(typing);
    d.wait_for_running_commands(0);
    let typed_keys = tab.eval("note.value.length");

    tab.eval("pay.disabled = false, size.add(new Option('Large'))");
    d.click("#pay");
    assert_eq!(tab.eval("[orders.value, size.value, note.value.length]"), json!(["1", "Small", typed_keys]));
    assert!(typed_keys.as_u64() < Some(2000));
    let trace = d.trace();
    let outcomes =
        trace.0.iter().filter_map(|event| event.data.get("command")).map(|note| json!([note["name"], note["outcome"]]));
    assert_eq!(
        json!(outcomes.skip(1).collect::<Vec<_>>()),
        json!([
            ["click", "cancelled"],
            ["select", "cancelled"],
            ["click", "cancelled"],
            ["type", "cancelled"],
            ["click", "ok"]
        ])
    );

    // A caller whose daemon dies is told that its command has failed.
    tab.eval("pay.disabled = true");
    d.click("#note");
    let _connection = d.rest.begin("/click", patient_click);
    cancel(&mut || kill(d.home.json(&["status"])["daemon_pid"].as_u64().unwrap() as u32));
}
