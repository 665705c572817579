//! The access checks: what a client may see and do. `docs/cdp.md` states these rules for users.
//!
//! A site is *accessible* if both the user's grants and the policy allow it, which [`SiteAccess`] decides. The other files
//! apply that to each kind of thing that a client can name or be sent. Before any of this, a command's method has to be on
//! the allow-list in `crate::cdp::methods`.

pub mod commands;
pub mod cookies;
pub mod credentials;
pub mod events;
pub mod frames;
pub mod requests;
mod sites;

pub use self::sites::SiteAccess;
