//! Reads the computed value of CSS `content`.

use std::{iter::Peekable, str::Chars};

use super::node::Generated;

impl Generated {
    /// Keeps the strings of the value, or those of its [alternative text](https://drafts.csswg.org/css-content/#alt).
    /// `attr()` is already resolved to a string in a computed value. Images and counters give no text.
    pub(super) fn decode(&mut self) {
        let source = std::mem::take(&mut self.text);
        match source.as_str() {
            "open-quote" => return self.text.push('“'),
            "close-quote" => return self.text.push('”'),
            _ => {}
        }
        let mut chars = source.chars().peekable();
        let mut depth = 0_usize;
        while let Some(c) = chars.next() {
            match c {
                '"' => {
                    let string = read_string(&mut chars);
                    if depth == 0 {
                        self.text += &string;
                    }
                }
                '(' => depth += 1,
                ')' => depth = depth.saturating_sub(1),
                '/' if depth == 0 => {
                    self.text.clear();
                    self.alternative = true;
                }
                _ => {}
            }
        }
    }
}

/// Undoes [serialize a string](https://drafts.csswg.org/cssom/#serialize-a-string), from after the opening quote.
fn read_string(chars: &mut Peekable<Chars>) -> String {
    let mut string = String::new();
    while let Some(c) = chars.next() {
        match c {
            '"' => break,
            '\\' => {
                let digits: String = (0..6).map_while(|_| chars.next_if(char::is_ascii_hexdigit)).collect();
                if let Ok(code) = u32::from_str_radix(&digits, 16) {
                    chars.next_if_eq(&' ');
                    string.extend(char::from_u32(code));
                } else {
                    string.extend(chars.next());
                }
            }
            c => string.push(c),
        }
    }
    string
}
