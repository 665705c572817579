//! Page text stays text, and a report loads nothing.

use super::*;
use crate::support::Site;

#[test]
fn hostile_text_is_shown_as_it_is_and_nothing_is_loaded() {
    let site = Site::new();
    let bait = site.url("/bait");
    let text = format!(
        "\"'></title></template></script></style></noscript>--><img class=bait src={bait} onerror=ran=1>\
         <script class=bait>ran=1</script><a class=bait href=javascript:ran=1>&lt;<!--<script>"
    );
    let Opened { tab, url, browser } = &Opened::with(&text);
    // The file alone, with no policy to hide behind.
    tab.call("Page.setBypassCSP", json!({ "enabled": true }));
    tab.call("Network.enable", json!({}));
    let mut events = browser.cdp().events();
    tab.goto("about:blank");
    tab.goto(url);

    let anchors = tab.eval("[...document.querySelectorAll('#entries a, [data-view]')].map((link) => link.hash)");
    assert_eq!(anchors.as_array().unwrap().len(), 8);
    for anchor in anchors.as_array().unwrap() {
        tab.eval(&format!("new Promise((done) => {{ onhashchange = () => done(); location.hash = {anchor} }})"));
        tab.eval("document.querySelectorAll('details').forEach((details) => details.open = true)");
        tab.eval("document.querySelectorAll('.unfold[aria-expanded=false]').forEach((button) => button.click())");
        let strays = "document.querySelectorAll('.bait, [onerror], a[href]:not([href^=\"#\"])').length";
        assert_eq!(tab.eval(&format!("[{strays}, 'ran' in window]")), json!([0, false]), "{anchor}");
    }
    assert_eq!(tab.eval("document.title"), format!("Open the kettle {text} (failed) · Tabtrace"));
    for selector in ["h1", "#checks", "#about", "#requests", "#logs"] {
        let shown = tab.eval(&format!("document.querySelector('{selector}').textContent"));
        assert!(shown.as_str().unwrap().contains(&text), "{selector}: {shown}");
    }

    let sent =
        std::iter::from_fn(|| events.try_recv().ok()).filter(|event| event.method == "Network.requestWillBeSent");
    let mut addresses: Vec<_> = sent.map(|event| event.params["request"]["url"].as_str().unwrap().to_owned()).collect();
    addresses.retain(|address| !address.starts_with("data:"));
    assert_eq!(addresses, [url.as_str()]);
    assert!(site.requests().is_empty());
}

#[test]
fn the_policy_refuses_whatever_might_slip_through() {
    let site = Site::new();
    let Opened { tab, .. } = &Opened::with("turned \u{202e}around");
    assert!(tab.text("h1").ends_with("turned \u{fffd}around"));
    let bait = site.url("/bait");
    tab.eval(&format!(
        "window.refused = new Set();
         addEventListener('securitypolicyviolation', (event) => refused.add(event.effectiveDirective));
         document.body.insertAdjacentHTML('beforeend', '<img src={bait}><link rel=stylesheet href={bait}><iframe src={bait}></iframe>');
         document.body.append(Object.assign(document.createElement('script'), {{ textContent: 'ran = 1' }}));
         fetch('{bait}').catch(() => 0)"
    ));
    tab.wait_for("refused.size >= 5");
    assert!(tab.eval("'ran' in window") == false && site.requests().is_empty());
}
