//! Finding, starting and driving a Chromium-family browser.

mod cdp;
mod command;
mod find;
mod keyboard;
mod known_browsers;
mod mouse;
mod page;

pub use cdp::{Cdp, CdpEvent, TargetInfo};
pub use command::{PLAIN_ADDRESS_BAR, browser_command, has_display};
pub use find::{BROWSER_VARIABLE, browser_version, find_browser, find_family};
pub use keyboard::Modifiers;
pub use known_browsers::{Family, Machine, System};
pub use mouse::{Button, Click, Point};
pub use page::{Page, query};
