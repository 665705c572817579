//! Writes a stack in terms of the sources, with an excerpt of the source.

use tabtrace_schema::traffic::{ResolvedStack, SourceExcerpt};

use super::{SourceMap, map::Original};
use crate::traffic::stack::{Frame, MAX_FRAMES};

/// A frame as it was recorded, and its place in the sources.
type MappedFrame<'a> = (Frame<'a>, Original<'a>);

const LINES_BEFORE: u32 = 4;
const LINES_AFTER: u32 = 2;
/// Far more than is stored of a line, so that cutting it does not split a secret before it is redacted.
const MAX_RAW_LINE_BYTES: usize = 4096;
/// A position further right is in minified code, of which an excerpt would show nothing useful.
const MAX_EXCERPT_COLUMN: u32 = 200;
/// A shorter name in the generated script is probably a minifier's.
const MIN_UNMINIFIED_NAME_BYTES: usize = 4;

pub struct MappedScript {
    pub map: SourceMap,
    /// The line and column, from 0, at which an inline script begins in its document.
    pub start: (u32, u32),
}

impl MappedScript {
    fn original(&self, frame: &Frame) -> Option<Original<'_>> {
        let line = frame.line.checked_sub(1)?.checked_sub(self.start.0)?;
        let column = frame.column.checked_sub(1)?.checked_sub(if line == 0 { self.start.1 } else { 0 })?;
        self.map.original(line, column)
    }
}

/// Returns `None` if no map covers any frame.
pub fn resolve<'a>(stack: &str, script_named: impl Fn(&str) -> Option<&'a MappedScript>) -> Option<ResolvedStack> {
    let map = |line| {
        let frame = Frame::parse(line)?;
        let original = script_named(frame.url)?.original(&frame)?;
        Some((frame, original))
    };
    let lines: Vec<_> = stack.lines().take(MAX_FRAMES).map(|line| (line, map(line))).collect();
    let originals = || lines.iter().filter_map(|(_, mapped)| Some(&mapped.as_ref()?.1));
    originals().next()?;

    let write = |(index, (line, mapped)): (usize, &(&str, Option<MappedFrame>))| {
        let Some((frame, original)) = mapped else { return (*line).to_owned() };
        let caller = lines.get(index + 1).and_then(|(_, mapped)| mapped.as_ref());
        let called_as = caller.filter(|(frame, _)| !frame.is_async).and_then(|(_, caller)| caller.name);
        let place =
            format!("{}:{}:{}", original.file, original.line.saturating_add(1), original.column.saturating_add(1));
        let prefix = if frame.is_async { "    at async" } else { "    at" };
        match function_name(frame, original, called_as) {
            "" => format!("{prefix} {place}"),
            name => format!("{prefix} {name} ({place})"),
        }
    };
    let stack = lines.iter().enumerate().map(write).collect::<Vec<_>>().join("\n");
    Some(ResolvedStack { stack, excerpt: originals().find(|original| !original.is_library).and_then(excerpt) })
}

/// Without the source, the best name is the one by which the next frame calls the function.
fn function_name<'a>(frame: &Frame<'a>, original: &'a Original, called_as: Option<&'a str>) -> &'a str {
    match (&original.function, original.content) {
        (Some(name), _) => name,
        _ if frame.function.len() >= MIN_UNMINIFIED_NAME_BYTES && frame.function != "eval" => frame.function,
        (None, None) if !frame.function.is_empty() => called_as.unwrap_or(frame.function),
        _ => "",
    }
}

fn excerpt(original: &Original) -> Option<SourceExcerpt> {
    let first = original.line.saturating_sub(LINES_BEFORE);
    let before = (original.line - first) as usize;
    let lines = original.content?.lines().skip(first as usize).take(before + 1 + LINES_AFTER as usize);
    let lines: Vec<_> = lines.map(|line| &line[..line.floor_char_boundary(MAX_RAW_LINE_BYTES)]).collect();
    (lines.len() > before && original.column < MAX_EXCERPT_COLUMN).then(|| SourceExcerpt {
        file: original.file.clone(),
        first_line: first + 1,
        line: original.line + 1,
        text: lines.join("\n"),
    })
}
