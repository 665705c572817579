//! The folder of the rolling buffer. Unlike a database, it has a file for each value, so a deleted value leaves the disk.

use super::Pending;

pub trait BufferFolder {
    fn list_buffer_files(&self) -> Pending<Vec<String>>;
    fn read_buffer_file(&self, name: &str) -> Pending<String>;
    /// Creates or replaces the file. Its new text appears all at once.
    fn write_buffer_file(&self, name: &str, text: &str) -> Pending<()>;
    fn delete_buffer_file(&self, name: &str) -> Pending<()>;
}
