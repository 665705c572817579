//! Tests the frame buffer with synthetic frames and reports, at timings that a browser test cannot control.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use tabtrace_schema::Rect;

use super::*;

pub(super) const SIZE: [u32; 2] = [1000, 500];
pub(super) const T: i64 = 100_000;

/// Makes a frame with only a JPEG header, since nothing else is read.
pub(super) fn frame(ts: i64, scroll: f64) -> ScreencastFrame {
    let data = BASE64_STANDARD.encode([0xFF, 0xD8, 0xFF, 0xC0, 0, 17, 8, 1, 244, 3, 232, ts as u8, (ts >> 8) as u8]);
    let metadata =
        json!({ "timestamp": ts as f64 / 1000.0, "deviceWidth": 1000, "pageScaleFactor": 1, "scrollOffsetY": scroll });
    ScreencastFrame { data, metadata: serde_json::from_value(metadata).unwrap() }
}

fn sample(ts: i64, scroll: f64, fields: Value) -> Value {
    json!({ "ts": ts, "previous": ts - 16, "unsure": false, "viewport": SIZE, "scroll": [0, scroll], "fields": fields, "frames": [] })
}

fn field_at(y: f64) -> Value {
    json!([{ "node": 1, "area": [100, y, 200, 30] }])
}

fn report(until: i64, sightings: &[Value]) -> PositionReport {
    serde_json::from_value(json!({ "until": until, "shown": 0, "index": 0, "sightings": sightings })).unwrap()
}

fn scene(_: i64) -> Option<Scene<'static>> {
    let main =
        SceneDocument { id: "main", parent: None, is_secret: false, secret_fields: [1].into(), mask_revision: 0 };
    Some(Scene { main: "main", documents: vec![main], follows_secrets: false })
}

const INTERVAL_MS: i64 = 80;

/// A buffer for a video, whose screencast has been started.
fn stream() -> FrameBuffer {
    let mut buffer = FrameBuffer::default();
    buffer.set_options(Some(ScreencastOptions::for_cdp_client()), 0);
    assert_eq!(buffer.take_order(Demand::default(), 0), Some(Capture::Continuous));
    buffer
}

/// Returns the covers of a frame from the time `T`, or `None` if it is dropped.
fn covers(scroll: f64, sightings: &[Value]) -> Option<Vec<Rect>> {
    let mut buffer = stream();
    buffer.add(frame(T, scroll), T);
    buffer.reported("main".into(), report(T + 100, sightings));
    assert!(buffer.decide_next(scene, T + 100));
    buffer.latest_covers()
}

pub(super) fn decide_all(buffer: &mut FrameBuffer, now: i64) {
    buffer.reported("main".into(), report(now, &[sample(0, 0.0, json!([]))]));
    while buffer.decide_next(scene, now) {}
}

#[test]
fn a_cover_follows_the_frames_own_scroll_offset() {
    let covers = covers(250.0, &[sample(0, 0.0, field_at(400.0))]);
    assert_eq!(covers, Some(vec![Rect { x: 96, y: 146, width: 208, height: 38 }]));
}

#[test]
fn a_field_that_moved_or_went_is_covered_wherever_it_was() {
    let moved = covers(0.0, &[sample(0, 0.0, field_at(100.0)), sample(T - 100, 0.0, field_at(300.0))]).unwrap();
    assert!(moved[0].y < 100 && moved[0].y + moved[0].height as i32 > 330);
    let gone_at = |ts| covers(0.0, &[sample(0, 0.0, field_at(100.0)), sample(ts, 0.0, json!([]))]).unwrap().len();
    assert_eq!([gone_at(T - 100), gone_at(T - 1000)], [1, 0]);
}

#[test]
fn nothing_is_covered_for_an_ordinary_field_or_one_that_is_out_of_sight() {
    let scrolled_out = json!({ "node": 1, "area": [100, 400, 200, 30], "clip": [0, 0, 500, 200] });
    let folded = json!({ "node": 1, "area": [100, 100, 200, 30], "clip": [0, 100, 500, 0] });
    for field in [json!({ "node": 2, "area": [100, 100, 200, 30] }), field_at(900.0)[0].take(), scrolled_out, folded] {
        assert_eq!(covers(0.0, &[sample(0, 0.0, json!([field]))]), Some(vec![]), "{field}");
    }
}

#[test]
fn a_frame_that_the_sensor_cannot_vouch_for_is_dropped() {
    let mut unsure = sample(T - 20, 0.0, field_at(100.0));
    unsure["unsure"] = true.into();
    assert_eq!(covers(0.0, &[sample(0, 0.0, field_at(100.0)), unsure]), None);
    assert_eq!(covers(0.0, &[sample(T + 10, 0.0, json!([]))]), None, "it had not begun to look");

    let mut buffer = stream();
    buffer.add(frame(T, 0.0), T);
    assert!(!buffer.decide_next(scene, T + 1000));
    assert!(buffer.decide_next(scene, T + 2000) && buffer.latest_covers().is_none(), "it never answered");
}

#[test]
fn a_frame_is_dropped_until_the_sensor_has_followed_the_latest_mask_for_long_enough() {
    let with_a_mask = |ts| {
        let mut scene = scene(ts)?;
        scene.documents[0].mask_revision = 1;
        Some(scene)
    };
    for (since, is_kept) in [(T + 200, false), (T - 100, false), (T - 500, true)] {
        let mut masked = sample(since, 0.0, json!([]));
        masked["masks"] = 1.into();
        let mut buffer = stream();
        buffer.add(frame(T, 0.0), T);
        buffer.reported("main".into(), report(T + 300, &[sample(0, 0.0, json!([])), masked]));
        assert!(buffer.decide_next(with_a_mask, T + 300));
        assert_eq!(buffer.latest_covers().is_some(), is_kept, "{since}");
    }
}

#[test]
fn a_burst_is_sampled_until_the_screen_rests_and_its_last_frame_stands_for_the_state_after() {
    let mut buffer = stream();
    let order = |buffer: &mut FrameBuffer, now| buffer.take_order(Demand::default(), now);
    let taken_at = |buffer: &mut FrameBuffer, may_be_later| match buffer
        .shot(&ScreenshotRequest { ts: T + 60, may_be_later, document: "main", target: None }, T + 400)
    {
        ScreenshotResult::Taken(screenshot, _) => Some(screenshot.ts.0 - T),
        _ => None,
    };
    let orders = [0, 16, 32].map(|ms| {
        buffer.add(frame(T + ms, 0.0), T + ms);
        order(&mut buffer, T + ms)
    });
    assert_eq!(orders, [None, None, Some(Capture::Off)]);
    decide_all(&mut buffer, T + 100);
    assert_eq!(taken_at(&mut buffer, true), None);

    assert_eq!([T + 100, T + 120].map(|now| order(&mut buffer, now)), [None, Some(Capture::Single)]);
    buffer.add(frame(T + 130, 0.0), T + 140);
    assert_eq!([T + 140, T + 200].map(|now| order(&mut buffer, now)), [Some(Capture::Off), Some(Capture::Single)]);
    let repeat = |ts| ScreencastFrame { data: frame(T + 130, 0.0).data, ..frame(ts, 0.0) };
    buffer.add(repeat(T + 210), T + 220);
    assert_eq!(order(&mut buffer, T + 220), Some(Capture::Continuous));
    buffer.add(repeat(T + 230), T + 240);
    decide_all(&mut buffer, T + 350);
    assert_eq!([taken_at(&mut buffer, true), taken_at(&mut buffer, false)], [Some(130), Some(32)]);
    assert!(!buffer.is_busy() && !buffer.has_picture_since(T + 131) && order(&mut buffer, T + 5000).is_none());
}

#[test]
fn a_video_of_a_page_at_rest_gets_a_frame_from_after_its_start_though_an_older_one_was_on_its_way() {
    type Start = fn(&mut FrameBuffer);
    let starts: [(&str, Start); 3] = [
        ("after stills", |buffer| {
            buffer.set_options(Some(ScreencastOptions::for_screenshots()), T - 100);
            buffer.set_options(Some(ScreencastOptions::for_cdp_client()), T);
        }),
        ("beside another video", |buffer| buffer.want_frame(T)),
        ("after a refusal", |buffer| buffer.screencast_refused(T)),
    ];
    for (case, start) in starts {
        let mut buffer = stream();
        start(&mut buffer);
        let at_rest = |ts| ScreencastFrame { data: frame(T, 0.0).data, ..frame(ts, 0.0) };
        for ts in [T - 60, T + 10, T + 200] {
            buffer.add(at_rest(ts), ts + 80);
        }
        decide_all(&mut buffer, T + 400);
        assert_eq!([T, T + 11].map(|ts| buffer.has_picture_since(ts)), [true, false], "{case}");
    }
}

#[test]
fn frames_that_come_no_faster_than_the_interval_never_stop_the_screencast() {
    let mut buffer = stream();
    for ts in (0..50).map(|n| T + n * INTERVAL_MS) {
        buffer.add(frame(ts, 0.0), ts + 20);
        assert_eq!(buffer.take_order(Demand::default(), ts + 20), None);
    }
}

#[test]
fn a_frame_with_enlarged_covers_is_taken_again_though_its_pixels_are_the_same_and_not_for_ever() {
    let mut buffer = stream();
    let data = frame(T, 0.0).data;
    buffer.add(frame(T, 0.0), T);
    let mut retakes = 0;
    for now in (T + 100..T + 60_000).step_by(100) {
        let moving = [sample(0, 0.0, field_at(100.0)), sample(now - 150, 0.0, field_at(300.0))];
        buffer.reported("main".into(), report(now, &moving));
        buffer.decide_next(scene, now);
        if buffer.take_order(Demand::default(), now).is_some() {
            retakes += 1;
            buffer.add(ScreencastFrame { data: data.clone(), ..frame(now, 0.0) }, now);
        }
    }
    assert!(retakes == 4 && !buffer.is_busy(), "{retakes}");
}

#[test]
fn a_frame_whose_covers_cannot_be_painted_is_dropped() {
    let mut buffer = stream();
    buffer.add(frame(T, 0.0), T);
    buffer.reported("main".into(), report(T + 100, &[sample(0, 0.0, field_at(100.0))]));
    assert!(buffer.decide_next(scene, T + 100) && buffer.has_picture_since(T));
    assert!(buffer.picture_for_video().is_none() && !buffer.has_picture_since(T));
}

#[test]
fn a_picture_with_a_field_is_dropped_while_a_zoom_may_be_half_drawn() {
    for (resized, fields, is_kept) in
        [(T - 2000, field_at(100.0), false), (T - 3000, field_at(100.0), true), (T - 2000, json!([]), true)]
    {
        let mut buffer = stream();
        buffer.add(frame(T, 0.0), T);
        buffer.reported(
            "main".into(),
            PositionReport { resized: Some(resized), ..report(T + 100, &[sample(0, 0.0, fields)]) },
        );
        assert!(buffer.decide_next(scene, T + 100));
        assert_eq!(buffer.latest_covers().is_some(), is_kept, "{resized}");
    }
}

#[test]
fn a_refused_screencast_is_asked_for_again_and_its_last_frame_stands_for_nothing_later() {
    let mut buffer = stream();
    buffer.add(frame(T, 0.0), T);
    decide_all(&mut buffer, T + 100);
    for refused in (1..10).map(|second| T + second * 1000) {
        buffer.screencast_refused(refused);
        decide_all(&mut buffer, refused);
        let orders = [refused, refused + 500].map(|now| buffer.take_order(Demand::default(), now));
        assert_eq!(orders, [None, Some(Capture::Single)]);
    }
    let request = ScreenshotRequest { ts: T + 3000, may_be_later: false, document: "main", target: None };
    assert!(matches!(buffer.shot(&request, T + 10_000), ScreenshotResult::Missed));
}

#[test]
fn a_picture_replaces_a_dropped_frame_of_its_own_page_only() {
    for (document, has_picture) in [("main", true), ("next", false)] {
        let mut buffer = stream();
        buffer.add(frame(T, 0.0), T);
        decide_all(&mut buffer, T + 100);
        buffer.add(frame(T + 500, 0.0), T + 500);
        assert!(buffer.decide_next(scene, T + 3000));
        let request = ScreenshotRequest { ts: T + 600, may_be_later: false, document, target: None };
        assert_eq!(matches!(buffer.shot(&request, T + 3000), ScreenshotResult::Taken(..)), has_picture, "{document}");
    }
}
