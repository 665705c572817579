//! Identifies a binary's release, and decides which of two binaries is newer.

use std::{env, sync::LazyLock, time::UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::base::VERSION;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Release {
    pub version: String,
    /// The build of the embedded extension.
    pub build: String,
    /// The binary's modification time, in seconds since the Unix epoch.
    pub written_at: u64,
}

impl Release {
    pub fn current() -> &'static Self {
        static CURRENT: LazyLock<Release> = LazyLock::new(|| {
            let written = env::current_exe().and_then(|binary| binary.metadata()?.modified()).unwrap_or(UNIX_EPOCH);
            Release {
                version: VERSION.into(),
                build: env!("TABTRACE_EXTENSION_BUILD").into(),
                written_at: written.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs(),
            }
        });
        &CURRENT
    }

    /// Whether this release is newer than `other`. Different builds from git can have the same version. In that case
    /// the binary that was modified later is the newer one.
    pub fn supersedes(&self, other: &Self) -> bool {
        self.build != other.build && (self.numbers(), self.written_at) > (other.numbers(), other.written_at)
    }

    fn numbers(&self) -> Vec<u64> {
        self.version.split(['.', '-', '+']).take(3).map(|number| number.parse().unwrap_or(0)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn release(version: &str, hash: &str, written_at: u64) -> Release {
        Release { version: version.into(), build: format!("{version}+{hash}"), written_at }
    }

    #[test]
    fn the_version_decides_and_then_the_later_of_two_builds() {
        assert!(release("0.10.0", "a", 1).supersedes(&release("0.9.3", "a", 2)));
        assert!(!release("0.9.3", "a", 2).supersedes(&release("0.10.0", "a", 1)));
        assert!(release("0.1.0", "b", 2).supersedes(&release("0.1.0", "a", 1)));
        assert!(!release("0.1.0", "a", 2).supersedes(&release("0.1.0", "a", 1)), "a copy is not newer");
    }
}
