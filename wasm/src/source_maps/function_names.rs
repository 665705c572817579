//! Finds the name of the function around a position in JavaScript or TypeScript.
//!
//! A source map does not say where functions are, and a minifier renames or inlines them. A parser would be larger than
//! the rest of the worker. So this follows brackets, and reads what stands before each one that is still open.

const CONTROL_WORDS: &[&str] = &["if", "for", "while", "switch", "catch", "with", "await", "return"];
const DECLARATIONS: &[&str] = &["const", "let", "var"];
const MAX_DEPTH: usize = 1000;
const MAX_STATEMENT_TOKENS: usize = 1000;
/// A quotation mark or a slash that is not closed within this many bytes does not begin a literal.
const MAX_LITERAL_BYTES: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
enum Token<'a> {
    Word(&'a str),
    Arrow,
    /// A closed pair of round brackets.
    Parentheses,
    /// A literal, or another closed pair of brackets.
    Value,
    Mark(u8),
}

/// An open bracket or template literal, and the current statement or list item inside it.
struct Level<'a> {
    opener: u8,
    tokens: Vec<Token<'a>>,
}

/// `line` and `column` count from 0. Returns `None` outside any function, and in an anonymous one.
pub fn function_at(source: &str, line: u32, column: u32) -> Option<&str> {
    let line_start: usize = source.split_inclusive('\n').take(line as usize).map(str::len).sum();
    let in_line = source[line_start..].chars().take_while(|&c| c != '\n').take(column as usize);
    let levels = open_levels(&source[..line_start + in_line.map(char::len_utf8).sum::<usize>()])?;
    let inner_openers = levels.iter().skip(1).map(|level| Some(level.opener)).chain([None]);
    let candidates: Vec<_> = levels.iter().zip(inner_openers).collect();
    candidates.into_iter().rev().find_map(|(level, inner)| function_begun_by(&level.tokens, inner == Some(b'{')))?
}

/// `None` if no function begins here, and `Some(None)` for an anonymous one.
fn function_begun_by<'a>(tokens: &[Token<'a>], has_block: bool) -> Option<Option<&'a str>> {
    if let Some(arrow) = tokens.iter().rposition(|token| *token == Token::Arrow) {
        return Some(assigned_name(&tokens[..arrow]));
    }
    let parameters = tokens.iter().rposition(|token| *token == Token::Parentheses).filter(|_| has_block)?;
    if !matches!(tokens[parameters + 1..], [] | [Token::Mark(b':'), _, ..]) {
        return None;
    }
    let head = match &tokens[..parameters] {
        generic @ [.., Token::Mark(b'>')] => {
            &generic[..generic.iter().position(|token| *token == Token::Mark(b'<'))?]
        }
        head => head,
    };
    match head {
        [before @ .., Token::Word("function")] | [before @ .., Token::Word("function"), Token::Mark(b'*')] => {
            Some(assigned_name(before))
        }
        [.., Token::Word(name)] if !CONTROL_WORDS.contains(name) => Some(Some(name)),
        _ => None,
    }
}

/// The name in `const name =`, `object.name =` or `name:`.
fn assigned_name<'a>(tokens: &[Token<'a>]) -> Option<&'a str> {
    let assignment = tokens.iter().rposition(|token| *token == Token::Mark(b'='));
    if tokens[assignment.unwrap_or(0)..].contains(&Token::Arrow) {
        return None;
    }
    let Some(assignment) = assignment else {
        return if let [Token::Word(name), Token::Mark(b':'), ..] = tokens { Some(name) } else { None };
    };
    let declared = tokens.iter().position(|token| matches!(token, Token::Word(word) if DECLARATIONS.contains(word)));
    match tokens.get(declared.map_or(assignment.checked_sub(1)?, |keyword| keyword + 1))? {
        Token::Word(name) => Some(name),
        _ => None,
    }
}

/// The brackets that are open at the end of `source`, outermost first.
fn open_levels(source: &str) -> Option<Vec<Level<'_>>> {
    let mut levels = vec![Level { opener: 0, tokens: Vec::new() }];
    let (mut at, mut is_on_new_line) = (0, false);
    while let Some(&byte) = source.as_bytes().get(at) {
        let rest = &source.as_bytes()[at..];
        let depth = levels.len();
        let level = levels.last_mut().filter(|_| depth <= MAX_DEPTH)?;
        if level.tokens.len() > MAX_STATEMENT_TOKENS {
            level.tokens.clear();
        }
        let follows_value = match level.tokens.last() {
            Some(Token::Word(word)) => *word != "return",
            last => matches!(last, Some(Token::Parentheses | Token::Value)),
        };
        let mut length = 1;
        match (level.opener, rest) {
            (b'`', [b'\\', ..]) => length = 2,
            (b'`', [b'`', ..]) => close(&mut levels),
            (b'`', [b'$', b'{', ..]) => {
                levels.push(Level { opener: b'$', tokens: Vec::new() });
                length = 2;
            }
            (b'`', _) => {}
            (_, [b'/', b'/', ..]) => length = rest.iter().position(|&byte| byte == b'\n').unwrap_or(rest.len()),
            (_, [b'/', b'*', ..]) => {
                length = rest.windows(2).skip(2).position(|end| end == b"*/").map_or(rest.len(), |end| end + 4)
            }
            _ if byte.is_ascii_whitespace() => {}
            (_, [b'(' | b'[' | b'{' | b'`', ..]) => levels.push(Level { opener: byte, tokens: Vec::new() }),
            (_, [b')' | b']' | b'}', ..]) => close(&mut levels),
            (_, [b',', ..]) if is_in_type_arguments(&level.tokens) => {}
            (_, [b';' | b',', ..]) => level.tokens.clear(),
            (_, [b'=', b'>', ..]) => {
                level.tokens.push(Token::Arrow);
                length = 2;
            }
            (_, [b'=' | b'!' | b'<' | b'>', b'=', ..]) => {
                level.tokens.push(Token::Mark(b'!'));
                length = 1 + rest[1..].iter().take_while(|&&byte| byte == b'=').count();
            }
            _ if is_word_byte(byte) => {
                length = rest.iter().take_while(|&&byte| is_word_byte(byte)).count();
                // A statement without a semicolon has ended.
                if is_on_new_line && follows_value {
                    level.tokens.clear();
                }
                level.tokens.push(Token::Word(source.get(at..at + length).unwrap_or_default()));
            }
            _ => {
                // After `<`, a slash closes a JSX element.
                let may_be_pattern = byte == b'/' && !follows_value && level.tokens.last() != Some(&Token::Mark(b'<'));
                let literal = (may_be_pattern || b"\"'".contains(&byte)).then(|| literal_length(rest)).flatten();
                level.tokens.push(if literal.is_some() { Token::Value } else { Token::Mark(byte) });
                length = literal.unwrap_or(1);
            }
        }
        is_on_new_line = byte == b'\n' || (is_on_new_line && byte.is_ascii_whitespace());
        at += length;
    }
    Some(levels)
}

fn close(levels: &mut Vec<Level>) {
    let [.., outer, closed] = &mut levels[..] else { return };
    let is_type = matches!(outer.tokens.last(), Some(Token::Mark(b':' | b'<' | b'|' | b'&' | b'=')));
    if closed.opener == b'{' && !is_type && function_begun_by(&outer.tokens, true).is_some() {
        outer.tokens.clear();
    } else {
        outer.tokens.push(if closed.opener == b'(' { Token::Parentheses } else { Token::Value });
    }
    levels.pop();
}

fn is_in_type_arguments(tokens: &[Token]) -> bool {
    let count = |mark: u8| tokens.iter().filter(|token| **token == Token::Mark(mark)).count();
    count(b'<') > count(b'>') && !tokens.contains(&Token::Arrow)
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_$#".contains(&byte) || !byte.is_ascii()
}

/// The length of the string or regular expression that `text` begins with, if it ends on the same line. An apostrophe in
/// JSX mostly does not.
fn literal_length(text: &[u8]) -> Option<usize> {
    let (mut at, mut is_in_class) = (1, false);
    while at < MAX_LITERAL_BYTES {
        match *text.get(at)? {
            b'\n' => return None,
            b'\\' => at += 1,
            b'[' | b']' if text[0] == b'/' => is_in_class = text[at] == b'[',
            byte if byte == text[0] && !is_in_class => return Some(at + 1),
            _ => {}
        }
        at += 1;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `@` marks the position.
    fn name_at(source: &str) -> Option<String> {
        let before = source.split('@').next().unwrap();
        let (line, column) = (before.matches('\n').count(), before.rsplit('\n').next().unwrap().chars().count());
        function_at(&source.replace('@', ""), line as u32, column as u32).map(String::from)
    }

    #[test]
    fn the_function_around_a_position_is_found() {
        for source in [
            "function other() {}\nexport async function total(cart) { if (a) { for (const b of c) { @b.x } } }",
            "function total<T, U>(a: Map<T, U>): Promise<Map<T, U>> { try { f({ a: [@a.b] }) } catch {} }",
            "function total(): { sum: number } { @x }",
            "export const total = async ({ a, b }: Cart): Promise<number> => { @a }",
            "const total: Sum = (cart) => cart.lines.@length",
            "const other = x => x\nconst total = function () { @x }",
            "class Cart { other() {} private async total(a = 1): number { switch (a) { case 1: @x } } }",
            "class Cart { count = 0\n total = () => { @x } }",
            "const cart = { other: () => 1, total: function* () { @x } }",
            "const cart = { total: (a) => a === 1 ? @b : c }",
            "Cart.prototype.total = function () { return @x }",
            "function total() { const f = () => 1; items.map((x) => { x }); @x }",
            "function total() { const f = () => 1\n  g(@x) }",
            "function total() { a = '}'; b = /[/}]\\//; c = `} ${ {a: `}`}.a }`; /* } */ // }\n d = a / b; é(`${@x}`) }",
            "function total() { return <p onClick={() => 1}>Don't <b>go</b>\n{@x}</p> }",
        ] {
            assert_eq!(name_at(source).as_deref(), Some("total"), "{source}");
        }
    }

    #[test]
    fn an_anonymous_function_and_the_top_level_have_no_name() {
        for source in [
            "function total() { items.map((x) => @x.y) }",
            "function total() { go(function () { @x }) }",
            "const total = (a) => (b) => { @x }",
            "function total() {}\nif (a) { @x }",
            "}}) @x",
        ] {
            assert_eq!(name_at(source), None, "{source}");
        }
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn no_text_makes_it_panic(source in "[a-zé(){}\\[\\]<>=:,;`$'\"/*\\\\ \n]{0,80}", line in 0..4u32, column in 0..90u32) {
            function_at(&source, line, column);
        }
    }
}
