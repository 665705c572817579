//! Purging a stretch of a video that has turned out to show a secret.

use super::*;

impl Port {
    #[track_caller]
    fn blank(&mut self, video: &Value, from: u64, until: u64) {
        let footage = json!([{ "video": video, "pictures": [at(from), at(until)], "console_lines": [] }]);
        self.send(&json!({ "type": "purge", "id": "p", "events": [], "screenshots": [], "footage": footage, "erases": false }));
        self.expect("purged");
    }
}

#[test]
fn a_stretch_is_blanked_in_a_running_video_and_in_a_finished_one_and_the_rest_keeps_its_time() {
    let home = TestHome::new();
    let (mut port, video) = (Port::open(&home, "p", None), video("a1", None));
    port.send_video("start", video.clone());
    for (milliseconds, colour) in [(0, "blue"), (2000, "lime"), (4000, "red"), (6000, "cyan")] {
        port.show("a1", milliseconds, &plain(colour));
    }
    port.blank(&video, 4000, 4500);
    for (milliseconds, colour) in [(4200, "red"), (8000, "yellow"), (10_000, "magenta")] {
        port.show("a1", milliseconds, &plain(colour));
    }
    let file = path(&port.stop_video(&home, &video, 12_000)["video_path"]);
    let kept = [(0, "blue"), (2000, "lime"), (4000, "black"), (6000, "cyan")];
    assert_eq!(colours(&file), [&kept[..], &[(8000, "yellow"), (10_000, "magenta")]].concat());

    // A purge is sent again after a break, and must then take nothing more.
    for _ in 0..2 {
        port.blank(&video, 8000, 8500);
        port.blank(&video, 4000, 4500);
        assert_eq!(colours(&file), [&kept[..], &[(8000, "black"), (10_000, "magenta")]].concat());
    }
    assert_length(&file, 12_000);
    let folder = file.parent().unwrap();
    for name in names_in(folder).iter().filter(|name| name.ends_with(".jpg")) {
        assert!(!["red", "yellow"].contains(&colours(&folder.join(name))[0].1), "{name}");
    }
}
