//! One small HTTP exchange, made from the node.

use base64::{Engine, prelude::BASE64_STANDARD};
use kubewright_model::Failure;

use crate::{Machine, Reply, Script, script::TIMED_OUT};

const NO_OPENSSL: u32 = 3;

#[derive(Clone, Default)]
pub struct Request {
    pub method: &'static str,
    pub url: String,
    pub headers: Vec<(&'static str, String)>,
    /// PEM, trusted beside the node's own.
    pub ca: String,
    pub proxy: Option<Proxy>,
}

#[derive(Clone)]
pub struct Proxy {
    pub url: String,
    /// A name and a password.
    pub login: Option<(String, String)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Response {
    pub status: u16,
    /// With their names in lowercase.
    pub headers: Vec<(String, String)>,
    pub body: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Exchange {
    Answered(Response),
    Unreachable(String),
    Untrusted(String),
    /// The server speaks plain HTTP on the port that was asked for TLS.
    NotTls,
    /// The node lacks the means to ask.
    Untried,
}

pub struct Url<'a> {
    pub tls: bool,
    pub authority: &'a str,
    pub host: &'a str,
    pub port: u16,
    /// With the query.
    pub path: &'a str,
}

impl<'a> Url<'a> {
    pub fn parse(url: &'a str) -> Option<Self> {
        let (scheme, rest) =
            url.split_once("://").filter(|_| url.bytes().all(|byte| byte.is_ascii_graphic()))?;
        let tls = ["http", "https"].iter().position(|known| *known == scheme)? == 1;
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let authority = authority.rsplit('@').next()?;
        let (host, port) = match authority.rsplit_once(':').filter(|(_, port)| !port.ends_with(']'))
        {
            Some((host, port)) => (host, port.parse().ok()?),
            None => (authority, if tls { 443 } else { 80 }),
        };
        let path = if path.is_empty() { "/" } else { path };
        Some(Self { tls, authority, host: host.trim_matches(['[', ']']), port, path })
    }
}

pub fn basic(name: &str, password: &str) -> String {
    BASE64_STANDARD.encode(format!("{name}:{password}"))
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    fn parse(raw: &str) -> Option<Self> {
        let (head, body) = raw.split_once("\r\n\r\n")?;
        let status = head.strip_prefix("HTTP/")?.split_whitespace().nth(1)?.parse().ok()?;
        let fields = head.lines().skip(1).filter_map(|line| line.split_once(':'));
        let headers =
            fields.map(|(name, value)| (name.to_lowercase(), value.trim().to_owned())).collect();
        let response = Self { status, headers, body: body.to_owned() };
        Some(match response.header("transfer-encoding") {
            Some("chunked") => Self { body: unchunked(body), ..response },
            _ => response,
        })
    }
}

fn unchunked(mut rest: &str) -> String {
    let chunk = || {
        let (size, after) = rest.trim_start().split_once("\r\n")?;
        let (chunk, after) = after.split_at_checked(usize::from_str_radix(size, 16).ok()?)?;
        rest = after;
        Some(chunk)
    };
    std::iter::from_fn(chunk).collect()
}

impl Request {
    /// None if no script can send it.
    fn script(&self) -> Option<Script> {
        let url = Url::parse(&self.url)?;
        let (mut headers, mut target) = (self.headers.clone(), url.path);
        let (mut proxy, mut login) = (String::new(), Default::default());
        if let Some(given) = &self.proxy {
            let place = Url::parse(&given.url).filter(|place| !place.tls)?;
            proxy = format!("{}:{}", place.host, place.port);
            login = given.login.clone().unwrap_or_default();
            if !url.tls {
                target = &self.url;
                let header = |(name, password): &(String, String)| {
                    ("Proxy-Authorization", format!("Basic {}", basic(name, password)))
                };
                headers.extend(given.login.iter().map(header));
            }
        }
        let line = |(name, value): &(&str, String)| {
            format!("{name}: {}\r\n", value.replace(char::is_control, ""))
        };
        let text = format!(
            "{} {target} HTTP/1.1\r\nHost: {}\r\nUser-Agent: kubewright\r\nConnection: close\r\n{}\r\n",
            self.method,
            url.authority,
            headers.iter().map(line).collect::<String>()
        );
        let script = Script::new(include_str!("../scripts/http.sh")).arg(if url.tls {
            "tls"
        } else {
            "plain"
        });
        Some(script.arg(url.host).arg(url.port).args([&text, &self.ca, &proxy, &login.0, &login.1]))
    }
}

fn exchange(reply: &Reply) -> Exchange {
    if let Some(response) = Response::parse(&reply.stdout) {
        return Exchange::Answered(response);
    }
    let said = reply.stderr.to_lowercase();
    if let Some(line) = said.lines().find(|line| line.starts_with("verify error")) {
        return Exchange::Untrusted(line.rsplit(':').next().unwrap_or(line).to_owned());
    }
    let causes = [
        "connection refused",
        "network is unreachable",
        "no route to host",
        "failure in name resolution",
        "name or service not known",
    ];
    let cause = causes.into_iter().find(|cause| said.contains(cause));
    let by_proxy = said.lines().find_map(|line| line.split_once("http connect failed, reason="));
    match (reply.status, cause, by_proxy) {
        (NO_OPENSSL, ..) => Exchange::Untried,
        _ if said.contains("wrong version number") || said.contains("packet length too long") => {
            Exchange::NotTls
        }
        (_, _, Some((_, reason))) => {
            Exchange::Unreachable(format!("the proxy answers {}", reason.trim()))
        }
        (_, Some(cause), _) => Exchange::Unreachable(cause.to_owned()),
        (status, ..) => {
            let words =
                said.lines().find(|line| status != TIMED_OUT && !line.contains("servername"));
            Exchange::Unreachable(words.unwrap_or("no answer in time").to_owned())
        }
    }
}

impl Machine {
    pub async fn http(&self, request: &Request) -> Result<Exchange, Failure> {
        let Some(script) = request.script() else { return Ok(Exchange::Untried) };
        Ok(exchange(&self.ask(&script).await?))
    }
}

#[cfg(test)]
mod tests {
    use std::{
        io::{Read, Write},
        net::TcpListener,
        thread,
    };

    use super::*;
    use crate::script::run_in_local_shell;

    /// What the script makes of a server that says `answer`, and what that server heard.
    fn against(answer: &'static str, request: impl Fn(String) -> Request) -> (Exchange, String) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let script = request(listener.local_addr().unwrap().to_string()).script().unwrap();
        let server = thread::spawn(move || {
            let (mut stream, mut heard) = (listener.accept().unwrap().0, [0; 4096]);
            let count = stream.read(&mut heard).unwrap();
            stream.write_all(answer.as_bytes()).unwrap();
            String::from_utf8_lossy(&heard[..count]).into_owned()
        });
        let output = run_in_local_shell(&script.render());
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let status = output.status.code().unwrap().unsigned_abs();
        let reply = Reply { status, stdout: text(&output.stdout), stderr: text(&output.stderr) };
        (exchange(&reply), server.join().unwrap())
    }

    #[test]
    fn a_request_goes_through_the_proxy_and_a_chunked_answer_is_joined() {
        let answer =
            "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\n\r\n";
        let (exchange, heard) = against(answer, |address| Request {
            method: "GET",
            url: "http://registry.example/v2/".into(),
            headers: vec![("Authorization", "Bearer x\r\nInjected: y".into())],
            proxy: Some(Proxy {
                url: format!("http://{address}"),
                login: Some(("a".into(), "b".into())),
            }),
            ..Request::default()
        });
        let Exchange::Answered(response) = exchange else { panic!("{exchange:?}") };
        assert_eq!((response.status, response.body.as_str()), (200, "abc"));
        assert!(heard.starts_with("GET http://registry.example/v2/ HTTP/1.1\r\n"), "{heard}");
        assert!(
            heard.contains("\nProxy-Authorization: Basic YTpi\r") && !heard.contains("\nInjected")
        );
    }

    #[test]
    fn plain_http_is_told_from_tls() {
        let request = |address| Request {
            method: "GET",
            url: format!("https://{address}"),
            ..Request::default()
        };
        assert_eq!(against("HTTP/1.1 400 Bad Request\r\n\r\n", request).0, Exchange::NotTls);
    }
}
