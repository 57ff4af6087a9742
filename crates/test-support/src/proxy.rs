//! A loopback proxy that stands between a program and one of the test's servers, and misbehaves on request.

use std::time::Duration;

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        TcpListener, TcpStream,
        tcp::{OwnedReadHalf, OwnedWriteHalf},
    },
    sync::watch,
    task::JoinSet,
};
use url::Url;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Link {
    Whole,
    /// Every connection is closed, and new ones too.
    Cut,
    /// Bytes vanish in both directions and nothing is closed. Such a connection never recovers.
    HalfOpen,
    /// The server hears everything and its answers vanish, as between a publish and its confirm.
    Deaf,
    Slow(Duration),
}

pub struct Proxy {
    /// The server's URL, with the proxy's port.
    pub url: String,
    link: watch::Sender<Link>,
    server: watch::Sender<String>,
    _accepting: JoinSet<()>,
}

impl Proxy {
    pub async fn to(server_url: &str) -> Self {
        let mut url = Url::parse(server_url).expect("a URL");
        let (server, address) = watch::channel(address_of(server_url));
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
        url.set_host(Some("127.0.0.1")).expect("a host");
        url.set_port(Some(listener.local_addr().expect("an address").port())).expect("a port");
        let (link, watching) = watch::channel(Link::Whole);
        let mut accepting = JoinSet::new();
        accepting.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(carry(client, address.borrow().clone(), watching.clone()));
            }
        });
        Self { url: url.into(), link, server, _accepting: accepting }
    }

    pub fn set(&self, link: Link) {
        self.link.send_replace(link);
    }

    /// New connections go to this server. Those that are open stay where they are, as when a name moves in DNS.
    pub fn point_to(&self, server_url: &str) {
        self.server.send_replace(address_of(server_url));
    }
}

fn address_of(server_url: &str) -> String {
    let url = Url::parse(server_url).expect("a URL");
    let usual_port = if url.scheme().starts_with("amqp") { 5672 } else { 5432 };
    format!("{}:{}", url.host_str().expect("a host"), url.port().unwrap_or(usual_port))
}

async fn carry(client: TcpStream, server: String, link: watch::Receiver<Link>) -> std::io::Result<()> {
    let mut watching = link.clone();
    let carrying = async {
        let server = TcpStream::connect(server).await?;
        client.set_nodelay(true).and(server.set_nodelay(true))?;
        let ((from_client, to_client), (from_server, to_server)) = (client.into_split(), server.into_split());
        let up = pump(from_client, to_server, &link, &[Link::HalfOpen]);
        tokio::try_join!(up, pump(from_server, to_client, &link, &[Link::HalfOpen, Link::Deaf])).map(drop)
    };
    tokio::select! {
        biased;
        _ = watching.wait_for(|link| *link == Link::Cut) => Ok(()),
        carried = carrying => carried,
    }
}

async fn pump(
    mut from: OwnedReadHalf,
    mut to: OwnedWriteHalf,
    link: &watch::Receiver<Link>,
    swallowing: &[Link],
) -> std::io::Result<()> {
    let (mut buffer, mut has_lost_bytes) = (vec![0; 64 * 1024], false);
    while let length @ 1.. = from.read(&mut buffer).await? {
        let now = *link.borrow();
        has_lost_bytes |= swallowing.contains(&now);
        if let Link::Slow(delay) = now {
            tokio::time::sleep(delay).await;
        }
        if !has_lost_bytes {
            to.write_all(&buffer[..length]).await?;
        }
    }
    if has_lost_bytes {
        // The other end must find out by its own timeouts.
        to.forget();
    }
    Ok(())
}
