//! The parts that all HTML reports share: a document that may load no resources, the base style and small components.
//!
//! Markup is generated with `maud`, which escapes everything inserted into it. The content security policy forbids
//! `style` attributes, so anything whose shape depends on data, such as a bar, is drawn as SVG.

use base64::{Engine, prelude::BASE64_STANDARD};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};
use tabtrace_schema::run::Verdict;

pub use super::units::{cost, date, span};

/// Closes a document that [`Page::open`] began.
pub const END: &str = "</body></html>\n";

const BASE_STYLE: &str = include_str!("viewer/base.css");
const MARK: &str = include_str!("../../../../extension/icons/mark.svg");

pub struct Page<'a> {
    pub title: &'a str,
    /// The label next to the product's name, such as `Report`.
    pub kind: &'a str,
    /// Added to `base.css`.
    pub style: &'static str,
    /// The page's script, which may be empty.
    pub script: &'static str,
    pub main: Markup,
}

impl Page<'_> {
    pub fn render(self) -> String {
        self.open() + END
    }

    /// The document without its closing tags, so that more can be appended before [`END`].
    pub fn open(self) -> String {
        let style = [BASE_STYLE, self.style].concat().replace('\r', "");
        let script = self.script.replace('\r', "");
        let policy = format!(
            "default-src 'none'; script-src {}; style-src {}; img-src data:; media-src blob:; base-uri 'none'; \
             form-action 'none'",
            hash(&script),
            hash(&style)
        );
        let mark = format!("data:image/svg+xml;base64,{}", BASE64_STANDARD.encode(MARK));
        let document = html! {
            (DOCTYPE) (PreEscaped("<html lang=\"en\">"))
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(policy);
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="referrer" content="no-referrer";
                title { (self.title) " · Tabtrace" }
                link rel="icon" href=(mark);
                style { (PreEscaped(style)) }
            }
            (PreEscaped("<body>"))
            header.brand { img src=(mark) alt="" width="20" height="20"; b { "Tabtrace" } span { (self.kind) } }
            main { (self.main) }
            @if !script.is_empty() { script { (PreEscaped(script)) } }
        };
        text(document)
    }
}

/// Renders markup, and replaces the bidirectional control characters with which page text could reorder ours.
pub fn text(markup: Markup) -> String {
    markup.into_string().replace(|it| matches!(it, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}'), "\u{fffd}")
}

fn hash(source: &str) -> String {
    format!("'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(source)))
}

/// The classes `good`, `bad`, `warn` and `open` give an element its colour, and a `.sign` in it its shape.
pub fn tone(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Passed => "good",
        Verdict::Failed => "bad",
        Verdict::Unverified => "open",
        Verdict::Errored => "warn",
    }
}

pub fn badge(verdict: Verdict) -> Markup {
    html! { span.badge.(tone(verdict)) { span.sign {} (verdict) } }
}
