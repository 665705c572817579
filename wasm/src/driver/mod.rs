//! What driving a page decides without a browser: who may reach what, which keys a chord is, which element is meant.
//! `worker/driver/` carries the commands out.

mod access;
pub mod answers;
mod cancellation;
mod keys;
pub mod new_tab_rules;
mod read_back;
pub mod risk;
pub mod secrets;
mod selector;

pub use access::{Access, Driving, Grant, Grants, IDLE_MS, Page, Provenance, Run, is_page_name, origin_of};
pub use cancellation::Cancellation;
pub use keys::{Chord, modifier_bits};
pub use selector::Selector;
