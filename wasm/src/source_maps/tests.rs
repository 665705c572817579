//! The bundle is the one of the browser tests. esbuild made it with `--bundle --minify --sourcemap`.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use tabtrace_schema::{PrivacyRules, traffic::ResolvedStack};

use super::{mappings::Mappings, *};

const BUNDLE: &str = include_str!("../../../host/tests/e2e/extras/pages/shop.min.js");
const MAP: &str = include_str!("../../../host/tests/e2e/extras/pages/shop.min.js.map");
const URL: &str = "https://shop.test/assets/shop.min.js";

fn map() -> Value {
    serde_json::from_str(MAP).unwrap()
}

/// Resolves frames that are given by the code at which they stand, in a script that has `shift` before the bundle.
fn resolved(map: &Value, shift: (u32, u32), start: (u32, u32), places: &[&str]) -> Option<ResolvedStack> {
    let frame = |code: &&str| match BUNDLE.find(code) {
        Some(column) => format!("    at x ({URL}:{}:{})", shift.0 + 1, shift.1 as usize + column + 1),
        None => format!("    at {code}"),
    };
    let script = MappedScript { map: SourceMap::parse(map.to_string().as_bytes(), URL.parse().ok())?, start };
    resolve(&places.iter().map(frame).collect::<Vec<_>>().join("\n"), |url| (url == URL).then_some(&script))
}

fn stack_at(map: &Value, places: &[&str]) -> ResolvedStack {
    resolved(map, (0, 0), (0, 0), places).unwrap()
}

#[test]
fn frames_get_their_original_names_and_places_and_others_stay() {
    let ResolvedStack { stack, excerpt } =
        stack_at(&map(), &["cents", "Array.reduce (<anonymous>)", "reduce", "lines))"]);
    let expected = [
        "    at priceOfLine (src/cart.ts:7:22)",
        "    at Array.reduce (<anonymous>)",
        "    at sumOf (node_modules/each/index.js:2:16)",
        "    at placeOrder (src/main.ts:5:59)",
    ];
    assert_eq!(stack.lines().collect::<Vec<_>>(), expected);
    let excerpt = excerpt.unwrap();
    assert_eq!((excerpt.file.as_str(), excerpt.first_line, excerpt.line), ("src/cart.ts", 3, 7));
    assert_eq!(excerpt.text.lines().nth(4), Some("  return line.price!.cents;"));
    assert_eq!(resolved(&map(), (0, 0), (0, 0), &["f (https://shop.test/other.js:1:1)"]), None);
}

#[test]
fn the_excerpt_is_of_the_innermost_frame_in_the_apps_own_code() {
    let file = |map: &Value| stack_at(map, &["reduce", "cents", "lines))"]).excerpt.map(|excerpt| excerpt.file);
    let mut map = map();
    assert_eq!(file(&map).unwrap(), "src/cart.ts");
    map["ignoreList"] = json!([1]);
    assert_eq!(file(&map).unwrap(), "src/main.ts");
    map["sourcesContent"] = Value::Null;
    assert_eq!(file(&map), None);
}

#[test]
fn sections_and_inline_scripts_shift_positions() {
    let sections = json!({ "sections": [
        { "offset": { "line": 0, "column": 0 }, "map": { "sources": ["other.js"], "mappings": "AAAA" } },
        { "offset": { "line": 2, "column": 30 }, "map": map() },
    ] });
    let expected = Some(stack_at(&map(), &["cents"]));
    assert_eq!(resolved(&sections, (2, 30), (0, 0), &["cents"]), expected);
    assert_eq!(resolved(&map(), (5, 8), (5, 8), &["cents"]), expected);
}

#[test]
fn a_file_is_named_by_its_path() {
    for (root, source, file) in [
        ("", "webpack://shop/./src/my cart.ts", "src/my cart.ts"),
        ("/app/", "cart.ts", "app/cart.ts"),
        ("", "cart.ts", "assets/cart.ts"),
    ] {
        let map = json!({ "sourceRoot": root, "sources": [source], "mappings": "AAAA" });
        assert_eq!(stack_at(&map, &["cents"]).stack, format!("    at x ({file}:1:1)"));
    }
}

#[test]
fn every_segment_of_a_long_map_is_found() {
    // Each segment is two columns further on, and one source line further down.
    let line = ["AACA"].into_iter().chain(["EACA"; 699]).collect::<Vec<_>>().join(",");
    let mappings = Mappings::new(format!("{line};;{line},E"));
    for column in 0..1400 {
        assert_eq!(mappings.find(0, column).unwrap().line, column / 2 + 1);
        assert_eq!(mappings.find(2, column).unwrap().line, column / 2 + 701);
    }
    assert_eq!([mappings.find(1, 0), mappings.find(2, 1400), mappings.find(3, 0)], [None; 3]);
}

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
    #[test]
    fn damaged_mappings_do_not_panic(mappings in "[A-Za-z0-9+/,;!]{0,60}") {
        let mut map = map();
        map["mappings"] = mappings.into();
        resolved(&map, (0, 0), (0, 0), &["cents", "reduce"]);
    }
}

fn source_of(frame: &str, name: &str, loaded_from: &str, map_url: &str) -> Option<MapSource> {
    let rules: PrivacyRules =
        serde_json::from_value(json!({ "secret_sites": ["bank.test"], "excluded_sites": ["clinic.test"] })).unwrap();
    let script = Script { name: name.into(), loaded_from: loaded_from.into(), map_url: map_url.into(), start: (0, 0) };
    Some(MapAccess::new(frame, "https://shop.test/cart", rules).source_of(&script)?.0)
}

#[test]
fn a_map_comes_only_from_the_pages_origin_or_the_scripts() {
    let remote = |url: &str, sends_cookies| Some(MapSource::Remote { url: url.parse().unwrap(), sends_cookies });
    let (shop, cdn) = ("https://shop.test", "https://cdn.test/a.js");
    assert_eq!(source_of(shop, URL, URL, "a.map"), remote("https://shop.test/assets/a.map", true));
    assert_eq!(source_of(shop, cdn, cdn, "a.map"), remote("https://cdn.test/a.map", false));
    assert_eq!(source_of(shop, cdn, cdn, "https://shop.test/a.map"), remote("https://shop.test/a.map", true));
    assert_eq!(source_of("https://cdn.test", cdn, cdn, "a.map"), remote("https://cdn.test/a.map", false));
    for elsewhere in ["https://cdn.test/a.map", "//shop.test:8080/a.map", "http://shop.test/a.map", "file:///a.map", ""]
    {
        assert_eq!(source_of(shop, URL, URL, elsewhere), None, "{elsewhere}");
    }
    // Evaluated text that only calls itself a script from there.
    assert_eq!(source_of(shop, cdn, "", "a.map"), None);
    for listed in ["https://bank.test/a.js", "https://clinic.test/a.js"] {
        assert_eq!(
            [source_of(shop, listed, listed, "a.map"), source_of(shop, listed, listed, "data:,{}")],
            [None, None]
        );
    }
}

#[test]
fn an_inline_map_is_decoded() {
    let encoded = format!("data:application/json;charset=utf-8;base64,{}", BASE64_STANDARD.encode("{}"));
    for url in [encoded.as_str(), "data:application/json,%7B%7D"] {
        assert_eq!(source_of("null", "webpack:///a.js", "", url), Some(MapSource::Inline(b"{}".into())));
    }
}
