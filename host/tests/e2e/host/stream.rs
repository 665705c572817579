//! Posting events to `stream_url`.

use std::{
    io::{BufRead, BufReader, Read},
    net::TcpListener,
};

use super::*;

/// Gives a listener's address, and the bodies that are posted to it. Each is answered with `status`.
fn listen(status: String) -> (String, Receiver<Value>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, (sender, bodies)) = (format!("http://{}/", listener.local_addr().unwrap()), mpsc::channel());
    thread::spawn(move || {
        for stream in listener.incoming() {
            let mut stream = BufReader::new(stream.unwrap());
            let head: Vec<_> = (&mut stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
            let mut body = vec![0; length.parse().unwrap()];
            stream.read_exact(&mut body).unwrap();
            sender.send(serde_json::from_slice(&body).unwrap()).ok();
            write!(stream.get_mut(), "HTTP/1.1 {status}\r\ncontent-length: 0\r\nconnection: close\r\n\r\n").ok();
        }
    });
    (url, bodies)
}

fn posted(bodies: &Receiver<Value>) -> [Value; 3] {
    [(); 3].map(|()| bodies.recv_timeout(DEADLINE).unwrap())
}

#[test]
fn each_event_is_posted_once_in_order_with_no_proxy_or_redirect() {
    let home = TestHome::new();
    let (elsewhere, strays) = listen("200 OK".into());
    let mut port = Port::through(home.command(&[ORIGIN]).env("http_proxy", &elsewhere), "p", None);
    port.deliver(&whole("before"));
    let (url, bodies) = listen(format!("307 Moved\r\nlocation: {elsewhere}"));
    home.write_config(&format!("stream_url = {:?}", url.replace("127.0.0.1", "localhost")));
    port.deliver(&whole("s")[..2]);
    port.deliver(&whole("s"));
    assert_eq!(posted(&bodies), whole("s"));
    assert!(strays.try_recv().is_err());
}

#[test]
fn the_variable_wins_also_when_the_daemon_was_started_without_it() {
    let home = TestHome::new();
    let ((in_file, strays), (url, bodies)) = (listen("200 OK".into()), listen("200 OK".into()));
    home.write_config(&format!("stream_url = {in_file:?}"));
    let mut port = Port::open(&home, "p", None);
    thread::scope(|scope| {
        scope.spawn(|| Output::of(home.command(&["record", "start"]).env("TABTRACE_STREAM_URL", &url)));
        let call = port.expect("call");
        port.reply(&call, "recording", "s");
    });
    port.deliver(&whole("s"));
    assert_eq!(posted(&bodies), whole("s"));
    assert!(strays.try_recv().is_err());
}

#[test]
fn a_listener_that_never_answers_blocks_nothing() {
    let home = TestHome::new();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    home.write_config(&format!("stream_url = \"http://{}/\"", silent.local_addr().unwrap()));
    let mut port = Port::open(&home, "p", None);
    port.deliver(&(1..=100).map(|seq| typed("s", seq, "a")).collect::<Vec<_>>());
    port.deliver(&[end("s", 101)]);
    assert_eq!(home.export("s").len(), 101);
}
