//! Follows a run in the terminal that started it: prints its progress to standard error, asks its questions and handles
//! Ctrl-C.

use std::{
    io::{self, IsTerminal},
    pin::pin,
    process::ExitCode,
    sync::LazyLock,
    thread,
};

use tabtrace_schema::run::{Need, OpenQuestion, Progress, RunState, Verdict};
use tokio::{
    signal::ctrl_c,
    sync::{Mutex, MutexGuard, broadcast, mpsc},
};

use crate::{
    base::{
        error::{Error, ErrorCode, Result},
        home::Home,
        output,
        progress_bar::{HiddenBar, ProgressBar},
        text::clipped,
    },
    commands::{Command, RunsAnswer, RunsCancel, client},
    daemon::ipc::Shell,
    runs::{
        call::awaiting_grant,
        lifecycle::read_secrets,
        result_text::{exit_code, verdict_word},
    },
};

const LINE_CHARS: usize = 300;

/// Prints the outcome of [`follow`], and returns the exit code.
pub fn conclude<C: Command>(
    json: bool,
    outcome: Result<C::Output>,
    verdict: impl Fn(&C::Output) -> Verdict,
) -> Result<ExitCode> {
    match outcome {
        Ok(output) => output::print(json, &output, &C::render(&output)).map(|()| exit_code(verdict(&output))),
        Err(error) => conclude_failed(json, error),
    }
}

/// Reports a run or a series that could not start. The exit code is that of `errored`, except for wrong usage.
pub fn conclude_failed(json: bool, error: Error) -> Result<ExitCode> {
    if error.code == ErrorCode::InvalidInput {
        return Err(error);
    }
    output::fail(json, &error);
    Ok(exit_code(Verdict::Errored))
}

/// Runs a command that streams the [`Progress`] of one run after another. `secrets` are the arguments of `--secret`.
pub async fn follow<C: Command>(home: &Home, command: C, secrets: &[String]) -> Result<C::Output> {
    follow_from(home, command, shell(secrets)?).await
}

/// Collects what a run needs from this process: environment variables, secrets, and whether a user is at the terminal.
pub fn shell(secrets: &[String]) -> Result<Shell> {
    let is_attended = io::stdin().is_terminal() && io::stderr().is_terminal();
    Ok(Shell { variables: Shell::variables(), secrets: read_secrets(secrets)?, is_attended, ..Shell::default() })
}

pub async fn follow_from<C: Command>(home: &Home, command: C, shell: Shell) -> Result<C::Output> {
    Follower::default().follow(home, command, shell).await
}

/// How the runs of one command are shown.
#[derive(Default)]
pub struct Follower<'a> {
    /// True if other runs print to the same terminal. Steps are then left out, and each line names its run.
    pub has_company: bool,
    /// What the run is called then, in place of its id.
    pub name: Option<&'a str>,
    /// A bar that counts the runs as they end.
    pub bar: Option<&'a ProgressBar>,
}

/// The question that a typed line answers. Only one is put at a time, so that no line can answer two.
struct Asking {
    session_id: String,
    question: OpenQuestion,
    typed: broadcast::Receiver<String>,
    _bar: HiddenBar,
    _turn: MutexGuard<'static, ()>,
}

static TURN_TO_ASK: Mutex<()> = Mutex::const_new(());

impl Follower<'_> {
    pub async fn follow<C: Command>(&self, home: &Home, command: C, shell: Shell) -> Result<C::Output> {
        let is_attended = shell.is_attended;
        let (sender, mut updates) = mpsc::unbounded_channel();
        let on_data = |data: &[u8]| {
            serde_json::from_slice::<Progress>(data).ok().and_then(|progress| sender.send(progress).ok());
            Ok(())
        };
        let mut running = pin!(client::stream_from(home, command, shell, on_data));
        let (mut interrupted, mut asking) = (Box::pin(ctrl_c()), None::<Asking>);
        let (mut under_way, mut has_begun, mut is_stopping) = (Vec::<Progress>::new(), false, false);
        loop {
            let unasked = under_way.iter().find_map(|run| Some((run.session_id.clone(), run.question.clone()?)));
            let may_ask = is_attended && asking.is_none() && unasked.is_some();
            tokio::select! {
                biased;
                Some(progress) = updates.recv() => {
                    asking.take_if(|open| {
                        open.session_id == progress.session_id && progress.question.as_ref() != Some(&open.question)
                    });
                    // Ctrl-C came just as one run of a series ended, and the daemon has started the next.
                    if is_stopping && under_way.iter().all(|run| run.session_id != progress.session_id) {
                        cancel(home, &progress.session_id);
                    }
                    has_begun = true;
                    self.show(&mut under_way, progress, is_attended);
                }
                output = &mut running => {
                    while let Ok(progress) = updates.try_recv() {
                        self.show(&mut under_way, progress, false);
                    }
                    return output;
                }
                _ = &mut interrupted => {
                    // Exiting is enough, since the daemon stops a run whose terminal has disconnected.
                    // A row of a batch waits for its run's result, which alone can say that nothing was sent.
                    if (!has_begun && self.name.is_none()) || std::mem::replace(&mut is_stopping, true) {
                        return Err(Error::new(ErrorCode::Stopped, "interrupted"));
                    }
                    under_way.iter().for_each(|run| cancel(home, &run.session_id));
                    interrupted = Box::pin(ctrl_c());
                }
                _turn = TURN_TO_ASK.lock(), if may_ask => {
                    let Some((session_id, question)) = unasked else { continue };
                    // Subscribing anew discards anything that was typed before the question appeared.
                    let (typed, _bar) = (LINES.subscribe(), HiddenBar::new());
                    self.print(&session_id, &prompt(&question, true));
                    asking = Some(Asking { session_id, question, typed, _bar, _turn });
                }
                Some(line) = async { asking.as_mut()?.typed.recv().await.ok() } => {
                    let Some(Asking { session_id, question, .. }) = &asking else { continue };
                    let (id, yes, text) = (session_id.clone(), means_yes(question.kind, &line), Some(line));
                    client::call(home, RunsAnswer { id, yes, text, question: Some(question.number) }).await.ok();
                }
            }
        }
    }

    /// Prints what has changed, and keeps the update unless it is the run's last.
    fn show(&self, under_way: &mut Vec<Progress>, now: Progress, is_attended: bool) {
        let known = under_way.iter().position(|run| run.session_id == now.session_id);
        let before = known.map(|at| under_way.remove(at)).unwrap_or_default();
        let steps = if self.has_company { Vec::new() } else { step_lines(&before, &now) };
        for line in steps.into_iter().chain(state_lines(&before, &now, is_attended)) {
            self.print(&now.session_id, &line);
        }
        match (&now.result, self.bar) {
            (None, _) => under_way.insert(known.unwrap_or(under_way.len()), now),
            (Some(result), Some(bar)) => {
                if self.has_company {
                    let verdict = verdict_word(result.status, &result.reason);
                    self.print(&now.session_id, &format!("{verdict}: {}", clipped(&result.summary, LINE_CHARS)));
                }
                bar.advance();
            }
            (Some(_), None) => {}
        }
    }

    fn print(&self, session_id: &str, line: &str) {
        match self.name {
            _ if !self.has_company => output::note(line),
            Some(name) => output::note(&format!("{name}: {}", line.trim_start())),
            None => output::note(&format!("Run {session_id}: {}", line.trim_start())),
        }
    }
}

fn cancel(home: &Home, session_id: &str) {
    let (home, id) = (home.clone(), session_id.to_owned());
    tokio::spawn(async move { client::call(&home, RunsCancel { id }).await.map(drop) });
}

/// The lines of standard input. A read of the terminal cannot be cancelled, so one thread reads for all runs.
static LINES: LazyLock<broadcast::Sender<String>> = LazyLock::new(|| {
    let sender = broadcast::Sender::new(16);
    let lines = sender.clone();
    thread::spawn(move || io::stdin().lines().map_while(io::Result::ok).for_each(|line| drop(lines.send(line))));
    sender
});

fn means_yes(kind: Need, line: &str) -> bool {
    let word = line.trim().to_lowercase();
    match kind {
        Need::Answer => !word.is_empty(),
        _ if kind.is_approval() => ["y", "yes"].contains(&word.as_str()),
        _ => !["n", "no"].contains(&word.as_str()),
    }
}

/// The lines for the steps that a run has taken from one progress update to the next.
fn step_lines(before: &Progress, now: &Progress) -> Vec<String> {
    let mut lines = Vec::new();
    if before.session_id.is_empty() {
        lines.push(format!(
            "Run {}{}",
            now.session_id,
            now.model.as_ref().map(|model| format!(" with {model}")).unwrap_or_default()
        ));
    }
    for step in now.steps.iter().filter(|step| before.steps.last().is_none_or(|last| step.number > last.number)) {
        let cost = now.model.as_ref().map(|_| format!("  [{}]", now.budget_used.cost_in_words()));
        lines.push(format!("{:>3}  {}{}", step.number, clipped(&step.words, LINE_CHARS), cost.unwrap_or_default()));
        let failure = step.error.as_ref().map(|error| format!("Failed: {error}"));
        let below = Some(step.thought.clone()).filter(|thought| !thought.is_empty()).into_iter().chain(failure);
        lines.extend(below.map(|text| format!("     {}", clipped(&text, LINE_CHARS))));
    }
    lines
}

/// The lines for the other changes. A question that can be answered at this terminal is left for its turn.
fn state_lines(before: &Progress, now: &Progress, is_attended: bool) -> Vec<String> {
    let mut lines = Vec::from_iter(match now.state {
        state if state == before.state => None,
        RunState::Paused => Some("Paused.".into()),
        RunState::TakenOver => Some("Paused: the person has the page.".into()),
        RunState::Running => Some("Resumed.".into()),
        RunState::Ended => None,
    });
    if !is_attended && now.question != before.question {
        lines.extend(now.question.as_ref().map(|question| prompt(question, false)));
    }
    if now.model_wait != before.model_wait {
        lines.extend(now.model_wait.as_ref().map(|cause| format!("  …  {}", clipped(cause, 2 * LINE_CHARS))));
    }
    if now.awaited_grant != before.awaited_grant {
        lines.extend(now.awaited_grant.as_deref().map(awaiting_grant));
    }
    lines
}

fn prompt(question: &OpenQuestion, is_attended: bool) -> String {
    let how = match question.kind {
        _ if !is_attended => "Answer in the side panel, or with `tabtrace runs answer`.",
        Need::Answer => "Type your answer, which the model will read:",
        kind if kind.is_approval() => "Approve? [y/N]",
        _ => "Press Enter to go on, or n to end the run.",
    };
    format!("  ?  {}\n     {how}", clipped(&question.text, 2 * LINE_CHARS))
}
