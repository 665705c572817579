//! Finds and starts a Chromium-based browser, and controls it directly over CDP.
//!
//! `known_browsers` lists the supported browsers, `find` locates one, and `command` builds its command line. `cdp`,
//! `cdp_socket`, `page`, `mouse` and `keyboard` are a small CDP client for launching, remote browsers, the demo and the
//! tests. Page commands such as `tabtrace click` do not use this client, because the extension carries them out.

mod cdp;
mod cdp_socket;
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
