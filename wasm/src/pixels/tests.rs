//! Tests the frame buffer with synthetic frames and reports, at timings that a browser test cannot control.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use tabtrace_schema::{Rect, Redacted};

use super::*;

const SIZE: [u32; 2] = [1000, 500];
const T: i64 = 100_000;

/// Makes a frame with only a JPEG header, since nothing else is read.
fn frame(ts: i64, scroll: f64) -> ScreencastFrame {
    let data = BASE64_STANDARD.encode([0xFF, 0xD8, 0xFF, 0xC0, 0, 17, 8, 1, 244, 3, 232, ts as u8]);
    let metadata =
        json!({ "timestamp": ts as f64 / 1000.0, "deviceWidth": 1000, "pageScaleFactor": 1, "scrollOffsetY": scroll });
    ScreencastFrame { data, metadata: serde_json::from_value(metadata).unwrap(), session_id: 1 }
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

/// Returns the covers of a frame from the time `T`, or `None` if it is dropped.
fn covers(scroll: f64, sightings: &[Value]) -> Option<Vec<Rect>> {
    let mut buffer = FrameBuffer::default();
    buffer.add(frame(T, scroll), T);
    buffer.reported("main".into(), report(T + 100, sightings));
    buffer.take_decided(scene, T + 100).unwrap().plan.map(|(_, layout)| layout.covers)
}

#[expect(clippy::disallowed_methods, reason = "a made-up picture")]
fn mask_all(buffer: &mut FrameBuffer, now: i64) {
    buffer.reported("main".into(), report(now, &[sample(0, 0.0, json!([]))]));
    while let Some(DecidedFrame { number, data, plan }) = buffer.take_decided(scene, now) {
        buffer.on_masked(
            number,
            plan.map(|(size, layout)| MaskedPicture { jpeg: Redacted::assume_redacted(data), size, layout }),
        );
    }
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

    let mut buffer = FrameBuffer::default();
    buffer.add(frame(T, 0.0), T);
    assert!(buffer.take_decided(scene, T + 1000).is_none());
    assert!(buffer.take_decided(scene, T + 2000).unwrap().plan.is_none(), "it never answered");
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
        let mut buffer = FrameBuffer::default();
        buffer.add(frame(T, 0.0), T);
        buffer.reported("main".into(), report(T + 300, &[sample(0, 0.0, json!([])), masked]));
        assert_eq!(buffer.take_decided(with_a_mask, T + 300).unwrap().plan.is_some(), is_kept, "{since}");
    }
}

#[test]
fn the_last_frame_of_a_burst_is_asked_for_again_and_stands_for_the_state_after() {
    let mut buffer = FrameBuffer::default();
    (0..3).for_each(|n| buffer.add(frame(T + n * 16, 0.0), T + n * 16));
    assert_eq!([T + 40, T + 50, T + 120].map(|now| buffer.take_ack(now).is_some()), [true, false, true]);
    mask_all(&mut buffer, T + 130);
    assert_eq!([T + 130, T + 200, T + 250].map(|now| buffer.take_retake(now)), [false, true, false]);

    let taken_at = |buffer: &mut FrameBuffer, may_be_later| match buffer
        .shot(&ScreenshotRequest { ts: T + 100, may_be_later, document: "main", target: None }, T + 400)
    {
        ScreenshotResult::Taken(screenshot, _) => Some(screenshot.ts.0 - T),
        _ => None,
    };
    assert_eq!(taken_at(&mut buffer, true), None);
    buffer.add(frame(T + 250, 0.0), T + 260);
    mask_all(&mut buffer, T + 350);
    assert_eq!([taken_at(&mut buffer, true), taken_at(&mut buffer, false)], [Some(250), Some(32)]);
    assert!(!buffer.take_retake(T + 5000));
}

#[test]
#[expect(clippy::disallowed_methods, reason = "a made-up picture")]
fn a_deferred_frame_is_painted_once_and_only_for_a_step() {
    let mut buffer = FrameBuffer::default();
    for ts in [T, T + 200, T + 400] {
        buffer.add(frame(ts, 0.0), ts);
        buffer.reported("main".into(), report(ts + 100, &[sample(0, 0.0, field_at(100.0))]));
        let frame = buffer.take_decided(scene, ts + 100).unwrap();
        buffer.defer(frame);
    }
    let request = ScreenshotRequest { ts: T + 300, may_be_later: false, document: "main", target: None };
    let ScreenshotResult::Unpainted(DecidedFrame { number: 2, data, plan: Some((size, layout)) }) =
        buffer.shot(&request, T + 600)
    else {
        panic!("the second frame should be asked for")
    };
    assert_eq!(layout.covers.len(), 1);
    assert!(matches!(buffer.shot(&request, T + 610), ScreenshotResult::NotYet));
    assert!(
        buffer.on_masked(2, Some(MaskedPicture { jpeg: Redacted::assume_redacted(data), size, layout })).is_empty()
    );
    assert!(
        matches!(buffer.shot(&request, T + 620), ScreenshotResult::Taken(screenshot, _) if screenshot.ts.0 == T + 200)
    );
}

#[test]
fn a_picture_with_a_field_is_dropped_while_a_zoom_may_be_half_drawn() {
    for (resized, fields, is_kept) in
        [(T - 2000, field_at(100.0), false), (T - 3000, field_at(100.0), true), (T - 2000, json!([]), true)]
    {
        let mut buffer = FrameBuffer::default();
        buffer.add(frame(T, 0.0), T);
        buffer.reported(
            "main".into(),
            PositionReport { resized: Some(resized), ..report(T + 100, &[sample(0, 0.0, fields)]) },
        );
        assert_eq!(buffer.take_decided(scene, T + 100).unwrap().plan.is_some(), is_kept, "{resized}");
    }
}

#[test]
fn a_refused_screencast_is_asked_for_again_and_its_last_frame_stands_for_nothing_later() {
    let mut buffer = FrameBuffer::default();
    buffer.add(frame(T, 0.0), T);
    mask_all(&mut buffer, T + 100);
    for refused in (1..10).map(|second| T + second * 1000) {
        buffer.screencast_refused(refused);
        mask_all(&mut buffer, refused);
        assert!(buffer.is_busy() && !buffer.take_retake(refused) && buffer.take_retake(refused + 500));
    }
    let request = ScreenshotRequest { ts: T + 3000, may_be_later: false, document: "main", target: None };
    assert!(matches!(buffer.shot(&request, T + 10_000), ScreenshotResult::Missed));
}

#[test]
fn a_picture_replaces_a_dropped_frame_of_its_own_page_only() {
    for (document, has_picture) in [("main", true), ("next", false)] {
        let mut buffer = FrameBuffer::default();
        buffer.add(frame(T, 0.0), T);
        mask_all(&mut buffer, T + 100);
        buffer.add(frame(T + 500, 0.0), T + 500);
        let unreported = buffer.take_decided(scene, T + 3000).unwrap();
        buffer.on_masked(unreported.number, None);
        let request = ScreenshotRequest { ts: T + 600, may_be_later: false, document, target: None };
        assert_eq!(matches!(buffer.shot(&request, T + 3000), ScreenshotResult::Taken(..)), has_picture, "{document}");
    }
}
