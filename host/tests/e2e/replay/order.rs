//! A user's order in a small shop, with one step of each kind. The server's record of it is the judge.

use std::fs;

use serde_json::json;

use crate::{
    recording::Recording,
    support::{Site, wait_until},
};

pub const PASSWORD: &str = "pa55 \"word\" $&";

/// Pasted into a script, this would end a string, a template, a comment and a line, and then call the server.
const HOSTILE: &str = "\"'`${fetch('/owned')}*/\u{2028}fetch('/owned')//\\";

const LOGIN: &str = r#"<title>Sign in</title><form method=post action=/order>
    <label>User <input name=user></label> <label>Password <input name=password type=password></label><button>Sign in</button>
</form>"#;

const ORDER: &str = r#"<title>Order</title><form method=post action=/done/7 id=order>
    <table><tr><td>Kettle<td><button type=button onclick="item.value = 'kettle'">Add</button>
        <tr><td>Teapot<td><button type=button onclick="item.value = 'teapot'">Add</button></table>
    <select name=size aria-label=Size><option value=s>Small<option value=l>Large</select>
    <label id=wrap><input type=checkbox name=gift style="display: none">Gift wrap</label>
    <textarea name=note aria-label=Note></textarea>
    <div><button type=button ondblclick="twice.value = 'yes'">HOSTILE</button></div>
    <x-tip></x-tip><iframe title=Delivery src="http://b.test:{port}/delivery"></iframe>
    <input type=file id=logo onchange="file.value = files[0].name" hidden>
    <button type=button id=attach onclick="logo.click()">Attach</button>
    <button type=button id=engrave onclick="engraving.value = confirm('Engrave it?') && prompt('Which words?')">Engrave</button>
    <button type=button id=choose onclick="window.open('/colours')">Choose a colour</button>
    <span id=heat role=slider aria-label=Heat aria-valuenow=0 tabindex=0 style="padding: 9px"
        onkeydown="if (event.key === 'ArrowRight') order.degrees.value = ++this.ariaValueNow"></span><input type=hidden name=degrees>
    <span id=spoon draggable=true>Spoon</span>
    <div id=box ondragover="event.preventDefault()" ondrop="order.extra.value = 'spoon'" style="padding: 20px">Box</div>
    <input type=hidden name=item><input type=hidden name=twice><input type=hidden name=tip><input type=hidden name=day>
    <input type=hidden name=file><input type=hidden name=engraving><input type=hidden name=colour><input type=hidden name=extra>
    <button id=finish>Finish</button>
</form><script>
    const fields = document.querySelector('#order').elements, root = document.querySelector('x-tip').attachShadow({ mode: 'open' });
    root.innerHTML = '<button type=button>Tip</button>';
    root.firstChild.onclick = () => (fields.tip.value = 'yes');
    onmessage = ({ data }) => (fields.day.value = data);
</script>"#;

pub fn shop() -> Site {
    Site::new()
        .page("/", LOGIN)
        .page("/order", &ORDER.replace("HOSTILE", HOSTILE))
        .page("/delivery", "<button onclick=\"parent.postMessage('monday', '*')\">Monday</button>")
        .page(
            "/colours",
            "<button onclick=\"opener.document.forms[0].colour.value = 'red'; window.close()\">Red</button>",
        )
        .page("/done/7", "<title>Done</title><h1>Thank you</h1>")
}

/// With `all`, also an upload, dialogs, a pop-up, a slider and a drag. Gives the recording's id.
pub fn record(all: bool) -> (Recording, String) {
    let recording = Recording::ready(shop());
    let Recording { tab, browser, home, site } = &recording;
    home.json(&["record", "start", "--task", HOSTILE]);
    tab.fill("[name=user]", "ada");
    tab.fill("[name=password]", PASSWORD);
    tab.press("Enter");
    tab.wait_for_url("/order");
    tab.click("tr:nth-child(2) button");
    tab.eval("document.querySelector('select').focus()");
    tab.press("ArrowDown");
    tab.click("#wrap");
    tab.click("textarea");
    tab.call("Input.insertText", json!({ "text": format!("{HOSTILE}\nfetch('/owned')") }));
    tab.double_click("div > button");
    tab.click("x-tip >>> button");
    tab.frame("iframe").click("button");
    tab.wait_for("order.day.value");
    if all {
        fs::write(home.scratch("logo.png"), "logo").unwrap();
        tab.set_files("#logo", &[&home.scratch("logo.png")]);
        let mut events = browser.cdp().events();
        tab.call("Page.enable", json!({}));
        std::thread::scope(|scope| {
            scope.spawn(|| tab.click("#engrave"));
            for _ in 0..2 {
                wait_until("a dialog", || {
                    std::iter::from_fn(|| events.try_recv().ok())
                        .any(|event| event.method == "Page.javascriptDialogOpening")
                });
                tab.call("Page.handleJavaScriptDialog", json!({ "accept": true, "promptText": "For Bob" }));
            }
        });
        tab.click("#choose");
        let colours = browser.tab("/colours");
        colours.click("button");
        colours.wait_until_closed();
        tab.eval("heat.focus()");
        (0..2).for_each(|_| tab.press("ArrowRight"));
        recording.wait_for("Typed “2”");
        tab.drag("#spoon", "#box");
        tab.wait_for("order.extra.value");
    }
    tab.click("#finish");
    tab.wait_for_url("/done");
    let id = super::stop(home);
    let order = &posts(site)[1];
    let extras =
        if all { "file=logo.png&engraving=For+Bob&colour=red&extra=spoon" } else { "file=&engraving=&colour=&extra=" };
    assert!(
        order.starts_with("size=l&gift=on&note=%22")
            && order.ends_with(&format!("item=teapot&twice=yes&tip=yes&day=monday&{extras}")),
        "{order}"
    );
    (recording, id)
}

pub fn posts(site: &Site) -> Vec<String> {
    site.requests().into_iter().filter(|request| request.method == "POST").map(|request| request.body).collect()
}

/// The server was sent the same a second time, and no page text was run.
#[track_caller]
pub fn assert_repeated(site: &Site) {
    let posts = posts(site);
    assert_eq!(posts[2..], posts[..2]);
    assert!(site.requests().iter().all(|request| request.path != "/owned"));
}
