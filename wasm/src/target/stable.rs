//! Tells the ids and classes that an author chose from those that will differ on the next visit.

/// The lower-case id prefixes of libraries that number their elements as they create them.
#[rustfmt::skip]
const COUNTING_PREFIXES: &[&str] = &[
    "mui-", "ember", "headlessui-", "react-select-", "react-aria", "react-tabs-", "downshift-", "ui-id-", "mat-",
    "cdk-", "ng-", "ngb-", "rc_", "rc-", "el-id-", "ext-", "yui_", "gwt-uid-", "j_id", "tippy-", "tomselect-", "pv_id_",
    "pr_id_", "pn_id_", "jss", "makestyles-", "input-v-", "v-", "__bvid__", "uid-", "id-", "sl-", "ion-", "reka-",
    "bits-",
];

/// The prefixes of libraries whose ids and classes are random or hashed, with or without digits.
const RANDOM_PREFIXES: &[&str] = &["radix-", "select2-data-", "css-", "sc-", "jsx-", "svelte-", "emotion-", "mantine-"];

/// Words in classes that come and go while the page is used.
#[rustfmt::skip]
const STATES: &[&str] = &[
    "active", "focus", "focused", "focusvisible", "hover", "hovered", "highlighted", "selected", "checked", "open",
    "opened", "closed", "show", "shown", "visible", "hidden", "expanded", "collapsed", "disabled", "current", "loading",
    "valid", "invalid", "error", "errors", "dirty", "pristine", "touched", "untouched", "empty", "blank", "filled",
    "pressed", "today", "odd", "even",
];

pub(crate) fn looks_generated(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    is_use_id(value)
        || RANDOM_PREFIXES.iter().any(|prefix| lower.starts_with(prefix))
        || (has_digit && COUNTING_PREFIXES.iter().any(|prefix| lower.starts_with(prefix)))
        || (lower.starts_with("select2-") && (lower.contains("-result-") || lower.ends_with("-container")))
        || value.starts_with(|c: char| c.is_ascii_digit() || c == ':')
        || value.split(|c: char| !c.is_ascii_alphanumeric()).any(is_random_word)
}

pub(crate) fn is_stable_class(class: &str) -> bool {
    // Utility classes such as `md:w-1/2` say how an element looks, not which one it is.
    let is_plain = class.chars().all(|c| c.is_alphanumeric() || c == '-' || c == '_');
    let is_state = class.split(['-', '_']).any(|word| STATES.iter().any(|state| state.eq_ignore_ascii_case(word)));
    // CSS modules append a hash of five characters.
    let is_module = class.rsplit_once("__").is_some_and(|(_, hash)| {
        hash.len() == 5 && hash.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase())
    });
    is_plain && !is_state && !is_module && !looks_generated(class)
}

/// Recognises React's `useId`, whose versions produce `:r1:`, `«r1»` and `_r_1_`, with a capital R on the server.
fn is_use_id(value: &str) -> bool {
    let wraps = |open: &str, close: char| {
        value.split(open).skip(1).any(|rest| {
            rest.split_once(close)
                .is_some_and(|(id, _)| !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric()))
        })
    };
    [(":r", ':'), (":R", ':'), ("«", '»'), ("_r_", '_'), ("_R_", '_')].iter().any(|&(open, close)| wraps(open, close))
}

/// Whether the word is a long number, part of a hash or UUID, or a random mix of letters and digits.
fn is_random_word(word: &str) -> bool {
    let bytes = word.as_bytes();
    let digits = bytes.iter().filter(|c| c.is_ascii_digit()).count();
    let changes = |test: fn(&u8) -> bool| bytes.windows(2).filter(|pair| test(&pair[0]) != test(&pair[1])).count();
    let is_hex = word.len() >= 6 && digits > 0 && bytes.iter().all(u8::is_ascii_hexdigit);
    let capitals = bytes.windows(2).filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()).count();
    digits >= 4
        || is_hex
        || (word.len() >= 5 && changes(u8::is_ascii_digit) >= 3)
        || (capitals >= 2 && capitals * 3 >= word.len())
}
