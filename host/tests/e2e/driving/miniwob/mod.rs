//! Scripts that earn the full reward in tasks of MiniWoB++, whose pages and judging we did not write.
//!
//! A solution is given an [`Episode`], which has no way to run code in the page. Only [`play`] does that.

mod clicks;
mod episode;
mod forms;
mod gestures;
mod reading;
mod round_trip;

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::json;

use self::episode::Episode;
use super::Driven;
use crate::support::{BrowserOptions, Site, installed};

/// The seed that [`solve`] plays each task with. The round trip solves each task with a second one.
const SEED: u32 = 3;

/// A task's name, and its solution.
type Task = (&'static str, fn(&Episode));

/// Plays the tasks in one browser, and fails with a list of those that were lost.
fn solve(tasks: &[Task]) {
    let site = Site::new().folder("/", installed("target/miniwob/miniwob/html"));
    let driven = Driven::start(site, BrowserOptions::default());
    let mut failures = Vec::new();
    for (name, solution) in tasks {
        let played = catch_unwind(AssertUnwindSafe(|| {
            driven.go(&format!("/miniwob/{name}.html"));
            play(&driven, *solution);
        }));
        if let Err(panic) = played {
            let reason = panic.downcast_ref::<String>().map_or("see its panic above", String::as_str);
            failures.push(format!("{name}: {reason}"));
        }
    }
    assert!(failures.is_empty(), "{} episodes were lost:\n{}", failures.len(), failures.join("\n"));
}

fn play(driven: &Driven, solution: fn(&Episode)) {
    driven.eval(&format!("Math.seedrandom('{SEED}'); core.EPISODE_MAX_TIME = 3_600_000"));
    // In the corner, where the pointer comes to rest on no part of the task.
    driven.act("click", json!({ "selector": "text=\"START\"", "x": 2, "y": 2 }));
    let episode = Episode::of(driven);
    solution(&episode);
    let reward = driven.eval("WOB_RAW_REWARD_GLOBAL");
    assert!(reward == 1, "the reward is {reward} for: {}\n{}", episode.instruction, episode.snapshot());
}
