//! Compares a URL or a request with the pattern of a check.

use url::Url;

use super::Values;
use crate::runs::template::is_same;

/// Ends the pattern of a request that has to be answered with a redirect.
pub const REDIRECTED: &str = " 3xx";

pub fn decoded(part: &str) -> String {
    let part = part.replace('=', "%3D").replace('&', "%26");
    url::form_urlencoded::parse(part.as_bytes()).map(|(text, _)| text).collect()
}

/// The route that a single-page app keeps in the fragment, as in `/#/orders/7`.
pub fn route_of(url: &Url) -> Option<Url> {
    let route = url.fragment()?.trim_start_matches('!');
    route.starts_with('/').then(|| url.join(&format!("/{}", route.trim_start_matches('/'))).ok()).flatten()
}

pub fn is_at(pattern: &str, url: &str, values: &Values) -> bool {
    let Ok(url) = Url::parse(url) else { return false };
    match pattern.split_once('#') {
        Some((page, route)) => fits(page, &url, values) && route_of(&url).is_some_and(|own| fits(route, &own, values)),
        None => fits(pattern, &url, values),
    }
}

fn fits(pattern: &str, url: &Url, values: &Values) -> bool {
    let (path, query) = pattern.split_once('?').unwrap_or((pattern, ""));
    let has_pair = |pair: &str| {
        let (key, value) = pair.split_once('=').unwrap_or((pair, "*"));
        let is_it = |own: &str| match value.contains('/') {
            true => is_same_path(value, own, values),
            false => value == "*" || is_same(&values.fill(value), own),
        };
        url.query_pairs().any(|(own_key, own)| own_key == key && is_it(&own))
    };
    is_same_path(path, url.path(), values) && query.split('&').filter(|pair| !pair.is_empty()).all(has_pair)
}

fn is_same_path(pattern: &str, path: &str, values: &Values) -> bool {
    let [wanted, parts] =
        [pattern, path].map(|path| path.split('/').filter(|part| !part.is_empty()).collect::<Vec<_>>());
    let fits = |(wanted, part): (&&str, &&str)| {
        wanted == part || *wanted == "*" || is_same(&values.fill(wanted), &decoded(part))
    };
    wanted.len() == parts.len() && wanted.iter().zip(&parts).all(fits)
}

pub fn is_request(pattern: &str, method: &str, url: &str, values: &Values) -> bool {
    let pattern = pattern.trim_end_matches(REDIRECTED);
    pattern.split_once(' ').is_some_and(|(wanted, path)| wanted == method && is_at(path, url, values))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_compared_whole_and_is_never_a_pattern() {
        let values = Values([("q".into(), "Tea & co".into()), ("any".into(), "*".into())].into());
        for (pattern, url, expected) in [
            ("/user/*/change/", "https://a.test/user/7/change?x=1", true),
            ("/user/*/change/", "https://a.test/user/add/", false),
            ("/?q={{q}}", "https://a.test/?page=1&q=tea+%26+co", true),
            ("/?q={{q}}", "https://a.test/?q=Tea+%26+co+lid", false),
            ("/{{any}}", "https://a.test/other", false),
            ("/#/runs/*", "https://a.test/#/runs/7?tab=2", true),
            ("/#/runs/*", "https://a.test/#/models/7", false),
            ("/#/runs/*", "https://a.test/", false),
            ("/i?route=/posts/*", "https://a.test/i?route=%2Fposts%2F9", true),
            ("/i?route=/posts/*", "https://a.test/i?route=%2Fposts%2F9%2Fautosaves", false),
        ] {
            assert_eq!(is_at(pattern, url, &values), expected, "{pattern} {url}");
        }
        assert_eq!(values.fill_parts("{{any}}b: * in"), ["*b: ", " in"]);
    }
}
