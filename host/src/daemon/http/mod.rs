//! The daemon's HTTP server: its port, its bearer token (see `token`) and its lifetime. The routes come from
//! [`Handlers`](super::Handlers). If the server cannot start, the daemon still records and still answers on its socket.

mod token;

use std::{
    io, mem,
    net::Ipv4Addr,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
};

use axum::serve::ListenerExt;
use tokio::{net::TcpListener, task::JoinHandle};
use url::form_urlencoded::Serializer;

use crate::{
    base::{
        config::{self, Config, PORT_VARIABLE},
        error::{Context, Error, ErrorCode, Result},
    },
    daemon::Daemon,
};

/// The path of the WebSocket for CDP clients.
pub const CDP_PATH: &str = "/cdp";

#[derive(Default)]
pub struct Server {
    state: Mutex<State>,
    /// Tracks use for the idle timeout. Every authorized request sets the flag, and holds a clone of the `Arc` while it
    /// runs.
    used: Arc<AtomicBool>,
}

#[derive(Default)]
enum State {
    #[default]
    Unbound,
    Serving(Access, JoinHandle<io::Result<()>>),
    Closed,
}

/// The port and token that a caller needs. This type has no `Debug`, so that the token cannot end up in a log.
#[derive(Clone)]
pub struct Access {
    pub port: u16,
    pub token: String,
}

impl Access {
    pub fn url(&self) -> String {
        format!("http://{}:{}", Ipv4Addr::LOCALHOST, self.port)
    }

    /// Returns the URL for a CDP client. The URL includes the token, because a CDP client is configured with nothing
    /// but a URL.
    pub fn cdp_url(&self, profile: Option<&str>) -> String {
        let mut query = Serializer::new(String::new());
        query.append_pair("token", &self.token).extend_pairs(profile.map(|profile| ("profile", profile)));
        format!("{}{CDP_PATH}?{}", self.url().replacen("http", "ws", 1), query.finish())
    }
}

/// Starts the server unless it is already running. After a failure, the next call retries, so freeing the port or
/// fixing the setting needs no restart.
pub fn listen(daemon: &Arc<Daemon>) -> Result<Access> {
    let mut state = daemon.http.state();
    match &*state {
        State::Unbound => {}
        State::Serving(access, _) => return Ok(access.clone()),
        State::Closed => return Err(Error::new(ErrorCode::DaemonUnavailable, "the daemon is ending; try again")),
    }
    let token = token::load(&daemon.home)?;
    let listener = bind(Config::port(&daemon.home)?)?;
    let access = Access { port: listener.local_addr().context(ErrorCode::Io, "cannot listen")?.port(), token };
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    let serving = axum::serve(listener, daemon.handlers.http_routes(daemon.clone(), access.clone()));
    *state = State::Serving(access.clone(), tokio::spawn(serving.into_future()));
    Ok(access)
}

fn bind(port: u16) -> Result<TcpListener> {
    let bound = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port)).and_then(|listener| {
        listener.set_nonblocking(true)?;
        TcpListener::from_std(listener)
    });
    bound.map_err(|error| {
        let other = match config::port_variable() {
            Some(_) => format!("run `tabtrace shutdown` and give {PORT_VARIABLE} another value"),
            None => format!("set another `port` in {}", config::FILE),
        };
        match error.kind() {
            io::ErrorKind::AddrInUse => {
                Error::new(ErrorCode::PortTaken, format!("another program has port {port}; end it, or {other}"))
            }
            _ => Error::new(ErrorCode::Io, format!("cannot listen on port {port}: {error}; {other}")),
        }
    })
}

impl Server {
    /// Returns the port, if the server is listening.
    pub fn port(&self) -> Option<u16> {
        match &*self.state() {
            State::Serving(access, _) => Some(access.port),
            State::Unbound | State::Closed => None,
        }
    }

    /// Whether a request is in progress, or one has arrived since the last call of this method.
    pub fn was_used(&self) -> bool {
        self.used.swap(false, Ordering::Relaxed) || Arc::strong_count(&self.used) > 1
    }

    /// Prevents the daemon from exiting as idle while the returned value lives.
    pub fn hold(&self) -> Arc<AtomicBool> {
        self.used.store(true, Ordering::Relaxed);
        self.used.clone()
    }

    /// Stops the server, and returns once the port is free for the next daemon.
    pub async fn close(&self) {
        let state = mem::replace(&mut *self.state(), State::Closed);
        if let State::Serving(_, task) = state {
            task.abort();
            task.await.ok();
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_brief_request_counts_once_and_a_long_one_until_it_ends() {
        let server = Server::default();
        drop(server.hold());
        assert_eq!([server.was_used(), server.was_used()], [true, false]);
        let stream = server.hold();
        assert_eq!([server.was_used(), server.was_used()], [true, true]);
        drop(stream);
        assert!(!server.was_used());
    }
}
