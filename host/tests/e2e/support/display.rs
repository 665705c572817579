//! A private X display.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};

use rustix::process::{Pid, Signal, kill_process};

use super::{Process, TestHome, poll, wait_until};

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

    /// Starts a window manager. Without one, Chromium always takes its own window to be focused.
    #[track_caller]
    pub fn window_manager(&self, home: &TestHome) -> Process {
        let config = home.scratch("jwmrc");
        fs::write(&config, "<JWM><FocusModel>click</FocusModel></JWM>").unwrap();
        let manager = self.spawn(home, "jwm", &["-f", config.to_str().unwrap()]);
        wait_until("the window manager", || self.try_xdotool(&["get_num_desktops"]).is_some());
        manager
    }

    /// Opens another program's window, and gives it the focus.
    #[track_caller]
    pub fn other_window(&self, home: &TestHome) -> Process {
        let program = self.spawn(home, "xmessage", &["-name", "other-program", "-geometry", "+20+500", "A terminal"]);
        self.focus(&["--classname", "other-program"]);
        program
    }

    /// Waits for a visible window, and returns the ids of all that match. `search` is what follows `xdotool search`,
    /// which also fails if any other window closes while it is looking.
    #[track_caller]
    pub fn find_windows(&self, search: &[&str]) -> String {
        poll("the window", || self.try_xdotool(&[&["search", "--onlyvisible"], search].concat()))
    }

    /// `search` is what follows `xdotool search`.
    #[track_caller]
    pub fn focus(&self, search: &[&str]) {
        let window = self.find_windows(search);
        let window = window.lines().next().unwrap();
        wait_until("the focus", || {
            self.xdotool(&["windowactivate", window]);
            self.try_xdotool(&["getactivewindow"]).is_some_and(|active| active.trim() == window)
        });
    }

    /// None if xdotool fails, as when it finds no window.
    pub fn try_xdotool(&self, arguments: &[&str]) -> Option<String> {
        let output = Command::new("xdotool").args(arguments).env("DISPLAY", &self.name).output().ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
    }

    #[track_caller]
    fn spawn(&self, home: &TestHome, program: &str, arguments: &[&str]) -> Process {
        let mut command = Command::new(program);
        home.isolate(&mut command);
        Process::spawn(command.args(arguments).env("DISPLAY", &self.name).stdout(Stdio::null()).stderr(Stdio::null()))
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
    /// Sends SIGTERM and not SIGKILL, so that the server removes its socket.
    fn drop(&mut self) {
        kill_process(Pid::from_child(&self.server), Signal::TERM).ok();
        self.server.wait().ok();
    }
}
