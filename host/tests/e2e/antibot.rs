//! Antibot detection on mocked pages. The vendors' host names resolve to the test's own site.

use std::cell::RefCell;

use serde_json::json;
use tabtrace_schema::Event;

use crate::support::{Browser, Response, Site, Tab, TestHome, poll};

const SECRET: &str = "vendorsecret";

/// A running recording, and the antibot events that it should hold so far.
struct AntibotRecording {
    tab: Tab,
    browser: Browser,
    site: Site,
    home: TestHome,
    expected: RefCell<Vec<String>>,
}

impl AntibotRecording {
    fn start() -> Self {
        let home = TestHome::new();
        let site = Site::new().page("/start", "<h1>Start</h1>");
        let browser = Browser::start(&home);
        let tab = browser.open(&site.url("/start"));
        // With the network, a vendor's response may or may not be told before its widget.
        home.json(&["record", "start", "--no-cdp", "--task", "Meet the bot checks"]);
        Self { tab, browser, site, home, expected: RefCell::default() }
    }

    /// `{port}` and `{secret}` are filled in.
    fn serve(&self, path: &str, html: &str) {
        let html = html.replace("{port}", &self.site.port().to_string()).replace("{secret}", SECRET);
        self.site.set(path, Response::html(&html));
    }

    fn visit(&self, host: &str, html: &str) {
        self.serve(&format!("{host}/"), html);
        self.tab.goto(&self.site.url_on(host, "/"));
    }

    /// Waits for these events, each as `vendor state`, and checks that there has been no other.
    #[track_caller]
    fn expect(&self, next: &[&str]) {
        let mut expected = self.expected.borrow_mut();
        expected.extend(next.iter().map(|&words| words.to_owned()));
        let enough = || Some(detections(&self.home.export("last"))).filter(|told| told.len() >= expected.len());
        assert_eq!(poll(&format!("{next:?}"), enough), *expected);
    }

    #[track_caller]
    fn stop(self, reason: &str) {
        let trace = self.home.stop_and_export();
        assert_eq!(detections(&trace), *self.expected.borrow());
        assert_eq!(trace.last().unwrap().data["reason"], reason);
        assert!(!json!(trace).to_string().contains(SECRET));
    }
}

fn detections(trace: &[Event]) -> Vec<String> {
    let word = |event: &Event, key: &str| event.data[key].as_str().unwrap().to_owned();
    let found = trace.iter().filter(|event| event.kind == "antibot_detected");
    found.map(|event| format!("{} {}", word(event, "vendor"), word(event, "state"))).collect()
}

fn script(host: &str, path: &str) -> String {
    format!("<script src='http://{host}:{{port}}{path}'></script>")
}

fn frame(host: &str, path: &str) -> String {
    format!("<iframe src='http://{host}:{{port}}{path}'></iframe>")
}

fn cookie(name: &str) -> String {
    format!("<script>document.cookie = '{name}={{secret}}'</script>")
}

const KASADA: &str = "/149e9513-01fa-4fb0-aad4-566afd725d1b/2d206a39-8ed7-437e-a3be-862e0f06eea3";
const ANCHOR: &str = "/recaptcha/api2/anchor?k={secret}&size=normal";
const BFRAME: &str = "/recaptcha/api2/bframe?k={secret}";
const HCAPTCHA: &str = "/captcha/v1/abc/static/hcaptcha.html";

/// Turnstile's own markup: the frame is in a closed root, beside the field.
const TURNSTILE: &str = r#"<form><div><div id=host></div>
      <input type=hidden name=NAME id=cf-chl-widget-a1b2_response></div></form>
    <script>host.attachShadow({ mode: "closed" }).innerHTML =
      "<iframe src='http://challenges.cloudflare.com:{port}/cdn-cgi/challenge-platform/h/b/turnstile/if?x={secret}'>";
    </script>"#;

#[test]
fn every_vendors_presence_is_told_and_blocks_nothing() {
    let recording = AntibotRecording::start();
    let invisible = frame("www.recaptcha.net", &ANCHOR.replace("normal", "invisible"));
    let imitation = "<div class=h-captcha><textarea hidden name=g-recaptcha-response></textarea></div>";
    for (vendor, html) in [
        ("cloudflare_interstitial", script("a.test", "/cdn-cgi/challenge-platform/scripts/jsd/main.js")),
        ("cloudflare_turnstile", script("challenges.cloudflare.com", "/turnstile/v0/api.js")),
        ("recaptcha", invisible),
        ("hcaptcha", imitation.into()),
        ("datadome", cookie("datadome")),
        ("perimeterx", "<script>window._pxAppId = 'PX1'</script><iframe id=px-captcha-modal hidden></iframe>".into()),
        ("akamai", cookie("_abck")),
        ("imperva", cookie("incap_ses_12_34") + &script("a.test", "/_Incapsula_Resource?SWJIYLWA={secret}")),
        ("aws_waf", script("a1.token.awswaf.com", "/a1/challenge.js")),
        ("arkose", format!("<div style='opacity: 0'>{}</div>", frame("shop-api.arkoselabs.com", "/v2/1/e.html"))),
        ("kasada", script("a.test", &format!("{KASADA}/p.js"))),
        ("geetest", "<div class=geetest_captcha><div class=geetest_box hidden>Slide</div></div>".into()),
    ] {
        recording.visit(&format!("{}.test", vendor.replace('_', "-")), &format!("<h1>Shop</h1>{html}"));
        recording.expect(&[&format!("{vendor} present")]);
    }
    recording.stop("user_stop");
}

#[test]
fn every_vendors_wall_is_told_and_cleared_by_the_page_behind_it() {
    let recording = AntibotRecording::start();
    let interstitial = "<script>window._cf_chl_opt = {}</script>".to_owned() + TURNSTILE;
    let rate_limit = "<div id=cf-error-details><h1><span>Error</span>\n<span>1015</span></h1></div>";
    let akamai = "<title>Access Denied</title><h1>Access Denied</h1>Reference&#32;&#35;18&#46;2d\
        <p>https&#58;&#47;&#47;errors&#46;edgesuite&#46;net&#47;18&#46;2d</p>";
    let aws = "<script>window.gokuProps = {}</script>".to_owned() + &script("a1.token.awswaf.com", "/a1/challenge.js");
    for (vendor, state, html) in [
        ("cloudflare_interstitial", "challenge", interstitial.replace("NAME", "cf-turnstile-response")),
        ("cloudflare_interstitial", "denied", rate_limit.into()),
        ("recaptcha", "challenge", frame("www.google.com", BFRAME)),
        ("hcaptcha", "challenge", frame("newassets.hcaptcha.com", &format!("{HCAPTCHA}#frame=challenge"))),
        ("datadome", "challenge", frame("geo.captcha-delivery.com", "/captcha/?cid={secret}&t=fe")),
        ("datadome", "denied", frame("geo.captcha-delivery.com", "/captcha/?cid={secret}&t=bv")),
        ("perimeterx", "challenge", "<div id=px-captcha style='height: 99px'>Press and hold</div>".into()),
        ("akamai", "challenge", "<div id=sec-if-cpt-container hidden></div>".into()),
        ("akamai", "denied", akamai.into()),
        ("imperva", "denied", "<iframe id=main-iframe src='/_Incapsula_Resource?CWUDNSAI={secret}'></iframe>".into()),
        ("aws_waf", "challenge", aws),
        ("arkose", "challenge", frame("shop-api.arkoselabs.com", "/v2/2.11/enforcement.abc.html")),
        ("kasada", "challenge", script("shop.test", &format!("{KASADA}/ips.js?KP_UIDz={{secret}}"))),
        ("geetest", "challenge", "<div class=geetest_box style='height: 99px'>Slide</div>".into()),
    ] {
        recording.visit("shop.test", &html);
        recording.expect(&[&format!("{vendor} {state}")]);
        recording.visit("shop.test", "<h1>Shop</h1>");
        recording.expect(&[&format!("{vendor} cleared")]);
    }
    recording.stop("user_stop");
}

#[test]
fn a_widget_scrolls_into_view_opens_its_hidden_puzzle_and_is_answered() {
    let recording = AntibotRecording::start();
    let (anchor, bframe) = (frame("www.google.com", ANCHOR), frame("www.google.com", BFRAME));
    let page = format!(
        "<h1>Sign up</h1><div style='height: 3000px'></div>
        <div><div><div>{anchor}</div><textarea hidden id=answer name=g-recaptcha-response></textarea></div></div>
        <div id=puzzle style='visibility: hidden; position: absolute; top: -10000px'>{bframe}</div>
        <button id=ask onclick=\"puzzle.style = 'position: fixed; top: 0; right: 0'\">Ask</button>
        <button id=pass onclick=\"answer.value = '{{secret}}'; puzzle.style = 'position: absolute; top: -10000px'\">
        Pass</button>"
    );
    recording.visit("shop.test", &page);
    recording.expect(&["recaptcha present"]);
    recording.tab.wheel("h1", 4000.0);
    recording.expect(&["recaptcha widget"]);
    recording.tab.click("#ask");
    recording.expect(&["recaptcha challenge"]);
    recording.tab.click("#pass");
    recording.expect(&["recaptcha cleared"]);
    recording.stop("user_stop");
}

#[test]
fn turnstile_is_seen_in_its_closed_shadow_root() {
    let recording = AntibotRecording::start();
    // With the field renamed, only the frame can tell that this is a widget.
    recording.visit("shop.test", &TURNSTILE.replace("NAME", "proof"));
    recording.expect(&["cloudflare_turnstile present", "cloudflare_turnstile widget"]);
    recording.tab.eval(&format!("document.forms[0].proof.value = '{SECRET}'"));
    recording.expect(&["cloudflare_turnstile cleared"]);
    recording.stop("user_stop");
}

#[test]
fn widgets_are_seen_in_a_sites_own_component_and_in_a_cross_site_frame() {
    let recording = AntibotRecording::start();
    let checkbox = frame("newassets.hcaptcha.com", &format!("{HCAPTCHA}#frame=checkbox"));
    let component = format!("<login-form><template shadowrootmode=closed>{checkbox}</template></login-form>");
    recording.visit("shop.test", &(script("js.hcaptcha.com", "/1/api.js") + &component));
    recording.expect(&["hcaptcha widget"]);

    recording.serve("pay.test/form", &frame("www.google.com", BFRAME));
    recording.tab.eval(&format!(
        "void document.body.append(Object.assign(document.createElement('iframe'), {{ id: 'pay', src: '{}' }}))",
        recording.site.url_on("pay.test", "/form")
    ));
    recording.expect(&["recaptcha challenge"]);
    recording.tab.eval("pay.remove()");
    recording.expect(&["recaptcha cleared"]);
    recording.stop("user_stop");
}

#[test]
fn an_article_that_quotes_the_walls_is_none() {
    let recording = AntibotRecording::start();
    let article = r#"<title>Just a moment...</title><h1>Access Denied</h1>
        <p>Attention Required! Error 1020. Pardon Our Interruption. Incapsula incident ID. See errors.edgesuite.net.</p>
        <pre>window._cf_chl_opt = {}; &lt;div id="px-captcha"&gt; &lt;div id="cf-error-details"&gt;</pre>
        <script type="application/json">{"quote": "window._cf_chl_opt = {}; window._pxAppId"}</script>
        <iframe src="/embed?u=http://geo.captcha-delivery.com/captcha/"></iframe>
        <iframe src="http://www.google.com.news.test:{port}/recaptcha/api2/bframe"></iframe>"#;
    // The cookie's event shows that the sensor has read the page, and it must be the only one.
    recording.visit("news.test", &(cookie("_abck") + article));
    recording.expect(&["akamai present"]);
    recording.stop("user_stop");
}

#[test]
fn a_wall_that_is_still_up_is_the_end_reason_and_owns_its_captcha() {
    let recording = AntibotRecording::start();
    recording.serve("/_Incapsula_Resource", "<h1>One more step</h1>");
    recording.visit("shop.test", "<iframe id=main-iframe src=/_Incapsula_Resource></iframe>");
    recording.expect(&["imperva denied"]);
    let puzzle = frame("www.google.com", BFRAME).replace("{port}", &recording.site.port().to_string());
    recording.tab.frame("iframe").eval(&format!("document.body.innerHTML = {}", json!(puzzle)));
    recording.expect(&["imperva challenge"]);
    recording.stop("antibot_blocked_imperva");
}

#[test]
fn going_back_to_a_wall_blocks_again_and_closing_its_tab_does_not() {
    let recording = AntibotRecording::start();
    recording.visit("shop.test", "<div id=px-captcha style='height: 99px'>Press and hold</div>");
    recording.expect(&["perimeterx challenge"]);
    recording.visit("news.test", "<h1>News</h1>");
    recording.expect(&["perimeterx cleared"]);
    recording.tab.go(-1);
    recording.expect(&["perimeterx challenge"]);
    recording.browser.new_tab(&recording.site.url("/start"));
    recording.tab.close();
    poll("the tab's end", || recording.home.export("last").into_iter().find(|event| event.kind == "tab_close"));
    recording.stop("user_stop");
}

#[test]
fn a_wall_is_told_once_across_a_killed_worker_and_its_end_across_a_pause() {
    let recording = AntibotRecording::start();
    recording.visit("shop.test", "<div id=px-captcha style='height: 99px'>Press and hold</div><input>");
    recording.expect(&["perimeterx challenge"]);
    recording.browser.kill_worker();
    recording.tab.click("input");
    poll("the click", || recording.home.export("last").into_iter().find(|event| event.kind == "click"));
    recording.home.json(&["record", "pause"]);
    recording.visit("news.test", "<h1>News</h1>");
    recording.home.json(&["record", "resume"]);
    recording.expect(&["perimeterx cleared"]);
    recording.stop("user_stop");
}
