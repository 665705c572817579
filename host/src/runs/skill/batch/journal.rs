//! The changes to a large results file since it was last written. Writing that whole file for each row would take time
//! that grows with the square of the rows, so each change is first appended here.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
};

use crate::base::{
    durable,
    error::{Context, ErrorCode, Result},
    files::remove,
    home::private_file,
};

pub struct Journal {
    path: PathBuf,
    file: Option<File>,
}

impl Journal {
    pub fn beside(results: &Path) -> Self {
        let mut path = results.as_os_str().to_owned();
        path.push(".journal");
        Self { path: path.into(), file: None }
    }

    /// The changed rows, oldest first. A line that a crash has cut off was never reported as written, and is left out.
    pub fn read(&self) -> Result<Vec<Vec<String>>> {
        let bytes = match fs::read(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            read => read.context(ErrorCode::Io, format!("cannot read {}", self.path.display()))?,
        };
        Ok(bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect())
    }

    /// The row is on disk when this returns.
    pub fn append(&mut self, cells: &[String]) -> Result<()> {
        let mut append = || -> io::Result<()> {
            let file = match &mut self.file {
                Some(file) => file,
                None => {
                    let file = private_file().append(true).open(&self.path)?;
                    durable::sync_entry(&self.path)?;
                    self.file.insert(file)
                }
            };
            file.write_all(format!("\n{}", serde_json::json!(cells)).as_bytes())?;
            durable::sync_file(file)
        };
        append().context(ErrorCode::Io, format!("cannot write {}", self.path.display()))
    }

    pub fn remove(&mut self) -> Result<()> {
        self.file = None;
        remove(&self.path).map(drop)
    }
}
