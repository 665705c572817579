//! Each solution is recorded, and its trace replayed on the same seed. The reward is what the page tells the server.

use std::fs;

use serde_json::{Value, json};

use super::{Episode, clicks, forms, gestures, reading};
use crate::{
    driving::Driven,
    replay::{replay, stop},
    support::{BrowserOptions, Response, Site, installed},
};

/// Differs from the seed of the other tests, so that each task is solved in two different episodes.
const DEFAULT_SEED: u32 = 2;

/// A replay runs no code, so the page takes its seed from its address. The request holds the page until it has arrived.
/// The time limit is lifted only at the start, because a task may set its own after this script.
const HARNESS: &str = "
    const { startEpisodeReal, endEpisode } = core;
    core.startEpisodeReal = () => {
        core.EPISODE_MAX_TIME = 3_600_000;
        Math.seedrandom(core.QueryString.seed);
        startEpisodeReal();
    };
    core.endEpisode = (reward, ...rest) => {
        const request = new XMLHttpRequest();
        request.open('GET', `/reward?${reward}`, false);
        request.send();
        endEpisode(reward, ...rest);
    };";

#[test]
fn at_least_95_percent_of_the_recorded_solutions_earn_the_reward_again() {
    let pages = installed("target/miniwob/miniwob/html");
    let core = fs::read_to_string(pages.join("core/core.js")).unwrap() + HARNESS;
    let site = Site::new().folder("/", pages).route("/core/core.js", Response::script(&core)).page("/reward", "");
    let driven = Driven::start(site, BrowserOptions::default());
    let rewards_since = |count: usize| -> Vec<_> {
        let requests = driven.site.requests().into_iter().skip(count);
        requests.filter(|request| request.path == "/reward").map(|request| request.query).collect()
    };
    let seed = std::env::var("MINIWOB_SEED").unwrap_or(DEFAULT_SEED.to_string());
    let tasks = [clicks::TASKS, forms::TASKS, gestures::TASKS, reading::TASKS].concat();
    let mut lost = Vec::new();
    for (name, solution) in &tasks {
        let before = driven.site.requests().len();
        driven.go(&format!("/miniwob/{name}.html?seed={seed}"));
        driven.act("click", json!({ "selector": "text=\"START\"", "x": 2, "y": 2 }));
        let episode = Episode::of(&driven);
        solution(&episode);
        let id = stop(&driven.home);
        assert_eq!(rewards_since(before), ["1"], "{name} was not solved");

        // The only secrets are passwords, each of which is the last thing that its instruction quotes.
        let needed = driven.rest.get(&format!("/sessions/{id}/steps"))["secrets"].take();
        let flag = |secret: &Value| format!("--secret={}=PASSWORD", secret["name"].as_str().unwrap());
        let flags: Vec<_> = needed.as_array().unwrap().iter().map(flag).collect();
        let arguments: Vec<_> = [&id, "--yes"].into_iter().chain(flags.iter().map(String::as_str)).collect();
        let password = episode.instruction.rsplit('"').nth(1).unwrap_or_default();
        let before = driven.site.requests().len();
        let (_, result) = replay(&driven.home, &arguments, &[("PASSWORD", password)]);
        if rewards_since(before) != ["1"] {
            lost.push(format!("{name} earned {:?}: {result}", rewards_since(before)));
        }
    }
    println!("{} of {} replays earned the reward.\n{}", tasks.len() - lost.len(), tasks.len(), lost.join("\n"));
    assert!(tasks.len() >= 40 && lost.len() * 20 <= tasks.len());
}
