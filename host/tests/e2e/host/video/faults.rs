//! Each fault is told to the worker, and leaves what was stored readable.

use super::*;
use crate::support::{BINARY, kill};

/// Sends red, and blue from 2 s, until the frames up to 6 s have been written and noted.
fn send_six_seconds(home: &TestHome, port: &mut Port) {
    let [red, blue] = ["red", "blue"].map(plain);
    port.send_video("start", video("a1", None));
    for second in 0..=6 {
        port.show("a1", second * 1000, if second < 2 { &red } else { &blue });
    }
    wait_until("the frames to be written", || {
        read_json(&home.path().join("videos/a1/work/progress.json")).is_some_and(|noted| noted["frame_count"] == 7)
    });
}

#[test]
fn a_dead_ffmpeg_cuts_the_video_short_and_costs_no_step() {
    let home = TestHome::new();
    let ffmpeg = home.script("ffmpeg", r#"echo $$ > "$0.pid"; exec ffmpeg "$@""#);
    let mut port = port_with_ffmpeg(&home, &ffmpeg);
    send_six_seconds(&home, &mut port);
    let part = home.path().join("videos/a1/work/part-0000000000.webm");
    wait_until("blue to reach the disk", || {
        let times = Command::new("ffprobe").args(["-show_entries", "packet=pts"]).arg(&part).output().unwrap();
        String::from_utf8_lossy(&times.stdout).contains("pts=3000")
    });
    kill(fs::read_to_string(home.scratch("ffmpeg.pid")).unwrap().trim().parse().unwrap());

    let detail = port.send_frames_until_gap("a1", 7000, &[plain("lime")], "encoder_failed");
    assert!(detail.contains("SIGKILL") && detail.contains("tabtrace doctor"), "{detail}");
    port.deliver(&whole("s"));
    let stopped = port.stop_video(&home, &video("a1", None), 600_000);
    assert_eq!(stopped["error"], detail);
    let file = path(&stopped["video_path"]);
    assert_eq!(colours(&file), [(0, "red"), (2000, "blue")]);
    assert_length(&file, stopped["duration_ms"].as_u64().unwrap());
}

#[test]
fn an_ffmpeg_that_cannot_encode_is_quoted() {
    let home = TestHome::new();
    let mut port = port_with_ffmpeg(&home, &home.script("ffmpeg", "echo Unknown encoder >&2; exit 1"));
    port.send_video("start", video("a1", None));
    assert!(port.send_frames_until_gap("a1", 0, &[plain("red")], "encoder_failed").contains("Unknown encoder"));
    let stopped = port.stop_video(&home, &video("a1", None), 600_000);
    assert!(stopped["video_path"].is_null() && stopped["error"].is_string(), "{stopped}");
}

/// A limit on the size of files makes writes fail half way as a full disk does, and needs no privilege.
#[test]
fn with_no_room_the_video_is_cut_short_and_a_screenshot_is_left_out() {
    let (home, mut shell) = (TestHome::new(), Command::new("sh"));
    home.isolate(&mut shell);
    let limited = r#"trap '' XFSZ; ulimit -f 1000; exec "$0" "$1""#;
    shell.env("TABTRACE_HOME", home.path()).args(["-c", limited, BINARY, ORIGIN]);
    let mut port = Port::through(&mut shell, "p", None);

    port.send_screenshot("s", 1, &plain("red"));
    port.send_screenshot("s", 2, &noise(0, "1920x1080"));
    let detail = port.expect_trouble("storage_failed");
    assert!(detail.contains("File too large") && !detail.contains(home.path().to_str().unwrap()), "{detail}");
    assert_eq!(names_in(&home.path().join("recordings/s/frames")), [format!("{:032x}.jpg", 1)]);

    send_six_seconds(&home, &mut port);
    let pictures = [1, 2, 3].map(|seed| noise(seed, "640x360"));
    let detail = port.send_frames_until_gap("a1", 7000, &pictures, "storage_failed");
    assert!(detail.contains("Free some disk space"), "{detail}");
    let stopped = port.stop_video(&home, &video("a1", None), 600_000);
    assert_eq!(stopped["error"], detail);
    assert_eq!(colours(&path(&stopped["video_path"]))[..2], [(0, "red"), (2000, "blue")]);
}

#[test]
fn a_folder_that_cannot_be_made_is_told() {
    let home = TestHome::new();
    let mut port = Port::open(&home, "p", None);
    fs::write(home.path().join("videos"), "").unwrap();
    port.send_video("start", video("a1", None));
    let detail = port.expect_trouble("storage_failed");
    port.show("a1", 0, &plain("red"));
    assert_eq!(port.stop_video(&home, &video("a1", None), 1000)["error"], detail);
}

#[test]
fn a_video_goes_on_after_its_daemon_was_killed_or_shut_down() {
    for end_daemon in [kill_daemon, |home: &TestHome| drop(home.json(&["shutdown"]))] {
        let (home, video, lime) = (TestHome::new(), video("a1", None), plain("lime"));
        let mut port = Port::open(&home, "p", None);
        send_six_seconds(&home, &mut port);
        end_daemon(&home);
        drop(port);

        let mut port = Port::open(&home, "p", None);
        port.send_video("start", video.clone());
        let detail = port.expect_trouble("video_interrupted");
        port.show("a1", 80_000, &lime);
        let stopped = port.stop_video(&home, &video, 90_000);
        assert_eq!([&stopped["note"], &stopped["error"]], [&json!(detail), &Value::Null]);
        let file = path(&stopped["video_path"]);
        assert_length(&file, 90_000);
        assert_eq!(colours(&file), [(0, "red"), (2000, "blue"), (80_000, "lime")]);
        assert_eq!(stopped["key_frame_paths"].as_array().unwrap().len(), 5);
    }
}

#[test]
fn the_next_daemon_finishes_a_video_whose_browser_died_with_the_last() {
    let home = TestHome::new();
    let mut port = recording::mortal_browser(&home);
    send_six_seconds(&home, &mut port);
    kill_daemon(&home);
    drop(port);
    home.json(&["status"]);
    let folder = home.path().join("videos/a1");
    let summary = poll("the summary", || read_json(&folder.join("summary.json")));
    assert_eq!(summary["interrupted"], "browser_closed");
    assert_eq!(colours(&folder.join("video.webm")), [(0, "red"), (2000, "blue")]);
    assert_length(&folder.join("video.webm"), summary["recording"]["durationMs"].as_u64().unwrap());
}

#[test]
fn every_frame_is_answered_and_bad_pictures_are_told_once() {
    let (home, red) = (TestHome::new(), plain("red"));
    let mut port = Port::open(&home, "p", None);
    port.send_video("start", video("a1", None));
    port.send_frame(&["a1"], 0, b"no picture");
    port.expect_trouble("video_invalid");
    port.expect("frame_taken");
    port.show("a1", 0, &red[..20]);
    port.show("ffff", 0, &red);
    port.send_video("frame", json!({ "of": "a newer extension" }));
    port.expect("frame_taken");
    port.send_screenshot("s", 1, b"no picture");
    port.expect_trouble("screenshot_invalid");

    let stopped = port.stop_video(&home, &video("a1", None), 1000);
    assert!(stopped["video_path"].is_null() && stopped["note"].as_str().unwrap().contains("sent no picture"));
}
