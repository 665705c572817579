//! Django's admin on loopback: a real application that we did not write, behind a strict CSP header.

use std::{fs, process::Command};

use tempfile::TempDir;

use super::{Browser, Process, Tab, django_python, poll};

/// The site has the groups Editors, Reviewers and Support. On the forms that add and change a user, `#id_groups` has a lookup
/// button, `#lookup_id_groups`, which opens a pop-up window.
pub struct Django {
    port: u16,
    _server: Process,
    _folder: TempDir,
}

impl Django {
    /// Starts the site with one superuser, and returns once it takes requests.
    #[track_caller]
    pub fn start(user: &str, password: &str) -> Self {
        let folder = tempfile::Builder::new().prefix("tabtrace-django-").tempdir().unwrap();
        let [script, log, port] = ["admin_site.py", "log", "port"].map(|name| folder.path().join(name));
        fs::write(&script, include_str!("admin_site.py")).unwrap();
        let mut command = Command::new(django_python());
        command.arg(&script).current_dir(folder.path()).env_clear();
        command.env("ADMIN_USER", user).env("ADMIN_PASSWORD", password).stderr(fs::File::create(&log).unwrap());
        let mut server = Process::spawn(&mut command);
        let port = poll("Django to listen", || {
            assert!(server.try_wait().unwrap().is_none(), "Django ended: {}", fs::read_to_string(&log).unwrap());
            fs::read_to_string(&port).ok()?.strip_suffix('\n')?.parse().ok()
        });
        Self { port, _server: server, _folder: folder }
    }

    /// The admin is below `/admin/`.
    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    /// Fills in the login page that the tab shows, and waits for the page behind it.
    #[track_caller]
    pub fn log_in(tab: &Tab, user: &str, password: &str) {
        tab.fill("#id_username", user);
        tab.fill("#id_password", password);
        tab.click("input[type=submit]");
        tab.wait_for("document.readyState === 'complete' && !!document.querySelector('#user-tools')");
    }

    /// From the front page: looks for the user `intern`, and adds them with a group from the pop-up window.
    #[track_caller]
    pub fn add_intern(browser: &Browser, tab: &Tab, password: &str) {
        tab.click("text=Users");
        tab.wait_for_url("/auth/user/");
        tab.fill("#searchbar", "intern");
        tab.press("Enter");
        tab.wait_for_url("q=intern");
        tab.click(".object-tools .addlink");
        tab.wait_for_url("/add/");
        tab.fill("#id_username", "intern");
        tab.fill("#id_password1", password);
        tab.fill("#id_password2", password);
        tab.click("#lookup_id_groups");
        let lookup = browser.tab("/auth/group/");
        lookup.click("text=Reviewers");
        lookup.wait_until_closed();
        tab.click("[name=_save]");
        tab.wait_for_url("/change/");
    }
}
