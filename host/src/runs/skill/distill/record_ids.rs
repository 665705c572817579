//! Removes the recorded record's id from the targets on that record's pages, where another run has another id.

use tabtrace_schema::Target;

use crate::runs::outcome::{ParamValue, decoded};

const DELIMITERS: [char; 5] = ['/', '?', '&', '=', '#'];

/// The parts of a page's URL that depend on the values: each that is a value, or that has a digit and is not in `start`.
pub fn in_page<'a>(url: &'a str, start: &str, values: &[ParamValue]) -> Vec<&'a str> {
    let parts = url.splitn(4, '/').nth(3).unwrap_or_default().split(DELIMITERS);
    let is_id = |part: &&str| {
        values.iter().any(|value| value.text == decoded(part))
            || (part.contains(|c: char| c.is_ascii_digit()) && !start.split(DELIMITERS).any(|known| known == *part))
    };
    parts.filter(|part| !part.is_empty()).filter(is_id).collect()
}

/// Drops each address that has one of the ids. The selector keeps the rest of the address.
pub fn remove(target: &mut Target, ids: &[&str]) {
    for name in ["href", "action", "src"] {
        let Some(address) = target.attributes.get(name).cloned() else { continue };
        let pieces: Vec<_> = address.split_inclusive(DELIMITERS).collect();
        let is_id = |piece: &&str| ids.contains(&piece.trim_end_matches(DELIMITERS));
        let (Some(first), Some(last)) = (pieces.iter().position(is_id), pieces.iter().rposition(is_id)) else {
            continue;
        };
        let tail =
            pieces[last][pieces[last].trim_end_matches(DELIMITERS).len()..].to_owned() + &pieces[last + 1..].concat();
        let parts = [("^", pieces[..first].concat()), ("$", tail)].into_iter().filter(|(_, part)| !part.is_empty());
        let general: String = parts.map(|(sign, part)| format!("[{name}{sign}=\"{part}\"]")).collect();
        target.selector = target.selector.replace(&format!("[{name}=\"{address}\"]"), &general);
        target.attributes.remove(name);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_loses_the_id_of_the_page_and_keeps_the_rest() {
        let values = [ParamValue { name: "file".into(), text: "a b.txt".into() }];
        let ids = in_page("https://v1.test/v2/notes/17/a%20b.txt?tab=all", "https://v1.test/v2/notes", &values);
        assert_eq!(ids, ["17", "a%20b.txt"]);
        for (href, selector, is_kept) in [
            ("/v2/notes/17/edit", r#"a[href^="/v2/notes/"][href$="/edit"]"#, false),
            ("/raw?file=a%20b.txt", r#"a[href^="/raw?file="]"#, false),
            ("/v2/notes/170", r#"a[href="/v2/notes/170"]"#, true),
        ] {
            let attributes = [("href".into(), href.into())].into();
            let mut target = Target { selector: format!("a[href=\"{href}\"]"), attributes, ..Target::default() };
            remove(&mut target, &ids);
            assert_eq!((&*target.selector, target.attributes.contains_key("href")), (selector, is_kept));
        }
    }
}
