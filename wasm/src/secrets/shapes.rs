//! Telling words that a person would write from letters that a generator chose.

/// One word in one case or with a capital, with a vowel where a tongue needs one.
pub fn is_pronounceable(word: &str) -> bool {
    let is_vowel = |c: char| "aeiouy".contains(c.to_ascii_lowercase());
    let rest = || word.bytes().skip(1);
    word.starts_with(|c: char| c.is_ascii_alphabetic())
        && (rest().all(|b| b.is_ascii_lowercase()) || word.bytes().all(|b| b.is_ascii_uppercase()))
        && word.matches(is_vowel).count() * 5 >= word.len()
        && word.split(is_vowel).all(|consonants| consonants.len() <= 3)
}

/// Words run together, as in `billingAddressLine1`.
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

/// A word with at most four digits after it, or just those digits: what weak passwords and coupons are made of.
pub fn is_simple(text: &str) -> bool {
    let word = text.trim_end_matches(|c: char| c.is_ascii_digit());
    let is_word = word.chars().count() <= 16
        && word.chars().all(char::is_alphabetic)
        && (!word.chars().skip(1).any(char::is_uppercase) || !word.chars().any(char::is_lowercase));
    is_word && text.len() - word.len() <= 4
}
