//! Videos that nothing disturbs.

use super::*;

#[test]
fn a_video_plays_in_real_time_through_idle_stretches_and_resizes() {
    let (home, video) = (TestHome::new(), video("a1", None));
    let frames = [
        (300, "red:640x360"),
        (1000, "lime:640x360"),
        (21_000, "blue:1280x720"),
        (22_000, "yellow:301x555"),
        (22_520, "white:640x360"),
    ];
    let frames = frames.map(|(milliseconds, source)| (milliseconds, picture(&format!("color={source}"))));
    let mut port = Port::open(&home, "p", None);
    port.send_video("start", video.clone());
    for (milliseconds, jpeg) in &frames {
        port.show("a1", *milliseconds, jpeg);
    }
    let location = json!({ "url": "https://shop.test/app.js", "line": 1, "column": 1 });
    for event in [
        event("", 2, "console", json!({ "level": "warning", "text": "Low \"stock\" 😀", "location": location })),
        event("", 3, "page_error", json!({ "message": "TypeError: no cart" })),
    ] {
        port.send_video("console", json!({ "videos": ["a1"], "event": event }));
    }
    let stopped = port.stop_video(&home, &video, 30_000);

    let (folder, file) = (home.path().join("videos/a1"), path(&stopped["video_path"]));
    assert_eq!(file, folder.join("video.webm"));
    let stream = &probe(&file)["streams"][0];
    assert_eq!(json!([stream["codec_name"], stream["width"], stream["height"]]), json!(["vp9", 640, 360]));
    assert_length(&file, 30_000);
    assert_eq!(colours(&file), [(0, "red"), (1000, "lime"), (21_000, "blue"), (22_000, "yellow"), (22_520, "white")]);

    let key_frames = stopped["key_frame_paths"].as_array().unwrap().iter().map(|file| fs::read(path(file)).unwrap());
    assert!(key_frames.eq([0, 1, 1, 3, 4].map(|index| frames[index].1.clone())));
    let summary = json!({
        "recording": {
            "videoPath": "video.webm", "durationMs": 30_000, "frameCount": 5, "startedAt": at(0),
            "stoppedAt": at(30_000), "size": { "width": 640, "height": 360 },
        },
        "consoleLogs": [
            { "timestamp": at(2000), "level": "warn", "text": "Low \"stock\" 😀", "url": "https://shop.test/app.js" },
            { "timestamp": at(3000), "level": "error", "text": "TypeError: no cart", "url": "" },
        ],
        "consoleLogsDropped": 0,
        "keyFrames": (0..5).map(|index| format!("key-frame-{index}.jpg")).collect::<Vec<_>>(),
        "page": { "url": PAGE, "title": "Cart" },
    });
    assert_eq!(stopped["console_logs"], summary["consoleLogs"]);
    assert_eq!(read_json(&path(&stopped["summary_path"])), Some(summary));
    assert_eq!(names_in(&folder).len(), 7, "no working file is left");
}

#[test]
fn the_options_reach_the_worker_and_shape_the_video() {
    let (home, mut video) = (TestHome::new(), video("a1", None));
    let mut port = Port::open(&home, "p", None);
    assert_eq!(port.serve(&home, "video status", |_, _| json!([]))["is_recording"], false);
    for (flag, value) in [("--quality", "101"), ("--max-width", "0"), ("--key-frame-count", "51")] {
        assert!(failure(&home, &["video", "start", flag, value], "invalid_input").contains(flag));
    }
    port.serve(&home, "video start", |_, request| {
        let defaults = json!({
            "maxWidth": 1280, "maxHeight": 720, "quality": 80, "everyNthFrame": 1, "captureConsoleLogs": true,
            "extractKeyFrames": true, "keyFrameCount": 5,
        });
        assert_eq!(request["options"], defaults);
        video.clone()
    });
    let command = "video start --max-width 320 --max-height 320 --quality 50 --every-nth-frame 2 \
                   --capture-console-logs false --extract-key-frames false";
    let started = port.serve(&home, command, |port, request| {
        assert_eq!([&request["options"]["quality"], &request["options"]["everyNthFrame"]], [50, 2]);
        video["options"] = request["options"].clone();
        port.send_video("start", video.clone());
        video.clone()
    });
    assert_eq!(started["video_id"], "a1");
    port.show("a1", 0, &plain("red"));
    let line = event("", 1, "console", json!({ "level": "log", "text": "Hello" }));
    port.send_video("console", json!({ "videos": ["a1"], "event": line }));
    wait_until("the frame to be counted", || {
        port.serve(&home, "video status", |_, _| json!([video]))["frame_count"] == 1
    });

    let stopped = port.stop_video(&home, &video, 10_000);
    let stream = &probe(&path(&stopped["video_path"]))["streams"][0];
    assert_eq!([&stream["width"], &stream["height"]], [320, 180]);
    assert_eq!([&stopped["console_logs"], &stopped["key_frame_paths"]], [&json!([]); 2]);
}

#[test]
fn record_start_passes_on_what_to_take() {
    let home = TestHome::new();
    let mut port = Port::open(&home, "p", None);
    for (command, [network, response_bodies, video]) in [
        ("record start", [true, false, true]),
        ("record start --no-cdp", [false, false, false]),
        ("record start --no-video --response-bodies", [true, true, false]),
    ] {
        port.serve(&home, command, |_, request| {
            let extras = json!({ "network": network, "response_bodies": response_bodies, "video": video });
            assert_eq!(request["extras"], extras);
            json!({ "state": "recording", "elapsed_ms": 0, "events": 0 })
        });
    }
    failure(&home, &["record", "start", "--no-cdp", "--response-bodies"], "invalid_input");
}

#[test]
fn record_stop_gives_the_recordings_own_video_and_another_goes_on() {
    let (home, own, mut other) = (TestHome::new(), video("b2", Some("s")), video("a1", Some("s")));
    (other["is_recordings_own"], other["started_at"]) = (false.into(), json!(at(2000)));
    let [red, blue] = ["red", "blue"].map(plain);
    let mut port = Port::open(&home, "p", None);
    port.deliver(&[start("s")]);
    port.send_video("start", own.clone());
    port.send_video("start", other.clone());
    for (milliseconds, jpeg) in [(2000, &red), (6000, &blue)] {
        port.send_frame(&["a1", "b2"], milliseconds, jpeg);
        port.expect("frame_taken");
    }
    let stopped = port.serve(&home, "record stop", |port, _| {
        port.send_stop(&own["id"], 8000);
        port.deliver(&[end("s", 8)]);
        json!({ "state": "stopped", "session_id": "s", "elapsed_ms": 0, "events": 0 })
    });
    let file = path(&stopped["video_path"]);
    assert_eq!(file, home.path().join("recordings/s/videos/b2/video.webm"));
    assert_length(&file, 8000);
    assert_eq!(colours(&file), [(0, "red"), (6000, "blue")]);

    assert!(failure(&home, &["delete", "s"], "video_running").contains("video stop"));
    let file = path(&port.stop_video(&home, &other, 60_000)["video_path"]);
    assert_length(&file, 58_000);
    assert_eq!(colours(&file), [(0, "red"), (4000, "blue")]);
}

#[test]
fn without_ffmpeg_the_frames_are_kept_and_make_a_video_later() {
    let (home, video) = (TestHome::new(), video("a1", None));
    let (missing, frames) = (home.scratch("no-ffmpeg"), [(0, plain("red")), (4000, plain("blue"))]);
    let mut port = port_with_ffmpeg(&home, &missing);
    let started = port.serve(&home, "video start", |port, _| {
        port.send_video("start", video.clone());
        video.clone()
    });
    for (milliseconds, jpeg) in &frames {
        port.show("a1", *milliseconds, jpeg);
    }
    let stopped = port.stop_video(&home, &video, 10_000);
    for output in [&started, &stopped] {
        assert!(output["note"].as_str().unwrap().contains("ffmpeg was not found"), "{output}");
    }
    assert_eq!([&stopped["video_path"], &stopped["error"]], [&Value::Null; 2]);
    assert_eq!(stopped["key_frame_paths"].as_array().unwrap().len(), 5);

    let file = home.scratch("later.webm");
    tool("ffmpeg -f concat -i", home.path().join("videos/a1/frames.txt"), file.to_str().unwrap());
    assert_length(&file, 10_000);
    assert_eq!(colours(&file), [(0, "red"), (4000, "blue")]);
}

#[test]
fn doctor_tells_whether_ffmpeg_will_do() {
    let home = TestHome::new();
    for (ffmpeg, status, words) in [
        ("ffmpeg".into(), "ok", "with VP9"),
        (home.scratch("no-ffmpeg"), "warning", "not found"),
        (home.script("small", "echo ' V..... mpeg4'"), "warning", "cannot encode VP9"),
        (home.script("broken", "exit 127"), "warning", "does not run"),
    ] {
        let report = Output::of(home.command(&["doctor", "--json"]).env("TABTRACE_FFMPEG", ffmpeg)).json();
        let check = report["checks"].as_array().unwrap().iter().find(|check| check["name"] == "ffmpeg").unwrap();
        assert!(check["status"] == status && check["detail"].as_str().unwrap().contains(words), "{check}");
    }
}
