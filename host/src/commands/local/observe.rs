//! `observe`: records the user's own agent or script as it drives the browser, and then checks and reports on it.
//!
//! This runs in the command line's process, so that the command inherits its terminal, directory and environment.

use std::{
    ffi::OsString,
    io::{self, IsTerminal},
    path::{Path, PathBuf},
    pin::pin,
    process::{ExitCode, Stdio},
    time::{Duration, Instant},
};

use serde::Serialize;
use tabtrace_schema::{
    BudgetKind, EndReason,
    run::{RunResult, Verdict},
};
use tokio::{sync::mpsc, time::sleep};

use super::eval::read_attempt;
use crate::{
    base::{
        child::{self, Child},
        destination::Destination,
        error::{Context, Error, ErrorCode, Result},
        home::{HOME_VARIABLE, Home},
        output,
        signals::interrupted,
    },
    commands::{
        Report, RunOutput, Status, client,
        local::eval::{in_new_browser, in_new_tabs},
        observe_recording::{Access, Begin, End},
        terminal,
    },
    daemon::ipc::Shell,
    runs::{
        eval::{self, Attempts},
        lifecycle::now,
        result_text,
        series::{GridOptions, Interrupt, Jobs, Slot, jobs_parser, profile_source},
        verify::Expect,
    },
};

#[derive(Debug, clap::Args)]
pub struct Observe {
    /// What the command is to do, for the report and the judge
    #[arg(long, value_name = "TEXT")]
    task: String,
    /// Run the command this many times, and report how often it passes and where it goes wrong
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1000))]
    runs: Option<u16>,
    /// How many runs to make at once, up to 16. Each needs a browser of its own [default: 1]
    #[arg(long, value_name = "N", requires = "runs", value_parser = jobs_parser())]
    jobs: Option<u16>,
    /// The report's file, or with --runs a new folder [default: tabtrace-ID.html; tabtrace-eval-DATE-TIME]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// End the command after this many milliseconds
    #[arg(long = "max-duration", value_name = "MS", default_value_t = 3_600_000, value_parser = clap::value_parser!(u32).range(1..))]
    max_duration_ms: u32,
    /// Also record a video
    #[arg(long)]
    video: bool,
    /// Give each run a headless browser with a new profile, as happens when no browser is connected
    #[arg(long, conflicts_with = "grid")]
    launch: bool,
    /// A flag for each browser that is launched, here or on the Grid
    #[arg(long = "chrome-flag", value_name = "FLAG", allow_hyphen_values = true)]
    flags: Vec<String>,
    #[arg(from_global)]
    profile: Option<String>,
    /// The program and its arguments. The program finds the browser's address in TABTRACE_CDP_URL
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,
    #[command(flatten)]
    expect: Expect,
    #[command(flatten)]
    grid: GridOptions,
}

#[derive(Serialize)]
struct Observed {
    #[serde(flatten)]
    run: RunOutput,
    /// `None` if a signal ended the command.
    exit_code: Option<i32>,
    report_path: Option<String>,
}

/// The settings that all runs of the command share.
struct Observer<'a> {
    options: &'a Observe,
    home: &'a Home,
    program: PathBuf,
    json: bool,
    launches: bool,
    interrupt: Interrupt,
}

impl Observe {
    pub async fn run(self, home: &Home, json: bool) -> Result<ExitCode> {
        self.observe(home, json).await.or_else(|error| terminal::conclude_failed(json, error))
    }

    async fn observe(&self, home: &Home, json: bool) -> Result<ExitCode> {
        let invalid = |message: String| Error::new(ErrorCode::InvalidInput, message);
        if self.task.trim().is_empty() {
            return Err(invalid("the task is empty; say what the command is to do".into()));
        }
        if self.launch && self.profile.is_some() {
            return Err(invalid("--launch makes a profile of its own; leave out --profile".into()));
        }
        let program = which::which(&self.command[0]).map_err(|_| {
            invalid(format!("{:?} is no program that can be run; check its name or path", self.command[0]))
        })?;
        if self.grid.is_given() && self.runs.is_none() {
            return Err(invalid("--grid is for a series; add --runs N".into()));
        }
        let has_place = self.grid.is_given() || self.profile.is_some();
        let launches = self.launch || !(has_place || client::call(home, Status {}).await?.has_browser());
        if !launches && !self.grid.is_given() && self.jobs > Some(1) {
            let why = "commands that shared a browser would drive each other's pages";
            return Err(invalid(format!("--jobs needs a browser for each run, since {why}; add --launch or --grid")));
        }
        let interrupt = Interrupt::on(interrupted());
        let observer = Observer { options: self, home, program, json, launches, interrupt };
        match self.runs {
            Some(runs) => observer.many(runs).await,
            None => observer.one().await,
        }
    }
}

impl Observer<'_> {
    async fn one(&self) -> Result<ExitCode> {
        // Opening the report's file first reports an unwritable path before the command has done anything.
        let named = self.options.output.as_deref().map(Destination::open).transpose();
        let named = named.map_err(|error| Error::new(ErrorCode::InvalidInput, error.message))?;
        let (run, exit_code) = match self.launches {
            true => {
                in_new_browser(self.home, &self.options.flags, async |profile| self.watch(profile, 1).await).await?
            }
            false => self.watch(self.options.profile.clone(), 1).await?,
        };
        let written = async {
            let default = || Destination::open(Path::new(&format!("tabtrace-{}.html", run.session_id)));
            let mut file = named.map_or_else(default, Ok)?;
            let report = Report { id: run.session_id.clone(), ..Report::default() };
            client::stream(self.home, report, |data| file.write(data)).await?;
            file.finish().map(|path| path.display().to_string())
        };
        let report_path =
            written.await.inspect_err(|error| output::note(&format!("The report was not written: {error}"))).ok();
        let report = report_path.as_ref().map(|path| format!("\nReport: {path}")).unwrap_or_default();
        let (status, human) = (run.result.status, result_text::tell(&run.result, &run.checks) + &report);
        output::print(self.json, &Observed { run, exit_code, report_path }, &human)?;
        Ok(result_text::exit_code(status))
    }

    async fn many(&self, runs: u16) -> Result<ExitCode> {
        let Observe { grid, profile, flags, .. } = self.options;
        let profiles = &*profile_source(self.home, grid.resolve(profile.as_deref(), flags)?, profile.clone())?;
        let (started_at, folder) = (now(), eval::new_folder(self.options.output.clone())?);
        let attempt = async |number, slot: &Slot| {
            let watch = async |profile| self.watch(profile, number).await.map(|(run, _)| run);
            let ran = match self.launches {
                true => in_new_browser(self.home, &self.options.flags, watch).await,
                false => in_new_tabs(self.home, &slot.profile, watch).await,
            };
            read_attempt(self.home, &folder, number, ran).await
        };
        let jobs = Jobs { count: self.options.jobs.unwrap_or(1), profiles, interrupt: &self.interrupt };
        let series = Attempts::make(runs, self.launches, jobs, attempt).await?;
        let evaluation = eval::conclude(self.home, self.options.task.trim().into(), started_at, series, &folder)?;
        output::print(self.json, &evaluation, &evaluation.tell())?;
        Ok(evaluation.exit_code())
    }

    /// Runs the command once in a new recording, and returns the result and the command's exit code.
    async fn watch(&self, profile: Option<String>, number: u16) -> Result<(RunOutput, Option<i32>)> {
        let Observe { task, video, expect, max_duration_ms, .. } = self.options;
        if self.interrupt.has_come() {
            return Err(Error::new(ErrorCode::Stopped, "interrupted"));
        }
        let shell = || Shell { variables: Shell::variables(), ..Shell::default() };
        let (sender, mut accesses) = mpsc::unbounded_channel();
        let on_access = |data: &[u8]| {
            let access: Access =
                serde_json::from_slice(data).context(ErrorCode::VersionMismatch, "run `tabtrace shutdown`")?;
            sender.send(access).context(ErrorCode::Internal, "nobody waits for the recording")
        };
        let begin = Begin { task: task.clone(), video: *video, profile, expect: expect.clone() };
        let mut recording = pin!(client::stream_from(self.home, begin, shell(), on_access));
        let access = tokio::select! {
            biased;
            Some(access) = accesses.recv() => access,
            ended = &mut recording => return Err(ended.err().unwrap_or(Error::new(ErrorCode::Stopped, "the recording was stopped"))),
        };
        output::note(&format!("Recording {}", access.session_id));
        let (began, mut is_recording) = (Instant::now(), true);
        let (mut exit_code, stopped) = (None, || (EndReason::UserStop, "The command was stopped.".to_owned()));
        let spawned = (!self.interrupt.has_come()).then(|| self.spawn(&access, number));
        let (reason, summary) = match spawned {
            None => stopped(),
            Some(Err(error)) => (EndReason::CommandFailed, format!("The command could not be started: {error}.")),
            Some(Ok(mut child)) => {
                let ending = tokio::select! {
                    biased;
                    () = self.interrupt.wait() => stopped(),
                    status = child.wait() => match status {
                        Ok(status) if status.success() => (EndReason::CommandDone, "The command came to its end.".into()),
                        // Ctrl-C reaches both processes, and the command may be the first to act on it.
                        Ok(status) if child::was_interrupted(status) => stopped(),
                        Ok(status) => (EndReason::CommandFailed, format!("The command {}.", child::describe_exit(status))),
                        Err(error) => (EndReason::CommandFailed, format!("The command was lost: {error}.")),
                    },
                    ended = &mut recording => {
                        is_recording = false;
                        match ended {
                            Ok(_) => stopped(),
                            Err(error) => (EndReason::ConnectionLost, format!("The command was ended: {error}.")),
                        }
                    }
                    () = sleep(Duration::from_millis((*max_duration_ms).into())) => {
                        let summary = format!("The command was ended after {max_duration_ms} ms. --max-duration raises that.");
                        (EndReason::BudgetSpent(BudgetKind::Time), summary)
                    }
                };
                exit_code = child.end().await.and_then(|status| status.code());
                ending
            }
        };
        let (Access { session_id, profile, .. }, duration_ms) = (access, began.elapsed().as_millis() as u64);
        let end = End { session_id: session_id.clone(), profile, reason, summary, duration_ms, expect: expect.clone() };
        // The `Begin` call has to stay open, or the daemon concludes that this process has exited.
        let mut ended = pin!(client::stream_from(self.home, end, shell(), |_| Ok(())));
        let run = tokio::select! { run = &mut ended => run, _ = &mut recording, if is_recording => ended.await };
        match run {
            // The command has run. An error would say that it had not, and the series would run it again elsewhere.
            Err(error) if self.options.grid.is_given() && error.code == ErrorCode::NoBrowser => {
                let (status, reason) = (Verdict::Errored, EndReason::BrowserClosed);
                let result = RunResult { status, reason, summary: error.message, ..RunResult::default() };
                Ok((RunOutput { session_id, result, checks: Vec::new() }, exit_code))
            }
            run => Ok((run?, exit_code)),
        }
    }

    fn spawn(&self, access: &Access, number: u16) -> io::Result<Child> {
        let mut command = tokio::process::Command::new(&self.program);
        command.args(&self.options.command[1..]).env(HOME_VARIABLE, self.home.path()).envs([
            ("TABTRACE_CDP_URL", &access.cdp_url),
            ("TABTRACE_URL", &access.url),
            ("TABTRACE_TOKEN", &access.token),
            ("TABTRACE_PROFILE", &access.profile),
            ("TABTRACE_SESSION_ID", &access.session_id),
            ("TABTRACE_ATTEMPT", &number.to_string()),
        ]);
        if self.json {
            command.stdout(Stdio::from(io::stderr()));
        }
        // At a terminal the command stays in our process group, since a background group cannot read the terminal.
        Child::spawn(command, !io::stdin().is_terminal())
    }
}
