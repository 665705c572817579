//! Heuristics that tell words written by people from randomly generated strings.

use crate::sensor::MIN_DISTINCTIVE_LENGTH;

/// Whether this is one word, in one case or capitalised, with enough vowels to pronounce.
pub fn is_pronounceable(word: &str) -> bool {
    let is_vowel = |c: char| "aeiouy".contains(c.to_ascii_lowercase());
    let rest = || word.bytes().skip(1);
    word.starts_with(|c: char| c.is_ascii_alphabetic())
        && (rest().all(|b| b.is_ascii_lowercase()) || word.bytes().all(|b| b.is_ascii_uppercase()))
        && word.matches(is_vowel).count() * 5 >= word.len()
        && word.split(is_vowel).all(|consonants| consonants.len() <= 3)
}

/// Whether the text is several words run together, as in `billingAddressLine1`.
pub fn is_camel_case(text: &str) -> bool {
    let is_lower = |at: usize| text.as_bytes().get(at).is_some_and(u8::is_ascii_lowercase);
    let capitals = text.match_indices(|c: char| c.is_ascii_uppercase()).map(|(at, _)| at);
    let words = capitals.chain(is_lower(0).then_some(0)).map(|start| {
        let length = (start + 1..).take_while(|&at| is_lower(at)).count() + 1;
        &text[start..start + length]
    });
    let lengths: Vec<usize> = words.filter(|word| word.len() >= 3 && is_pronounceable(word)).map(str::len).collect();
    let letters: usize = lengths.iter().sum();
    lengths.len() >= 3 && letters >= lengths.len() * 4 && letters * 6 >= text.len() * 5
}

/// Whether the text is a word followed by at most four digits, or only those digits, like a weak password or a coupon.
pub fn is_simple(text: &str) -> bool {
    let word = text.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_word = word.chars().count() <= 16
        && word.chars().all(char::is_alphabetic)
        && (!word.chars().skip(1).any(char::is_uppercase) || !word.chars().any(char::is_lowercase));
    is_word && text.len() - word.len() <= 4
}

/// Whether the text consists of words and small numbers, such as `INVALID_ADDRESS`, `order-20261230-0042` or
/// `NotFound`.
pub fn is_wordy(text: &str) -> bool {
    let is_snake_case =
        |is_letter: fn(&u8) -> bool| text.contains('_') && text.bytes().all(|b| b == b'_' || is_letter(&b));
    let are_words =
        || text.split([' ', '+', '_', '-', '.', '/', ',', ':']).all(is_wordy_part) && !is_grouped_code(text);
    text.contains(char::is_alphabetic)
        && (is_snake_case(u8::is_ascii_lowercase) || is_snake_case(u8::is_ascii_uppercase) || are_words())
}

fn is_wordy_part(part: &str) -> bool {
    let letters = part.trim_end_matches(|c: char| c.is_ascii_digit());
    let digits = part.len() - letters.len();
    // Accept catalogue numbers, such as `E11000` or `INC0012345`.
    let is_numbered =
        (3..=8).contains(&digits) && letters.len() <= 8 && letters.bytes().all(|b| b.is_ascii_uppercase());
    match letters {
        "" => digits <= 10,
        _ if !letters.is_ascii() => letters.chars().all(char::is_alphabetic),
        _ if !letters.bytes().all(|byte| byte.is_ascii_alphanumeric()) => false,
        _ if part.len() <= 5 || is_numbered || (part.starts_with("0x") && part.len() <= 10) => true,
        _ => digits <= 4 && letters.bytes().all(|byte| byte.is_ascii_alphabetic()) && are_words(letters),
    }
}

/// Whether the letters form one word, or several that each begin with a capital.
fn are_words(letters: &str) -> bool {
    let humps: Vec<&[u8]> =
        letters.as_bytes().chunk_by(|a, b| a.is_ascii_uppercase() || b.is_ascii_lowercase()).collect();
    let is_word = |word: &&[u8]| {
        let is_vowel = |byte: &u8| b"aeiouy".contains(&byte.to_ascii_lowercase());
        let letters_per_vowel = if word.len() > 13 { 3 } else { 7 };
        (word.len() <= 3 && !word.iter().any(u8::is_ascii_lowercase))
            || (word.iter().filter(|byte| is_vowel(byte)).count() * letters_per_vowel >= word.len()
                && word.split(is_vowel).all(|consonants| consonants.len() <= 4))
    };
    // An acronym may precede a whole word, as in `HTTPError`, or come at the end.
    let is_well_cased = |word: &&[u8]| {
        let capitals = word.iter().filter(|byte| byte.is_ascii_uppercase()).count();
        capitals <= 1 || word.len() - capitals >= 4 || (capitals == word.len() && (capitals <= 3 || humps.len() == 1))
    };
    humps.len() * 3 <= letters.len() && humps.iter().all(|hump| is_word(hump) && is_well_cased(hump))
}

/// Whether the text is a generated code in groups of equal length, such as `WDJB-MJHT` or `k3Fq 9xLm 27Pd Zw8c`.
pub fn is_grouped_code(text: &str) -> bool {
    let groups: Vec<&str> = text.split([' ', '-']).take(17).collect();
    let fewest = if text.contains(' ') || text.contains(char::is_lowercase) { 4 } else { 2 };
    let is_group = |group: &&str| group.len() == groups[0].len() && group.bytes().all(|b| b.is_ascii_alphanumeric());
    let is_numbered = matches!(groups[..], [word, number] if is_pronounceable(word) && number.parse::<u32>().is_ok());
    let are_words = is_numbered || (text.contains(' ') && groups.iter().all(|group| is_pronounceable(group)));
    (fewest..=16).contains(&groups.len())
        && (4..=6).contains(&groups[0].len())
        && groups.iter().all(is_group)
        && !are_words
}

/// Whether the text has at least `shortest` characters and looks machine-generated, like a key or a session id.
pub fn is_opaque(text: &str, shortest: usize) -> bool {
    let is_token = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.~=+/:".contains(&byte));
    text.len() >= shortest
        && (is_token || is_grouped_code(text))
        && (text.len() >= 16 || text.contains(char::is_alphabetic))
        && !text.contains("://")
        && !is_wordy(text)
}

/// Whether the text is unusual enough to replace everywhere without hitting a page's own words and numbers.
pub fn is_distinctive(text: &str) -> bool {
    let digits = text.bytes().filter(u8::is_ascii_digit).count();
    // Brackets, quotes and escapes indicate source code or a template.
    let is_literal = text.bytes().all(|byte| byte.is_ascii_graphic() && !b"(){}[]<>\\%\"'".contains(&byte))
        && !text.starts_with(['/', '#', '.', '$'])
        && !text.contains("://");
    let is_mixed =
        digits > 0 && text.contains(char::is_alphabetic) && text.len() >= MIN_DISTINCTIVE_LENGTH && !is_wordy(text);
    (is_literal && (is_mixed || is_opaque(text, 12) || (digits >= 10 && digits == text.len())))
        || (text.len() >= 16 && is_grouped_code(text))
}
