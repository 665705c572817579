//! Looks for a value among a page's lines, ignoring case and punctuation.

use tabtrace_schema::drive::PageView;

/// The words of a text, in lower case.
pub fn words_of(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// Whether the text stands by itself, as a whole line or as whole nodes of one. "Kettle" is no piece of "Kettle lid".
pub fn has_piece(view: &PageView, text: &str) -> bool {
    lines_with_piece(view, text).next().is_some()
}

/// The number of lines in which the text stands by itself.
pub fn count_pieces(view: &PageView, text: &str) -> usize {
    lines_with_piece(view, text).count()
}

fn lines_with_piece<'a>(view: &'a PageView, text: &str) -> impl Iterator<Item = &'a Vec<String>> {
    let wanted: String = letters_of(text).collect();
    let begins_with_it = move |nodes: &[String]| {
        let mut rest = wanted.chars();
        for node in nodes.iter().filter(|_| !wanted.is_empty()) {
            if !letters_of(node).all(|letter| rest.next() == Some(letter)) {
                return false;
            } else if rest.as_str().is_empty() {
                return true;
            }
        }
        false
    };
    view.lines.iter().filter(move |line| (0..line.len()).any(|start| begins_with_it(&line[start..])))
}

fn letters_of(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase)
}

/// Whether the text's words follow each other anywhere in the page's lines or messages.
pub fn has_words(view: &PageView, text: &str) -> bool {
    let wanted = words_of(text);
    let texts = view.lines.iter().map(|line| line.concat()).chain(view.messages.iter().map(|it| it.text.clone()));
    let words: Vec<_> = texts.flat_map(|text| words_of(&text)).collect();
    !wanted.is_empty() && (words.windows(wanted.len()).any(|window| window == wanted) || has_piece(view, text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_piece_is_whole_nodes_and_words_may_be_anywhere() {
        let lines = [vec!["Kettle lid"], vec!["#3 ", "Pump", "kin soup", " (draft)"], vec!["Tea"]];
        let lines = lines.map(|nodes| nodes.into_iter().map(String::from).collect()).into();
        let view = PageView { lines, ..PageView::default() };
        for (text, is_piece, are_words) in [
            ("kettle LID", true, true),
            ("Kettle", false, true),
            ("Pumpkin soup", true, true),
            ("soup", false, true),
            ("draft\nTea", false, true),
            ("Kett", false, false),
            ("--", false, false),
        ] {
            assert_eq!((has_piece(&view, text), has_words(&view, text)), (is_piece, are_words), "{text}");
        }
    }
}
