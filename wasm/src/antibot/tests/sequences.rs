//! The events that a tab's tracker gives over a sequence of observations.

use super::*;

fn open(tracker: &mut Tracker, fields: Value) -> String {
    tracker.navigated();
    see(tracker, 0, fields)
}

#[test]
fn a_captcha_from_first_sight_to_its_answer() {
    let tab = &mut Tracker::default();
    for (frames, expected, wall) in [
        (json!([hidden(ANCHOR), hidden(BFRAME)]), "recaptcha present", None),
        (json!([visible(ANCHOR), hidden(BFRAME)]), "recaptcha widget", None),
        (json!([visible(ANCHOR)]), "", None),
        (json!([visible(ANCHOR), visible(BFRAME)]), "recaptcha challenge", Some("recaptcha")),
        (json!([answered(ANCHOR), hidden(BFRAME)]), "recaptcha cleared", None),
        (json!([answered(ANCHOR)]), "", None),
        (json!([visible(ANCHOR)]), "recaptcha widget", None),
        (json!([answered(ANCHOR)]), "recaptcha cleared", None),
    ] {
        assert_eq!(see(tab, 0, json!({"frames": frames})), expected);
        assert_eq!(tab.blocked_by(), wall);
    }
}

#[test]
fn a_widget_left_unanswered_is_not_cleared() {
    let tab = &mut Tracker::default();
    assert_eq!(open(tab, json!({"frames": [visible(ANCHOR)]})), "recaptcha widget");
    assert_eq!(open(tab, json!({})), "");
}

#[test]
fn presence_is_told_once_for_a_site() {
    let tab = &mut Tracker::default();
    for (host, expected) in
        [("shop.test", "datadome present"), ("www.shop.test", ""), ("news.test", "datadome present"), ("shop.test", "")]
    {
        assert_eq!(open(tab, json!({"url": format!("https://{host}/"), "cookies": ["datadome"]})), expected);
    }
}

#[test]
fn an_interstitial_owns_its_turnstile_outlasts_a_reload_and_clears() {
    let tab = &mut Tracker::default();
    let challenge = response(true, 403, &[("cf-mitigated", "challenge")]);
    assert_eq!(summary(tab.response(&challenge)), "cloudflare_interstitial challenge");
    tab.navigated();
    assert_eq!(tab.blocked_by(), Some("cloudflare_interstitial"));
    assert_eq!(see(tab, 3, json!({"url": TURNSTILE})), "");
    assert_eq!(see(tab, 0, json!({"frames": [visible(TURNSTILE)]})), "");

    assert_eq!(open(tab, json!({"loading": true, "cookies": ["__cf_bm"]})), "");
    assert_eq!(see(tab, 0, json!({"scripts": [ORCHESTRATE]})), "");

    assert_eq!(summary(tab.response(&response(true, 200, &[]))), "");
    assert_eq!(open(tab, json!({"cookies": ["cf_clearance"]})), "cloudflare_interstitial cleared");
    assert_eq!(see(tab, 0, json!({"cookies": ["cf_clearance", "__cf_bm"]})), "");
    assert_eq!(tab.blocked_by(), None);
}

#[test]
fn one_wall_behind_another() {
    let tab = &mut Tracker::default();
    open(tab, json!({"scripts": [ORCHESTRATE]}));
    let behind = json!({"cookies": ["cf_clearance"], "elements": [visible("#px-captcha")]});
    assert_eq!(open(tab, behind), "cloudflare_interstitial cleared, perimeterx challenge");
    assert_eq!(tab.blocked_by(), Some("perimeterx"));
}

#[test]
fn a_page_without_a_sensor_is_not_blocked() {
    let tab = &mut Tracker::default();
    open(tab, json!({"scripts": [ORCHESTRATE]}));
    tab.navigated();
    assert_eq!(tab.blocked_by(), None);
}

#[test]
fn a_cancelled_response_does_not_block_another_site() {
    let tab = &mut Tracker::default();
    tab.response(&response(true, 403, &[("cf-mitigated", "challenge")]));
    assert_eq!(open(tab, json!({"url": "https://news.test/"})), "cloudflare_interstitial cleared");
}

#[test]
fn a_captcha_inside_impervas_frame_makes_it_a_challenge() {
    let wall = json!({"elements": [visible("iframe#main-iframe")], "frames": [visible(INCAPSULA)]});
    let inside = json!({"url": INCAPSULA, "frames": [visible(ANCHOR), visible(BFRAME)]});
    let tab = &mut Tracker::default();
    assert_eq!(open(tab, wall), "imperva denied");
    assert_eq!(see(tab, 4, inside), "imperva challenge");
    assert_eq!(tab.blocked_by(), Some("imperva"));
}

#[test]
fn in_a_frame_a_captcha_blocks_and_a_gate_does_not() {
    let tab = &mut Tracker::default();
    open(tab, json!({}));
    assert_eq!(see(tab, 2, json!({"scripts": [ORCHESTRATE]})), "cloudflare_interstitial present");
    assert_eq!(see(tab, 3, json!({"frames": [visible(BFRAME)]})), "recaptcha challenge");
    assert_eq!(summary(tab.frame_gone(2)), "");
    assert_eq!(summary(tab.frame_gone(3)), "recaptcha cleared");
}

#[test]
fn what_shows_inside_a_vendors_hidden_frame_does_not_block() {
    let tab = &mut Tracker::default();
    open(tab, json!({}));
    let game = visible("https://a.arkoselabs.com/fc/game");
    assert_eq!(see(tab, 2, json!({"url": "https://a.arkoselabs.com/v2/1/e.html", "frames": [game]})), "arkose present");
}

#[test]
fn a_document_that_has_no_layout_yet_does_not_make_its_puzzle_count_as_hidden() {
    let before_layout = json!({"is_new": true, "has_no_layout": true, "frames": [hidden(BFRAME)]});
    for frame in [0, 2] {
        for (later, expected) in [
            (json!({"is_new": true, "frames": [visible(BFRAME)]}), "recaptcha challenge"),
            (json!({"is_new": true, "frames": [hidden(BFRAME)]}), "recaptcha present"),
            (json!({"has_no_layout": true, "frames": [hidden(BFRAME)]}), "recaptcha present"),
        ] {
            let tab = &mut Tracker::default();
            open(tab, json!({}));
            assert_eq!(see(tab, frame, before_layout.clone()), "");
            assert_eq!(see(tab, frame, later), expected);
        }
    }
}

#[test]
fn a_vendors_new_frame_leaves_its_parent_time_to_say_whether_it_is_visible() {
    for (frame, later, expected) in [
        (0, json!({"frames": [visible(BFRAME)]}), "recaptcha challenge"),
        (0, json!({"frames": [hidden(BFRAME)]}), "recaptcha present"),
        // The parent never finds a frame in some closed shadow roots.
        (2, json!({"url": BFRAME}), "recaptcha present"),
    ] {
        let tab = &mut Tracker::default();
        open(tab, json!({}));
        assert_eq!(see(tab, 2, json!({"url": BFRAME, "is_new": true})), "");
        assert_eq!(see(tab, frame, later), expected);
    }
}

#[test]
fn a_captcha_inside_impervas_frame_counts_while_that_frame_is_new() {
    let tab = &mut Tracker::default();
    open(tab, json!({"elements": [visible("iframe#main-iframe")], "frames": [visible(INCAPSULA)]}));
    assert_eq!(see(tab, 4, json!({"url": INCAPSULA, "is_new": true, "frames": [hidden(BFRAME)]})), "imperva challenge");
}

#[test]
fn a_flood_of_frames_and_sites_does_not_grow_the_tracker_without_end() {
    let tab = &mut Tracker::default();
    for n in 0..600 {
        tab.observe(n % 2 * n, &facts(json!({"url": format!("https://s{n}.test/"), "cookies": ["datadome"]})));
    }
    assert!(serde_json::to_string(tab).unwrap().len() < 16_000);
    assert_eq!(facts(json!({"cookies": vec!["a"; 10_000]})).cookies.len(), 64);
}
