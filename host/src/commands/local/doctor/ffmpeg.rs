//! Checks ffmpeg. Only video files need it, so its problems are warnings.

use std::time::Duration;

use tokio::{process::Command, time::timeout};

use super::Check;
use crate::store::video::ffmpeg::{CODEC, VARIABLE, find};

pub async fn check() -> Check {
    let remedy = format!(
        "Install an ffmpeg that has {CODEC} (`apt install ffmpeg`, `brew install ffmpeg`), or name one in {VARIABLE}."
    );
    let Some(program) = find() else {
        return Check::warning("ffmpeg", "not found, so a video is kept as single frames", remedy);
    };
    let answer = Command::new(&program).args(["-nostdin", "-encoders"]).kill_on_drop(true).output();
    let program = program.display();
    match timeout(Duration::from_secs(20), answer).await {
        Ok(Ok(answer)) if String::from_utf8_lossy(&answer.stdout).contains(CODEC) => {
            Check::ok("ffmpeg", format!("{program}, with VP9"))
        }
        Ok(Ok(answer)) if answer.status.success() => {
            Check::warning("ffmpeg", format!("{program} cannot encode VP9, so videos will fail"), remedy)
        }
        _ => Check::warning("ffmpeg", format!("{program} does not run, so videos will fail"), remedy),
    }
}
