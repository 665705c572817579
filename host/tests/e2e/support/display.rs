//! A private X display.

use std::{
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};

use rustix::process::{Pid, Signal, kill_process};

use super::Process;

pub struct Display {
    server: Process,
    name: String,
}

impl Display {
    pub fn start() -> Self {
        let mut command = Command::new("Xvfb");
        command.args(["-displayfd", "1", "-screen", "0", "1280x900x24", "-nolisten", "tcp"]);
        let mut server = Process::spawn(command.stdout(Stdio::piped()).stderr(Stdio::null()));
        let number = BufReader::new(server.stdout.take().unwrap()).lines().next().expect("Xvfb did not start").unwrap();
        Self { server, name: format!(":{number}") }
    }

    /// The value for `DISPLAY`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Runs xdotool on this display and gives what it printed.
    #[track_caller]
    pub fn xdotool(&self, arguments: &[&str]) -> String {
        self.run("xdotool", arguments)
    }

    /// `activate` or `reset`. Chromium takes a running screen saver for a locked screen.
    #[track_caller]
    pub fn screen_saver(&self, command: &str) {
        self.run("xset", &["s", command]);
    }

    #[track_caller]
    fn run(&self, program: &str, arguments: &[&str]) -> String {
        let output = Command::new(program).args(arguments).env("DISPLAY", &self.name).output();
        let output = output.unwrap_or_else(|_| panic!("{program} is missing. Run scripts/setup."));
        assert!(output.status.success(), "{program} {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }
}

impl Drop for Display {
    /// Gently, so that the server removes its socket.
    fn drop(&mut self) {
        kill_process(Pid::from_child(&self.server), Signal::TERM).ok();
        self.server.wait().ok();
    }
}
