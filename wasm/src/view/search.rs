//! Looks for a value among a page's lines, ignoring case and punctuation.

use tabtrace_schema::drive::PageView;

/// The words of a text, in lower case.
pub fn words_of(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// Whether the text stands by itself, as a whole line or as whole nodes of one. "Kettle" is no piece of "Kettle lid".
pub fn has_piece(view: &PageView, text: &str) -> bool {
    count_pieces(view, text) > 0
}

/// The number of lines in which the text stands by itself.
pub fn count_pieces(view: &PageView, text: &str) -> usize {
    let letters =
        |text: &str| -> String { text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect() };
    let wanted = letters(text);
    let begins_with_it = |nodes: &[String]| {
        let mut rest = wanted.as_str();
        nodes
            .iter()
            .map_while(|node| rest.strip_prefix(&letters(node)).inspect(|shorter| rest = shorter))
            .any(str::is_empty)
    };
    let has_it =
        |line: &&Vec<String>| !wanted.is_empty() && (0..line.len()).any(|start| begins_with_it(&line[start..]));
    view.lines.iter().filter(has_it).count()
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
