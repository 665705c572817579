//! Secrets that a page hashes before it sends them. An unsalted digest of a password is as good as the password.

use std::ops::Range;

use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};

use super::{Kind, Known, tokens::runs};

/// The hexadecimal digits of an MD5 digest.
const SHORTEST: usize = 32;

/// Where `text` holds the MD5, SHA-1, SHA-256 or SHA-512 of a secret field's value, in hexadecimal.
pub fn find(known: &Known, text: &str) -> Vec<Range<usize>> {
    let values =
        || known.secrets().iter().filter(|secret| !secret.is_of(Kind::Listed)).flat_map(|secret| secret.values());
    if values().next().is_none() {
        return Vec::new();
    }
    let mut digests = None;
    let mut found = Vec::new();
    for run in runs(text.as_bytes(), |byte| byte.is_ascii_hexdigit()).filter(|run| run.len() >= SHORTEST) {
        let digests: &Vec<String> = digests.get_or_insert_with(|| values().flat_map(digests_of).collect());
        // The digits of an escape such as `%22` may be part of the run.
        let digits = text[run.clone()].to_ascii_lowercase();
        let places = digests.iter().flat_map(|digest| digits.match_indices(digest));
        found.extend(places.map(|(at, digest)| run.start + at..run.start + at + digest.len()));
    }
    found
}

fn digests_of(value: &str) -> [String; 4] {
    [
        format!("{:x}", Md5::digest(value)),
        format!("{:x}", Sha1::digest(value)),
        format!("{:x}", Sha256::digest(value)),
        format!("{:x}", Sha512::digest(value)),
    ]
}
