//! Makes one attempt of an evaluation: opens a new tab or browser, runs the task in it, and writes its report.

use std::path::Path;

use tabtrace_schema::{
    drive::{ClosePage, ListPages},
    run::{RunResult, Verdict},
};

use crate::{
    base::{
        destination::Destination,
        error::{Context, Error, ErrorCode, Result},
        home::{Home, create_private_dir},
        output,
    },
    commands::{
        Export, Report, RunOutput, RunTask, SkillRun, Task, client, local::launch::wait_until_connected,
        terminal::Follower,
    },
    daemon::ipc::{Shell, TabsAfterRun},
    runs::{
        eval::{Attempt, PathReader},
        lifecycle::Ending,
        series::{Interrupt, Slot, is_refusal},
        skill::run::SkillJob,
    },
    setup::{
        browser::find_browser,
        launch::{BrowserProcess, BrowserStateFiles, LaunchOptions},
    },
};

pub struct AttemptRunner<'a> {
    pub home: &'a Home,
    pub folder: &'a Path,
    pub shell: &'a Shell,
    pub task: &'a Task,
    /// The skill to run instead of the agent.
    pub skill: Option<&'a SkillJob>,
    /// The Chrome flags, if each attempt launches its own browser.
    pub flags: Option<&'a Vec<String>>,
    pub interrupt: &'a Interrupt,
}

impl AttemptRunner<'_> {
    pub async fn attempt(&self, number: u16, slot: &Slot) -> Result<Attempt> {
        let name = format!("Attempt {number}");
        let follower = Follower { has_company: slot.has_company, name: Some(&name), bar: None };
        let run = async |profile| self.run(profile, &follower).await;
        let ran = match self.flags {
            Some(flags) => in_new_browser(self.home, flags, run).await,
            None => run(slot.profile.clone()).await,
        };
        read_attempt(self.home, self.folder, number, ran).await
    }

    async fn run(&self, profile: Option<String>, follower: &Follower<'_>) -> Result<RunOutput> {
        if self.interrupt.has_come() {
            return Err(Error::new(ErrorCode::Stopped, "interrupted"));
        }
        let shell = Shell { tabs_after_run: TabsAfterRun::Closed, ..self.shell.clone() };
        if let Some(job) = self.skill {
            let command = SkillRun { job: SkillJob { profile, ..job.clone() }, ..SkillRun::default() };
            let ran = follower.follow(self.home, command, shell).await?;
            return Ok(RunOutput { session_id: ran.session_id, result: ran.result, checks: ran.checks });
        }
        let command = RunTask { audit: None, task: Task { profile, ..self.task.clone() } };
        follower.follow(self.home, command, shell).await
    }
}

/// Reads the steps that a run took, and writes its report. Fails if no further attempt should follow.
pub async fn read_attempt(home: &Home, folder: &Path, number: u16, ran: Result<RunOutput>) -> Result<Attempt> {
    let unrecorded = |reason, summary| Attempt {
        number,
        status: Verdict::Errored,
        reason,
        summary,
        cost_usd: Some(0.0),
        ..Attempt::default()
    };
    let RunOutput { session_id, result: RunResult { status, reason, summary, budget_used, .. }, checks } = match ran {
        Err(error) if number == 1 || error.code == ErrorCode::Stopped || is_refusal(&error) => return Err(error),
        Err(error) => {
            let Ending { reason, summary, .. } = error.into();
            return Ok(unrecorded(reason, summary));
        }
        Ok(RunOutput { session_id, result, .. }) if session_id.is_empty() => {
            return Ok(unrecorded(result.reason, result.summary));
        }
        Ok(output) => output,
    };
    let mut path = PathReader::default();
    let export = Export { id: session_id.clone(), ..Export::default() };
    let read = client::events(home, export, |event| path.add(&event)).await;
    let (steps, step_numbers) = path.finish();
    // A report that cannot be written must not cost this attempt its verdict, or lose the earlier attempts.
    let report = read.and(write_report(home, folder, &session_id, number).await);
    let report = report.inspect_err(|error| output::note(&format!("Its report was not written: {error}"))).ok();
    let (duration_ms, cost_usd) = (budget_used.duration_ms, budget_used.estimated_cost_usd);
    Ok(Attempt {
        number,
        session_id: Some(session_id),
        status,
        reason,
        summary,
        duration_ms,
        cost_usd,
        checks,
        steps,
        step_numbers,
        report,
    })
}

async fn write_report(home: &Home, folder: &Path, session_id: &str, number: u16) -> Result<String> {
    let name = format!("attempt-{number}.html");
    create_private_dir(folder)?;
    let mut file = Destination::open(&folder.join(&name))?;
    let report = Report { id: session_id.into(), in_evaluation: true, ..Report::default() };
    client::stream(home, report, |data| file.write(data)).await?;
    file.finish().map(|_| name)
}

/// Calls `run`, and then closes the tabs that it opened, also if it failed.
pub async fn in_new_tabs(
    home: &Home,
    profile: &Option<String>,
    run: impl AsyncFnOnce(Option<String>) -> Result<RunOutput>,
) -> Result<RunOutput> {
    let profile = || profile.clone();
    let before = client::call(home, ListPages { profile: profile() }).await?.pages;
    let ran = run(profile()).await;
    let after =
        client::call(home, ListPages { profile: profile() }).await.map(|listed| listed.pages).unwrap_or_default();
    for page in after.into_iter().filter(|page| before.iter().all(|old| old.name != page.name)) {
        client::call(home, ClosePage { name: page.name, profile: profile() }).await.ok();
    }
    ran
}

pub async fn in_new_browser<T>(
    home: &Home,
    flags: &[String],
    run: impl AsyncFnOnce(Option<String>) -> Result<T>,
) -> Result<T> {
    let profile = tempfile::Builder::new().prefix("eval-").tempdir_in(home.folder("profiles")?);
    let profile = profile.context(ErrorCode::Io, "cannot make a browser profile")?;
    // A new profile would otherwise ask for the keyring.
    let flags = ["--password-store=basic".to_owned()].into_iter().chain(flags.iter().cloned()).collect();
    let plan = LaunchOptions {
        program: find_browser()?,
        user_data_dir: profile.path().to_owned(),
        headless: true,
        url: None,
        flags,
    };
    let mut browser = BrowserProcess::start(home, &plan, false).await?;
    let ready = tokio::select! { ready = wait_until_connected(home, &plan.user_data_dir) => ready, error = browser.ended() => Err(error) };
    let ran = async { run(Some(ready?.id)).await }.await;
    browser.close().await?;
    BrowserStateFiles::of(home, &plan.user_data_dir)?.remove_all()?;
    ran
}
