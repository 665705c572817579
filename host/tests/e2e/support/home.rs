//! A temporary home, and the real binary run in it.

use std::{
    env, fs,
    io::{Read, Seek},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use serde_json::Value;
use tabtrace::base::home::{HOME_VARIABLE, Home};
use tabtrace_schema::Event;
use tempfile::TempDir;

use super::{DEADLINE, Process};

pub const BINARY: &str = env!("CARGO_BIN_EXE_tabtrace");

/// Clones share one home. Its daemon is shut down and its files are removed when the last is dropped.
#[derive(Clone)]
pub struct TestHome(Arc<Folders>);

struct Folders {
    root: TempDir,
    home: Home,
}

#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// Runs a command to its end. Its output goes to files, which a process that it leaves behind cannot hold open
    /// against us.
    #[track_caller]
    pub fn of(command: &mut Command) -> Self {
        let files = [tempfile::tempfile().unwrap(), tempfile::tempfile().unwrap()];
        command.stdout(files[0].try_clone().unwrap()).stderr(files[1].try_clone().unwrap());
        let mut child = Process::spawn(command);
        // Longer than the command's own deadlines, whose errors say more.
        let (started, limit) = (Instant::now(), DEADLINE * 6);
        let status = loop {
            if let Some(status) = child.try_wait().unwrap() {
                break status;
            }
            assert!(started.elapsed() < limit, "waited {limit:?} for {:?} to end", command.get_args());
            thread::sleep((started.elapsed() / 8).clamp(Duration::from_millis(3), Duration::from_millis(25)));
        };
        let [stdout, stderr] = files.map(|mut file| {
            let mut text = String::new();
            file.rewind().and_then(|()| file.read_to_string(&mut text)).unwrap();
            text
        });
        Self { code: status.code().unwrap_or(-1), stdout, stderr }
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("{error} in {self:?}"),
        }
    }
}

impl Folders {
    fn isolate(&self, command: &mut Command) {
        command.env_clear().stdin(Stdio::null()).current_dir(self.root.path());
        for name in ["PATH", "TABTRACE_BROWSER"] {
            command.envs(env::var_os(name).map(|value| (name, value)));
        }
        command.env("HOME", self.root.path().join("user")).env("TMPDIR", self.root.path().join("tmp"));
        command.env("TZ", "UTC").env("TABTRACE_PORT", "0");
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(BINARY);
        self.isolate(&mut command);
        command.env(HOME_VARIABLE, self.home.path()).args(arguments);
        command
    }
}

impl Drop for Folders {
    fn drop(&mut self) {
        self.command(&["shutdown"]).stdout(Stdio::null()).stderr(Stdio::null()).status().ok();
    }
}

impl TestHome {
    pub fn new() -> Self {
        let root = tempfile::Builder::new().prefix("tabtrace-").tempdir().unwrap();
        for name in ["user", "tmp"] {
            fs::create_dir(root.path().join(name)).unwrap();
        }
        let home = Home::at(root.path().join("home")).unwrap();
        Self(Arc::new(Folders { root, home }))
    }

    pub fn home(&self) -> &Home {
        &self.0.home
    }

    /// `TABTRACE_HOME`.
    pub fn path(&self) -> &Path {
        self.0.home.path()
    }

    /// `HOME`, for everything that the test starts.
    pub fn user_home(&self) -> PathBuf {
        self.scratch("user")
    }

    /// A path for the test's own use, outside the home. Commands run in its parent.
    pub fn scratch(&self, name: &str) -> PathBuf {
        self.0.root.path().join(name)
    }

    /// A shell script in the scratch folder. A child writes it: a file that this process had open for writing could
    /// still be open in another test's child, and then cannot be run.
    #[track_caller]
    pub fn script(&self, name: &str, body: &str) -> PathBuf {
        let (path, write) = (self.scratch(name), r#"printf '#!/bin/sh\n%s\n' "$1" > "$0" && chmod +x "$0""#);
        assert!(Command::new("sh").args(["-c", write]).arg(&path).arg(body).status().unwrap().success());
        path
    }

    pub fn write_config(&self, toml: &str) {
        fs::write(self.path().join("config.toml"), toml).unwrap();
    }

    /// Replaces the command's environment with one that has none of the developer's settings or keys.
    pub fn isolate(&self, command: &mut Command) {
        self.0.isolate(command);
    }

    /// The binary, ready to run in this home.
    pub fn command(&self, arguments: &[&str]) -> Command {
        self.0.command(arguments)
    }

    /// Runs the binary, and does not check its exit code.
    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> Output {
        Output::of(&mut self.command(arguments))
    }

    /// Runs a command that must succeed, and returns what it printed.
    #[track_caller]
    pub fn text(&self, arguments: &[&str]) -> String {
        let output = self.run(arguments);
        assert_eq!(output.code, 0, "tabtrace {arguments:?}: {output:?}");
        output.stdout
    }

    /// Runs a command that must succeed with `--json`, and returns its result.
    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        let output = self.run(&[&["--json"], arguments].concat());
        assert_eq!(output.code, 0, "tabtrace {arguments:?}: {output:?}");
        output.json()
    }

    /// The browser profiles that are connected, as `status` lists them.
    #[track_caller]
    pub fn profiles(&self) -> Vec<Value> {
        self.json(&["status"])["profiles"].as_array().cloned().unwrap_or_default()
    }

    #[track_caller]
    pub fn export(&self, id: &str) -> Vec<Event> {
        self.text(&["export", id]).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub fn stop_and_export(&self) -> Vec<Event> {
        self.export(self.json(&["record", "stop"])["session_id"].as_str().unwrap())
    }

    /// The files in the home that hold `text`, apart from the browsers' own in `profiles/`.
    pub fn files_holding(&self, text: &str) -> Vec<PathBuf> {
        let (mut folders, mut found) = (vec![self.path().to_owned()], Vec::new());
        while let Some(folder) = folders.pop() {
            for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                if path.is_dir() && path != self.path().join("profiles") {
                    folders.push(path);
                } else if fs::read(&path).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(text)) {
                    found.push(path);
                }
            }
        }
        found
    }
}
