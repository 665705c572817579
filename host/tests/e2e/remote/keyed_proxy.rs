//! A proxy in front of a browser's DevTools port, as a hosted service has one. It wants a key in each part of its
//! address, and can be cut off.

use std::sync::{Arc, Mutex};

use base64::{Engine, prelude::BASE64_STANDARD};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional},
    net::{TcpListener, TcpStream},
};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::support::block_on;

/// All three keys begin with this.
pub const KEY: &str = "made-up-key";

pub struct KeyedProxy {
    pub port: u16,
    /// Cancelled for as long as the proxy is cut off.
    cut: Arc<Mutex<CancellationToken>>,
    _listening: DropGuard,
}

impl KeyedProxy {
    pub fn to(browser_port: u16) -> Self {
        let (cut, ended) = (Arc::<Mutex<CancellationToken>>::default(), CancellationToken::new());
        let (is_cut, listening) = (cut.clone(), ended.clone().drop_guard());
        let port = block_on(async move {
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            let port = listener.local_addr().unwrap().port();
            tokio::spawn(ended.run_until_cancelled_owned(async move {
                while let Ok((client, _)) = listener.accept().await {
                    let cut = is_cut.lock().unwrap().clone();
                    tokio::spawn(cut.run_until_cancelled_owned(forward(client, browser_port)));
                }
            }));
            port
        });
        Self { port, cut, _listening: listening }
    }

    pub fn url(&self) -> String {
        format!("http://user:{KEY}-1@127.0.0.1:{}/{KEY}-2?token={KEY}-3", self.port)
    }

    /// Drops every connection, and each new one until [`Self::restore`].
    pub fn cut(&self) {
        self.cut.lock().unwrap().cancel();
    }

    pub fn restore(&self) {
        *self.cut.lock().unwrap() = CancellationToken::new();
    }
}

async fn forward(mut client: TcpStream, browser_port: u16) -> std::io::Result<()> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        head.push(client.read_u8().await?.into());
    }
    let keys = [BASE64_STANDARD.encode(format!("user:{KEY}-1")), format!("GET /{KEY}-2/"), format!("?token={KEY}-3 ")];
    if !keys.iter().all(|key| head.contains(key)) {
        return client
            .write_all(format!("HTTP/1.1 401 Unauthorized\r\nconnection: close\r\n\r\n{head}").as_bytes())
            .await;
    }
    let mut browser = TcpStream::connect(("127.0.0.1", browser_port)).await?;
    browser.write_all(head.replace(&keys[1], "GET /").as_bytes()).await?;
    client.set_nodelay(true).and(browser.set_nodelay(true))?;
    copy_bidirectional(&mut client, &mut browser).await.map(drop)
}
