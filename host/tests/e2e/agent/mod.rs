//! The vision agent in real Chromium, with a scripted model.

mod endings;
mod evaluation;
mod extraction;
mod interfaces;
mod panel;
mod perception;
mod providers;
mod safety;
mod side_by_side;
mod tasks;
mod user;

use std::process::Command;

use serde_json::{Value, json};

use crate::{
    recording::Trace,
    support::{
        Browser, BrowserOptions, Output, Site, TestHome,
        model::{KEY, Model, ModelReply, ModelRequest, call},
        poll,
    },
};

pub const PASSWORD: &str = "pour-over-at-93C";

/// A browser, a site and a home, for tests of agent runs, skills and observed programs.
pub struct RunFixture {
    pub browser: Browser,
    pub site: Site,
    pub home: TestHome,
}

/// A run that has ended.
pub struct FinishedRun {
    pub code: i32,
    pub result: Value,
    pub stderr: String,
    pub trace: Trace,
}

impl RunFixture {
    pub fn start(site: Site, options: BrowserOptions) -> Self {
        let home = TestHome::new();
        Self { browser: Browser::start_with(&home, options), site, home }
    }

    pub fn on(site: Site) -> Self {
        Self::start(site, BrowserOptions::default())
    }

    pub fn of(html: &str) -> Self {
        Self::on(Site::new().page("/", html))
    }

    pub fn url(&self, path: &str) -> String {
        self.site.url_on("a.test", path)
    }

    /// In a shell that has the model's settings, and a password in `SHOP_PASSWORD`.
    pub fn command(&self, model: &Model, arguments: &[&str]) -> Command {
        let mut command = self.home.command(&[&["--json"], arguments].concat());
        command.env("ANTHROPIC_BASE_URL", &model.url).env("ANTHROPIC_API_KEY", KEY).env("SHOP_PASSWORD", PASSWORD);
        command
    }

    /// Begins at the site's `/`.
    #[track_caller]
    pub fn run(&self, model: &Model, flags: &[&str]) -> FinishedRun {
        self.run_at(model, &self.url("/"), flags)
    }

    #[track_caller]
    pub fn run_at(&self, model: &Model, url: &str, flags: &[&str]) -> FinishedRun {
        self.ran(Output::of(&mut self.command(model, &[&["run", "Do the chore", "--url", url], flags].concat())))
    }

    /// Reads a run's result, and checks that its trace is complete and has the same status and reason.
    #[track_caller]
    pub fn ran(&self, output: Output) -> FinishedRun {
        let result = output.json();
        let trace =
            Trace::checked(self.home.export(result["session_id"].as_str().unwrap_or_else(|| panic!("{output:?}"))));
        let end = &trace.all("session_end")[0]["data"];
        assert_eq!([&end["status"], &end["reason"]], [&result["status"], &result["reason"]], "{output:?}");
        FinishedRun { code: output.code, result, stderr: output.stderr, trace }
    }

    /// Waits until the latest run fits, and gives it.
    #[track_caller]
    pub fn when(&self, what: &str, fits: impl Fn(&Value) -> bool) -> Value {
        poll(what, || Some(self.home.run(&["--json", "runs", "status"]).json()).filter(|run| fits(run)))
    }

    #[track_caller]
    pub fn question(&self, kind: &str) -> String {
        self.when(kind, |run| run["question"]["kind"] == kind)["question"]["text"].as_str().unwrap().into()
    }

    #[track_caller]
    pub fn result(&self) -> Value {
        self.when("the run's end", |run| run["result"].is_object())["result"].take()
    }

    pub fn log_in(&self, model: &Model) {
        assert_eq!(Output::of(&mut self.command(model, &["login"])).code, 0);
    }
}

impl FinishedRun {
    #[track_caller]
    pub fn assert(&self, code: i32, reason: &str) -> &Self {
        assert_eq!(
            (self.code, self.result["reason"].as_str().unwrap()),
            (code, reason),
            "{:#}\n{}",
            self.result,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn assert_says(&self, part: &str) {
        assert!(self.result["summary"].as_str().unwrap().contains(part), "{}", self.result);
    }
}

pub fn shop() -> String {
    crate::support::block_on(tabtrace::interfaces::demo::shop::serve()).unwrap()
}

/// Searches the sample shop, sorts by price, and returns the first product.
pub fn find_cheapest_kettle(seen: &ModelRequest) -> ModelReply {
    if !seen.has("Results for") {
        let mut search = seen.typing("Search products", "kettle");
        (search.1["submit"], search.1["why"]) = (true.into(), "Search for kettles first".into());
        return ModelReply::Calls(vec![search]);
    }
    if !seen.has("- text: Lowest price") {
        return call(
            "select",
            json!({ "ref": seen.find("combobox \"Sort by\""), "value": "Lowest price", "why": "The cheapest will come first" }),
        );
    }
    let first = &seen.page[seen.page.find("Sort by").unwrap()..];
    let name = first.split("heading \"").nth(1).unwrap().split('"').next().unwrap();
    let price: f64 = first
        .split('€')
        .nth(1)
        .unwrap()
        .split(|c: char| !c.is_ascii_digit() && c != '.')
        .next()
        .unwrap()
        .parse()
        .unwrap();
    call(
        "done",
        json!({ "success": true, "summary": format!("The cheapest is the {name}."), "extracted_data": { "name": name, "price": price } }),
    )
}
