//! Writes an error's stack as text, in terms of the page's sources where the trace has them.

use tabtrace_schema::traffic::{PageError, ResolvedStack, SourceExcerpt};

/// Splits a message such as `TypeError: x is null` into the error's type and the rest.
pub fn error_type(message: &str) -> Option<(&str, &str)> {
    let (before, rest) = message.split_once(": ")?;
    let name = before.rsplit(' ').next()?;
    let is_name =
        name.chars().all(|c| c.is_ascii_alphanumeric()) && ["Error", "Exception"].iter().any(|end| name.ends_with(end));
    is_name.then_some((name, rest))
}

/// The message, and under it the stack.
pub fn of_page_error(error: &PageError) -> String {
    with_stack(&error.message, &error.stack, error.resolved.as_ref())
}

/// Appends the `resolved` stack to the message, or else the `recorded` one.
pub fn with_stack(message: &str, recorded: &str, resolved: Option<&ResolvedStack>) -> String {
    let stack = resolved.map_or(recorded, |resolved| &resolved.stack);
    let frames = stack.lines().map(str::trim).filter(|frame| !frame.is_empty());
    let mut text = frames.fold(message.to_owned(), |text, frame| text + "\n    " + frame);
    if let Some(excerpt) = resolved.and_then(|resolved| resolved.excerpt.as_ref()) {
        text += &format!("\n\n{}", numbered(excerpt));
    }
    text
}

pub fn numbered(excerpt: &SourceExcerpt) -> String {
    let lines = excerpt.text.lines().zip(u64::from(excerpt.first_line)..);
    lines.fold(excerpt.file.clone(), |text, (line, number)| {
        let mark = if number == u64::from(excerpt.line) { '>' } else { ' ' };
        format!("{text}\n{mark} {number:4} | {line}")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_name_of_an_error_is_its_type() {
        assert_eq!(error_type("Uncaught (in promise) TypeError: a: b"), Some(("TypeError", "a: b")));
        assert_eq!(error_type("Dear Ada: no"), None);
        assert_eq!(error_type("Error"), None);
    }

    #[test]
    fn a_resolved_stack_takes_the_place_of_the_recorded_one() {
        let mut error =
            PageError { message: "Oops".into(), stack: "\n  at t (a.js:1:9)".into(), ..PageError::default() };
        assert_eq!(of_page_error(&error), "Oops\n    at t (a.js:1:9)");
        let excerpt = SourceExcerpt { file: "cart.ts".into(), first_line: 11, line: 12, text: "a\nb".into() };
        error.resolved = Some(ResolvedStack { stack: "at total (cart.ts:12:9)".into(), excerpt: Some(excerpt) });
        assert_eq!(of_page_error(&error), "Oops\n    at total (cart.ts:12:9)\n\ncart.ts\n    11 | a\n>   12 | b");
    }
}
