//! Runs the user's own programs as child processes, and ends them when the work that they were started for is over.

use std::{io, process::ExitStatus, time::Duration};

use tokio::{process::Command, time::timeout};

/// How long a program has to exit after it is asked to, before it is killed.
const EXIT_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Child {
    pub process: tokio::process::Child,
    /// The child's process group, if it was started in a group of its own.
    #[cfg(unix)]
    group: Option<rustix::process::Pid>,
}

impl Child {
    /// Starts the program. With `own_process_group`, any processes that it starts are ended along with it. On Windows,
    /// only the program itself is ever ended.
    pub fn spawn(mut command: Command, own_process_group: bool) -> io::Result<Self> {
        #[cfg(unix)]
        if own_process_group {
            command.process_group(0);
        }
        #[cfg(not(unix))]
        let _ = own_process_group;
        let process = command.kill_on_drop(true).spawn()?;
        Ok(Self {
            #[cfg(unix)]
            group: pid_of(&process).filter(|_| own_process_group),
            process,
        })
    }

    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.process.wait().await
    }

    /// Asks the program to exit if it is still running, and waits a few seconds for it to clean up.
    pub async fn end(mut self) -> Option<ExitStatus> {
        #[cfg(unix)]
        match (self.group, pid_of(&self.process)) {
            (Some(group), _) => drop(rustix::process::kill_process_group(group, rustix::process::Signal::TERM)),
            (None, Some(pid)) => drop(rustix::process::kill_process(pid, rustix::process::Signal::TERM)),
            (None, None) => {}
        }
        #[cfg(not(unix))]
        self.process.start_kill().ok();
        timeout(EXIT_TIMEOUT, self.wait()).await.ok()?.ok()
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

/// Describes an exit status in words that can follow the program's name, such as “exited with code 1”.
pub fn describe_exit(status: ExitStatus) -> String {
    status.code().map_or_else(|| format!("was ended by {status}"), |code| format!("exited with code {code}"))
}

/// Whether the program was ended by SIGINT, or exited with 130, which is how a shell reports SIGINT.
pub fn was_interrupted(status: ExitStatus) -> bool {
    #[cfg(unix)]
    if std::os::unix::process::ExitStatusExt::signal(&status) == Some(rustix::process::Signal::INT.as_raw()) {
        return true;
    }
    status.code() == Some(130)
}
