//! The rules for a CDP client: which methods it has, what it may see, and how its wishes are matched.

pub mod methods;
mod patterns;
pub mod protocol;
mod reach;
pub mod settings;

pub use self::{
    patterns::{Interception, RequestPattern, TargetFilter},
    reach::Reach,
};
