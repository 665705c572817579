//! The shared settings for every HTTP request that the host makes.

use reqwest::{Client, ClientBuilder, redirect::Policy};

/// The client does not follow redirects, because a redirect could send an API key or an event to another server.
pub fn client() -> ClientBuilder {
    #[expect(
        deprecated,
        reason = "it has no post-quantum key exchange, but needs nothing beyond a C compiler on any system"
    )]
    let provider = rustls::crypto::ring::default_provider();
    // This fails only if a provider is already installed.
    provider.install_default().ok();
    Client::builder().redirect(Policy::none())
}

/// A client for requests to this machine. It skips loading root certificates, because some systems have none.
pub fn loopback_client() -> ClientBuilder {
    client().no_proxy().tls_certs_only([])
}
