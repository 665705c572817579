//! Calling a home's daemon over HTTP.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpStream},
};

use reqwest::{Client, RequestBuilder, header::HeaderMap};
use serde_json::Value;

use super::{DEADLINE, TestHome, block_on};

pub struct Rest {
    pub url: String,
    pub token: String,
    client: Client,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub bytes: Vec<u8>,
}

impl Rest {
    /// Starts the daemon if none runs.
    #[track_caller]
    pub fn of(home: &TestHome) -> Self {
        let access = home.json(&["token"]);
        let [url, token] = ["url", "token"].map(|field| access[field].as_str().unwrap().to_owned());
        Self { url, token, client: tabtrace::base::http_client::loopback_client().timeout(DEADLINE).build().unwrap() }
    }

    /// The reply, which must be a success.
    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        Reply::to(self.request("GET", path)).success()
    }

    /// The reply, which must be a success.
    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Value {
        self.call("POST", path, body).success()
    }

    /// Sends a request, and does not check the reply. A null is sent as no body.
    #[track_caller]
    pub fn call(&self, method: &str, path: &str, body: Value) -> Reply {
        let request = self.request(method, path);
        Reply::to(if body.is_null() { request } else { request.json(&body) })
    }

    /// Sends a POST without waiting for the reply. Dropping the connection is how a caller gives up.
    pub fn begin(&self, path: &str, body: Value) -> TcpStream {
        let (mut connection, body) =
            (TcpStream::connect(self.url.trim_start_matches("http://")).unwrap(), body.to_string());
        let headers =
            format!("Host: localhost\r\nAuthorization: Bearer {}\r\nContent-Length: {}", self.token, body.len());
        write!(connection, "POST {path} HTTP/1.1\r\n{headers}\r\n\r\n{body}").unwrap();
        connection
    }

    /// Closes a connection, and waits until the daemon has noticed.
    pub fn give_up(mut connection: TcpStream) {
        connection.shutdown(Shutdown::Write).unwrap();
        connection.set_read_timeout(Some(DEADLINE)).unwrap();
        connection.read_to_end(&mut Vec::new()).unwrap();
    }

    /// A request that carries the token, for [`Reply::to`].
    pub fn request(&self, method: &str, path: &str) -> RequestBuilder {
        self.without_token(method, path).bearer_auth(&self.token)
    }

    pub fn without_token(&self, method: &str, path: &str) -> RequestBuilder {
        self.client.request(method.parse().unwrap(), format!("{}{path}", self.url))
    }
}

impl Reply {
    #[track_caller]
    pub fn to(request: RequestBuilder) -> Self {
        let reply = block_on(async {
            let response = request.send().await?;
            let (status, headers) = (response.status().as_u16(), response.headers().clone());
            response.bytes().await.map(|bytes| Self { status, headers, bytes: bytes.into() })
        });
        reply.unwrap()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_slice(&self.bytes) {
            Ok(value) => value,
            Err(error) => panic!("{error} in {} {}", self.status, String::from_utf8_lossy(&self.bytes)),
        }
    }

    #[track_caller]
    pub fn success(&self) -> Value {
        let reply = self.json();
        assert!(self.status == 200 && reply["success"] == true, "{} {reply}", self.status);
        reply
    }

    /// The message of a reply that must be this failure.
    #[track_caller]
    pub fn failure(&self, status: u16, code: &str) -> String {
        let reply = self.json();
        assert!(self.status == status && reply["success"] == false && reply["code"] == code, "{} {reply}", self.status);
        reply["error"].as_str().unwrap().to_owned()
    }
}
