//! Finds reasons why a CSS selector can never match, without a browser. The grammar is at
//! <https://www.w3.org/TR/selectors-4/#grammar>.

/// The elements of HTML, SVG and MathML. A custom element is recognised by its hyphen.
const ELEMENTS: &str = "a abbr acronym address area article aside audio b base bdi bdo big blockquote body br button canvas \
    caption center circle cite clippath code col colgroup data datalist dd defs del desc details dfn dialog dir div dl dt \
    ellipse em embed fieldset figcaption figure filter font footer foreignobject form frame frameset g h1 h2 h3 h4 h5 h6 head \
    header hgroup hr html i iframe image img input ins kbd label legend li line lineargradient link main map mark marker \
    marquee mask math menu meta meter mfrac mi mn mo mroot mrow ms msqrt msub msubsup msup mtable mtd mtext mtr nav nobr \
    noscript object ol optgroup option output p path pattern picture polygon polyline pre progress q radialgradient rect rp rt \
    ruby s samp script search section select selectedcontent slot small source span stop strike strong style sub summary sup \
    svg switch symbol table tbody td template text textarea textpath tfoot th thead time title tr track tspan tt u ul use var \
    video wbr";
const PSEUDO_CLASSES: &str = "active any-link autofill checked default defined disabled empty enabled first-child \
    first-of-type focus focus-visible focus-within fullscreen host hover in-range indeterminate invalid last-child last-of-type \
    link modal only-child only-of-type open optional out-of-range placeholder-shown popover-open read-only read-write required \
    root scope target user-invalid user-valid valid visited -webkit-autofill";
/// The pseudo-classes that take selectors.
const LOGICAL_FUNCTIONS: &str = "has is not where";
const OTHER_FUNCTIONS: &str = "dir host host-context lang nth-child nth-last-child nth-last-of-type nth-of-type state";
const MAX_NESTING: usize = 32;

#[derive(Debug, PartialEq)]
pub enum Fault {
    Syntax,
    /// Such as `salary`, where `#salary` was meant.
    UnknownElement(String),
    /// A pseudo-element, or a pseudo-class that only a library has, such as `:contains`.
    UnknownPseudo(String),
}

pub fn lint(selector: &str) -> Result<(), Fault> {
    let mut parser = Parser { rest: selector, depth: 0 };
    parser.selector_list(false)?;
    require(parser.rest.is_empty())
}

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
}

fn require(holds: bool) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err(Fault::Syntax) }
}

fn is_among(words: &str, name: &str) -> bool {
    words.split(' ').any(|word| word.eq_ignore_ascii_case(name))
}

impl<'a> Parser<'a> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn eat_any(&mut self, tokens: &[&str]) -> bool {
        tokens.iter().any(|token| self.eat(token))
    }

    fn skip_space(&mut self) -> bool {
        let before = self.rest.len();
        self.rest = self.rest.trim_ascii_start();
        self.rest.len() < before
    }

    /// With `is_relative`, a selector may begin with a combinator.
    fn selector_list(&mut self, is_relative: bool) -> Result<(), Fault> {
        const COMBINATORS: &[&str] = &[">", "+", "~"];
        let mut is_first = true;
        loop {
            self.skip_space();
            if is_relative && is_first && self.eat_any(COMBINATORS) {
                self.skip_space();
            }
            self.compound()?;
            let has_space = self.skip_space();
            if self.rest.is_empty() || self.rest.starts_with(')') {
                return Ok(());
            }
            is_first = self.eat(",");
            require(is_first || self.eat_any(COMBINATORS) || has_space)?;
        }
    }

    fn compound(&mut self) -> Result<(), Fault> {
        let before = self.rest.len();
        self.eat_any(&["*|", "|"]);
        if !self.eat("*")
            && let Ok(name) = self.identifier()
            && !name.contains(['-', '\\'])
            && !is_among(ELEMENTS, name)
        {
            return Err(Fault::UnknownElement(name.into()));
        }
        loop {
            if self.eat_any(&["#", "."]) {
                self.identifier()?;
            } else if self.eat("[") {
                self.attribute()?;
            } else if self.eat(":") {
                self.pseudo()?;
            } else {
                return require(self.rest.len() < before);
            }
        }
    }

    fn attribute(&mut self) -> Result<(), Fault> {
        self.skip_space();
        self.eat_any(&["*|", "|"]);
        self.identifier()?;
        self.skip_space();
        if self.eat_any(&["=", "~=", "|=", "^=", "$=", "*="]) {
            self.skip_space();
            match self.rest.chars().next() {
                Some(quote @ ('"' | '\'')) => self.string(quote)?,
                _ => drop(self.identifier()?),
            }
            self.skip_space();
            self.eat_any(&["i", "I"]);
            self.skip_space();
        }
        require(self.eat("]"))
    }

    fn pseudo(&mut self) -> Result<(), Fault> {
        let is_element = self.eat(":");
        let name = self.identifier()?;
        let is_function = self.eat("(");
        if is_function && !is_element && is_among(LOGICAL_FUNCTIONS, name) {
            self.depth += 1;
            require(self.depth <= MAX_NESTING)?;
            self.selector_list(name.eq_ignore_ascii_case("has"))?;
            self.depth -= 1;
            return require(self.eat(")"));
        }
        if is_element || !is_among(if is_function { OTHER_FUNCTIONS } else { PSEUDO_CLASSES }, name) {
            return Err(Fault::UnknownPseudo(format!("{}{name}", if is_element { "::" } else { ":" })));
        }
        if is_function { self.skip_arguments() } else { Ok(()) }
    }

    fn skip_arguments(&mut self) -> Result<(), Fault> {
        let mut open = 1;
        let is_end = |character| {
            open += i32::from(character == '(') - i32::from(character == ')');
            open == 0
        };
        let end = self.rest.find(is_end).filter(|&end| end > 0).ok_or(Fault::Syntax)?;
        self.rest = &self.rest[end + 1..];
        Ok(())
    }

    fn string(&mut self, quote: char) -> Result<(), Fault> {
        let mut characters = self.rest[1..].chars();
        loop {
            match characters.next().ok_or(Fault::Syntax)? {
                '\\' => drop(characters.next()),
                character if character == quote => break,
                _ => {}
            }
        }
        self.rest = characters.as_str();
        Ok(())
    }

    /// Parses an identifier, and consumes no input on failure.
    fn identifier(&mut self) -> Result<&'a str, Fault> {
        let mut rest = self.rest;
        loop {
            rest =
                rest.trim_start_matches(|it: char| it.is_ascii_alphanumeric() || "-_".contains(it) || !it.is_ascii());
            let Some(escaped) = rest.strip_prefix('\\') else { break };
            rest = match escaped.bytes().take(6).take_while(u8::is_ascii_hexdigit).count() {
                0 => escaped.strip_prefix(|_| true).ok_or(Fault::Syntax)?,
                digits => escaped[digits..].strip_prefix(' ').unwrap_or(&escaped[digits..]),
            };
        }
        let name = &self.rest[..self.rest.len() - rest.len()];
        require(name.strip_prefix('-').unwrap_or(name).starts_with(|first: char| !first.is_ascii_digit()))?;
        self.rest = rest;
        Ok(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selectors_that_can_match_pass() {
        for selector in [
            "#salary",
            " INPUT[name=iban] , textarea.note ",
            "form > *:not([type='a]b' i], .x) + my-field",
            "tr:has(> th:nth-child(2n + 1)) td:last-child",
            r"#user\[pin\] .md\:flex #\31 23",
            "svg text~tspan",
            ".straße[data-x|=\"a\\\"b\"]",
        ] {
            assert_eq!(lint(selector), Ok(()), "{selector}");
        }
    }

    #[test]
    fn selectors_that_cannot_are_told_apart() {
        let nested = ":is(".repeat(100_000);
        for selector in [
            "",
            "##pin",
            "#1st",
            "input[name=pin",
            "[name='pin]",
            "[name=user[pin]]",
            "[tabindex=1]",
            "a,",
            "a >",
            "a >>> b",
            "//input",
            "#a;",
            "p)",
            ":not()",
            "#a\\",
            &nested,
        ] {
            assert_eq!(lint(selector), Err(Fault::Syntax), "{selector}");
        }
        for (selector, name) in
            [("salary", "salary"), ("Account number", "Account"), ("#a, form iban", "iban"), (":is(a, pin)", "pin")]
        {
            assert_eq!(lint(selector), Err(Fault::UnknownElement(name.into())), "{selector}");
        }
        for (selector, name) in [("td:contains('IBAN')", ":contains"), ("p::before", "::before")] {
            assert_eq!(lint(selector), Err(Fault::UnknownPseudo(name.into())), "{selector}");
        }
    }
}
