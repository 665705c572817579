//! Gets the worker of a remote browser to accept a port: loads the extension if that is needed and allowed, offers the
//! port, and explains a refusal.

use std::time::Duration;

use tabtrace_schema::{
    remote::OfferRefusal,
    wire::{Hello, ToDaemon},
};
use tokio::time::{Instant, sleep, timeout};

use super::{
    Address,
    devtools::DevTools,
    extension_worker,
    worker_port::{Offered, WorkerPort},
};
use crate::{
    base::{
        error::{Error, ErrorCode, Result},
        home::Home,
    },
    setup::extension,
};

/// Longer than a worker takes to give up on a relay that was killed.
const ACCEPT_TIMEOUT: Duration = Duration::from_secs(60);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(15);
const RETRY: Duration = Duration::from_millis(100);
const CLOCK_SAMPLES: usize = 3;

pub struct Handshake<'a> {
    pub home: &'a Home,
    pub address: &'a Address,
    /// The extension's folder on the browser's machine.
    pub extension_path: Option<&'a str>,
    pub relay_id: u64,
}

pub struct AcceptedPort {
    pub port: WorkerPort,
    pub hello: Hello,
    pub clock_offset_ms: i64,
}

enum Answer {
    Accepted(Box<AcceptedPort>),
    /// Another relay has the worker, which last heard from it at this time of its own.
    Taken {
        heard_at: f64,
    },
    Final(Error),
    None,
}

impl Handshake<'_> {
    pub async fn open_port(&self, devtools: &mut DevTools) -> Result<AcceptedPort> {
        let (deadline, mut has_loaded, mut first_heard_at) = (Instant::now() + ACCEPT_TIMEOUT, false, None);
        while Instant::now() < deadline {
            let Some(target) = extension_worker::find_or_wake(&devtools.cdp).await? else {
                let folder = self.extension_path.filter(|_| !has_loaded).ok_or_else(|| self.not_installed())?;
                extension_worker::load(&devtools.cdp, folder).await?;
                has_loaded = true;
                continue;
            };
            // A worker can end at any moment, which fails a call. The next pass finds its successor.
            match self.offer(devtools, &target).await.unwrap_or(Answer::None) {
                Answer::Accepted(accepted) => {
                    let hello @ Hello { build, .. } = &accepted.hello;
                    // Loading anew would cost a running recording its open steps.
                    let may_load = !has_loaded && build != extension::BUILD && hello.recordings().next().is_none();
                    let newer_folder = self.extension_path.filter(|_| may_load);
                    if newer_folder.is_none() && extension::is_same_version(build) {
                        return Ok(*accepted);
                    }
                    accepted.port.close(devtools).await;
                    let folder = newer_folder.ok_or_else(|| self.other_version(&accepted.hello.build))?;
                    extension_worker::load(&devtools.cdp, folder).await?;
                    has_loaded = true;
                }
                Answer::Taken { heard_at } if heard_at > *first_heard_at.get_or_insert(heard_at) => {
                    let message = format!(
                        "another `tabtrace connect` is using the browser at {}; end that one first",
                        self.address
                    );
                    return Err(Error::new(ErrorCode::NotPermitted, message));
                }
                Answer::Final(error) => return Err(error),
                Answer::Taken { .. } | Answer::None => sleep(RETRY).await,
            }
        }
        let message = format!(
            "the extension at {} did not accept the connection within {} s; see chrome://extensions in that browser",
            self.address,
            ACCEPT_TIMEOUT.as_secs()
        );
        Err(Error::new(ErrorCode::Timeout, message))
    }

    async fn offer(&self, devtools: &mut DevTools, target: &str) -> Result<Answer> {
        let mut port = WorkerPort::attach(&devtools.cdp, target).await?;
        match port.offer(devtools, self.relay_id).await? {
            Offered::TooEarly => return Ok(Answer::None),
            Offered::Unsupported => return Ok(Answer::Final(self.other_version("an earlier one"))),
            Offered::Waiting => {}
        }
        let Ok(Some(first_message)) = timeout(ANSWER_TIMEOUT, port.receive(devtools)).await else {
            return Ok(Answer::None);
        };
        if let Ok(ToDaemon::Hello(mut hello)) = serde_json::from_str(&first_message) {
            // A profile's own id is hexadecimal, so a remote browser can never pass for a local one, even as its copy.
            hello.profile.insert(0, 'r');
            let clock_offset_ms = measure_clock_offset(&port).await?;
            return Ok(Answer::Accepted(Box::new(AcceptedPort { port, hello, clock_offset_ms })));
        }
        Ok(match serde_json::from_str(&first_message) {
            Ok(OfferRefusal::Undecided) => Answer::None,
            Ok(OfferRefusal::HasOtherRelay) => {
                let heard_at = port.evaluate(devtools, "relayPorts.lastHeardAt()").await?;
                Answer::Taken { heard_at: heard_at.as_f64().unwrap_or_default() }
            }
            Ok(OfferRefusal::HasNativeHost) => {
                let message = format!(
                    "the browser at {} is connected to a Tabtrace on its own machine, which keeps its recordings. Use \
                     that one, or run `tabtrace uninstall` there and restart the browser",
                    self.address
                );
                Answer::Final(Error::new(ErrorCode::NotPermitted, message))
            }
            Err(_) => Answer::Final(self.other_version("another one")),
        })
    }

    fn not_installed(&self) -> Error {
        let message =
            format!("the browser at {} does not have Tabtrace's extension. {}", self.address, self.how_to_copy());
        Error::new(ErrorCode::NotInstalled, message)
    }

    fn other_version(&self, theirs: &str) -> Error {
        let message = format!(
            "this is Tabtrace {}, and the version of the extension at {} is {theirs}. {}. If that does not replace it, \
             restart the browser without the old one",
            extension::BUILD,
            self.address,
            self.how_to_copy()
        );
        Error::new(ErrorCode::VersionMismatch, message)
    }

    fn how_to_copy(&self) -> String {
        // If this fails, `tabtrace doctor` says why the folder is missing.
        extension::unpack(self.home).ok();
        let folder = extension::folder(self.home);
        format!("Copy {} to the browser's machine, and give its path there as --extension-path", folder.display())
    }
}

/// How far the browser's clock is ahead. It is read at about the middle of a call, and the quickest call errs least.
async fn measure_clock_offset(port: &WorkerPort) -> Result<i64> {
    let now = || jiff::Timestamp::now().as_millisecond();
    let mut samples = Vec::new();
    for _ in 0..CLOCK_SAMPLES {
        let (before, theirs, after) = (now(), port.read_clock().await?, now());
        samples.push(ClockSample { before, theirs, after });
    }
    Ok(clock_offset(&samples))
}

struct ClockSample {
    before: i64,
    theirs: i64,
    after: i64,
}

fn clock_offset(samples: &[ClockSample]) -> i64 {
    let quickest = samples.iter().min_by_key(|sample| sample.after - sample.before);
    // Clocks that may well agree are taken to agree.
    let differing = quickest.filter(|sample| !(sample.before..=sample.after).contains(&sample.theirs));
    differing.map_or(0, |sample| sample.theirs.saturating_sub(sample.before.midpoint(sample.after)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quickest_call_gives_the_offset_unless_its_own_duration_explains_that() {
        let offset = |samples: &[[i64; 3]]| {
            let samples = samples.iter().map(|&[before, theirs, after]| ClockSample { before, theirs, after });
            clock_offset(&samples.collect::<Vec<_>>())
        };
        assert_eq!(offset(&[[0, 5900, 1000], [1000, 6020, 1040]]), 5000);
        assert_eq!(offset(&[[9000, 2010, 9020]]), -7000);
        assert_eq!(offset(&[[0, 70, 80]]), 0);
    }
}
