//! What Tabtrace knows of the Chrome DevTools Protocol. `protocol/` has the requests that Tabtrace itself sends. The other
//! files describe the methods and parameters of CDP clients, which `worker/driver/cdp_clients/` serves.

pub mod errors;
pub mod methods;
mod patterns;
pub mod protocol;
pub mod settings;
pub mod special_methods;

pub use self::patterns::{Interception, RequestPattern, TargetFilter};
