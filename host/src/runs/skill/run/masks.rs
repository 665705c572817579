//! Decides whether a field with an input mask holds the value that was typed.

use crate::runs::template::words;

/// A mask may add spaces and punctuation, but must not change the amount of a number.
pub fn is_masked_form(held: &str, given: &str) -> bool {
    let is_number =
        given.trim().trim_start_matches('-').replacen(['.', ','], "", 1).bytes().all(|it| it.is_ascii_digit());
    let is_same_amount = match decimals(given) {
        // Three digits after a point or comma are a group of thousands.
        None => decimals(held).is_none_or(|digits| digits > 2),
        digits => decimals(held) == digits,
    };
    words(held).concat() == words(given).concat()
        && (!is_number || (is_same_amount && is_negative(held) == is_negative(given)))
}

/// How many digits follow the last point or comma, unless the same character also separates earlier groups.
fn decimals(text: &str) -> Option<usize> {
    let (before, after) = text.split_at(text.rfind(['.', ','])?);
    let digits = after.bytes().filter(u8::is_ascii_digit).count();
    (digits > 0 && !before.contains(&after[..1])).then_some(digits)
}

fn is_negative(text: &str) -> bool {
    text.split_once(|sign: char| sign.is_ascii_digit()).is_some_and(|(before, _)| before.contains(['-', '−']))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_mask_may_dress_a_value_and_not_change_an_amount() {
        for (given, held, expected) in [
            ("5551234567", "(555) 123-4567", true),
            ("1234.50", "$1,234.50", true),
            ("1234.50", "1.234,50 €", true),
            ("1500", "1,500", true),
            ("010231", "01.02.31", true),
            ("-5", "−5", true),
            ("ab-12", "AB 12", true),
            ("", "", true),
            ("1.50", "150", false),
            ("150", "1.50", false),
            ("1.50", "15.0", false),
            ("-5", "5", false),
            ("Oslo", "Osl", false),
        ] {
            assert_eq!(super::is_masked_form(held, given), expected, "{given} as {held}");
        }
    }
}
