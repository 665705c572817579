//! A command that runs in the background while its test goes on.

use std::{fs, process::Command};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;

use super::{Output, Process, poll};

pub struct Background {
    process: Process,
    output: [NamedTempFile; 2],
}

impl Background {
    pub fn spawn(command: &mut Command) -> Self {
        let output = [NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap()];
        command.stdout(output[0].reopen().unwrap()).stderr(output[1].reopen().unwrap());
        Self { process: Process::spawn(command), output }
    }

    /// Ctrl-C.
    pub fn interrupt(&self) {
        kill_process(Pid::from_child(&self.process), Signal::INT).unwrap();
    }

    #[track_caller]
    pub fn output(mut self) -> Output {
        let status = poll("the command to end", || self.process.try_wait().unwrap());
        let [stdout, stderr] = self.output.map(|file| fs::read_to_string(file).unwrap());
        Output { code: status.code().unwrap_or(-1), stdout, stderr }
    }
}
