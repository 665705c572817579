//! The callbacks through which the daemon reaches the layers above it: commands, runs and installation.

use std::{io, sync::Arc};

use axum::Router;
use futures_util::future::BoxFuture;
use serde_json::Value;
use tabtrace_schema::wire::{DaemonRequest, GrantQuestion};
use tokio_util::sync::CancellationToken;

use super::{Daemon, Link, http::Access, ipc::Connection};
use crate::base::{error::Result, home::Home};

/// The command line passes an implementation to [`run`](super::run). The daemon has no other way to call a higher
/// layer.
pub trait Handlers: Send + Sync {
    /// Reads one request from a client's connection, runs its command, and answers.
    fn serve_client(
        &self,
        daemon: Arc<Daemon>,
        connection: Connection,
        stream_url: Option<String>,
    ) -> BoxFuture<'static, io::Result<()>>;

    /// Answers a call that a service worker has made.
    fn answer_worker(
        self: Arc<Self>,
        daemon: Arc<Daemon>,
        link: Arc<Link>,
        request: DaemonRequest,
        cancellation: CancellationToken,
    ) -> BoxFuture<'static, Result<Value>>;

    fn http_routes(&self, daemon: Arc<Daemon>, access: Access) -> Router;

    /// Updates the unpacked extension to this binary's build, and returns the build that its folder holds afterwards.
    fn refresh_extension(&self, home: &Home) -> Result<Option<String>>;

    /// Called when a worker has connected. The worker may be recording a run.
    fn worker_connected(&self, link: Arc<Link>);

    /// Called when a page that belongs to a run has closed.
    fn run_page_closed(&self, session_id: &str, page: &str, is_last: bool) -> Result<()>;

    /// Called when a profile starts or stops asking the user to grant an origin. `origin` is `None` if no question is
    /// open.
    fn grant_questions_changed(&self, profile: &str, open: &[GrantQuestion]);
}
