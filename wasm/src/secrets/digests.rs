//! Finds secrets that a page hashes before it sends them. An unsalted digest of a password is as sensitive as the
//! password.

use std::ops::Range;

use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};

use super::{KnownSecrets, SecretKind, token_shapes::runs};

/// The length of the shortest digest, MD5, in hexadecimal digits.
const MIN_DIGEST_DIGITS: usize = 32;

/// Finds the hexadecimal MD5, SHA-1, SHA-256 or SHA-512 digest of any secret field's value in `text`.
pub fn find(known: &KnownSecrets, text: &str) -> Vec<Range<usize>> {
    let values =
        || known.secrets().iter().filter(|secret| !secret.is_of(SecretKind::Listed)).flat_map(|secret| secret.values());
    if values().next().is_none() {
        return Vec::new();
    }
    let mut digests = None;
    let mut found = Vec::new();
    for run in runs(text.as_bytes(), |byte| byte.is_ascii_hexdigit()).filter(|run| run.len() >= MIN_DIGEST_DIGITS) {
        let digests: &Vec<String> = digests.get_or_insert_with(|| values().flat_map(digests_of).collect());
        // Search inside the run, since it may also include the digits of an escape such as `%22`.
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
