//! Connects the daemon to the commands, the runs and the installation, which are in the layers above it.

use std::{io, sync::Arc};

use axum::Router;
use futures_util::future::BoxFuture;
use serde_json::Value;
use tabtrace_schema::wire::{DaemonRequest, GrantQuestion};
use tokio_util::sync::CancellationToken;

use super::{extension, report_chunks::ReportStreams, rest, socket};
use crate::{
    base::{error::Result, home::Home},
    commands::CommandsForRuns,
    daemon::{Daemon, Handlers, Link, http::Access, ipc::Connection},
    runs::lifecycle::Runs,
    setup,
};

pub struct DaemonHandlers {
    runs: Arc<Runs>,
    reports: ReportStreams,
}

impl DaemonHandlers {
    pub fn new() -> Arc<Self> {
        Arc::new(Self { runs: Arc::new(Runs::new(&CommandsForRuns)), reports: ReportStreams::default() })
    }
}

impl Handlers for DaemonHandlers {
    fn serve_client(
        &self,
        daemon: Arc<Daemon>,
        connection: Connection,
        stream_url: Option<String>,
    ) -> BoxFuture<'static, io::Result<()>> {
        Box::pin(socket::serve(daemon, self.runs.clone(), connection, stream_url))
    }

    fn answer_worker(
        self: Arc<Self>,
        daemon: Arc<Daemon>,
        link: Arc<Link>,
        request: DaemonRequest,
        cancellation: CancellationToken,
    ) -> BoxFuture<'static, Result<Value>> {
        Box::pin(async move {
            extension::answer(daemon, self.runs.clone(), &self.reports, &link, request, cancellation).await
        })
    }

    fn http_routes(&self, daemon: Arc<Daemon>, access: Access) -> Router {
        rest::router(daemon, self.runs.clone(), access)
    }

    fn refresh_extension(&self, home: &Home) -> Result<Option<String>> {
        setup::refresh_extension(home)
    }

    fn worker_connected(&self, link: Arc<Link>) {
        for session_id in link.hello.runs.clone() {
            tokio::spawn(extension::rejoin_run(self.runs.clone(), link.clone(), session_id));
        }
    }

    fn run_page_closed(&self, session_id: &str, page: &str, is_last: bool) -> Result<()> {
        self.runs.find(session_id).map(|run| run.page_closed(page, is_last))
    }

    fn grant_questions_changed(&self, profile: &str, open: &[GrantQuestion]) {
        for run in self.runs.all().iter().filter(|run| run.profile == profile) {
            let own = open.iter().find(|question| question.run.as_ref() == Some(&run.id));
            run.set_awaited_grant(own.map(|question| question.origin.clone()));
        }
    }
}
