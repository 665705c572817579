//! Reads what a pager's texts, classes and addresses say.

use crate::table::{has_any, words_in};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Direction {
    First,
    Previous,
    Next,
    Last,
}

#[rustfmt::skip]
const DIRECTION_WORDS: &[(Direction, &[&str])] = &[
    (Direction::Next, &[
        "next", "older", "weiter", "nächste", "vorwärts", "suivant", "suivante", "siguiente", "próxima", "próximo", "seguinte",
        "successivo", "successiva", "avanti", "volgende", "następna", "nästa", "neste", "næste", "seuraava", "další", "sonraki",
        "далее", "следующая", "вперёд", "вперед", "次", "次へ", "次のページ", "下一页", "下一頁", "다음",
    ]),
    (Direction::Previous, &[
        "previous", "prev", "newer", "zurück", "vorherige", "précédent", "précédente", "anterior", "precedente", "indietro",
        "vorige", "poprzednia", "föregående", "forrige", "edellinen", "předchozí", "önceki", "назад", "предыдущая", "前", "前へ",
        "前のページ", "上一页", "上一頁", "이전",
    ]),
    (Direction::First, &["first", "begin", "newest", "erste", "première", "primera", "primeira", "prima", "eerste", "первая", "最初", "首页", "처음"]),
    (Direction::Last, &["last", "end", "oldest", "letzte", "dernière", "última", "ultima", "laatste", "последняя", "最後", "末页", "尾页"]),
];
const PAGE_WORDS: &[&str] = &["page", "seite", "página", "pagina", "strona", "sida", "side", "страница", "페이지"];
/// A label may have these words besides its direction.
const FILLER_WORDS: &[&str] =
    &["go", "goto", "to", "the", "show", "zur", "la", "results", "rows", "items", "entries", "records", "posts"];
const NOT_PAGES: &[&str] = &["day", "week", "month", "quarter", "year", "step", "chapter", "post", "article", "pages"];
const MORE_VERBS: &[&str] = &["load", "show", "view", "see", "display", "fetch"];
#[rustfmt::skip]
const MORE_LABELS: &[&str] = &[
    "more", "more results", "mehr laden", "mehr anzeigen", "weitere laden", "weitere anzeigen", "charger plus", "voir plus",
    "afficher plus", "cargar más", "ver más", "mostrar más", "carregar mais", "ver mais", "mostrar mais", "carica altri",
    "mostra altri", "meer laden", "toon meer", "показать ещё", "показать еще", "загрузить ещё", "もっと見る", "さらに表示", "加载更多",
    "查看更多", "더 보기", "더보기",
];
/// What "Show more …" reveals when that is not rows.
const NOT_ROWS: &[&str] = &["options", "actions", "filters", "details", "info", "information", "settings", "columns"];
#[rustfmt::skip]
const PAGE_PARAMETERS: &[&str] = &[
    "p", "pg", "paged", "offset", "start", "skip", "from", "pos", "cursor", "after", "before", "first", "seite", "pagina",
];

/// What a control's label says.
#[derive(Debug, PartialEq)]
pub(super) enum Meaning {
    Direction {
        direction: Direction,
        names_page: bool,
    },
    /// A direction with words for what lies there, as in "Older messages".
    Qualified(Direction),
    /// It leads to something else than a page, as "Next month" does.
    Other,
    Unknown,
}

fn is_filler(word: &str) -> bool {
    PAGE_WORDS.contains(&word) || FILLER_WORDS.contains(&word) || word.parse::<u32>().is_ok()
}

/// Whether the label says no more than a page's number or direction, as "3", "›" and "Go to the next page" do.
pub fn is_page_label(label: &str) -> bool {
    words_in(label).iter().all(|word| is_filler(word)) || matches!(meaning_of(label), Meaning::Direction { .. })
}

pub(super) fn meaning_of(label: &str) -> Meaning {
    let mut words = words_in(label);
    let names_page = has_any(&words, PAGE_WORDS) || words.iter().any(|word| word.contains(['页', '頁', 'ジ']));
    words.retain(|word| !is_filler(word));
    words.dedup();
    match DIRECTION_WORDS.iter().find(|(_, known)| has_any(&words, known)) {
        Some((direction, _)) if words.len() == 1 => Meaning::Direction { direction: *direction, names_page },
        Some(_) if words.len() > 3 || has_any(&words, NOT_PAGES) => Meaning::Other,
        Some((direction, _)) => Meaning::Qualified(*direction),
        None if words.len() > 3 || has_any(&words, &["save", "submit", "continue", "finish", "confirm"]) => {
            Meaning::Other
        }
        None => Meaning::Unknown,
    }
}

pub(super) fn names_page(label: &str) -> bool {
    has_any(&words_in(label), PAGE_WORDS)
}

/// The direction of an arrow, and whether it is a double one. A double arrow leads to an end of the list if the pager has
/// a single one too.
pub(super) fn arrow_in(text: &str) -> Option<(Direction, bool)> {
    let arrows: String = text.chars().filter(|c| !c.is_alphanumeric() && !c.is_whitespace()).collect();
    Some(match arrows.as_str() {
        ">" | "›" | "→" | "❯" | "⟩" | "▶" | "▸" | "►" | "⟶" => (Direction::Next, false),
        "<" | "‹" | "←" | "❮" | "⟨" | "◀" | "◂" | "◄" | "⟵" => (Direction::Previous, false),
        ">>" | "»" | "››" => (Direction::Next, true),
        "<<" | "«" | "‹‹" => (Direction::Previous, true),
        ">|" | "⇥" | "⏭" => (Direction::Last, false),
        "|<" | "⇤" | "⏮" => (Direction::First, false),
        _ => return None,
    })
}

/// The direction in the words of a control's classes or of its icon's name, as [`arrow_in`] gives it.
pub(super) fn direction_in_names(words: &[String]) -> Option<(Direction, bool)> {
    let is_arrow =
        has_any(words, &["chevron", "chevrons", "angle", "angles", "arrow", "caret", "navigate", "icon", "anticon"]);
    let is_double = has_any(words, &["double", "chevrons", "angles"]);
    Some(match () {
        () if has_any(words, &["jump", "ellipsis"]) => return None,
        () if has_any(words, &["next"]) => (Direction::Next, is_double),
        () if has_any(words, &["prev", "previous"]) => (Direction::Previous, is_double),
        () if has_any(words, &["first"]) => (Direction::First, false),
        () if has_any(words, &["last"]) => (Direction::Last, false),
        () if is_arrow && has_any(words, &["right", "forward"]) => (Direction::Next, is_double),
        () if is_arrow && has_any(words, &["left", "back", "before"]) => (Direction::Previous, is_double),
        () => return None,
    })
}

/// Whether the label asks for more rows, as "Load more" does. A bare "More" counts too.
pub fn is_more_label(label: &str) -> bool {
    let mut words = if label.len() <= 60 { words_in(label) } else { Vec::new() };
    words.retain(|word| word.parse::<u32>().is_err());
    let asks_for_more = match &words[..] {
        [verb, more, rest @ ..] if MORE_VERBS.contains(&verb.as_str()) => {
            (more == "more" || (verb == "load" && (more == "older" || more == "next")))
                && rest.len() <= 2
                && !has_any(rest, NOT_ROWS)
        }
        _ => false,
    };
    asks_for_more || MORE_LABELS.contains(&words.join(" ").as_str())
}

pub(in crate::table) fn is_pager_label(label: &str) -> bool {
    label.len() <= 30
        && (!label.contains(char::is_alphabetic) && label.len() <= 4
            || matches!(meaning_of(label), Meaning::Direction { .. }))
}

/// Whether the address names a page of a list, as `?page=2` and `/page/2` do.
pub(super) fn is_page_address(href: &str) -> bool {
    let names_page = |name: &str| {
        let words = words_in(name);
        let is_size = has_any(&words, &["per", "size"]);
        PAGE_PARAMETERS.contains(&name.to_lowercase().as_str())
            || (has_any(&words, &["page", "offset", "cursor"]) && !is_size)
    };
    let (path, query) = href.split_once('?').unwrap_or((href, ""));
    let segments: Vec<_> = words_in(path);
    query.split(['&', ';']).filter_map(|pair| pair.split_once('=')).any(|(name, _)| names_page(name))
        || segments.windows(2).any(|pair| pair[0] == "page" && pair[1].parse::<u32>().is_ok())
}

/// The rows that a page says it shows, as in "26–50 of 130".
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::table) struct RowRange {
    pub from: usize,
    pub to: usize,
    pub total: Option<usize>,
}

/// Splits a text into numbers, words and signs. `1,250` is one number.
fn tokens(text: &str) -> Vec<String> {
    let characters: Vec<_> = text.to_lowercase().chars().collect();
    let mut tokens: Vec<String> = Vec::new();
    let mut is_open = false;
    for (at, &character) in characters.iter().enumerate() {
        let digits_after = characters[at + 1..].iter().take_while(|c| c.is_ascii_digit()).count();
        let last = tokens.last_mut().filter(|_| is_open);
        let is_in_number = last.as_ref().is_some_and(|last| last.ends_with(|c: char| c.is_ascii_digit()));
        match last {
            Some(_)
                if is_in_number
                    && matches!(character, ',' | '.' | '\'' | '’' | '\u{a0}' | '\u{202f}')
                    && digits_after == 3 =>
            {
                continue;
            }
            Some(last) if character.is_alphanumeric() && is_in_number == character.is_ascii_digit() => {
                last.push(character)
            }
            _ if character.is_whitespace() => {}
            _ => tokens.push(character.into()),
        }
        is_open = character.is_alphanumeric();
    }
    tokens
}

const OF_WORDS: &[&str] = &["of", "/", "von", "de", "sur", "di", "van", "av", "z", "из"];

/// The number at the start of `tokens`, unless it is below `least` or is only the start of one, as in "1 250", "2.5k"
/// and "100+".
fn total_in(tokens: &[String], least: usize) -> Option<usize> {
    let is_digits = |token: &str| token.bytes().all(|byte| byte.is_ascii_digit());
    let goes_on = match tokens.iter().skip(1).take(2).map(String::as_str).collect::<Vec<_>>()[..] {
        ["+" | "k" | "m", ..] => true,
        ["." | ",", rest] => is_digits(rest),
        [group, ..] => group.len() == 3 && is_digits(group),
        [] => false,
    };
    tokens.first()?.parse().ok().filter(|total| *total >= least && !goes_on)
}

pub(super) fn row_range_in(text: &str) -> Option<RowRange> {
    let tokens = tokens(text);
    tokens.windows(5).enumerate().find_map(|(at, run)| {
        let is_range =
            ["-", "–", "—", "to", "bis", "à", "a"].contains(&run[1].as_str()) && OF_WORDS.contains(&run[3].as_str());
        let (from, to) = (run[0].parse().ok()?, run[2].parse().ok()?);
        (is_range && from <= to).then(|| RowRange { from, to, total: total_in(&tokens[at + 4..], to) })
    })
}

/// The two numbers of "Page 2 of 5".
pub(super) fn page_of_pages_in(text: &str) -> Option<(usize, Option<usize>)> {
    let tokens = tokens(text);
    tokens.windows(4).enumerate().find_map(|(at, run)| {
        let fits = PAGE_WORDS.contains(&run[0].as_str()) && OF_WORDS.contains(&run[2].as_str());
        let page = run[1].parse().ok().filter(|_| fits)?;
        Some((page, total_in(&tokens[at + 3..], page)))
    })
}

/// Whether the text counts the steps of a wizard, as "Step 2 of 3" does.
pub(super) fn counts_steps(text: &str) -> bool {
    let is_step = |word: &str| ["step", "schritt", "étape", "paso", "question"].contains(&word);
    tokens(text).windows(2).any(|pair| is_step(&pair[0]) && pair[1].parse::<u32>().is_ok())
}
