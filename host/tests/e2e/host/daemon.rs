//! Starting and replacing the daemon, and the files that it keeps.

use std::os::unix::fs::PermissionsExt;

use tabtrace::{
    commands::{self, client},
    daemon::ipc::{Admission, Greeting, Release, socket},
};

use super::*;
use crate::support::{block_on, is_running};

#[test]
fn callers_that_come_at_once_share_one_daemon() {
    let home = TestHome::new();
    let pids =
        thread::scope(|scope| [(); 6].map(|()| scope.spawn(|| daemon_pid(&home))).map(|pid| pid.join().unwrap()));
    assert_eq!(pids, [block_on(client::call(home.home(), commands::Status {})).unwrap().daemon_pid; 6]);
}

#[test]
fn a_long_home_works_whatever_tmpdir_says() {
    let home = TestHome::new();
    let long = home.scratch(&"a long näme ".repeat(15));
    let run = |command: &str, tmpdir: &str| {
        Output::of(home.command(&[command, "--json"]).env("TABTRACE_HOME", &long).env("TMPDIR", home.scratch(tmpdir)))
            .json()
    };
    let first = run("status", "one");
    assert_eq!(first["home"], long.to_str().unwrap());
    assert_eq!(run("status", "two")["daemon_pid"], first["daemon_pid"]);
    assert_eq!(run("shutdown", "three")["was_running"], true);
}

#[test]
fn every_file_is_for_the_owner_alone() {
    let home = TestHome::new();
    import(&home, jsonl(&whole("s")));
    for name in ["daemon.sock", "daemon.lock", "daemon.log", "tabtrace.db", "tabtrace.db-wal", "tabtrace.db-shm"] {
        assert_eq!(home.path().join(name).metadata().unwrap().permissions().mode() & 0o077, 0, "{name}");
    }
}

#[test]
fn the_daemon_serves_an_older_release_and_makes_way_for_a_newer() {
    let home = TestHome::new();
    let mut port = Port::open(&home, "p", None);
    let pid = daemon_pid(&home);
    let steps_down_for = |version: &str| {
        block_on(async {
            let release = Release { version: version.into(), build: format!("{version}+0"), written_at: 0 };
            let mut connection = socket::connect(home.home()).await.unwrap();
            connection.writer.message(&Greeting { release, relay: None, stream_url: None }).await.unwrap();
            connection.reader.message::<Admission>().await.unwrap().stepping_down
        })
    };
    assert!(!steps_down_for("0.0.1"));
    assert_eq!(daemon_pid(&home), pid);
    assert!(steps_down_for("999.0.0"));
    wait_until("the daemon to end", || !is_running(pid));
    port.wait_for_exit();
}

#[test]
fn a_damaged_or_newer_database_is_named_and_left_alone() {
    let home = TestHome::new();
    import(&home, jsonl(&whole("s")));
    home.json(&["shutdown"]);
    let path = home.path().join("tabtrace.db");
    let good = fs::read(&path).unwrap();
    let mut newer = good.clone();
    // SQLite's header holds `user_version` here.
    newer[60..64].copy_from_slice(&9999u32.to_be_bytes());
    for (bytes, code) in
        [(b"no database".repeat(99), "storage"), (good[..6000].to_vec(), "storage"), (newer, "version_mismatch")]
    {
        fs::write(&path, &bytes).unwrap();
        assert!(failure(&home, &["list"], code).contains(path.to_str().unwrap()));
        let mut port = Port::open(&home, "p", None);
        port.send_batch(&[start("t")], &[]);
        assert_eq!(port.expect("refused")["error"]["code"], code);
        home.json(&["shutdown"]);
        assert!(fs::read(&path).unwrap() == bytes);
    }
}

#[test]
fn no_batch_overtakes_one_that_was_refused() {
    let home = TestHome::new();
    let path = home.path().join("tabtrace.db");
    fs::write(&path, "no database".repeat(99)).unwrap();
    let mut port = Port::open(&home, "p", None);
    port.send_batch(&[start("s")], &[]);
    port.expect("refused");
    fs::remove_file(path).unwrap();
    port.send_batch(&[typed("s", 2, "a")], &[]);
    port.expect("refused");
    port.deliver(&[start("s"), typed("s", 2, "a")]);
    port.deliver(&[end("s", 3)]);
    assert_eq!(ids(&home, "s"), ["e1", "e2", "end"]);
}

#[test]
fn a_daemon_leaves_a_home_that_was_made_anew_to_its_successor() {
    let home = TestHome::new();
    let first = daemon_pid(&home);
    fs::remove_dir_all(home.path()).unwrap();
    let second = daemon_pid(&home);
    wait_until("the first daemon to end", || !is_running(first));
    assert_eq!(daemon_pid(&home), second);
}

/// A limit on the size of files makes writes fail as a full disk does.
#[test]
fn a_full_disk_refuses_a_batch_whole_and_keeps_what_was_acknowledged() {
    let (home, mut shell) = (TestHome::new(), Command::new("sh"));
    home.isolate(&mut shell);
    let limited = r#"trap '' XFSZ; ulimit -f 1000; exec "$0" "$1""#;
    shell.env("TABTRACE_HOME", home.path()).args(["-c", limited, crate::support::BINARY, ORIGIN]);
    let mut port = Port::through(&mut shell, "p", Some("s"));
    port.deliver(&[start("s")]);
    let batch: Vec<_> = (2..22).map(|seq| typed("s", seq, &"long ".repeat(20_000))).collect();
    port.send_batch(&batch, &[]);
    let refusal = port.expect("refused")["error"].take();
    assert!(refusal["code"] == "storage" && refusal["message"].as_str().unwrap().contains("disk"), "{refusal}");
    assert_eq!(ids(&home, "s"), ["e1"]);

    kill_daemon(&home);
    let mut port = Port::open(&home, "p", Some("s"));
    port.deliver(&[batch, vec![end("s", 22)]].concat());
    assert_eq!(ids(&home, "s").len(), 22);
}
