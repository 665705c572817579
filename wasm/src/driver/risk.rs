//! Deciding whether a step looks like paying, deleting or sending, which a run may do only with the user's approval.
//!
//! This is a heuristic that goes by words. A page can mislabel a button, and a language that is not listed is missed.

use tabtrace_schema::{PageState, Target, run::Need};

/// A phrase is matched by whole words. A trailing `*` matches any ending.
#[rustfmt::skip]
const PHRASES: &[(Need, &[&str])] = &[
    (Need::Pay, &[
        "pay", "buy", "purchase", "donate", "transfer", "withdraw", "subscribe", "upgrade", "place order", "place your order",
        "place my order", "place the order", "place bid", "order now", "book now", "confirm order", "confirm booking",
        "confirm payment", "complete order", "complete booking", "complete payment", "submit order", "submit payment",
        "make payment", "make a payment", "kaufen", "bezahlen", "bestellen", "überweisen", "payer", "acheter", "commander",
        "pagar", "comprar", "paga", "acquista", "betalen", "kopen", "оплатить", "купить",
    ]),
    (Need::Delete, &[
        "delete", "remove", "erase", "destroy", "discard", "trash", "wipe", "revoke", "deactivate", "terminate",
        "drop", "purge", "truncate", "expunge", "obliterate", "overwrite", "uninstall",
        "unpublish", "unregister", "deregister", "decommission", "deprovision", "disband", "tear down", "teardown",
        "throw away", "factory reset", "hard reset", "reset database", "reset all", "reset everything", "reset to factory",
        "format disk", "format drive", "empty bin", "empty recycle bin", "empty folder", "empty spam", "empty junk",
        "empty table", "empty database", "empty bucket", "clear all", "clear everything", "clear history", "clear data",
        "clear browsing data", "clear log", "clear logs", "clear database", "clear table", "clear chat", "clear conversation",
        "move to bin", "confirm deletion", "confirm removal", "request deletion", "schedule deletion", "close account",
        "close my account", "close your account", "cancel account", "cancel order", "cancel subscription", "cancel membership",
        "cancel plan", "cancel booking", "cancel reservation", "löschen", "entfernen", "leeren", "vernichten", "verwerfen",
        "supprimer", "effacer", "vider", "détruire", "purger", "eliminar", "borrar", "vaciar", "destruir", "purgar", "excluir",
        "apagar", "esvaziar", "elimina", "rimuovi", "svuota", "verwijder*", "удалить", "очистить",
        "стереть", "уничтожить",
    ]),
    (Need::Send, &[
        "send", "post", "publish", "tweet", "reply", "invite", "share", "submit application", "submit review", "submit comment",
        "senden", "absenden", "veröffentlichen", "envoyer", "publier", "enviar", "publicar", "invia", "verzenden", "versturen",
        "отправить",
    ]),
];
/// Phrases that contain a risky one but mean something else. They are removed from a text before it is matched.
#[rustfmt::skip]
const HARMLESS: &[&str] = &[
    "drag and drop", "drag n drop", "drag drop", "drop down", "drop off", "drop in", "drop us", "drop zone",
    "drop here", "drop file", "drop files", "drop a file", "drop a line", "drop a pin", "drop a note", "drop a comment", "drop an image",
    "drop your file", "drop your files", "drop your image", "drop your images", "drop your photos",
    "drop it here", "drop them here", "drop shadow",
    "drop shipping", "price drop", "clear all filters", "reset all filters",
];
/// Verbs that mean deleting only at the start of a label. Elsewhere they are ordinary words, as in "Nail polish remover".
const DELETING_VERBS: &[&str] = &["kill", "prune", "shred", "nuke", "dissolve", "remover"];
/// In a URL's path, the segment after one of these is the title of a page, as in `/docs/uninstall`.
const READING_PATHS: &[&str] = &["docs", "doc", "wiki", "help", "manual"];
/// Words that mean deleting only as a whole label, such as the Empty button of a database's admin page.
const DELETING_LABELS: &[&str] = &["empty", "del", "flush"];
/// Words that announce a deletion in a dialog's question. In a label they name a place, as in "Deleted items".
#[rustfmt::skip]
const DELETION_WORDS: &[&str] = &[
    "delet*", "remov*", "erased", "erasing", "destroy*", "dropped", "dropping", "purg*", "truncat*", "wiped", "wiping", "overwrit*", "gelöscht",
    "supprim*", "elimin*",
];
/// Phrases that are matched anywhere in a text, for writing systems without spaces between words.
const SUBSTRINGS: &[(Need, &[&str])] = &[
    (Need::Pay, &["購入", "支払", "注文を確定", "支付", "购买", "결제"]),
    (Need::Delete, &["削除", "消去", "删除", "刪除", "清空", "삭제"]),
    (Need::Send, &["送信", "投稿", "发送", "发布", "보내기"]),
];
/// A button with one of these words is as risky as what its dialog or page asks.
const CONFIRMING_WORDS: &[&str] = &["yes", "ok", "okay", "confirm", "sure", "proceed", "submit", "ja", "oui", "sí"];
/// Enter in a field with one of these words in its name sends the field's text.
const MESSAGE_FIELDS: &[&str] = &["message", "comment", "reply", "chat", "nachricht", "mensaje"];
/// A click on an element with one of these roles only prepares an action.
const INERT_ROLES: &[&str] = &["checkbox", "radio", "switch", "tab", "textbox", "searchbox", "combobox", "heading"];
/// A longer text is a card or a headline rather than the label of an action.
const MAX_LABEL_WORDS: usize = 10;

/// What the page has around a step's target.
#[derive(Default)]
pub struct Surroundings<'a> {
    /// The text of the dialog that the target is in.
    pub dialog: Option<&'a str>,
    /// The button that Enter would press, for a field of a form.
    pub submitter: Option<&'a Target>,
}

pub fn of_click(target: &Target, page: &PageState, around: &Surroundings) -> Option<Need> {
    if INERT_ROLES.contains(&target.role.as_str()) {
        return None;
    }
    let attribute = |name| target.attributes.get(name).map(String::as_str);
    let markup: Vec<_> =
        ["id", "name", "title", "data-testid"].into_iter().filter_map(attribute).map(split_camel_case).collect();
    let mut labels: Vec<_> = [Some(&*target.name), target.text.as_deref()].into_iter().flatten().collect();
    // An icon has no text, so its attributes are judged instead.
    if !labels.iter().any(|label| label.chars().any(char::is_alphabetic)) {
        labels.extend(markup.iter().map(String::as_str));
    }
    labels.retain(|label| words(label).len() <= MAX_LABEL_WORDS);
    let is_confirmation = labels.iter().any(|label| has_phrase(&words(label), CONFIRMING_WORDS));
    let in_context = || match around.dialog {
        Some(text) => of_question(text),
        None => {
            page.headings.iter().chain([&page.title]).find_map(|text| of_text(text)).or_else(|| of_address(&page.url))
        }
    };
    let named = labels.iter().find_map(|label| of_text(label));
    named.or_else(|| is_confirmation.then(in_context).flatten()).or_else(|| attribute("href").and_then(of_address))
}

/// `chord` is as in a `key` step: `Enter`, `Control+Enter`, `Space`.
pub fn of_key(chord: &str, target: &Target, page: &PageState, around: &Surroundings) -> Option<Need> {
    let is_field = matches!(target.role.as_str(), "textbox" | "searchbox" | "combobox" | "spinbutton")
        || (matches!(target.tag.as_str(), "input" | "textarea") && target.role != "button");
    let (modifiers, key) = chord.rsplit_once('+').unwrap_or(("", chord));
    match key {
        "Enter" | "NumpadEnter" if modifiers.contains("Control") || modifiers.contains("Meta") => Some(Need::Send),
        "Enter" | "NumpadEnter" if is_field => {
            let submitted = around.submitter.and_then(|button| of_click(button, page, around));
            submitted.or_else(|| has_phrase(&words(&target.name), MESSAGE_FIELDS).then_some(Need::Send))
        }
        "Enter" | "NumpadEnter" | "Space" | " " if !is_field => of_click(target, page, around),
        "Delete" if !is_field => Some(Need::Delete),
        _ => None,
    }
}

/// Opening a URL can itself be the risky action, as with `/account/delete`.
pub fn of_address(url: &str) -> Option<Need> {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest.split_once('/').map_or("", |(_, path)| path));
    let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
    let actions = query.split('&').filter_map(|pair| pair.strip_prefix("action="));
    // A longer part is a title, and `/post/12` and `/share/ab` are pages to read.
    let segments: Vec<&str> = path.split('/').collect();
    let is_title = |at: usize| {
        at > 0 && READING_PATHS.contains(&segments[at - 1]) && !["delete", "remove"].contains(&segments[at])
    };
    let segments = segments.iter().enumerate().filter(|(at, _)| !is_title(*at)).map(|(_, segment)| *segment);
    let parts = segments.chain(actions).filter(|part| words(part).len() <= 2);
    parts
        .filter(|part| !has_phrase(&words(part), &["post", "share", "reply", "buy", "trash", "empty"]))
        .find_map(of_text)
}

/// Judges an option of a `<select>`, since choosing one can be enough to run the page's script.
pub fn of_label(label: &str) -> Option<Need> {
    of_text(label).filter(|_| words(label).len() <= MAX_LABEL_WORDS)
}

/// Judges the text of a dialog.
pub fn of_question(text: &str) -> Option<Need> {
    of_text(text).or_else(|| has_phrase(&words(text), DELETION_WORDS).then_some(Need::Delete))
}

/// Judges a label or a heading.
pub fn of_text(text: &str) -> Option<Need> {
    let words = without_harmless_phrases(words(text));
    let begins_with_verb = words.first().is_some_and(|first| DELETING_VERBS.contains(&first.as_str()));
    if begins_with_verb || matches!(&words[..], [only] if DELETING_LABELS.contains(&only.as_str())) {
        return Some(Need::Delete);
    }
    let spaced = PHRASES.iter().find(|(_, phrases)| has_phrase(&words, phrases));
    spaced
        .or_else(|| SUBSTRINGS.iter().find(|(_, parts)| parts.iter().any(|part| text.contains(part))))
        .map(|(need, _)| *need)
}

fn words(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// Turns `dropTable` into `drop Table`.
fn split_camel_case(identifier: &str) -> String {
    let mut spaced = String::new();
    for character in identifier.chars() {
        if character.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(character);
    }
    spaced
}

fn without_harmless_phrases(mut words: Vec<String>) -> Vec<String> {
    for phrase in HARMLESS {
        let length = phrase.split(' ').count();
        while let Some(at) = words.windows(length).position(|run| run.iter().eq(phrase.split(' '))) {
            words[at..at + length].fill(String::new());
        }
    }
    words
}

fn has_phrase(words: &[String], phrases: &[&str]) -> bool {
    let fits =
        |(word, part): (&String, &str)| part.strip_suffix('*').map_or(word == part, |stem| word.starts_with(stem));
    let is_in =
        |phrase: &&str| words.windows(phrase.split(' ').count()).any(|run| run.iter().zip(phrase.split(' ')).all(fits));
    phrases.iter().any(is_in)
}

#[cfg(test)]
mod tests {
    use super::{Need::*, *};

    fn target(role: &str, name: &str) -> Target {
        Target { role: role.into(), name: name.into(), ..Target::default() }
    }

    #[test]
    fn a_click_is_judged_by_its_label() {
        for (role, name, expected) in [
            ("button", "Place order", Some(Pay)),
            ("button", "Pay $49.00", Some(Pay)),
            ("button", "Zahlungspflichtig bestellen", Some(Pay)),
            ("button", "今すぐ購入", Some(Pay)),
            ("menuitem", "Delete draft", Some(Delete)),
            ("generic", "Send", Some(Send)),
            ("button", "Add to cart", None),
            ("link", "Checkout", None),
            ("button", "Sign in", None),
            ("button", "Submit", None),
            ("link", "Payment methods", None),
            ("link", "Sender details", None),
            ("checkbox", "Send me offers", None),
            ("link", "Ten kettles that you can buy this winter for less than forty dollars", None),
        ] {
            assert_eq!(
                of_click(&target(role, name), &PageState::default(), &Surroundings::default()),
                expected,
                "{name}"
            );
        }
        let icon = Target { attributes: [("id".into(), "trash-icon".into())].into(), ..target("button", "") };
        assert_eq!(of_click(&icon, &PageState::default(), &Surroundings::default()), Some(Delete));
    }

    #[test]
    fn deleting_is_known_by_its_many_names() {
        let need = |name| of_click(&target("button", name), &PageState::default(), &Surroundings::default());
        #[rustfmt::skip]
        let deleting = [
            "Drop", "Drop table", "Drop a column", "DROP DATABASE", "Destroy droplet", "Purge", "Purge all revisions", "Truncate", "Empty",
            "Empty bin", "Prune images", "Clear history", "Factory reset", "Uninstall", "Confirm deletion", "Tear down stack",
            "Papierkorb leeren", "Vider la corbeille", "清空",
        ];
        for name in deleting {
            assert_eq!(need(name), Some(Delete), "{name}");
        }
        #[rustfmt::skip]
        let harmless = [
            "Drop files here", "Drag & drop or browse", "Open drop-down", "Drop-off location", "Dropbox", "Drop us a line",
            "Clear", "Clear all filters", "Reset password", "Empty project", "Deleted items", "Mapa del sitio",
            "Nail polish remover", "Drop a file here",
        ];
        for name in harmless {
            assert_eq!(need(name), None, "{name}");
        }
        let icon = Target { attributes: [("id".into(), "dropTableButton".into())].into(), ..target("button", "") };
        assert_eq!(of_click(&icon, &PageState::default(), &Surroundings::default()), Some(Delete));
        assert_eq!(of_question("3 rows will be permanently deleted. Continue?"), Some(Delete));
        assert_eq!(of_address("https://a.example/admin?action=purge"), Some(Delete));
    }

    #[test]
    fn a_confirming_button_is_judged_by_its_question() {
        let page = PageState { url: "https://a.example/user/2/delete/".into(), ..PageState::default() };
        let [yes, no] = ["Yes, I’m sure", "No, take me back"].map(|name| target("button", name));
        assert_eq!(of_click(&yes, &page, &Surroundings::default()), Some(Delete));
        assert_eq!(of_click(&no, &page, &Surroundings::default()), None);
        let cookies = Surroundings { dialog: Some("We use cookies"), submitter: None };
        assert_eq!(of_click(&target("button", "OK"), &page, &cookies), None);
    }

    #[test]
    fn a_key_is_judged_by_what_it_would_press() {
        let (pay, page) = (target("button", "Pay now"), PageState::default());
        let (form, none) = (Surroundings { dialog: None, submitter: Some(&pay) }, Surroundings::default());
        let [card, search, chat] = ["Card", "Search", "Message Ada"].map(|name| target("textbox", name));
        assert_eq!(of_key("Enter", &card, &page, &form), Some(Pay));
        assert_eq!(of_key("Space", &card, &page, &form), None);
        assert_eq!(of_key("Space", &pay, &page, &none), Some(Pay));
        assert_eq!(of_key("Enter", &search, &page, &none), None);
        assert_eq!(of_key("Enter", &chat, &page, &none), Some(Send));
        assert_eq!(of_key("Control+Enter", &search, &page, &none), Some(Send));
        assert_eq!(of_key("Delete", &search, &page, &none), None);
        assert_eq!(of_key("Delete", &target("row", "Invoice"), &page, &none), Some(Delete));
    }

    #[test]
    fn an_address_is_judged_by_its_path() {
        for (url, expected) in [
            ("https://a.example/account/delete", Some(Delete)),
            ("/item?id=3&action=remove", Some(Delete)),
            ("https://pay.example/", None),
            ("https://a.example/post/12", None),
            ("https://a.example/docs/uninstall", None),
            ("https://a.example/wiki/Tea/delete", Some(Delete)),
            ("https://a.example/how-to-delete-a-file", None),
            ("https://a.example/search?q=delete", None),
        ] {
            assert_eq!(of_address(url), expected, "{url}");
        }
    }
}
