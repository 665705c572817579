//! Where the jobs of a series get the browser profiles that they run on.

use futures_util::{FutureExt, future::BoxFuture};
use tokio_util::sync::CancellationToken;

use crate::base::error::Result;

pub trait ProfileSource: Sync {
    /// Gets a profile for one job, which may take long. `unneeded` fires when the series has no item left for that job,
    /// or is stopped. The source should then undo what it has begun, and fail.
    ///
    /// A job that gets no profile ends. The series goes on for as long as another job has one.
    fn acquire<'a>(&'a self, unneeded: &'a CancellationToken) -> BoxFuture<'a, Result<Box<dyn ProfileLease>>>;

    /// Whether another profile can take the place of one whose browser has gone.
    fn replaces_lost_profiles(&self) -> bool;
}

/// A profile that one job holds. Every lease is released, however the series ends.
pub trait ProfileLease: Send + Sync {
    /// The value for a command's `profile`.
    fn profile(&self) -> Option<String>;

    /// False if each item needs a profile of its own.
    fn is_reusable(&self) -> bool {
        true
    }

    fn release(self: Box<Self>, is_lost: bool) -> BoxFuture<'static, ()>;
}

/// All jobs run in the profile that `--profile` names, or else in the only one that is connected.
#[derive(Clone)]
pub struct SharedProfile(pub Option<String>);

impl ProfileSource for SharedProfile {
    fn acquire<'a>(&'a self, _: &'a CancellationToken) -> BoxFuture<'a, Result<Box<dyn ProfileLease>>> {
        std::future::ready(Ok(Box::new(self.clone()) as Box<dyn ProfileLease>)).boxed()
    }

    fn replaces_lost_profiles(&self) -> bool {
        false
    }
}

impl ProfileLease for SharedProfile {
    fn profile(&self) -> Option<String> {
        self.0.clone()
    }

    fn release(self: Box<Self>, _: bool) -> BoxFuture<'static, ()> {
        std::future::ready(()).boxed()
    }
}
