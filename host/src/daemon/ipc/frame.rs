//! Framing on the daemon's socket. As in Chrome's native messaging, a frame is a four-byte length followed by the body.

use std::io;

use interprocess::local_socket::tokio::Stream;
use native_messaging::host::MAX_FROM_BROWSER;
use serde::{Serialize, de::DeserializeOwned};
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader, ReadHalf, WriteHalf, split};

pub struct Connection {
    pub reader: Reader,
    pub writer: Writer,
}

impl From<Stream> for Connection {
    fn from(stream: Stream) -> Self {
        let (reader, writer) = split(stream);
        Self { reader: Reader(BufReader::new(reader)), writer: Writer(writer) }
    }
}

/// Reads are not cancel-safe: a cancelled read may have consumed part of a frame. Cancel one only when abandoning the
/// connection.
pub struct Reader(BufReader<ReadHalf<Stream>>);

impl Reader {
    pub async fn frame(&mut self) -> io::Result<Vec<u8>> {
        let length = self.0.read_u32_le().await? as usize;
        if length > MAX_FROM_BROWSER {
            return Err(io::Error::new(io::ErrorKind::InvalidData, format!("a message of {length} bytes is too long")));
        }
        let mut body = vec![0; length];
        self.0.read_exact(&mut body).await?;
        Ok(body)
    }

    pub async fn message<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        Ok(serde_json::from_slice(&self.frame().await?)?)
    }

    /// Returns when the other side has closed the connection.
    pub async fn closed(&mut self) {
        while self.frame().await.is_ok() {}
    }
}

pub struct Writer(WriteHalf<Stream>);

impl Writer {
    pub async fn frame(&mut self, body: &[u8]) -> io::Result<()> {
        let length = u32::try_from(body.len()).map_err(io::Error::other)?;
        self.0.write_all(&[&length.to_le_bytes(), body].concat()).await
    }

    pub async fn message(&mut self, message: &(impl Serialize + Sync)) -> io::Result<()> {
        self.frame(&serde_json::to_vec(message)?).await
    }
}
