//! The user's own programs as child processes, which do not outlive the work that they were started for.

use std::{io, process::ExitStatus, time::Duration};

use tokio::{process::Command, time::timeout};

/// Between asking a program to end and killing it.
const GRACE: Duration = Duration::from_secs(5);

pub struct Child {
    pub process: tokio::process::Child,
    /// Its process group, where it has one of its own.
    #[cfg(unix)]
    group: Option<rustix::process::Pid>,
}

impl Child {
    /// With `is_apart`, whatever it starts is ended with it. On Windows, only the program itself ever is.
    pub fn spawn(mut command: Command, is_apart: bool) -> io::Result<Self> {
        #[cfg(unix)]
        if is_apart {
            command.process_group(0);
        }
        #[cfg(not(unix))]
        let _ = is_apart;
        let process = command.kill_on_drop(true).spawn()?;
        Ok(Self {
            #[cfg(unix)]
            group: pid_of(&process).filter(|_| is_apart),
            process,
        })
    }

    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.process.wait().await
    }

    /// Gives it a moment to clean up, if it is still running.
    pub async fn end(mut self) -> Option<ExitStatus> {
        #[cfg(unix)]
        match (self.group, pid_of(&self.process)) {
            (Some(group), _) => drop(rustix::process::kill_process_group(group, rustix::process::Signal::TERM)),
            (None, Some(pid)) => drop(rustix::process::kill_process(pid, rustix::process::Signal::TERM)),
            (None, None) => {}
        }
        #[cfg(not(unix))]
        self.process.start_kill().ok();
        timeout(GRACE, self.wait()).await.ok()?.ok()
    }
}

#[cfg(unix)]
impl Drop for Child {
    fn drop(&mut self) {
        if let Some(group) = self.group {
            rustix::process::kill_process_group(group, rustix::process::Signal::KILL).ok();
        }
    }
}

#[cfg(unix)]
fn pid_of(process: &tokio::process::Child) -> Option<rustix::process::Pid> {
    rustix::process::Pid::from_raw(process.id()?.try_into().ok()?)
}

/// Follows the program's name, as in “exited with code 1”.
pub fn in_words(status: ExitStatus) -> String {
    status.code().map_or_else(|| format!("was ended by {status}"), |code| format!("exited with code {code}"))
}

/// By SIGINT, or with the code by which a shell tells of that.
pub fn was_interrupted(status: ExitStatus) -> bool {
    #[cfg(unix)]
    if std::os::unix::process::ExitStatusExt::signal(&status) == Some(rustix::process::Signal::INT.as_raw()) {
        return true;
    }
    status.code() == Some(130)
}
