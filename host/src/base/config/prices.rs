//! The prices of models, in US dollars per million tokens.

use std::collections::BTreeMap;

use serde::Deserialize;
use tabtrace_schema::run::Tokens;

/// The prices of input, output and cache reads, as of December 2026. A cache write costs 25% more than input.
const KNOWN: &[(&[&str], [f64; 3])] = &[
    (&["claude-sonnet-5-6", "claude-sonnet-5-5"], [2.0, 10.0, 0.1]),
    (&["claude-opus-5-6", "claude-opus-5-5"], [4.0, 20.0, 0.2]),
    (&[TIERED], [0.1, 0.5, 0.01]),
    (&["claude-fable-5-2", "claude-mythos-5-2"], [8.0, 40.0, 0.2]),
    (&["claude-fable-5-1", "claude-mythos-5-1"], [10.0, 50.0, 0.25]),
    (&["claude-fable-5", "claude-mythos-5"], [10.0, 50.0, 1.0]),
    (&["claude-sonnet-5"], [2.0, 10.0, 0.2]),
    (&["claude-opus-5", "claude-opus-4-8", "claude-opus-4-7", "claude-opus-4-6"], [5.0, 25.0, 0.5]),
    (&["claude-sonnet-4-6"], [3.0, 15.0, 0.3]),
    (&["claude-haiku-4-5", "claude-haiku-4-5-20251001"], [1.0, 5.0, 0.1]),
];
/// All of this model's prices are five times as high when the prompt has over 100,000 tokens.
const TIERED: &str = "claude-haiku-5-5";

/// `[prices]` in `config.toml`. These prices override the built-in ones.
#[derive(Debug, Default, PartialEq, Deserialize)]
pub struct Prices(BTreeMap<String, Price>);

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    input: f64,
    output: f64,
    /// Both cache prices default to the input price.
    cache_write: Option<f64>,
    cache_read: Option<f64>,
    #[serde(skip)]
    is_tiered: bool,
}

impl Prices {
    pub fn of(&self, model: &str) -> Option<Price> {
        let known =
            KNOWN.iter().find(|(names, _)| names.contains(&model)).map(|&(_, [input, output, cache_read])| Price {
                input,
                output,
                cache_write: Some(input * 1.25),
                cache_read: Some(cache_read),
                is_tiered: model == TIERED,
            });
        self.0.get(model).copied().or(known)
    }

    pub fn check(&self) -> Result<(), String> {
        let is_valid = |price: &Price| price.rates().iter().all(|rate| rate.is_finite() && *rate >= 0.0);
        let invalid = self.0.iter().find(|(_, price)| !is_valid(price));
        invalid.map_or(Ok(()), |(model, _)| Err(format!("under [prices], each price of {model:?} must be 0 or more")))
    }
}

impl Price {
    fn rates(&self) -> [f64; 4] {
        [self.input, self.output, self.cache_write.unwrap_or(self.input), self.cache_read.unwrap_or(self.input)]
    }

    pub fn of(&self, tokens: &Tokens) -> f64 {
        let counts = [tokens.input, tokens.output, tokens.cache_write, tokens.cache_read];
        let factor = if self.is_tiered && tokens.prompt() > 100_000 { 5.0 } else { 1.0 };
        counts.into_iter().zip(self.rates()).map(|(count, rate)| count as f64 * rate).sum::<f64>() * factor / 1e6
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_token_has_its_rate_and_an_unknown_model_has_none() {
        let prices: Prices = toml::from_str("local = { input = 1, output = 3 }").unwrap();
        let tokens = Tokens { input: 1_000_000, cache_write: 2_000_000, cache_read: 10_000_000, output: 100_000 };
        let cost = |model| prices.of(model).map(|price| (price.of(&tokens) * 100.0).round() / 100.0);
        assert_eq!(cost("claude-sonnet-5-6"), Some(2.0 + 5.0 + 1.0 + 1.0));
        assert_eq!(cost("claude-haiku-5-5"), Some(2.5));
        assert_eq!(cost("local"), Some(13.3));
        assert_eq!(cost("claude-sonnet-5-7"), None);
    }
}
