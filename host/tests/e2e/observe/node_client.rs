//! The Node client, as `npm pack` makes it.

use std::{env, fs, os::unix::fs::symlink, path::Path, process::Command};

use serde_json::{Value, json};

use super::{assert_no_user_steps, program, steps_of};
use crate::{
    agent::{PASSWORD, RunFixture},
    recording::{Trace, assert_nowhere},
    support::{
        BINARY, BrowserOptions, Output, Site, installed,
        model::{KEY, Model, call},
    },
};

/// A project with the packed client in it, in which the programs of studio.mjs run.
struct Project(RunFixture);

impl Project {
    fn new() -> Self {
        let pick = "<button onclick='this.dataset.picked = this.title' aria-label=Pick title";
        let shadow = |mode| format!("<div><template shadowrootmode={mode}>{pick}={mode}></button></template></div>");
        let refs = format!(
            "{pick}=first></button>{pick}=second></button>{}<iframe src='http://b.test:{{port}}/inner'></iframe>{}",
            shadow("open"),
            shadow("closed")
        );
        let site = Site::new()
            .page("/", "<title>Home</title><h1>Home</h1><a href=/about>About us</a>")
            .page("/about", "<title>About</title><h1>Run by Ada</h1><script>console.log('About is up')</script>")
            .page("/tall", "<html style='scrollbar-width: none'><body style='margin: 0; height: 1500px'>Tall")
            .page("/login", "<h1>Sign in</h1><form method=post action=/account><input name=email aria-label=Email><input name=password type=password aria-label=Password><button type=submit>Enter</button></form>")
            .page("/account", "<h1>Welcome back</h1>")
            .page("/bug", "<button id=break onclick=\"console.warn('About to break'); missing()\">Break</button>")
            .page("/refs", &refs)
            .page("/inner", &format!("{pick}=framed></button>"));
        let b = RunFixture::start(site, BrowserOptions::full_resolution());
        let package = b.home.scratch("node_modules/tabtrace");
        fs::create_dir_all(&package).unwrap();
        let run = |program: &str, arguments: &[&str]| {
            let mut command = Command::new(program);
            b.home.isolate(&mut command);
            let output = Output::of(command.args(arguments).env("npm_config_update_notifier", "false"));
            assert_eq!(output.code, 0, "{output:?}");
            output.stdout
        };
        let archive = run("npm", &["pack", "--offline", "--silent", installed("clients/node").to_str().unwrap()]);
        assert_eq!(archive.trim(), format!("tabtrace-{}.tgz", env!("CARGO_PKG_VERSION")));
        run("tar", &["-xzf", archive.trim(), "--strip-components=1", "-C", "node_modules/tabtrace"]);
        assert!(package.join("types/index.d.ts").exists());
        symlink(installed("node_modules/playwright-core"), b.home.scratch("node_modules/playwright-core")).unwrap();
        fs::copy(program("studio.mjs"), b.home.scratch("studio.mjs")).unwrap();
        Self(b)
    }

    /// With `tabtrace` on its path, and neither an address nor a token.
    #[track_caller]
    fn run(&self, name: &str) -> Value {
        let Self(b) = self;
        let mut node = Command::new("node");
        b.home.isolate(&mut node);
        let path = format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), env::var("PATH").unwrap());
        node.env("PATH", path).env("TABTRACE_HOME", b.home.path()).env("SHOP_PASSWORD", PASSWORD);
        let output = Output::of(node.args(["studio.mjs", name, &b.url("")]));
        assert_eq!(output.code, 0, "{output:?}");
        output.json()
    }

    fn size_of(&self, png: &str) -> [u32; 2] {
        let bytes = fs::read(self.0.home.scratch(png)).unwrap();
        [16, 20].map(|at| u32::from_be_bytes(bytes[at..at + 4].try_into().unwrap()))
    }
}

#[track_caller]
fn assert_has_video(video: &Value) {
    let files = [&video["videoPath"], &video["summaryPath"], &video["keyFramePaths"][0]];
    let is_there =
        |file: &&Value| file.as_str().and_then(|path| fs::metadata(path).ok()).is_some_and(|file| file.len() > 0);
    assert!(
        files.iter().all(is_there) && video["frameCount"].as_u64() > Some(0) && video["durationMs"].as_u64() > Some(0),
        "{video}"
    );
}

fn has_log(logs: &Value, level: &str, words: &str) -> bool {
    logs.as_array().unwrap().iter().any(|log| log["level"] == level && log["text"].as_str().unwrap().contains(words))
}

#[test]
fn a_visit_has_a_video_and_its_page_outlives_the_program() {
    let project = Project::new();
    let visit = project.run("visit");
    assert_has_video(&visit["video"]);
    assert_eq!(
        [&visit["loaded"]["success"], &visit["during"]["isRecording"], &visit["after"]["isRecording"]],
        [true, true, false]
    );
    assert!(
        has_log(&visit["video"]["consoleLogs"], "log", "About is up") && project.size_of("visit.png")[0] > 100,
        "{visit}"
    );
    let again = project.run("again");
    let has_it = |list: &str| again[list].as_array().unwrap().contains(&json!("visit"));
    assert!(again["title"] == "About" && has_it("names") && !has_it("left"), "{again}");
}

#[test]
fn a_login_has_a_video_and_its_password_is_not_stored() {
    let project = Project::new();
    let (login, b) = (project.run("login"), &project.0);
    assert_has_video(&login["video"]);
    assert_eq!(login["heading"], "Welcome back");
    let trace = Trace::checked(b.home.stop_and_export());
    assert!(steps_of(&trace).contains(&"client: Typed a secret into “Password”".into()), "{:?}", steps_of(&trace));
    assert_no_user_steps(&trace);
    assert_nowhere(&b.home, &b.browser, &[PASSWORD]);
}

#[test]
fn a_bug_has_a_video_with_its_console() {
    let project = Project::new();
    let bug = project.run("bug");
    assert_has_video(&bug["video"]);
    assert_has_video(&bug["stoppedAtOnce"]);
    for logs in [&bug["logs"], &bug["video"]["consoleLogs"]] {
        assert!(has_log(logs, "warn", "About to break") && has_log(logs, "error", "missing is not defined"), "{bug}");
    }
    assert!(bug["cleared"] == json!([]) && project.size_of("bug.png")[0] > 100, "{bug}");
}

#[test]
fn whole_pages_are_photographed_at_a_phones_width() {
    let project = Project::new();
    assert_has_video(&project.run("gallery")["video"]);
    assert_eq!(
        [0, 1, 2].map(|number| project.size_of(&format!("gallery/{number}.png"))),
        [[375, 600], [375, 600], [375, 1500]]
    );
}

#[test]
fn refs_lead_to_playwrights_elements_and_mistakes_have_codes() {
    let refs = Project::new().run("refs");
    assert_eq!(
        [&refs["picked"], &refs["closed"]],
        [&json!(["first", "second", "open", "framed"]), &json!("target_not_found")]
    );
    let codes = [
        "stale_ref",
        "page_not_found",
        "invalid_input",
        "no_video",
        "invalid_input",
        "invalid_input",
        "not_installed",
        "invalid_input",
    ];
    assert_eq!(refs["codes"], json!(codes));
}

#[test]
fn the_agent_takes_over_a_page_and_gives_it_back() {
    let project = Project::new();
    let model = Model::new(|seen| match seen.has("Run by Ada") {
        true => call("done", json!({ "success": true, "summary": "Found", "extracted_data": { "owner": "Ada" } })),
        false => seen.click("About us"),
    });
    let home = &project.0.home;
    fs::write(home.scratch("key"), KEY).unwrap();
    let login = Output::of(
        home.command(&["login", "--base-url", &model.url]).stdin(fs::File::open(home.scratch("key")).unwrap()),
    );
    assert_eq!(login.code, 0, "{login:?}");
    let agent = project.run("agent");
    let result = &agent["result"];
    assert!(
        result["success"] == true && result["status"] == "passed" && result["budgetUsed"]["cycles"] == 2,
        "{agent}"
    );
    assert_eq!([&result["extractedData"]["owner"], &agent["heading"]], ["Ada", "Run by Ada"]);
}
