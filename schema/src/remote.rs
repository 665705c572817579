//! What a worker answers to a relay that reaches it over CDP from another machine.

use serde::{Deserialize, Serialize};

/// Sent in place of the `Hello`, after which the worker closes the port. A worker has one host at a time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum OfferRefusal {
    /// The worker is connected to a host on the browser's own machine.
    HasNativeHost,
    /// The worker is connected to another relay over CDP.
    HasOtherRelay,
    /// The worker is still finding out whether its own machine has a host, so the relay should ask again.
    Undecided,
}
