//! Replacing placeholders such as `{{PIN}}` with a run's secrets, just before the text is typed.

use tabtrace_schema::{Error, ErrorCode, Result, drive::Secret};

/// Returns the text to type into a frame of `origin`, or `None` if `text` has no placeholder. Fails if one of the
/// secrets belongs to another origin.
pub fn fill(secrets: &[Secret], text: &str, origin: &str) -> Result<Option<String>> {
    let (mut filled, mut rest) = (String::new(), text);
    // The text is read in one pass, so a secret that itself looks like a placeholder is not replaced again.
    let first = |rest: &str| {
        secrets.iter().filter_map(|secret| Some((rest.find(&secret.placeholder())?, secret))).min_by_key(|(at, _)| *at)
    };
    while let Some((at, secret)) = first(rest) {
        if secret.origin.as_deref() != Some(origin) {
            let own_origin = secret.origin.as_deref().unwrap_or("no origin");
            let message =
                format!("{} may be typed only at {own_origin}, and this field is at {origin}.", secret.placeholder());
            return Err(Error::new(ErrorCode::NotPermitted, message));
        }
        filled.extend([&rest[..at], &secret.value]);
        rest = &rest[at + secret.placeholder().len()..];
    }
    Ok((rest.len() < text.len()).then(|| filled + rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_filled_in_only_at_its_origin() {
        let secret = |name: &str, value: &str, origin: &str| Secret {
            name: name.into(),
            value: value.into(),
            origin: Some(origin.into()),
        };
        let secrets = [secret("PIN", "1{{KEY}}", "https://a.example"), secret("KEY", "k", "https://b.example")];
        let at_a = |text| fill(&secrets, text, "https://a.example");
        assert_eq!(at_a("x{{PIN}}-{{PIN}}").unwrap().as_deref(), Some("x1{{KEY}}-1{{KEY}}"));
        assert_eq!(at_a("{{name}}").unwrap(), None);
        assert_eq!(at_a("{{PIN}}{{KEY}}").unwrap_err().code, ErrorCode::NotPermitted);
        assert!(fill(&secrets, "{{PIN}}", "null").is_err());
    }
}
