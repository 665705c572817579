//! From the innermost element under the pointer to the target of a step, on real pages.

use tabtrace_schema::{REDACTED, Target, payload::Point};
use tabtrace_wasm::{capture::Capture, target};

use super::{probe::Probe, site, start_browser};
use crate::support::Site;

fn on_page(page: &str, check: impl FnOnce(&Probe)) {
    let site = site();
    let browser = start_browser();
    let tab = browser.open(&site.url(&format!("/pages/{page}.html")));
    check(&Probe::inject(&browser, &tab));
}

/// Also checks that the selector finds that element and no other.
#[track_caller]
fn clicked(probe: &Probe, capture: &Capture) -> Target {
    let id = target::acted_on(capture);
    let described = target::describe(capture, id);
    assert_eq!(probe.find(&described), [id], "{described:?}");
    described
}

#[test]
fn a_click_means_the_control_around_it_and_gets_a_selector_that_will_last() {
    // What was hit, then role, name or text, and selector.
    let cases: &[(&[&str], &str, &str, &str)] = &[
        (&["#save path"], "button", "Save draft", "#save"),
        (&["[data-testid=buy] b"], "button", "Buy", r#"button[data-testid="buy"]"#),
        (&["#mui-17"], "textbox", "City", r#"input[name="city"]"#),
        (&[".css-1x9k2ab"], "button", "Send", "button.send"),
        (&["[name=size][value=m]"], "radio", "Medium", r#"input[name="size"][value="m"]"#),
        (&[".tile i"], "generic", "Open tile", "div.tile"),
        (&["#handled b"], "generic", "Handled here", "#handled"),
        (&["#lone circle"], "img", "", "#lone"),
        (&["#pane p"], "paragraph", "Only words", "#pane > p"),
        (&["#editor b"], "generic", "", "#editor"),
        (&["#chips .remove"], "generic", "x", "span.remove"),
        (&["#orders tr:last-child button"], "button", "Cancel", "#orders > tbody > tr:nth-child(2) button"),
        (&["x-button b"], "button", "Slotted label", "button"),
        (&["x-button", "div:nth-of-type(2)"], "generic", "two", ":host > div:nth-child(3)"),
        (&[".odd-id"], "button", "Odd", r"#a\.b\ \[c\]"),
        (&[".odd-label"], "button", r#"Say "hi" \ bye"#, r#"button[aria-label="Say \"hi\" \\ bye"]"#),
        (&["#twins button:last-child"], "button", "Second", "#twins > button:nth-child(2)"),
        (&["#clobbered button"], "button", "Go", "#clobbered > button"),
        (&["#clobbered"], "form", "Clobbered", "#clobbered"),
        (&["iframe"], "generic", "Payment", r#"iframe[title="Payment"]"#),
        (&["html"], "document", "", "html"),
    ];
    on_page("clicks", |probe| {
        let describe = |hit| {
            let target = clicked(probe, &probe.capture(hit));
            let words = if target.name.is_empty() { target.text.unwrap_or_default() } else { target.name };
            format!("{} {words:?} at {}", target.role, target.selector)
        };
        let found: Vec<_> = cases.iter().map(|(hit, ..)| describe(hit)).collect();
        let expected: Vec<_> = cases.iter().map(|(_, role, words, at)| format!("{role} {words:?} at {at}")).collect();
        found.iter().zip(&expected).for_each(|(found, expected)| assert_eq!(found, expected));
        assert_eq!(clicked(probe, &probe.capture(&["x-button b"])).shadow_hosts, ["x-button"]);
    });
}

#[test]
fn a_target_knows_its_row_its_label_and_the_options_beside_it() {
    on_page("clicks", |probe| {
        let context = |hit| clicked(probe, &probe.capture(&[hit])).context;
        assert_eq!(context("#orders tr:last-child button").unwrap(), "Teapot 2 Cancel");
        assert_eq!(context(".product:last-child a").unwrap(), "Kettle $30 Add");
        assert_eq!(context("#save"), None);

        let options = |hit| {
            let capture = probe.capture(&[hit]);
            target::options(&capture, target::acted_on(&capture))
        };
        assert_eq!(options("#fruit [role=option] b"), ["Apple", "Apricot", "Pear"]);
        assert_eq!(options("[name=size][value=m]"), ["Small", "Medium"]);
        assert_eq!(options("#places li:last-child"), ["Paris", "Parma"]);
        assert_eq!(options("#year"), (1990..2010).map(|year| year.to_string()).collect::<Vec<_>>());
        assert_eq!(options("#orders button"), [""; 0]);
        assert_eq!(options("nav a"), [""; 0]);

        let capture = probe.capture(&["#terms b"]);
        let control = capture.control_of(capture.subject()).unwrap();
        let described = target::describe(&capture, control);
        assert_eq!((described.name.as_str(), described.label.as_deref()), ("Agree", Some("I accept the terms")));
        assert_eq!((probe.find(&described), capture.checked(control)), (vec![control], Some(true)));

        let capture = probe.capture(&["#placed"]);
        assert_eq!(capture.offset_in(capture.subject(), 510.0, 25.0), Some(Point { x: 10, y: 5 }));
    });
}

#[test]
fn nothing_secret_is_left_in_the_target_of_any_element() {
    on_page("secrets", |probe| {
        probe.eval("probe.setListedSelectors(['.private'], [])");
        let secret_fields = probe.eval("probe.matchesOf(['.secret']).map(probe.idOf)");
        let conceal = |selector: &str| {
            let mut capture = probe.capture(&[selector]);
            let is_secret = |id| secret_fields.as_array().unwrap().iter().any(|field| *field == id);
            capture.conceal(is_secret, |text, _| text.replace("hush-known-value", REDACTED));
            capture
        };
        let count = probe.eval("document.querySelectorAll('body :not(style, script)').length").as_u64().unwrap();
        assert!(count > 20);
        for index in 0..count {
            probe.eval(&format!(
                "document.querySelectorAll('body :not(style, script)')[{index}].setAttribute('n', {index})"
            ));
            let capture = conceal(&format!("[n='{index}']"));
            let described = clicked(probe, &capture);
            assert!(!described.selector.contains("REDACTED"), "{described:?}");
            let all = format!("{capture:?} {described:?} {:?}", target::options(&capture, capture.subject()));
            assert!(!all.to_lowercase().contains("hush"), "{all}");
        }
        assert_eq!(clicked(probe, &conceal("#pin")).name, "PIN");
        assert_eq!(clicked(probe, &conceal("#uses-pin")).name, "Confirm [REDACTED]");
        assert_eq!(clicked(probe, &conceal("#echo")).name, "HELLO [REDACTED]");
    });
}

#[test]
fn a_capture_stays_small_on_a_huge_page() {
    let row = "<li class=row><a href=/item><b>Item</b></a> <button class=drop>Drop</button><input name=count></li>";
    let deep = "<div id=deep></div><script>let at = deep;
        for (let n = 0; n < 300; n++) at = at.appendChild(document.createElement('span'));
        at.className = 'bottom'; at.textContent = 'x'.repeat(1e6);</script>";
    let site = Site::new().page("/", &format!("<ul>{}</ul>{deep}", row.repeat(10_000)));
    let browser = start_browser();
    let tab = browser.open(&site.url("/"));
    let probe = Probe::inject(&browser, &tab);
    for hit in ["body", "ul", "li:nth-child(5) b", "li:nth-child(9000) input", ".bottom"] {
        let figures = probe.eval(&format!(
            "{{ const element = document.querySelector({hit:?});
                const times = Array.from({{ length: 21 }}, () => {{
                  const start = performance.now();
                  probe.capture(element);
                  return performance.now() - start;
                }});
                [JSON.stringify(probe.capture(element)).length, Math.min(...times), times.sort((a, b) => a - b)[10]] }}"
        ));
        let [bytes, best, median] = [0, 1, 2].map(|at| figures[at].as_f64().unwrap());
        println!("{hit:<28} {bytes:>6} bytes, best {best:.1} ms, median {median:.1} ms");
        assert!(bytes < 64_000.0);
        assert!(serde_json::to_string(&clicked(&probe, &probe.capture(&[hit]))).unwrap().len() < 1000);
    }
}
