//! Looking into a zip.

use std::{collections::BTreeMap, fs::File, io::Read, path::Path};

use zip::ZipArchive;

/// Each entry's content, by name.
pub fn files_in_zip(path: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut zip = ZipArchive::new(File::open(path).unwrap()).unwrap();
    let indices = 0..zip.len();
    let read = |index| {
        let (mut file, mut content) = (zip.by_index(index).unwrap(), Vec::new());
        file.read_to_end(&mut content).unwrap();
        (file.name().unwrap().into_owned(), content)
    };
    indices.map(read).collect()
}
