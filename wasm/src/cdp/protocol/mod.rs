//! The CDP requests that Tabtrace itself sends, one file for each domain. Each request type names its method and its
//! reply, and has only the fields that Tabtrace uses. <https://chromedevtools.github.io/devtools-protocol/>

use serde::{Serialize, de::DeserializeOwned};

pub trait Request: Clone + Serialize {
    const METHOD: &'static str;
    type Reply: DeserializeOwned;
}

/// A reply whose content is not read.
pub type Ignored = serde::de::IgnoredAny;

/// Declares a request: `request!("Domain.method" => Name { field: Type } -> Reply);`
macro_rules! request {
    (
        $(#[$attribute:meta])*
        $method:literal => $name:ident { $($(#[$field_attribute:meta])* $field:ident: $type:ty),* $(,)? } -> $reply:ty
    ) => {
        $(#[$attribute])*
        #[derive(Clone, serde::Serialize)]
        #[serde(rename_all = "camelCase")]
        pub struct $name {
            $($(#[$field_attribute])* pub $field: $type),*
        }

        impl $crate::cdp::protocol::Request for $name {
            const METHOD: &'static str = $method;
            type Reply = $reply;
        }
    };
}

pub mod debugger;
pub mod dom;
pub mod emulation;
pub mod fetch;
pub mod input;
pub mod log;
pub mod network;
pub mod page;
pub mod runtime;
pub mod target;
