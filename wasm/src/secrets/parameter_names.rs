//! Decides whether a parameter, a header or a JSON key holds a credential. [`Sensitivity::of`] classifies the name, and
//! [`Sensitivity::is_secret_value`] then checks the value.

use super::{
    SecretKind, field_labels,
    field_names::{has_word, is_bare_card_name, secret_kind, words},
    token_shapes::digits_of,
    word_shapes::{is_opaque, is_wordy},
};

/// What a name implies about its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sensitivity {
    Ordinary,
    /// Any value is secret.
    Secret,
    /// Such as `auth` or `sig`. The value is secret unless it names a method or is a small number.
    Auth,
    /// Such as `sid` or `session`. The value is secret unless it is words or a small number.
    Session,
    /// Such as `key` or `state`. The value is secret if it is opaque and at least this long.
    Ambiguous(usize),
    /// A bare `code`, which is as often an error or coupon code as a sign-in code.
    Code,
    /// Such as `sms_code` or `device_code`. The value is secret unless it is words.
    SignInCode,
    /// Such as `card` or `cc`. The value is secret if it is a long number or an object.
    Card,
}

/// A name that contains one of these words is a secret's name.
#[rustfmt::skip]
const SECRET_WORDS: &[&str] = &["authorization", "bearer", "jwt", "hmac", "assertion", "verifier", "mnemonic"];
/// A name that ends in one of these, ignoring case and separators, is a secret's name.
#[rustfmt::skip]
const SECRET_ENDINGS: &[&str] = &["token", "secret", "sessionkey", "samlresponse", "subscriptionkey", "sesskey", "formkey", "formhash"];
const ANTI_FORGERY: &[&str] = &["csrf", "xsrf", "forgery"];
/// French words that end in "nonce".
const NOT_NONCES: &[&str] = &["enonce", "denonce", "renonce", "prononce"];
const AUTH_WORDS: &[&str] = &["auth", "authentication", "credential", "credentials", "cookie", "cookies", "sig"];
const SESSION_ENDINGS: &[&str] = &["session", "sessionid", "sessid", "signature"];
#[rustfmt::skip]
const AUTH_METHODS: &[&str] = &[
    "basic", "bearer", "digest", "oauth", "oauth2", "oidc", "saml", "sso", "ldap", "local", "password", "token", "none",
    "include", "omit", "same-origin", "yes", "no", "on", "off", "all", "required", "optional", "accepted", "login",
];

/// A name that ends in one of these words, or in one of [`field_labels::METADATA_WORDS`], describes a secret and does not hold it.
#[rustfmt::skip]
const SETTINGS: &[&str] = &[
    "id", "ids", "reset", "method", "mode", "provider", "strength", "required", "enabled", "changed", "updated", "at",
    "in", "expires", "ttl", "status", "error", "errors", "format", "uri", "usage", "version", "algorithm", "weak",
    "attempts", "placeholder", "prompt", "message", "link", "path", "file", "param",
];
const BOOLEAN_PREFIXES: &[&str] = &["has", "is", "show", "hide", "use", "require", "enable", "forgot"];
/// Before "token", these words make it a pagination cursor, a design token or a unit of text.
#[rustfmt::skip]
const OTHER_TOKENS: &[&str] = &[
    "page", "next", "prev", "previous", "pagination", "continuation", "cursor", "max", "min", "num", "per", "total",
    "design", "color", "stop", "eos", "bos", "pad",
];
const OTHER_PASSES: &[&str] =
    &["boarding", "day", "season", "first", "second", "single", "multi", "render", "by", "low", "high"];
/// Before "key", these words make it a credential.
#[rustfmt::skip]
const SECRET_KEYS: &[&str] = &[
    "app", "application", "auth", "client", "account", "admin", "consumer", "crypto", "decryption", "encryption", "license",
    "licence", "master", "recovery", "service", "shared", "sign", "signing", "ssh", "stream", "webhook", "write",
];
/// Before "key", these words make it an ordinary value.
#[rustfmt::skip]
const OTHER_KEYS: &[&str] = &[
    "sort", "project", "issue", "cache", "public", "publishable", "idempotency", "partition", "primary", "foreign", "meta",
    "row", "object", "file", "site", "field", "group", "column", "record", "item", "translation", "websocket",
];

/// Next to "code", these words mean that the code grants access.
#[rustfmt::skip]
pub const SECRET_CODES: &[&str] = &[
    "sms", "text", "texted", "email", "emailed", "mail", "sent", "received", "phone", "mobile", "app", "device", "user",
    "authorization", "authorisation", "auth", "oauth", "oob", "login", "signin", "sign", "verify", "validation", "confirm",
    "challenge", "approval", "temporary", "temp", "time", "digit", "digits", "factor", "step", "secure", "private",
    "personal", "magic", "invite", "invitation", "registration", "enrollment", "enrolment", "setup", "join", "link",
    "gift", "card", "redeem", "redemption", "claim", "door", "gate", "entry", "alarm", "safe", "lock", "lockbox", "keypad",
    "emergency", "rescue", "scratch", "master", "admin", "pass", "key", "tan", "transfer", "puk",
];
/// Before "code", these words do not say what kind of code it is.
#[rustfmt::skip]
pub const NEUTRAL_WORDS: &[&str] = &[
    "a", "the", "your", "my", "this", "that", "new", "enter", "type", "paste", "insert", "input", "confirm", "repeat",
    "data", "form", "params", "amp", "le", "votre", "de", "der", "den", "ihr", "ihren", "uw", "je",
];

impl Sensitivity {
    pub fn of(name: &str) -> Self {
        let mut words = words(name);
        let kind = secret_kind(name);
        while words.len() > 1 && words.last().is_some_and(|word| word.starts_with(char::is_numeric)) {
            words.pop();
        }
        let Some((last, before)) = words.split_last().map(|(last, before)| (last.as_str(), before)) else {
            return Self::Ordinary;
        };
        let joined = words.concat();
        let ends_with = |endings: &[&str]| endings.iter().any(|ending| joined.ends_with(ending));
        let follows = |qualifiers: &[&str]| has_word(&before[before.len().saturating_sub(1)..], qualifiers);
        let is_secret = kind.is_some()
            || words.iter().any(|word| ANTI_FORGERY.iter().any(|part| word.contains(part)))
            || has_word(&words, SECRET_WORDS)
            || ends_with(SECRET_ENDINGS);
        let is_metadata = field_labels::METADATA_WORDS.contains(&last)
            || SETTINGS.contains(&last)
            || has_word(&words[..1], BOOLEAN_PREFIXES);
        match last {
            "token" if follows(OTHER_TOKENS) => Self::Ordinary,
            _ if kind == Some(SecretKind::Card) && is_bare_card_name(name) => Self::Card,
            // Check every word, since a nonce is often named after its action, which may end in any word.
            _ if words.iter().any(|word| is_nonce(word)) => Self::Secret,
            _ if ends_with(SESSION_ENDINGS) => Self::Session,
            "id" | "ids" if !follows(&["secret"]) => Self::Ordinary,
            _ if is_secret && is_metadata => Self::Ambiguous(8),
            _ if is_secret => Self::Secret,
            "sid" => Self::Session,
            _ if AUTH_WORDS.contains(&last) => Self::Auth,
            "pass" if !follows(OTHER_PASSES) => Self::Secret,
            "code" if follows(SECRET_CODES) => Self::SignInCode,
            "code" if before.is_empty() || follows(NEUTRAL_WORDS) => Self::Code,
            "key" if follows(OTHER_KEYS) => Self::Ordinary,
            "key" if follows(SECRET_KEYS) => Self::Session,
            "key" => Self::Ambiguous(12),
            "state" if before.is_empty() || follows(&["oauth", "relay", "amp"]) => Self::Ambiguous(12),
            "ticket" | "hash" if before.is_empty() => Self::Ambiguous(16),
            "security" => Self::Ambiguous(8),
            // Frameworks keep their own security tokens in fields such as `_inline_edit`.
            _ if name.starts_with('_') && !before.is_empty() && !is_metadata => Self::Ambiguous(10),
            _ if has_word(&words, AUTH_WORDS) || has_word(&words, &["sid", "signature"]) => Self::Ambiguous(16),
            _ => Self::Ordinary,
        }
    }

    /// Whether `value` is a credential under a name of this sensitivity.
    pub fn is_secret_value(self, value: &str) -> bool {
        let is_number = value.bytes().all(|byte| byte.is_ascii_digit());
        let is_small_number = is_number && value.len() <= 5;
        let digits = || digits_of(value).filter(|_| !value.starts_with('-')).map_or(0, |digits| digits.len());
        let is_only_words = || is_wordy(value) && !value.contains(|c: char| c.is_numeric() || c == ':');
        match self {
            Self::Ordinary => false,
            Self::Secret => true,
            Self::Auth => !is_small_number && !AUTH_METHODS.iter().any(|method| value.eq_ignore_ascii_case(method)),
            Self::Session => !is_small_number && !is_only_words(),
            Self::Ambiguous(shortest) => is_opaque(value, shortest),
            Self::Code => digits() >= 6 || is_opaque(value, 6),
            Self::SignInCode => value.len() >= 4 && !is_only_words(),
            Self::Card => digits() >= 6 || value.starts_with('{'),
        }
    }
}

fn is_nonce(word: &str) -> bool {
    let singular = word.strip_suffix('s').unwrap_or(word);
    singular.ends_with("nonce") && !singular.ends_with("annonce") && !NOT_NONCES.contains(&singular)
}

/// Whether a header name that ends in "key" names something other than a credential.
pub fn is_ordinary_key(words: &[String]) -> bool {
    words.len() >= 2 && OTHER_KEYS.contains(&words[words.len() - 2].as_str())
}
