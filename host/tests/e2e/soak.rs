//! A long random walk over six tabs in two profiles, while processes are killed. The pages keep their own record.
//!
//! `TABTRACE_SOAK_STEPS` and `TABTRACE_SOAK_SEED` choose another walk.

use std::{collections::BTreeMap, env, time::Instant};

use serde::Deserialize;
use serde_json::{Value, json};
use tabtrace_schema::Event;

use crate::{
    recording::{Trace, assert_nowhere},
    support::{Browser, Site, Tab, TestHome, is_running, kill, wait_until},
};

/// Each control is named anew after each use, so every step has a name that no other has.
const PAGE: &str = "<!doctype html><title>Soak</title><input id=note><button id=button></button>
    <input id=password type=password><input id=box type=checkbox><a id=link></a><script>
    const life = Number(new URLSearchParams(location.search).get('life'));
    let count = 0;
    window.log = [];
    link.href = `/?life=${life + 1}`;
    link.textContent = 'Next';
    const rename = (control) => control.ariaLabel = `${location.hostname} ${control.id} ${life} ${count++}`;
    const enter = (type, control, value) => log.push({ name: `${type} ${control.ariaLabel}`, value, ts: Date.now() }) && rename(control);
    [button, box, note, password, link].forEach(rename);
    button.onclick = () => { enter('click', button); fetch('/ping') };
    box.onchange = () => enter('check', box);
    addEventListener('focusout', ({ target }) => {
        if (target === password) {
            console.log('Signing in with', password.value);
            fetch('/ping', { method: 'POST', body: new URLSearchParams({ q: password.value }) });
        } else if (target !== note) return;
        enter('type', target, target === note ? note.value : '[REDACTED]');
        target.replaceWith(Object.assign(target.cloneNode(), { value: '' }));
    });
    </script>";
/// Every password begins so.
const PLANTED: &str = "Zq7xw";
const STEPS_A_KILL: u64 = 25;

#[derive(Debug, Deserialize)]
struct Happened {
    /// The type of its event, and the name of its target.
    name: String,
    value: Option<Value>,
    ts: i64,
}

struct Profile {
    id: String,
    browser: Browser,
    tabs: Vec<(Tab, String)>,
    front: usize,
    happened: Vec<Happened>,
}

impl Profile {
    fn start(home: &TestHome, site: &Site, hosts: [&str; 3]) -> Self {
        let browser = Browser::start(home);
        let tabs = hosts.map(|host| site.url_on(host, "/?life=")).map(|url| (browser.open(&format!("{url}0")), url));
        let id = browser.profile()["id"].as_str().unwrap().to_owned();
        Self { id, browser, tabs: tabs.into(), front: hosts.len() - 1, happened: Vec::new() }
    }

    fn tab(&self) -> &Tab {
        &self.tabs[self.front].0
    }

    /// Takes the page's record, and gives the address of the page after it.
    fn take_page_log(&mut self) -> String {
        let [log, life]: [Value; 2] = serde_json::from_value(self.tab().eval("[log.splice(0), life]")).unwrap();
        self.happened.extend(Vec::<Happened>::deserialize(log).unwrap());
        format!("{}{}", self.tabs[self.front].1, life.as_u64().unwrap() + 1)
    }

    fn step(&mut self, random: &mut fastrand::Rng) {
        if random.u8(..8) == 0 {
            self.front = random.usize(..self.tabs.len());
            self.tab().activate();
        }
        let enter = |field: &str, text: String| {
            self.tab().eval(&format!("{field}.focus()"));
            self.tab().type_text(&text);
            self.tab().press("Tab");
        };
        match random.u8(..20) {
            0..10 => self.tab().click("#button"),
            10..14 => self.tab().click("#box"),
            14..18 => enter("note", random.u16(..).to_string()),
            18 => enter("password", format!("{PLANTED}{:05}", random.u16(..))),
            _ => {
                self.tab().eval("enter('click', { ariaLabel: link.ariaLabel })");
                let next = self.take_page_log();
                self.tab().click("#link");
                self.tab().wait_for_url(&next);
            }
        }
    }

    fn kill(&mut self, home: &TestHome, victim: &str) {
        let end = |pid: &Value| {
            let pid = pid.as_u64().unwrap() as u32;
            kill(pid);
            wait_until("the process to end", || !is_running(pid));
        };
        match victim {
            "worker" => self.browser.kill_worker(),
            "relay" => end(&self.browser.profile()["relay_pid"]),
            "daemon" => end(&home.json(&["status"])["daemon_pid"]),
            _ => {
                let next = self.take_page_log();
                self.tab().crash();
                self.tab().goto(&next);
            }
        }
    }

    /// Gives how many steps were lost, each with its `gap`.
    fn compare(&self, events: &[Event]) -> usize {
        let name = |event: &Event| Some(format!("{} {}", event.kind, event.data.get("target")?["name"].as_str()?));
        let host = |name: &str| name.split(' ').nth(1).map(String::from);
        let counted = events.iter().rev().filter(|event| event.kind != "key");
        let mut steps: Vec<_> = counted.filter_map(|event| Some((name(event)?, event))).collect();
        // A pause in the typing ends a step, and the next has all of the text.
        steps.dedup_by(|a, b| a.0 == b.0 && a.1.kind == "type" && a.1.ts != b.1.ts);
        let tabs: BTreeMap<_, _> = steps.iter().map(|(name, event)| (host(name), event.tab)).collect();
        let mut stored = BTreeMap::new();
        for (name, event) in steps {
            assert!(stored.insert(name, event).is_none(), "doubled: {event:?}");
        }
        let gaps: Vec<_> = events.iter().filter(|event| event.kind == "gap").collect();
        let is_of_steps = |event: &&Event| {
            event.kind == "gap"
                && ["worker_restarted", "page_crashed"].iter().any(|cause| event.data["cause"] == *cause)
        };
        // The gap has to be the next thing that the trace tells of that tab.
        let has_gap = |step: &&Happened| {
            let mut later = events.iter().filter(|event| event.ts.0 >= step.ts && event.tab == tabs[&host(&step.name)]);
            later.find(|event| is_of_steps(event) || name(event).is_some()).is_some_and(|event| is_of_steps(&event))
        };
        let is_lost = |step: &&Happened| {
            stored.remove(&step.name).is_none_or(|event| event.data.get("value") != step.value.as_ref())
        };
        let lost: Vec<_> = self.happened.iter().filter(is_lost).collect();
        let unmarked: Vec<_> = lost.iter().filter(|step| !has_gap(step)).collect();
        if let Some(step) = unmarked.first() {
            let around = events.iter().filter(|event| (event.ts.0 - step.ts).abs() < 3000 && !event.is_traffic());
            let around: Vec<_> =
                around.map(|event| format!("{:+} {}", event.ts.0 - step.ts, event.in_words())).collect();
            panic!("lost with no gap: {unmarked:?}\namid {around:#?}");
        }
        assert!(stored.is_empty(), "made up: {stored:#?}");
        let mut causes = BTreeMap::new();
        gaps.iter().for_each(|gap| *causes.entry(gap.data["cause"].as_str().unwrap()).or_insert(0) += 1);
        println!("{} steps, {} events, {} lost, gaps {causes:?}", self.happened.len(), events.len(), lost.len());
        lost.len()
    }
}

#[test]
fn nothing_is_doubled_or_lost_without_a_gap_and_no_password_is_stored() {
    let setting = |name, default| env::var(name).map_or(default, |text| text.parse::<u64>().unwrap());
    let (steps, mut random) =
        (setting("TABTRACE_SOAK_STEPS", 200), fastrand::Rng::with_seed(setting("TABTRACE_SOAK_SEED", 1)));
    let (home, site) = (TestHome::new(), Site::new().page("/", PAGE).page("/ping", ""));
    let mut profiles = [["a.test", "b.test", "c.test"], ["d.test", "e.test", "f.test"]]
        .map(|hosts| Profile::start(&home, &site, hosts));
    home.json(&["record", "start", "--profile", &profiles[0].id]);
    home.json(&["record", "start", "--profile", &profiles[1].id, "--no-video"]);

    let (began, mut kills, mut victims) = (Instant::now(), BTreeMap::new(), Vec::new());
    for _ in 0..steps {
        let profile = &mut profiles[random.usize(..2)];
        profile.step(&mut random);
        if random.u64(..STEPS_A_KILL) == 0 {
            // Drawn as from a pack of cards, so that a short walk has each.
            if victims.is_empty() {
                victims = vec!["worker", "relay", "daemon", "renderer"];
            }
            let victim = victims.swap_remove(random.usize(..victims.len()));
            profile.kill(&home, victim);
            *kills.entry(victim).or_insert(0) += 1;
        }
    }
    println!("{steps} steps in {:.0?}, with kills of {kills:?}", began.elapsed());
    assert_eq!(kills.len(), 4);

    for profile in &mut profiles {
        for front in 0..profile.tabs.len() {
            profile.front = front;
            profile.take_page_log();
        }
        profile.browser.profile();
        let stopped = home.json(&["record", "stop", "--profile", &profile.id]);
        let trace = Trace::checked(home.export(stopped["session_id"].as_str().unwrap()));
        assert_eq!(trace.each("session_end", "/status"), json!(["completed"]));
        assert!(trace.each("console", "/text").to_string().contains("Signing in with [REDACTED]"));
        assert_eq!(trace.0.iter().find(|event| json!(event).to_string().contains(PLANTED)), None);
        let lost = profile.compare(&trace.0);
        assert!(lost * 2 < profile.happened.len(), "a gap for everything is no trace");
        assert_nowhere(&home, &profile.browser, &[PLANTED]);
    }
}
