//! The bytes under an SSH connection: a socket, a bastion's tunnel or a proxy command.

use std::{
    io::{self, ErrorKind},
    pin::Pin,
    process::Stdio,
    task::{Context, Poll},
    time::Duration,
};

use russh::ChannelOpenFailure;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf},
    net::{TcpStream, tcp::OwnedReadHalf},
    process::{Child, ChildStdout, Command},
    task::JoinHandle,
    time::timeout,
};

use super::link::Link;
use crate::{Error, config::Hop, prompt::printable};

pub(super) trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

/// What a proxy command writes to stderr.
pub(super) struct Complaints(Option<JoinHandle<Vec<u8>>>);

impl Complaints {
    pub async fn collect(self) -> Option<String> {
        let bytes = timeout(Duration::from_secs(1), self.0?).await.ok()?.ok()?;
        Some(printable(&String::from_utf8_lossy(&bytes))).filter(|text| !text.is_empty())
    }
}

pub(super) async fn open(
    hop: &Hop,
    through: Option<&Link>,
    patience: Duration,
) -> Result<(Box<dyn Duplex>, Complaints), Error> {
    match (through, &hop.proxy_command) {
        (Some(bastion), _) => Ok((tunnel(hop, bastion).await?, Complaints(None))),
        (None, Some(command)) => proxy(command)
            .map_err(|error| unreachable(hop, format!("the ProxyCommand did not start ({error})"))),
        (None, None) => Ok((acknowledging(socket(hop, patience).await?), Complaints(None))),
    }
}

fn unreachable(hop: &Hop, reason: String) -> Error {
    Error::Unreachable { host: hop.host.clone(), port: hop.port, reason }
}

async fn socket(hop: &Hop, patience: Duration) -> Result<TcpStream, Error> {
    let (host, port) = (hop.host.clone(), hop.port);
    // A jump host without a working name server gets no answer at all.
    let lookup = timeout(patience.mul_f32(0.9), tokio::net::lookup_host((&*hop.host, port))).await;
    let addresses: Vec<_> = lookup.into_iter().flatten().flatten().collect();
    if addresses.is_empty() {
        return Err(Error::UnknownName { host });
    }
    // An address that swallows packets must leave time for the others.
    let share = patience / addresses.len().min(4) as u32;
    let mut failure = io::Error::from(ErrorKind::TimedOut);
    for address in addresses {
        match timeout(share, TcpStream::connect(address)).await {
            Ok(Ok(socket)) => {
                let _only_slower_without = socket.set_nodelay(true);
                return Ok(socket);
            }
            Ok(Err(error)) if failure.kind() != ErrorKind::ConnectionRefused => failure = error,
            _ => {}
        }
    }
    Err(match failure.kind() {
        ErrorKind::ConnectionRefused => Error::Refused { host, port },
        ErrorKind::TimedOut => Error::TimedOut { host, port, seconds: patience.as_secs() },
        ErrorKind::HostUnreachable => unreachable(hop, "no route to host".into()),
        ErrorKind::NetworkUnreachable => unreachable(hop, "the network is unreachable".into()),
        _ => unreachable(hop, failure.to_string()),
    })
}

fn acknowledging(socket: TcpStream) -> Box<dyn Duplex> {
    let (reader, writer) = socket.into_split();
    Box::new(tokio::io::join(Acknowledging(reader), writer))
}

/// Until it runs a command, which on a bastion is never, sshd holds back each small packet until
/// the last is acknowledged. Linux would put that off for 40 ms.
struct Acknowledging(OwnedReadHalf);

impl AsyncRead for Acknowledging {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let read = Pin::new(&mut self.0).poll_read(context, buffer);
        #[cfg(target_os = "linux")]
        if read.is_pending() {
            let _only_slower_without = self.0.as_ref().set_quickack(true);
        }
        read
    }
}

async fn tunnel(hop: &Hop, bastion: &Link) -> Result<Box<dyn Duplex>, Error> {
    let (host, port) = (hop.host.clone(), hop.port);
    match bastion.handle.channel_open_direct_tcpip(&host, port.into(), "127.0.0.1", 0).await {
        Ok(channel) => Ok(Box::new(channel.into_stream())),
        Err(russh::Error::ChannelOpenFailure(ChannelOpenFailure::AdministrativelyProhibited)) => {
            Err(Error::ForwardingRefused { bastion: bastion.host.clone(), host, port })
        }
        Err(russh::Error::ChannelOpenFailure(_)) => {
            Err(unreachable(hop, format!("the bastion {} could not connect to it", bastion.host)))
        }
        Err(_) => Err(bastion.lost()),
    }
}

fn proxy(command: &str) -> io::Result<(Box<dyn Duplex>, Complaints)> {
    let mut child = Command::new("/bin/sh")
        .args(["-c", &format!("exec {command}")])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()?;
    let (Some(stdin), Some(stdout), Some(mut stderr)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return Err(ErrorKind::BrokenPipe.into());
    };
    let complaints = tokio::spawn(async move {
        let mut said = Vec::new();
        let _ = (&mut stderr).take(4096).read_to_end(&mut said).await;
        let _ = tokio::io::copy(&mut stderr, &mut tokio::io::sink()).await;
        said
    });
    let stream = tokio::io::join(ProxyOutput { stdout, _killed_on_drop: child }, stdin);
    Ok((Box::new(stream), Complaints(Some(complaints))))
}

struct ProxyOutput {
    stdout: ChildStdout,
    _killed_on_drop: Child,
}

impl AsyncRead for ProxyOutput {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stdout).poll_read(context, buffer)
    }
}
