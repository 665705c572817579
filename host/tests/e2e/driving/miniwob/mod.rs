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

const SEEDS: [u32; 2] = [2, 3];

/// A task's name, and its solution.
type Task = (&'static str, fn(&Episode));

/// Plays them all in one browser, and fails with all that were lost.
fn solve(tasks: &[Task]) {
    let site = Site::new().folder("/", installed("target/miniwob/miniwob/html"));
    let driven = Driven::start(site, BrowserOptions::default());
    let mut failures = Vec::new();
    for (name, solution) in tasks {
        let mut is_loaded = false;
        for seed in SEEDS {
            let played = catch_unwind(AssertUnwindSafe(|| {
                if !is_loaded {
                    driven.go(&format!("/miniwob/{name}.html"));
                }
                play(&driven, seed, *solution);
            }));
            is_loaded = played.is_ok();
            if let Err(panic) = played {
                let reason = panic.downcast_ref::<String>().map_or("see its panic above", String::as_str);
                failures.push(format!("{name} with the seed {seed}: {reason}"));
            }
        }
    }
    assert!(failures.is_empty(), "{} episodes were lost:\n{}", failures.len(), failures.join("\n"));
}

fn play(driven: &Driven, seed: u32, solution: fn(&Episode)) {
    driven.eval(&format!("Math.seedrandom('{seed}'); core.EPISODE_MAX_TIME = 3_600_000"));
    // In the corner, where the pointer comes to rest on no part of the task.
    driven.act("click", json!({ "selector": "text=\"START\"", "x": 2, "y": 2 }));
    let episode = Episode::of(driven);
    solution(&episode);
    let reward = driven.eval("WOB_RAW_REWARD_GLOBAL");
    assert!(reward == 1, "the reward is {reward} for: {}\n{}", episode.instruction, episode.snapshot());
}
