//! Tells the labels of commands and of a site's sections from the names of data. The lists are in English.

use tabtrace_wasm::view::words_of;

#[rustfmt::skip]
const VERBS: &[&str] = &[
    "edit", "delete", "remove", "cancel", "save", "submit", "add", "new", "create", "update", "view", "show", "hide", "open",
    "close", "select", "copy", "move", "rename", "duplicate", "download", "upload", "export", "import", "print", "share",
    "send", "reply", "forward", "archive", "restore", "trash", "approve", "reject", "apply", "clear", "reset", "search",
    "filter", "sort", "refresh", "reload", "toggle", "expand", "collapse", "pin", "unpin", "mark", "set", "change", "manage",
    "browse", "insert", "drop", "run", "continue", "confirm", "go", "sign", "log", "compose", "preview", "publish", "quick",
    "check", "uncheck", "enable", "disable", "choose", "buy", "pay", "try", "learn", "see", "get",
];
#[rustfmt::skip]
const SECTIONS: &[&str] = &[
    "home", "dashboard", "settings", "preferences", "overview", "profile", "account", "admin", "administration", "help",
    "more", "actions", "options", "menu", "tools", "details", "back", "next", "previous", "ok", "yes", "no", "done", "all",
    "general", "history", "about", "login", "logout", "cart", "checkout", "properties", "file", "structure",
];
const MAX_COMMAND_WORDS: usize = 3;
/// These only close something that is in the way.
#[rustfmt::skip]
const DISMISSALS: &[&str] = &["close", "close dialog", "dismiss", "not now", "no thanks", "maybe later", "got it", "skip tour"];

pub fn is_command(label: &str) -> bool {
    // A name such as "run-3.log" or "import_april" only begins like a command.
    let is_one_name = !label.trim().contains(' ') && label.trim_end_matches('.').contains(['.', '_', '@']);
    match &words_of(label)[..] {
        [] => true,
        [_, _, ..] if is_one_name => false,
        [only] if SECTIONS.contains(&only.as_str()) => true,
        words => words.len() <= MAX_COMMAND_WORDS && VERBS.contains(&words[0].as_str()),
    }
}

pub(super) fn is_dismissal(label: &str) -> bool {
    DISMISSALS.contains(&words_of(label).join(" ").as_str()) || ["×", "✕"].contains(&label.trim())
}
