//! `install`, `uninstall` and `doctor`, for a user whose home folder is a temporary one.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};

use crate::support::{BINARY, Browser, BrowserOptions, Output, TestHome};

fn manifest_in(user_data_dir: impl AsRef<Path>) -> PathBuf {
    user_data_dir.as_ref().join("NativeMessagingHosts/dev.tabtrace.host.json")
}

fn used_before(user_data_dir: PathBuf) -> PathBuf {
    fs::create_dir_all(&user_data_dir).unwrap();
    fs::write(user_data_dir.join("Local State"), "{}").unwrap();
    user_data_dir
}

/// The names of the checks that fail. Each must have a remedy, and the exit code must agree.
#[track_caller]
fn failures(home: &TestHome) -> Vec<String> {
    let output = home.run(&["doctor", "--json"]);
    let report = output.json();
    let failed: Vec<&Value> = report["checks"].as_array().unwrap().iter().filter(|c| c["status"] == "failed").collect();
    assert!(failed.iter().all(|check| check["remedy"].is_string()), "{report}");
    assert_eq!((output.code, &report["success"]), (i32::from(!failed.is_empty()), &json!(failed.is_empty())));
    let mut names: Vec<_> = failed.iter().map(|check| check["name"].as_str().unwrap().to_owned()).collect();
    names.dedup();
    names
}

#[test]
fn a_user_installs_loads_the_folder_records_and_uninstalls() {
    let home = TestHome::new();
    assert_eq!(failures(&home), ["extension", "host", "manifest"]);
    assert!(home.run(&["doctor"]).stdout.contains(".json is not installed"));
    let installed = home.json(&["install"]);
    assert!(installed["next_step"].as_str().unwrap().contains("Load unpacked"));

    // As from the desktop: no flag of ours loads the extension, and no variable names the home.
    let everyday = home.user_home().join(".config/chromium");
    let options = BrowserOptions {
        user_data_dir: Some(everyday.clone()),
        without_host: true,
        without_extension: true,
        ..BrowserOptions::default()
    };
    let browser = Browser::start_with(&home, options);
    let loaded = browser.call("Extensions.loadUnpacked", json!({ "path": installed["extension_dir"] }));
    assert_eq!(loaded["id"], installed["extension_id"]);
    browser.profile();
    let checks = home.json(&["doctor"])["checks"].clone();
    assert!(checks.as_array().unwrap().iter().any(|c| c["name"] == "connection" && c["status"] == "ok"), "{checks}");
    home.json(&["record", "start", "--task", "Keep me"]);
    home.json(&["record", "stop"]);

    assert!(home.text(&["uninstall"]).contains("recordings and settings are kept"));
    assert!(!manifest_in(everyday).exists());
    assert!(home.text(&["list"]).contains("Keep me"));
    assert!(!home.path().join("extension").exists());
    assert!(!home.user_home().join(".tabtrace").exists());
    assert_eq!(home.json(&["uninstall"])["removed"], json!([]));
}

#[cfg(target_os = "linux")]
#[test]
fn every_browser_is_registered_and_sandboxed_ones_get_a_word() {
    let home = TestHome::new();
    let config = home.scratch("xdg config");
    let brave = used_before(config.join("BraveSoftware/Brave-Browser"));
    let edge = used_before(config.join("microsoft-edge"));
    let flatpak = used_before(home.user_home().join(".var/app/com.google.Chrome/config/google-chrome"));
    fs::create_dir_all(home.user_home().join("snap/chromium")).unwrap();

    let said = Output::of(home.command(&["install"]).env("XDG_CONFIG_HOME", &config)).stdout;
    assert!(said.contains("flatpak override --user") && said.contains("Chromium (Snap) is confined"), "{said}");
    let manifests = [brave, edge, flatpak].map(manifest_in);
    assert!(manifests.iter().all(|manifest| manifest.exists()), "{said}");
    assert!(!home.user_home().join(".config").exists());

    // Even from a shell without that variable.
    home.text(&["uninstall"]);
    assert!(manifests.iter().all(|manifest| !manifest.exists()));
}

#[test]
fn one_browser_or_one_folder_can_be_chosen() {
    let home = TestHome::new();
    let registered = home.json(&["install", "--browser", "Edge"])["registered"].clone();
    assert_eq!((registered.as_array().unwrap().len(), &registered[0]["browser"]), (1, &json!("Microsoft Edge")));
    home.json(&["install", "--user-data-dir", "my profile"]);
    assert!(manifest_in(home.scratch("my profile")).exists());
    assert_eq!(failures(&home), [""; 0]);

    let refused = home.run(&["install", "--browser", "firefox"]);
    assert!(refused.code == 2 && refused.stderr.contains("chrome, chromium, edge, brave"), "{refused:?}");
}

#[test]
fn uninstall_leaves_a_profile_that_another_home_has_taken_over() {
    let (first, second) = (TestHome::new(), TestHome::new());
    let profile = first.scratch("profile");
    let install = ["install", "--user-data-dir", profile.to_str().unwrap()];
    first.text(&install);
    assert!(second.text(&install).contains("A profile serves one home"));
    assert_eq!(failures(&first), ["manifest"]);
    first.text(&["uninstall"]);
    assert_eq!(failures(&second), [""; 0]);
}

#[test]
fn doctor_names_each_broken_link_and_install_mends_its_own() {
    let home = TestHome::new();
    let install = ["install", "--user-data-dir", "profile"];
    home.text(&install);
    let damages = [
        (manifest_in(home.scratch("profile")), "manifest"),
        (home.path().join("extension/worker.js"), "extension"),
        (home.path().join("host/tabtrace-host"), "host"),
    ];
    for (file, check) in damages {
        fs::write(file, "{").unwrap();
        assert_eq!(failures(&home), [check]);
        assert_eq!(home.run(&["doctor"]).stdout.contains(".json is damaged"), check == "manifest");
        home.text(&install);
    }
    assert_eq!(failures(&home), [""; 0]);

    home.text(&["shutdown"]);
    home.write_config("stream_url = 7");
    fs::write(home.path().join("tabtrace.db"), "This is no database. ".repeat(100)).unwrap();
    assert_eq!(failures(&home), ["config", "database"]);
    let without_browser = Output::of(home.command(&["doctor"]).env("TABTRACE_BROWSER", "/no/such/browser"));
    assert!(without_browser.stdout.contains("FAILED   browser"), "{without_browser:?}");
}

#[test]
fn a_binary_that_was_moved_is_found_on_the_path_or_installed_again() {
    let home = TestHome::new();
    // Beside the binary, so that it can be a link: a fresh copy may still be open in another test's child.
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let old = folder.path().join("tabtrace");
    fs::hard_link(BINARY, &old).unwrap();
    let mut install = std::process::Command::new(&old);
    home.isolate(&mut install);
    assert_eq!(Output::of(install.env("TABTRACE_HOME", home.path()).arg("install")).code, 0);
    fs::remove_file(&old).unwrap();

    let start_host = |path: &Path| {
        let mut host = std::process::Command::new(home.path().join("host/tabtrace-host"));
        Output::of(host.arg("--version").env("PATH", path)).stdout
    };
    assert!(start_host(Path::new(BINARY).parent().unwrap()).starts_with("tabtrace "));
    assert_eq!(start_host(folder.path()), "");
    home.text(&["install"]);
    assert!(start_host(folder.path()).starts_with("tabtrace "));
}
