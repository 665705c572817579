//! The rules for driving pages that need no I/O: which URLs a caller may reach, which events a key chord becomes, which
//! element a selector means, and which steps are risky. The sensor's queries are declared here too. `worker/driver/`
//! carries the commands out.

mod access;
pub mod answers;
mod cancellation;
mod keys;
pub mod new_tab_rules;
pub mod queries;
#[cfg(test)]
mod query_declarations;
mod read_back;
pub mod risk;
pub mod secrets;
mod selector;
pub mod text_edit;

pub use access::{Access, Driving, Grants, IDLE_MS, Owner, Page, Provenance, Run, is_page_name, origin_of};
pub use cancellation::Cancellation;
pub use keys::{Chord, modifier_bits};
pub use selector::{RoleSelector, Selector};
