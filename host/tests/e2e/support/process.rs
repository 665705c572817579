//! Processes that do not outlive their test.

use std::{
    ops::{Deref, DerefMut},
    os::unix::process::CommandExt,
    process::{self, Child, Command},
    sync::Once,
};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tokio::signal::unix::{SignalKind, signal};

use super::RUNTIME;

/// A child in a process group of its own, all of which is killed on drop.
pub struct Process(Child);

impl Process {
    #[track_caller]
    pub fn spawn(command: &mut Command) -> Self {
        static HANDLER: Once = Once::new();
        HANDLER.call_once(handle_control_c);
        match command.process_group(0).spawn() {
            Ok(child) => Self(child),
            Err(error) => panic!("cannot start {:?}: {error}. Run scripts/setup.", command.get_program()),
        }
    }
}

/// A shell starts background jobs with SIGINT ignored. Children inherit that, and a test's Ctrl-C would then do nothing.
/// Children do not inherit a handler, so with one in place they get the default action.
fn handle_control_c() {
    let _runtime = RUNTIME.enter();
    let mut interrupts = signal(SignalKind::interrupt()).unwrap();
    RUNTIME.spawn(async move {
        interrupts.recv().await;
        process::exit(130);
    });
}

impl Deref for Process {
    type Target = Child;

    fn deref(&self) -> &Child {
        &self.0
    }
}

impl DerefMut for Process {
    fn deref_mut(&mut self) -> &mut Child {
        &mut self.0
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        kill_process_group(Pid::from_child(&self.0), Signal::KILL).ok();
        self.0.wait().ok();
    }
}

/// `kill -9`.
pub fn kill(pid: u32) {
    kill_process(Pid::from_raw(pid.try_into().unwrap()).unwrap(), Signal::KILL).ok();
}

/// Whether the process exists and is no zombie.
pub fn is_running(pid: u32) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap().stdout;
    state.trim_ascii().first().is_some_and(|&letter| letter != b'Z')
}
