//! What pictures take on the disk, and how they leave it.

use std::os::unix::fs::MetadataExt;

use super::*;

fn make_video(home: &TestHome, port: &mut Port, id: &str, session: Option<&str>) {
    let video = video(id, session);
    port.send_video("start", video.clone());
    port.show(id, 0, &plain("red"));
    assert!(path(&port.stop_video(home, &video, 1000)["video_path"]).exists());
}

fn assert_owner_only(path: &Path) {
    assert_eq!(path.metadata().unwrap().mode() & 0o077, 0, "{path:?}");
    for entry in fs::read_dir(path).into_iter().flatten() {
        assert_owner_only(&entry.unwrap().path());
    }
}

#[test]
fn a_screenshot_that_comes_again_is_stored_once() {
    let (home, red) = (TestHome::new(), plain("red"));
    let mut port = Port::open(&home, "p", None);
    let file = home.path().join(format!("recordings/s/frames/{:032x}.jpg", 1));
    let [first, second] = [1, 2].map(|seq| {
        port.send_screenshot("s", 1, &red);
        port.deliver(&[if seq == 1 { start("s") } else { end("s", seq) }]);
        file.metadata().unwrap().ino()
    });
    assert_eq!(first, second);
    assert_eq!(fs::read(&file).unwrap(), red);
}

#[test]
fn files_are_the_owners_and_go_with_their_recording() {
    let (home, red) = (TestHome::new(), plain("red"));
    let (recordings, videos) = (home.path().join("recordings"), home.path().join("videos"));
    let mut port = Port::open(&home, "p", None);
    for session in ["a", "b"] {
        port.send_screenshot(session, 1, &red);
        make_video(&home, &mut port, session, Some(session));
        port.deliver(&whole(session));
    }
    make_video(&home, &mut port, "c", None);
    port.send_video("start", video("d", None));
    wait_until("the last video to begin", || videos.join("d/work/progress.json").exists());
    assert_owner_only(&recordings);
    assert_owner_only(&videos.join("c"));

    home.json(&["delete", "a"]);
    port.send_screenshot("a", 2, &red);
    port.send_video("start", video("e", Some("a")));
    port.show("e", 0, &red);
    assert_eq!(home.json(&["prune", "--older-than", "1d", "--dry-run"])["videos"], json!(["c"]));
    assert_eq!([names_in(&recordings), names_in(&videos)], [&["b"][..], &["c", "d"]]);
    home.json(&["prune", "--older-than", "1d"]);
    assert_eq!([names_in(&recordings), names_in(&videos)], [&[][..], &["d"]]);
}

#[test]
fn a_full_budget_is_shown_refuses_pictures_and_deletes_nothing() {
    let (home, red) = (TestHome::new(), plain("red"));
    let mut port = Port::open(&home, "p", None);
    assert_eq!(home.json(&["stats"])["storage"]["budget_bytes"], 5_000_000_000_u64);
    home.write_config("max_storage_mb = 1");
    port.send_video("start", video("a1", None));
    port.show("a1", 0, &red);
    wait_until("the video to begin", || home.path().join("videos/a1/work/last.jpg").exists());
    port.send_screenshot("old", 1, &noise(0, "1920x1080"));
    assert!(port.expect_trouble("storage_budget").contains("max_storage_mb"));
    port.deliver(&whole("old"));
    let stopped = port.stop_video(&home, &video("a1", None), 600_000);
    assert!(stopped["error"].as_str().unwrap().contains("budget of 1 MB"), "{stopped}");
    assert_eq!(colours(&path(&stopped["video_path"])), [(0, "red")]);

    port.send_screenshot("new", 1, &red);
    port.expect_trouble("storage_budget");
    port.deliver(&[start("new")]);
    assert!(failure(&home, &["video", "start"], "storage").contains("tabtrace prune"));
    for command in ["stats", "status", "doctor"] {
        let shown = home.run(&[command]).stdout;
        assert!(shown.contains("of 1.0 MB (max_storage_mb), so no screenshots"), "{shown}");
    }
    assert_eq!(names_in(&home.path().join("recordings")), ["old"]);

    home.json(&["delete", "old"]);
    port.send_screenshot("new", 1, &red);
    port.deliver(&[end("new", 2)]);
    assert_eq!(names_in(&home.path().join("recordings/new/frames")).len(), 1);
}
