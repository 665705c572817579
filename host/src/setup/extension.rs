//! The extension that is embedded in this binary, and the folder that it is unpacked into for browsers to load.

use std::{
    fs,
    path::{Path, PathBuf},
};

use include_dir::{Dir, DirEntry, include_dir};

use crate::base::{
    error::{Context, ErrorCode, Result},
    files::{lock, write_atomically},
    home::Home,
};

static EMBEDDED: Dir = include_dir!("$OUT_DIR/extension");

/// Identifies the extension's build: the version, a plus sign, and a hash of the files.
pub const BUILD: &str = env!("TABTRACE_EXTENSION_BUILD");

/// This file is removed before unpacking and written last, so its presence means that the folder is complete.
const BUILD_FILE: &str = "build.txt";

pub fn folder(home: &Home) -> PathBuf {
    home.path().join("extension")
}

/// Updates the folder to this binary's build, unless it holds a newer version. Returns the build that it holds
/// afterwards.
///
/// Files are replaced one by one, because a running browser needs the folder itself to keep existing.
pub fn unpack(home: &Home) -> Result<String> {
    let _lock = lock(&home.path().join("extension.lock"))?;
    let folder = folder(home);
    if let Some(newer) = unpacked_build(home).filter(|build| is_newer(build)) {
        return Ok(newer);
    }
    if !is_current(home) {
        remove_unknown(&folder, &folder).context(ErrorCode::Io, format!("cannot clean {}", folder.display()))?;
        for file in files(&EMBEDDED).into_iter().filter(|file| file.path() != Path::new(BUILD_FILE)) {
            write_atomically(&folder.join(file.path()), file.contents(), 0o600)?;
        }
        write_atomically(&folder.join(BUILD_FILE), BUILD.as_bytes(), 0o600)?;
    }
    Ok(BUILD.to_owned())
}

pub fn unpacked_build(home: &Home) -> Option<String> {
    fs::read_to_string(folder(home).join(BUILD_FILE)).ok().map(|build| build.trim().to_owned())
}

/// Whether every file of this binary's build is in the folder, unchanged.
pub fn is_current(home: &Home) -> bool {
    let folder = folder(home);
    files(&EMBEDDED).iter().all(|file| fs::read(folder.join(file.path())).is_ok_and(|bytes| bytes == file.contents()))
}

/// Whether `build` has a later version than this binary's build.
pub fn is_newer(build: &str) -> bool {
    version(build) > version(BUILD)
}

/// Whether `build` is of this binary's version. Builds of one version differ if they were compiled separately.
pub fn is_same_version(build: &str) -> bool {
    version(build) == version(BUILD)
}

/// Each file of this binary's build, with its path in the extension's folder.
pub fn contents() -> impl Iterator<Item = (&'static Path, &'static [u8])> {
    files(&EMBEDDED).into_iter().map(|file| (file.path(), file.contents()))
}

fn version(build: &str) -> Vec<u64> {
    build.split(['+', '-']).next().unwrap_or_default().split('.').map_while(|part| part.parse().ok()).collect()
}

fn files(dir: &'static Dir) -> Vec<&'static include_dir::File<'static>> {
    dir.files().chain(dir.dirs().flat_map(files)).collect()
}

/// Removes the build file, and every file that is not part of this binary's build.
fn remove_unknown(root: &Path, folder: &Path) -> std::io::Result<()> {
    fs::create_dir_all(folder)?;
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let path = entry.path();
        let known = path.strip_prefix(root).ok().and_then(|name| EMBEDDED.get_entry(name));
        match (entry.file_type()?.is_dir(), known) {
            (true, Some(DirEntry::Dir(_))) => remove_unknown(root, &path)?,
            (true, _) => fs::remove_dir_all(&path)?,
            (false, Some(DirEntry::File(_))) if entry.file_name() != BUILD_FILE => {}
            (false, _) => fs::remove_file(&path)?,
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unpacked() -> (tempfile::TempDir, Home) {
        let temp = tempfile::tempdir().unwrap();
        let home = Home::at(temp.path()).unwrap();
        assert_eq!(unpack(&home).unwrap(), BUILD);
        (temp, home)
    }

    #[test]
    fn an_older_folder_is_replaced_and_loses_the_files_that_only_it_had() {
        let (_temp, home) = unpacked();
        fs::write(folder(&home).join(BUILD_FILE), "0.0.9+0").unwrap();
        fs::write(folder(&home).join("pkg/old.js"), "old").unwrap();
        assert_eq!(unpack(&home).unwrap(), BUILD);
        assert!(is_current(&home));
        assert!(!folder(&home).join("pkg/old.js").exists());
    }

    #[test]
    fn a_newer_folder_is_left_alone() {
        let (_temp, home) = unpacked();
        fs::write(folder(&home).join(BUILD_FILE), "100.0.0+0").unwrap();
        fs::write(folder(&home).join("worker.js"), "newer").unwrap();
        assert_eq!(unpack(&home).unwrap(), "100.0.0+0");
        assert_eq!(fs::read_to_string(folder(&home).join("worker.js")).unwrap(), "newer");
    }

    #[test]
    fn a_damaged_folder_is_mended_by_several_callers_at_once() {
        let (_temp, home) = unpacked();
        fs::remove_dir_all(folder(&home).join("pkg")).unwrap();
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    unpack(&home).unwrap();
                    assert!(is_current(&home));
                });
            }
        });
    }

    #[test]
    fn the_manual_has_a_reason_for_each_permission() {
        let manifest: serde_json::Value =
            serde_json::from_slice(EMBEDDED.get_file("manifest.json").unwrap().contents()).unwrap();
        let (_, table) = include_str!("../../../docs/privacy.md").split_once("## Permissions").unwrap();
        for permission in ["permissions", "host_permissions"].iter().flat_map(|key| manifest[key].as_array().unwrap()) {
            assert!(table.contains(&format!("`{}`", permission.as_str().unwrap())), "{permission}");
        }
    }

    #[test]
    fn versions_compare_as_numbers() {
        assert!(version("0.10.0+a") > version("0.9.3+f"));
        assert_eq!(version("1.2.3+a"), version("1.2.3-beta+f"));
        assert!(!is_newer("rubbish"));
    }
}
