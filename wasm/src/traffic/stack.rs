//! Reads a stack as V8 writes it. <https://v8.dev/docs/stack-trace-api#appendix%3A-stack-trace-format>

pub const MAX_FRAMES: usize = 20;
/// What separates an error's message from its stack.
pub const FRAME_START: &str = "\n    at ";

/// A frame that has a position in a script. Lines and columns count from 1.
#[derive(Debug, PartialEq)]
pub struct Frame<'a> {
    /// Without the type that V8 puts before a method. Empty for an anonymous function.
    pub function: &'a str,
    pub is_async: bool,
    pub url: &'a str,
    pub line: u32,
    pub column: u32,
}

impl<'a> Frame<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let call = line.trim().strip_prefix("at ")?;
        let (is_async, call) = call.strip_prefix("async ").map_or((false, call), |call| (true, call));
        // A URL may have parentheses, but no space.
        let (function, place) = call.strip_suffix(')').and_then(|call| call.split_once(" (")).unwrap_or(("", call));
        let mut parts = place.rsplitn(3, ':');
        let (column, line, url) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?, parts.next()?);
        let has_script = !url.is_empty() && !url.starts_with("eval at ") && url != "<anonymous>";
        has_script.then(|| Self { function: bare_name(function), is_async, url, line, column })
    }
}

pub fn frames(stack: &str) -> impl Iterator<Item = Frame<'_>> {
    stack.lines().take(MAX_FRAMES).filter_map(Frame::parse)
}

/// Turns `new Cart`, `Object.save [as submit]` or `HTMLElement.<anonymous>` into `Cart`, `save` or nothing.
pub fn bare_name(function: &str) -> &str {
    let name = function.split(" [as ").next().unwrap_or_default().rsplit(['.', ' ']).next().unwrap_or_default();
    if name == "<anonymous>" { "" } else { name }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_frame_is_read() {
        let read = |line| Frame::parse(line).map(|it| (it.function, it.is_async, it.url, it.line, it.column));
        let url = "http://a.test:80/app.js";
        assert_eq!(read("    at Object.save [as x] (http://a.test:80/app.js:1:20)"), Some(("save", false, url, 1, 20)));
        assert_eq!(read("    at async http://a.test:80/app.js:3:4"), Some(("", true, url, 3, 4)));
        assert_eq!(read("    at HTMLElement.<anonymous> (http://a.test:80/app.js:3:4)"), Some(("", false, url, 3, 4)));
        assert_eq!(read("at new Cart (x:///(app)/./cart.ts:3:4)"), Some(("Cart", false, "x:///(app)/./cart.ts", 3, 4)));
        for line in
            ["    at Array.map (<anonymous>)", "    at eval (eval at f (a.js:1:2), <anonymous>:1:1)", "Error: a:1:2"]
        {
            assert_eq!(read(line), None);
        }
    }
}
