//! A loopback web server that can also be a registry, and can misbehave on purpose.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use rustls::{ServerConfig, ServerConnection, StreamOwned};

/// `user:secret`.
pub const LOGIN: &str = "Basic dXNlcjpzZWNyZXQ=";

#[derive(Clone)]
pub enum Page {
    Bytes(Vec<u8>),
    /// Never in memory.
    Zeros(u64),
    Redirect(String),
}

#[derive(Clone, Copy)]
pub enum Mishap {
    CutHalfway,
    /// With this `Retry-After`.
    Throttled(u64),
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Guard {
    #[default]
    Open,
    Basic,
    Token,
}

#[derive(Clone, Debug)]
pub struct Heard {
    /// As in the request line: a whole URL if the server was taken for a proxy.
    pub target: String,
    pub headers: BTreeMap<String, String>,
}

#[derive(Default)]
pub struct State {
    pub pages: BTreeMap<String, Page>,
    /// Each strikes once, at the first path that contains its text.
    pub mishaps: Vec<(String, Mishap)>,
    /// Of the paths under `/v2/`.
    pub guard: Guard,
    pub heard: Vec<Heard>,
}

#[derive(Clone)]
pub struct Server {
    pub address: String,
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Server {
    pub fn start(tls: Option<ServerConfig>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let url = format!("{}://{address}", if tls.is_some() { "https" } else { "http" });
        let server = Self { address, url, state: Arc::default() };
        let (served, tls) = (server.clone(), tls.map(Arc::new));
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (server, tls) = (served.clone(), tls.clone());
                thread::spawn(move || match tls {
                    Some(tls) => {
                        server.answer(StreamOwned::new(ServerConnection::new(tls).unwrap(), stream))
                    }
                    None => server.answer(stream),
                });
            }
        });
        server
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn put(&self, path: &str, content: impl Into<Vec<u8>>) {
        self.state().pages.insert(path.into(), Page::Bytes(content.into()));
    }

    pub fn heard(&self, text: &str) -> Vec<Heard> {
        self.state().heard.iter().filter(|heard| heard.target.contains(text)).cloned().collect()
    }

    fn answer(&self, mut stream: impl Read + Write) -> io::Result<()> {
        let mut lines = BufReader::new(&mut stream)
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty());
        let target =
            lines.next().unwrap_or_default().split(' ').nth(1).unwrap_or_default().to_owned();
        let field = |line: String| {
            line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()))
        };
        let heard = Heard { target, headers: lines.filter_map(field).collect() };
        let (status, header, page, mishap) = self.decide(&heard);
        let (size, mut body): (u64, Box<dyn Read>) = match page {
            Some(Page::Bytes(data)) => (data.len() as u64, Box::new(io::Cursor::new(data))),
            Some(Page::Zeros(size)) => (size, Box::new(io::repeat(0).take(size))),
            _ => (0, Box::new(io::empty())),
        };
        let range = heard
            .headers
            .get("range")
            .and_then(|range| range.strip_prefix("bytes=")?.strip_suffix('-')?.parse().ok());
        let (status, header, offset) = match range.filter(|offset| status == 200 && *offset < size)
        {
            Some(offset) => {
                (206, format!("Content-Range: bytes {offset}-{}/{size}\r\n", size - 1), offset)
            }
            None => (status, header, 0),
        };
        io::copy(&mut body.by_ref().take(offset), &mut io::sink())?;
        let head = format!(
            "HTTP/1.1 {status} X\r\n{header}Connection: close\r\nContent-Length: {}\r\n\r\n",
            size - offset
        );
        stream.write_all(head.as_bytes())?;
        let limit = if matches!(mishap, Some(Mishap::CutHalfway)) { size / 2 } else { size };
        io::copy(&mut BufReader::with_capacity(1 << 20, body.take(limit)), &mut stream)?;
        stream.flush()
    }

    fn decide(&self, heard: &Heard) -> (u16, String, Option<Page>, Option<Mishap>) {
        let mut state = self.state();
        state.heard.push(heard.clone());
        let target = heard
            .target
            .strip_prefix("http://")
            .map_or(&*heard.target, |rest| &rest[rest.find('/').unwrap()..]);
        let path = target.split('?').next().unwrap().replace("/./", "/").replace("%2b", "+");
        let given = heard.headers.get("authorization").map_or("", String::as_str);
        let challenge = match state.guard {
            Guard::Token if path == "/token" && given == LOGIN => {
                return (
                    200,
                    String::new(),
                    Some(Page::Bytes(br#"{"token":"t0ken"}"#.into())),
                    None,
                );
            }
            Guard::Token if path == "/token" => Some("Basic".to_owned()),
            _ if !path.starts_with("/v2/") => None,
            Guard::Basic if given != LOGIN => Some(r#"Basic realm="test""#.to_owned()),
            Guard::Token if given != "Bearer t0ken" => {
                Some(format!(r#"Bearer realm="{}/token",service="test""#, self.url))
            }
            _ => None,
        };
        if let Some(challenge) = challenge {
            return (401, format!("WWW-Authenticate: {challenge}\r\n"), None, None);
        }
        let due = state.mishaps.iter().position(|(text, _)| path.contains(text));
        match (
            due.map(|position| state.mishaps.remove(position).1),
            state.pages.get(&path).cloned(),
        ) {
            (Some(Mishap::Throttled(seconds)), _) => {
                (429, format!("Retry-After: {seconds}\r\n"), None, None)
            }
            (_, Some(Page::Redirect(url))) => (307, format!("Location: {url}\r\n"), None, None),
            (mishap, page) => (
                if page.is_some() || path == "/v2/" { 200 } else { 404 },
                String::new(),
                page,
                mishap,
            ),
        }
    }
}
