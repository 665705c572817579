//! What a single document or response means.

use tabtrace_schema::payload::AntibotState;

use super::*;
use crate::antibot::{query, signal::Signal, vendors::VENDORS};

const KASADA: &str = "https://shop.test/149e9513-01fa-4fb0-aad4-566afd725d1b/2d206a39-8ed7-437e-a3be-862e0f06eea3";
const DATADOME: &str = "https://geo.captcha-delivery.com";
const AWS: &str = "https://a1.eu.token.awswaf.com/a1/b2/challenge.js";
const ARKOSE: &str = "https://shop-api.arkoselabs.com/v2/2.11/enforcement.abc.html";

fn size(elements: u32, characters: u32) -> Value {
    json!({"elements": elements, "characters": characters})
}

fn check(cases: &[(&str, Value)]) {
    for (expected, fields) in cases {
        let mut tracker = Tracker::default();
        assert_eq!(see(&mut tracker, 0, fields.clone()), *expected, "{fields}");
        let wall = expected.strip_suffix(" challenge").or(expected.strip_suffix(" denied"));
        assert_eq!(tracker.blocked_by(), wall, "{fields}");
    }
}

#[test]
#[rustfmt::skip]
fn every_vendor_in_each_of_its_states() {
    let cf_error = hidden("#cf-error-details");
    let cases = [
        ("cloudflare_interstitial present", json!({"cookies": ["cf_clearance"]})),
        ("cloudflare_interstitial challenge", json!({"scripts": [ORCHESTRATE]})),
        ("cloudflare_interstitial challenge", json!({"markers": ["_cf_chl_opt"], "size": size(20, 90)})),
        ("cloudflare_interstitial challenge", json!({"elements": [hidden("#challenge-form")], "title": "Just a moment..."})),
        ("cloudflare_interstitial denied", json!({"elements": [cf_error, visible("[data-translate=block_headline]")]})),
        ("cloudflare_interstitial denied", json!({"elements": [cf_error], "phrases": ["Error 1015"]})),
        ("cloudflare_turnstile present", json!({"scripts": ["https://challenges.cloudflare.com/turnstile/v0/api.js"]})),
        ("cloudflare_turnstile widget", json!({"frames": [visible(TURNSTILE)]})),
        ("cloudflare_turnstile widget", json!({"elements": [visible("input[name=cf-turnstile-response]")]})),
        ("recaptcha present", json!({"scripts": ["https://www.google.com/recaptcha/api.js?render=TOKEN"]})),
        ("recaptcha widget", json!({"frames": [visible(ANCHOR), hidden(BFRAME)]})),
        ("recaptcha challenge", json!({"frames": [visible(ANCHOR), visible(BFRAME)]})),
        ("recaptcha challenge", json!({"frames": [visible("https://www.recaptcha.net/recaptcha/enterprise/bframe")]})),
        ("hcaptcha present", json!({"scripts": ["https://js.hcaptcha.com/1/api.js"]})),
        ("hcaptcha widget", json!({"frames": [visible(&format!("{HCAPTCHA}#frame=checkbox&id=TOKEN"))]})),
        ("hcaptcha challenge", json!({"frames": [visible(&format!("{HCAPTCHA}#frame=challenge"))]})),
        ("datadome present", json!({"cookies": ["datadome"]})),
        ("datadome challenge", json!({"frames": [visible(&format!("{DATADOME}/captcha/?cid=TOKEN&t=fe"))]})),
        ("datadome challenge", json!({"frames": [visible(&format!("{DATADOME}/interstitial/"))]})),
        ("datadome challenge", json!({"markers": ["var dd"], "scripts": ["https://ct.captcha-delivery.com/c.js"], "size": size(8, 40)})),
        ("datadome denied", json!({"frames": [visible(&format!("{DATADOME}/captcha/?t=bv"))]})),
        ("perimeterx present", json!({"cookies": ["_px3"], "markers": ["_pxAppId"]})),
        ("perimeterx challenge", json!({"elements": [visible("#px-captcha")]})),
        ("perimeterx challenge", json!({"elements": [visible("iframe#px-captcha-modal")]})),
        ("akamai present", json!({"scripts": ["https://shop.test/akam/13/abc"]})),
        ("akamai challenge", json!({"elements": [visible("#sec-if-cpt-container")]})),
        ("akamai denied", json!({"title": "Access Denied", "phrases": ["errors.edgesuite.net"], "size": size(7, 200)})),
        ("imperva present", json!({"cookies": ["visid_incap_TOKEN"]})),
        ("imperva challenge", json!({"title": "Pardon Our Interruption", "cookies": ["reese84"], "size": size(40, 900)})),
        ("imperva denied", json!({"elements": [visible("iframe#main-iframe")], "frames": [visible(INCAPSULA)]})),
        ("aws_waf present", json!({"scripts": [AWS]})),
        ("aws_waf challenge", json!({"scripts": [AWS], "markers": ["gokuProps"], "size": size(12, 0)})),
        ("aws_waf challenge", json!({"scripts": [AWS], "elements": [visible("#captcha-container")]})),
        ("arkose present", json!({"frames": [hidden(ARKOSE)]})),
        ("arkose challenge", json!({"frames": [visible(ARKOSE)]})),
        ("kasada present", json!({"scripts": [format!("{KASADA}/p.js")], "size": size(6, 0)})),
        ("kasada challenge", json!({"scripts": [format!("{KASADA}/ips.js?KP_UIDz=TOKEN")], "size": size(6, 0)})),
        ("geetest present", json!({"elements": [visible(".geetest_captcha"), hidden(".geetest_box")]})),
        ("geetest challenge", json!({"elements": [visible(".geetest_box")]})),
    ];
    check(&cases);
    for vendor in VENDORS {
        for rule in vendor.rules.iter().filter(|rule| rule.0 != AntibotState::Cleared) {
            let wanted = format!("{} {}", vendor.name, json!(rule.0).as_str().unwrap());
            assert!(cases.iter().any(|case| case.0 == wanted), "no case for {wanted}");
        }
    }
}

#[test]
#[rustfmt::skip]
fn what_only_looks_like_a_wall() {
    check(&[
        ("cloudflare_interstitial present", json!({"scripts": ["https://shop.test/cdn-cgi/challenge-platform/scripts/jsd/main.js"]})),
        ("cloudflare_turnstile present", json!({"frames": [but(visible(TURNSTILE), "settled", false)]})),
        ("cloudflare_turnstile present", json!({"elements": [answered("input[name=cf-turnstile-response]")]})),
        ("recaptcha present", json!({"frames": [visible(&ANCHOR.replace("normal", "invisible")), hidden(BFRAME)]})),
        ("recaptcha present", json!({"frames": [but(visible(BFRAME), "height", 1)]})),
        ("hcaptcha present", json!({"frames": [visible(&format!("{HCAPTCHA}#frame=checkbox-invisible"))]})),
        ("hcaptcha present", json!({"frames": [visible(&format!("{HCAPTCHA}#frame=checkbox&size=invisible"))]})),
        ("hcaptcha present", json!({"frames": [hidden(&format!("{HCAPTCHA}#frame=challenge"))]})),
        ("perimeterx present", json!({"elements": [hidden("iframe#px-captcha-modal")], "scripts": ["https://captcha.px-cdn.net/a/captcha.js"]})),
        ("imperva present", json!({"scripts": [INCAPSULA], "phrases": ["Incapsula incident ID"], "size": size(90, 3000)})),
        ("kasada present", json!({"scripts": [format!("{KASADA}/ips.js")]})),
        // A dead origin server, common ids, and articles that quote a wall.
        ("", json!({"elements": [visible("#cf-error-details")], "size": size(90, 900)})),
        ("", json!({"elements": [visible("#captcha-container"), visible("iframe#main-iframe"), visible("#challenge-form")]})),
        ("", json!({"title": "Just a moment...", "phrases": ["Error 1020", "Incapsula incident ID"], "size": size(9, 300)})),
        ("", json!({"title": "Access Denied", "phrases": ["errors.edgesuite.net"], "size": size(60, 3000)})),
        ("", json!({"title": "Pardon Our Interruption", "size": size(9, 300)})),
        ("", json!({"markers": ["_cf_chl_opt", "gokuProps", "var dd"]})),
        ("", json!({"cookies": ["datadome_consent", "_px3x"]})),
    ]);
}

#[test]
fn a_vendors_name_elsewhere_in_a_url_is_nothing() {
    for url in [
        "https://www.google.com.shop.test/recaptcha/api2/bframe",
        "https://notgoogle.com/recaptcha/api2/bframe",
        "https://www.google.com@shop.test/recaptcha/api2/bframe",
        "https://shop.test/www.google.com/recaptcha/api2/bframe",
        "https://www.google.com/search?q=/recaptcha/api2/bframe",
        "https://shop.test/?from=geo.captcha-delivery.com/captcha/",
        "https://shop.test/blog/_Incapsula_Resource",
        "https://shop.test/akam/news/a.js",
        "https://shop.test/a/b/ips.js",
        "data:text/html,/_Incapsula_Resource",
        "no url",
    ] {
        check(&[("", json!({"frames": [visible(url)], "scripts": [url]}))]);
    }
}

#[test]
fn a_header_blocks_on_the_main_document_only() {
    let cases = [
        ("cloudflare_interstitial challenge", 403, ("cf-mitigated", "challenge")),
        ("datadome challenge", 403, ("x-dd-b", "1")),
        ("datadome present", 200, ("x-datadome", "protected")),
        ("perimeterx challenge", 403, ("x-px-blocked", "1")),
        ("imperva present", 200, ("x-cdn", "incapsula")),
        ("aws_waf challenge", 202, ("x-amzn-waf-action", "challenge")),
        ("aws_waf challenge", 405, ("x-amzn-waf-action", "captcha")),
        ("kasada challenge", 429, ("x-kpsdk-ct", "TOKEN")),
        ("kasada present", 200, ("x-kpsdk-ct", "TOKEN")),
        ("", 200, ("x-dd-b", "1")),
        ("", 403, ("x-amzn-requestid", "TOKEN")),
        ("", 403, ("server", "AkamaiGHost")),
        ("", 429, ("server", "cloudflare")),
    ];
    for (expected, status, header) in cases {
        let mut tracker = Tracker::default();
        let early = summary(tracker.response(&response(true, status, &[header])));
        tracker.navigated();
        assert_eq!(early + &see(&mut tracker, 0, json!({})), expected);
        assert_eq!(tracker.blocked_by(), expected.strip_suffix(" challenge"));

        let mut tracker = Tracker::default();
        see(&mut tracker, 0, json!({}));
        let on_fetch = summary(tracker.response(&response(false, status, &[header])));
        assert_eq!(on_fetch, expected.replace(" challenge", " present"));
        assert_eq!(tracker.blocked_by(), None);
    }
}

#[test]
fn no_rule_rests_on_text_or_blocks_on_a_cookie_or_status_alone() {
    for vendor in VENDORS {
        for rule in vendor.rules {
            let all = |test: fn(&Signal) -> bool| rule.2.iter().all(test);
            assert!(!all(|s| matches!(s, Signal::Title(_) | Signal::Text(_) | Signal::Status(_))), "{}", vendor.name);
            assert!(!(rule.0.is_blocking() && all(|s| matches!(s, Signal::Cookie(_)))), "{}", vendor.name);
        }
    }
}

#[test]
fn the_query_follows_the_table() {
    let query = json!(query());
    assert_eq!(query["parameters"], json!(["frame", "size", "t"]));
    for (list, entry) in [
        ("selectors", json!("#px-captcha")),
        ("fields", json!("textarea[name=h-captcha-response]")),
        ("cookies", json!("incap_ses_")),
        ("markers", json!("gokuProps")),
        ("addresses", json!({"hosts": [], "part": "ips.js"})),
    ] {
        assert!(query[list].as_array().unwrap().contains(&entry), "{entry} is not in {list}");
    }
}
