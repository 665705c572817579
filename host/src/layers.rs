//! Checks that each of the host's folders imports only from the layers below it.
//!
//! To fix a failure, move the imported item down or the importing code up. Where a lower layer has to call upward,
//! pass it a trait object, as with `daemon::Handlers`.

use std::{fs, path::Path};

/// Lowest first.
const LAYERS: [&str; 8] = ["base", "store", "traces", "daemon", "setup", "runs", "commands", "interfaces"];
/// The top-level files that are in no layer.
const ROOT_FILES: [&str; 3] = ["lib.rs", "main.rs", "layers.rs"];

/// A word, `::` or another punctuation mark.
struct Token<'a> {
    text: &'a str,
    line: usize,
}

/// Leaves out whitespace, comments and literals, so that a path or a brace inside one does not count.
fn tokenize(source: &str) -> Vec<Token<'_>> {
    let is_word = |character: char| character.is_alphanumeric() || character == '_';
    let mut tokens = Vec::new();
    let mut rest = source;
    let mut line = 1;
    while let Some(first) = rest.chars().next() {
        let ignored = comment_or_literal_length(rest);
        let length = match ignored {
            Some(length) => length,
            None if is_word(first) => rest.find(|character| !is_word(character)).unwrap_or(rest.len()),
            None if rest.starts_with("::") => 2,
            None => first.len_utf8(),
        };
        let (text, after) = rest.split_at(length);
        if ignored.is_none() && !first.is_whitespace() {
            tokens.push(Token { text, line });
        }
        line += text.matches('\n').count();
        rest = after;
    }
    tokens
}

/// The length of the comment, string or character literal that `text` begins with, if it begins with one.
fn comment_or_literal_length(text: &str) -> Option<usize> {
    let through = |from: usize, end: &str| text[from..].find(end).map_or(text.len(), |at| from + at + end.len());
    if text.starts_with("//") {
        return Some(through(2, "\n"));
    }
    if text.starts_with("/*") {
        return Some(through(2, "*/"));
    }
    if let Some(raw) = text.strip_prefix('r').or(text.strip_prefix("br")) {
        let hashes = &raw[..raw.len() - raw.trim_start_matches('#').len()];
        let content = raw[hashes.len()..].strip_prefix('"')?;
        return Some(through(text.len() - content.len(), &format!("\"{hashes}")));
    }
    let mut characters = text.char_indices();
    let (_, quote) = characters.next()?;
    // A lifetime also begins with an apostrophe.
    let is_character = quote == '\'' && (text.starts_with("'\\") || text.chars().nth(2) == Some('\''));
    if quote != '"' && !is_character {
        return None;
    }
    while let Some((at, character)) = characters.next() {
        if character == '\\' {
            characters.next();
        } else if character == quote {
            return Some(at + 1);
        }
    }
    None
}

/// A path from the crate's root, and the line on which it ends.
type Import<'a> = (Vec<&'a str>, usize);

/// Reads a path, or a tree such as `a::{b, c::d}`, that continues `path`. Gives the number of tokens that it read.
fn read_tree<'a>(tokens: &[Token<'a>], mut path: Vec<&'a str>, imports: &mut Vec<Import<'a>>) -> usize {
    let mut at = 0;
    loop {
        let Token { text, line } = tokens[at];
        at += 1;
        match text {
            "{" => break,
            "super" => path.truncate(path.len().saturating_sub(1)),
            "crate" => path.clear(),
            "self" => {}
            name => path.push(name),
        }
        let continues = tokens.get(at).is_some_and(|next| next.text == "::") && tokens[at + 1].text != "<";
        if !continues {
            imports.push((path, line));
            return at;
        }
        at += 1;
    }
    loop {
        match tokens[at].text {
            "}" => return at + 1,
            "," => at += 1,
            "as" => at += 2,
            _ => at += read_tree(&tokens[at..], path.clone(), imports),
        }
    }
}

/// Every path in a module's source that begins with `crate` or `super`, in a `use` or anywhere else.
fn imports<'a>(module: &[&'a str], source: &'a str) -> Vec<Import<'a>> {
    let tokens = tokenize(source);
    let mut imports = Vec::new();
    // For each open brace, the name of the inline module that it begins, if it begins one.
    let mut braces: Vec<Option<&str>> = Vec::new();
    let mut at = 0;
    while at < tokens.len() {
        let next = tokens.get(at + 1).map(|token| token.text);
        match tokens[at].text {
            "crate" | "super" if matches!(next, Some("::" | "as")) => {
                let here = module.iter().chain(braces.iter().flatten()).copied().collect();
                at += read_tree(&tokens[at..], here, &mut imports);
                continue;
            }
            "{" => braces.push((at >= 2 && tokens[at - 2].text == "mod").then(|| tokens[at - 1].text)),
            "}" => braces.truncate(braces.len().saturating_sub(1)),
            _ => {}
        }
        at += 1;
    }
    imports
}

/// `file` is relative to `src`, with forward slashes.
fn violations(file: &str, source: &str) -> Vec<String> {
    if ROOT_FILES.contains(&file) {
        return Vec::new();
    }
    let module: Vec<_> = file.trim_end_matches(".rs").split('/').filter(|part| *part != "mod").collect();
    let Some(rank) = LAYERS.iter().position(|layer| *layer == module[0]) else {
        return vec![format!("{file}: `{}` is in no layer; move it into one of {}", module[0], LAYERS.join(", "))];
    };
    let is_allowed = |path: &[&str]| path.first().is_some_and(|layer| LAYERS[..=rank].contains(layer));
    let upward = imports(&module, source).into_iter().filter(|(path, _)| !is_allowed(path));
    upward
        .map(|(path, line)| format!("{file}:{line}: `{}` may not import crate::{}", module[0], path.join("::")))
        .collect()
}

/// Each Rust file under `folder`, with its path from there.
fn sources(folder: &Path) -> Vec<(String, String)> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_name().unwrap().to_str().unwrap();
        if path.is_dir() {
            files.extend(sources(&path).into_iter().map(|(file, source)| (format!("{name}/{file}"), source)));
        } else if name.ends_with(".rs") {
            files.push((name.into(), fs::read_to_string(&path).unwrap()));
        }
    }
    files.sort();
    files
}

#[test]
fn each_layer_imports_only_from_those_below_it() {
    let files = sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    for layer in LAYERS {
        let is_described =
            |(file, source): &(String, String)| *file == format!("{layer}/mod.rs") && source.starts_with("//!");
        assert!(files.iter().any(is_described), "{layer}/mod.rs has to begin by saying what belongs there");
    }
    let found: Vec<_> = files.iter().flat_map(|(file, source)| violations(file, source)).collect();
    assert!(found.is_empty(), "the layers are, from the lowest: {}\n{}", LAYERS.join(", "), found.join("\n"));
}

#[test]
fn an_upward_import_is_named_with_its_file_and_line() {
    let source = r##"use crate::{
    base::error::{self, Error as Fault},
    daemon::{Daemon, ipc::{self as wire}},
};
use super::super::runs::Run;
// crate::commands::InComment
fn work<'a>(text: &'a str) {
    let _ = ("crate::commands::InString \" {", r#"" crate::commands::InRawString"#, '"', '{', '\'');
    crate::setup::prepare::<u8>(crate::store::FILE, super::sibling());
}
#[cfg(test)]
mod tests {
    use super::super::sibling;
    use super::super::super::interfaces::cli;
}
use crate::*;
"##;
    assert_eq!(
        violations("store/media.rs", source),
        [
            "store/media.rs:3: `store` may not import crate::daemon::Daemon",
            "store/media.rs:3: `store` may not import crate::daemon::ipc",
            "store/media.rs:5: `store` may not import crate::runs::Run",
            "store/media.rs:9: `store` may not import crate::setup::prepare",
            "store/media.rs:14: `store` may not import crate::interfaces::cli",
            "store/media.rs:16: `store` may not import crate::*",
        ]
    );
    assert_eq!(violations("base/mod.rs", "use super::store;"), ["base/mod.rs:1: `base` may not import crate::store"]);
}

#[test]
fn a_module_outside_the_layers_is_named() {
    for file in ["extras.rs", "extras/mod.rs"] {
        assert!(violations(file, "")[0].starts_with(&format!("{file}: `extras` is in no layer")));
    }
}
