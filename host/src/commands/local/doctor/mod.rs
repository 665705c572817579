//! The `doctor` command, which checks every component between a browser and the database.
//!
//! This file runs the checks and prints the results. The checks are in `home`, `browsers`, `policies`, `connection`,
//! `ffmpeg` and `otlp`.

mod browsers;
mod connection;
mod ffmpeg;
mod home;
mod otlp;
mod policies;

use std::process::ExitCode;

use serde::Serialize;

use crate::{
    base::{VERSION, error::Result, home::Home, output},
    setup::browser::Machine,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum CheckStatus {
    Ok,
    Warning,
    Failed,
}

#[derive(Debug, Serialize)]
struct Check {
    name: &'static str,
    status: CheckStatus,
    detail: String,
    remedy: Option<String>,
}

impl Check {
    fn ok(name: &'static str, detail: impl ToString) -> Self {
        Self { name, status: CheckStatus::Ok, detail: detail.to_string(), remedy: None }
    }

    fn warning(name: &'static str, detail: impl ToString, remedy: impl Into<String>) -> Self {
        Self { name, status: CheckStatus::Warning, detail: detail.to_string(), remedy: Some(remedy.into()) }
    }

    fn failed(name: &'static str, detail: impl ToString, remedy: impl Into<String>) -> Self {
        Self { status: CheckStatus::Failed, ..Self::warning(name, detail, remedy) }
    }
}

const INSTALL: &str = "Run `tabtrace install`.";

#[derive(Serialize)]
struct DoctorReport {
    success: bool,
    version: &'static str,
    system: String,
    checks: Vec<Check>,
}

pub async fn run(home: &Home, json: bool) -> Result<ExitCode> {
    let machine = Machine::current()?;
    // Check the daemon first, because starting it updates the extension, which would make earlier findings out of date.
    let (status, daemon) = connection::daemon(home).await;
    let mut checks = vec![home::folder(home), home::config(home), daemon];
    if let Some(status) = &status {
        checks.push(connection::rest(status));
        checks.extend(connection::database(home).await);
    }
    checks.extend([home::extension(home), home::launcher(home).await, browsers::program(&machine).await]);
    checks.push(ffmpeg::check().await);
    checks.extend(otlp::check(home));
    checks.extend(browsers::manifests(home, &machine)?);
    checks.extend(policies::check(&machine));
    if let Some(status) = status {
        let has_no_failure = checks.iter().all(|check| check.status != CheckStatus::Failed);
        checks.extend(connection::extensions(home, status, has_no_failure).await);
    }

    let success = checks.iter().all(|check| check.status != CheckStatus::Failed);
    let system = format!("{} {}", std::env::consts::OS, std::env::consts::ARCH);
    let report = DoctorReport { success, version: VERSION, system, checks };
    output::print(json, &report, &report.render())?;
    Ok(if success { ExitCode::SUCCESS } else { ExitCode::from(output::FAILED) })
}

impl DoctorReport {
    fn render(&self) -> String {
        let indented = |text: &str| text.replace('\n', &format!("\n{:21}", ""));
        let mut lines = vec![format!("Tabtrace {} on {}\n", self.version, self.system)];
        for Check { name, status, detail, remedy } in &self.checks {
            let mark = match status {
                CheckStatus::Ok => "ok",
                CheckStatus::Warning => "warning",
                CheckStatus::Failed => "FAILED",
            };
            lines.push(format!("{mark:9}{name:12}{}", indented(detail)));
            lines.extend(remedy.iter().map(|remedy| format!("{:21}{}", "", indented(remedy))));
        }
        lines.join("\n")
    }
}
