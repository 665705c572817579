//! Starting a Chromium process: its flags, its profile and its DevTools pipe.

use std::{
    ffi::OsString,
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::json;
use tabtrace::setup::{
    browser::{Cdp, PLAIN_ADDRESS_BAR, browser_command, find_browser},
    extension,
};

use super::{BrowserOptions, Display, Process, TestHome};

/// Every host name resolves to this machine, so no request leaves it.
pub const OFFLINE_FLAGS: [&str; 3] = ["--host-resolver-rules=MAP * 127.0.0.1", "--no-proxy-server", "--disable-quic"];

const FLAGS: [&str; 6] = [
    "--disable-gpu",
    "--password-store=basic",
    "--enable-unsafe-extension-debugging",
    // Chromium otherwise drops the input that a page gets before its first paint.
    "--allow-pre-commit-input",
    "--hide-crash-restore-bubble",
    "--window-position=0,0",
];

/// A test ends before optimising the extension's module pays off, except for its very hottest functions.
const LATE_OPTIMISATION: &str = "--js-flags=--wasm-tiering-budget=300000000";

/// These save CPU time in a headless browser. A browser with a window goes without them, and so is as a user has it.
const HEADLESS_FLAGS: [&str; 7] = [
    // The debugging bar slides in and out, and the page is laid out and painted again for each step of that.
    "--silent-debugger-extension-api",
    "--animation-duration-scale=0",
    "--in-process-gpu",
    "--enable-features=NetworkServiceInProcess2",
    // Unbranded builds otherwise switch on hundreds of experiments.
    "--disable-field-trial-config",
    "--disable-component-extensions-with-background-pages",
    "--disable-client-side-phishing-detection",
];

/// Work that Chromium does on the side and that no test needs: services, and checks of its own memory.
const DISABLED_FEATURES: [&str; 11] = [
    "SpareRendererForSitePerProcess",
    "AutofillServerCommunication",
    "MediaRouter",
    "OptimizationHints",
    "SegmentationPlatform",
    "Translate",
    "EnableHangWatcher",
    "PartitionAllocBackupRefPtr",
    "PartitionAllocMemoryReclaimer",
    "PartitionAllocSchedulerLoopQuarantine",
    "PartitionAllocWithAdvancedChecks",
];

/// Pages keep their size in CSS pixels, and a quarter as many pixels are painted, captured and encoded.
const HALF_RESOLUTION: &str = "--force-device-scale-factor=0.5";

/// A running Chromium, which is killed on drop.
pub struct Chromium {
    /// `None` once it has been killed or has quit.
    pub process: Option<Process>,
    pub cdp: Cdp,
    pub display: Option<Display>,
    pub user_data_dir: PathBuf,
}

impl Chromium {
    /// Starts Chromium in the environment of `home`, with the extension that is unpacked there.
    #[track_caller]
    pub fn start(home: &TestHome, user_data_dir: &Path, options: &BrowserOptions) -> Self {
        write_preferences(user_data_dir);
        let template = browser_command(&find_browser().unwrap(), user_data_dir, !options.windowed);
        let mut command = Command::new(template.get_program());
        home.isolate(&mut command);
        if !options.own {
            command.envs(template.get_envs().filter_map(|(name, value)| Some((name, value?))));
        }
        command.args(template.get_args()).args(OFFLINE_FLAGS).args(FLAGS);
        command.arg(disable_features_flag()).arg(LATE_OPTIMISATION);
        let display = options.windowed.then(Display::start);
        if let Some(display) = &display {
            command.env("DISPLAY", display.name()).arg("--window-size=1280,900");
        } else {
            command.args(HEADLESS_FLAGS);
            if !options.full_resolution {
                command.arg(HALF_RESOLUTION);
            }
        }
        command.args(&options.flags);
        if !options.without_extension {
            extension::unpack(home.home()).unwrap();
            let mut flag = OsString::from("--load-extension=");
            flag.push(extension::folder(home.home()));
            command.arg(flag);
        }
        let log = File::create(user_data_dir.join("output.log")).unwrap();
        command.stdout(log.try_clone().unwrap()).stderr(log).arg("--enable-logging=stderr");
        let cdp = Cdp::attach(&mut command).unwrap();
        let process = Some(Process::spawn(command.arg("about:blank")));
        Self { process, cdp, display, user_data_dir: user_data_dir.to_owned() }
    }

    pub fn downloads(&self) -> PathBuf {
        self.user_data_dir.join("Downloads")
    }

    pub fn log(&self) -> Vec<u8> {
        fs::read(self.user_data_dir.join("output.log")).unwrap_or_default()
    }
}

/// A value for `TABTRACE_BROWSER`, for a test in which the product launches headless browsers and their flags are not
/// the subject. The script starts Chromium offline, and with the flags that save CPU time.
pub fn low_cost_browser(home: &TestHome) -> PathBuf {
    let features = disable_features_flag();
    let flags = [&OFFLINE_FLAGS[..], &HEADLESS_FLAGS, &[HALF_RESOLUTION, LATE_OPTIMISATION, &features]].concat();
    let program = find_browser().unwrap();
    home.script("low-cost-browser", &format!("exec '{}' \"$@\" '{}'", program.display(), flags.join("' '")))
}

/// Only the last `--disable-features` counts, so this one repeats the product's.
fn disable_features_flag() -> String {
    format!("{PLAIN_ADDRESS_BAR},{}", DISABLED_FEATURES.join(","))
}

fn write_preferences(user_data_dir: &Path) {
    let path = user_data_dir.join("Default/Preferences");
    if path.exists() {
        return;
    }
    let downloads = user_data_dir.join("Downloads");
    fs::create_dir_all(&downloads).unwrap();
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let preferences = json!({
        "download": { "default_directory": downloads, "prompt_for_download": false },
        "extensions": { "ui": { "developer_mode": true } },
        // Their bubbles take the focus.
        "credentials_enable_service": false,
        "autofill": { "credit_card_enabled": false, "profile_enabled": false },
    });
    fs::write(path, preferences.to_string()).unwrap();
}
