//! The extension's own life cycle, facts about the browser, and the work that needs a canvas or a document.

use std::rc::Rc;

use futures_util::future::LocalBoxFuture;
use tabtrace_schema::{Rect, Result};

use super::{Pending, PlatformEvent, Port, platform};
use crate::pixels::Area;

pub trait Runtime {
    /// Calls `listener` synchronously for each event. Call this before the worker's first await: Chrome delivers the
    /// event that woke the worker only to listeners that exist by then.
    fn listen(&self, listener: Rc<dyn Fn(PlatformEvent)>);
    /// Starts the relay. If the host is not installed, the port closes with a reason that says so.
    fn connect_to_host(&self) -> Option<Port>;
    /// Resets the idle timer after which Chrome ends the worker.
    fn keep_alive(&self) -> Pending<()>;
    /// Raises [`PlatformEvent::Alarm`] periodically. An alarm also wakes a worker that Chrome has ended.
    fn start_alarm(&self, period_minutes: f64) -> Pending<()>;
    fn reload_extension(&self) -> Pending<()>;
    /// Returns the build id of the extension's files on disk, which can be newer than the running build.
    fn installed_build(&self) -> Pending<String>;
    fn log_error(&self, message: &str);
    fn random_uuid(&self) -> Result<String>;
    /// Returns the brands that the browser claims to be, each with its major version.
    fn browser_brands(&self) -> Vec<Brand>;
    fn browser_version(&self) -> LocalBoxFuture<'static, BrowserVersion>;
    /// Returns a name such as `Linux`, `macOS` or `Windows`.
    fn system_name(&self) -> String;
    fn is_mac(&self) -> bool {
        self.system_name() == "macOS"
    }
    fn open_offscreen_page(&self) -> Pending<Box<dyn OffscreenPage>>;
    /// Decodes an image, draws it as `painting` says, and encodes the result. Both images are base64.
    fn repaint<'a>(&self, image: &'a str, painting: &'a Painting<'a>) -> LocalBoxFuture<'a, Result<String>>;
}

/// A hidden page that does what only a document can. The page closes when the last handle is dropped.
pub trait OffscreenPage {
    fn append_to_blob(&self, text: &str) -> Pending<()>;
    /// Returns a `blob:` URL for all the text that was appended.
    fn blob_url(&self) -> Pending<String>;
    fn invalid_selectors(&self, selectors: &[String]) -> Pending<Vec<String>>;
}

#[derive(serde::Deserialize)]
pub struct Brand {
    pub brand: String,
    pub version: String,
}

#[derive(Default)]
pub struct BrowserVersion {
    pub full_version: String,
    pub user_agent: String,
}

pub struct Painting<'a> {
    pub size: [u32; 2],
    /// Where the source image is drawn. Anything outside `size` is cropped.
    pub source: Area,
    /// The rectangles to mask.
    pub covers: &'a [Rect],
    pub mime: &'a str,
    pub quality: u8,
}

/// Returns `digits` random hexadecimal digits, at most 12.
pub fn random_id(digits: usize) -> Result<String> {
    let uuid = platform().random_uuid()?;
    Ok(uuid[uuid.len() - digits..].to_owned())
}

/// Returns a name such as `Google Chrome 156`.
pub fn browser_name() -> String {
    // A browser that is built on Chromium lists its own brand, "Chromium", and a made-up one such as "Not A Brand".
    let brands = platform().browser_brands();
    let real_brands = brands.iter().filter(|entry| !entry.brand.contains("Brand"));
    match real_brands.min_by_key(|entry| entry.brand == "Chromium") {
        Some(Brand { brand, version }) => format!("{brand} {version}"),
        None => "Chromium".into(),
    }
}
