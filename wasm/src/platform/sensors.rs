//! Putting the sensor script into pages, and querying it.

use std::collections::BTreeSet;

use super::{Pending, RawJson};
use crate::recorder::{DocumentId, TabId};

pub trait Sensors {
    /// Makes every document that loads from now on start with a sensor.
    fn register_sensor(&self) -> Pending<()>;
    /// The same for these origins only, whose documents also get the script that forwards their uncaught errors.
    fn register_sensor_for(&self, origins: &BTreeSet<String>) -> Pending<()>;
    /// Each of these undoes one of the two above, and fails if there is nothing to undo.
    fn unregister_sensor(&self) -> Pending<()>;
    fn unregister_sensor_for_origins(&self) -> Pending<()>;
    /// Injects a sensor into each frame of an open tab. A document that has a sensor keeps it, and a page that is
    /// closed to extensions gets none.
    fn inject_sensor(&self, tab: TabId) -> Pending<()>;
    /// Injects the script that forwards uncaught errors into the tab's main document.
    fn inject_error_forwarder(&self, tab: TabId) -> Pending<()>;
    /// Returns the sensor's reply as JSON text, or `None` if the document has no sensor that replies.
    fn query_sensor(&self, tab: TabId, document: &str, query: &RawJson) -> Pending<Option<String>>;
    fn parent_document(&self, document: &str) -> Pending<Option<DocumentId>>;
}
