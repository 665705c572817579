//! A parsed source map, plain or with sections.

use std::{cell::RefCell, collections::HashMap};

use percent_encoding::percent_decode_str;
use serde::Deserialize;
use url::Url;

use super::{
    function_names::function_at,
    mappings::{Mapping, Mappings},
};

const MAX_REMEMBERED_NAMES: usize = 256;
const MAX_NAME_BYTES: usize = 1024;
const LIBRARY_FOLDERS: &[&str] = &["node_modules/", "bower_components/"];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RawMap {
    source_root: Option<String>,
    sources: Vec<Option<String>>,
    sources_content: Option<Vec<Option<String>>>,
    names: Vec<String>,
    mappings: String,
    ignore_list: Option<Vec<u32>>,
    #[serde(rename = "x_google_ignoreList")]
    older_ignore_list: Option<Vec<u32>>,
    sections: Vec<RawSection>,
}

#[derive(Deserialize)]
struct RawSection {
    offset: Offset,
    map: RawMap,
}

#[derive(Clone, Copy, Default, Deserialize)]
struct Offset {
    line: u32,
    column: u32,
}

pub struct SourceMap {
    /// A plain map is one section.
    sections: Vec<Section>,
    base: Option<Url>,
    /// The size of the map's text, which is about the memory that it takes.
    pub bytes: usize,
}

struct Section {
    offset: Offset,
    map: RawMap,
    mappings: Mappings,
    /// Finding a name means reading the source up to there, and a page may throw the same error in every frame.
    functions: RefCell<HashMap<Mapping, Option<String>>>,
}

/// A position in a source. Lines and columns count from 0.
pub struct Original<'a> {
    pub file: String,
    pub line: u32,
    pub column: u32,
    /// The function around the position, if the map has the source and the function has a name.
    pub function: Option<String>,
    /// The identifier at the position.
    pub name: Option<&'a str>,
    pub content: Option<&'a str>,
    pub is_library: bool,
}

impl SourceMap {
    /// `base` is what the sources are relative to.
    pub fn parse(json: &[u8], base: Option<Url>) -> Option<Self> {
        let text = str::from_utf8(json).ok()?.trim_start_matches('\u{feff}');
        // A server may put a line before the JSON that keeps it from being run as a script.
        let text = if text.starts_with(")]}") { text.split_once('\n')?.1 } else { text };
        let mut map: RawMap = serde_json::from_str(text).ok()?;
        let sections = match std::mem::take(&mut map.sections) {
            sections if sections.is_empty() => vec![RawSection { offset: Offset::default(), map }],
            sections => sections,
        };
        let section = |RawSection { offset, mut map }| {
            let mappings = Mappings::new(std::mem::take(&mut map.mappings));
            Section { offset, map, mappings, functions: RefCell::default() }
        };
        Some(Self { sections: sections.into_iter().map(section).collect(), base, bytes: json.len() })
    }

    /// Looks up a position in the generated script, counted from 0.
    pub fn original(&self, line: u32, column: u32) -> Option<Original<'_>> {
        let Section { offset, map, mappings, functions } =
            self.sections.iter().rfind(|section| (section.offset.line, section.offset.column) <= (line, column))?;
        let mapping =
            mappings.find(line - offset.line, if line == offset.line { column - offset.column } else { column })?;
        let source = map.sources.get(mapping.source as usize)?.as_deref()?;
        let content = map.sources_content.as_ref().and_then(|all| all.get(mapping.source as usize)?.as_deref());
        let ignored = map.ignore_list.as_ref().or(map.older_ignore_list.as_ref());
        let file = self.file_name(map.source_root.as_deref().unwrap_or_default(), source);

        let mut functions = functions.borrow_mut();
        if functions.len() >= MAX_REMEMBERED_NAMES {
            functions.clear();
        }
        let find = || function_at(content?, mapping.line, mapping.column).filter(is_short).map(String::from);
        Some(Original {
            is_library: ignored.is_some_and(|ignored| ignored.contains(&mapping.source))
                || LIBRARY_FOLDERS.iter().any(|folder| file.contains(folder) || source.contains(folder)),
            file,
            line: mapping.line,
            column: mapping.column,
            function: functions.entry(mapping).or_insert_with(find).clone(),
            name: mapping.name.and_then(|name| map.names.get(name as usize)).map(String::as_str).filter(is_short),
            content,
        })
    }

    /// The source's path without a scheme or a host, such as `src/cart.ts` for `webpack://shop/./src/cart.ts`.
    fn file_name(&self, root: &str, source: &str) -> String {
        let is_absolute = root.is_empty() || source.contains("://");
        let address = if is_absolute { source.into() } else { format!("{}/{source}", root.trim_end_matches('/')) };
        let url = Url::options().base_url(self.base.as_ref()).parse(&address).ok();
        let path = url.map_or(address, |url| percent_decode_str(url.path()).decode_utf8_lossy().into_owned());
        let path = path.trim_start_matches('/').replace(char::is_control, " ");
        if is_short(&path.as_str()) { path } else { "(a very long name)".into() }
    }
}

fn is_short(name: &&str) -> bool {
    name.len() <= MAX_NAME_BYTES
}
