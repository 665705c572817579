//! The HTTP client that every request of the host's begins with.

use reqwest::{Client, ClientBuilder, redirect::Policy};

/// It follows no redirect, which could take a key or an event to another host.
pub fn client() -> ClientBuilder {
    #[expect(
        deprecated,
        reason = "it has no post-quantum key exchange, but needs nothing beyond a C compiler on any system"
    )]
    let provider = rustls::crypto::ring::default_provider();
    // Fails only when it has been done before.
    provider.install_default().ok();
    Client::builder().redirect(Policy::none())
}

/// For this machine alone. It reads no certificates, of which a system may have none.
pub fn loopback_client() -> ClientBuilder {
    client().no_proxy().tls_certs_only([])
}
