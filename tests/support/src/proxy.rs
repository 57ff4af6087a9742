//! A loopback proxy between a program and one of the test's servers, which injects network faults.
//!
//! A test gives the program [`Proxy::url`] in place of the server's URL, and then calls
//! [`Proxy::set`]. The new [`Link`] applies at once, also to the connections that are open.

use std::{
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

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

/// Whether a connection has lost bytes. It lasts until the client closes the connection.
type HasLostBytes = Arc<AtomicBool>;

pub struct Proxy {
    /// The server's URL, with the proxy's port.
    pub url: String,
    link: watch::Sender<Link>,
    server: watch::Sender<String>,
    connections: Arc<Mutex<Vec<Weak<AtomicBool>>>>,
    _accepting: JoinSet<()>,
}

impl Proxy {
    pub async fn to(server_url: &str) -> Self {
        let mut url = Url::parse(server_url).expect("a URL");
        let (server, address) = watch::channel(address_of(server_url));
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
        url.set_host(Some("127.0.0.1")).expect("a host");
        url.set_port(Some(listener.local_addr().expect("an address").port()))
            .expect("a port");
        let (link, link_changes) = watch::channel(Link::Whole);
        let mut accepting = JoinSet::new();
        let connections = Arc::<Mutex<Vec<Weak<AtomicBool>>>>::default();
        let known = Arc::clone(&connections);
        accepting.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let state = HasLostBytes::default();
                known
                    .lock()
                    .expect("the connections")
                    .push(Arc::downgrade(&state));
                tokio::spawn(proxy_connection(
                    client,
                    address.borrow().clone(),
                    link_changes.clone(),
                    state,
                ));
            }
        });
        Self {
            url: url.into(),
            link,
            server,
            connections,
            _accepting: accepting,
        }
    }

    pub fn set(&self, link: Link) {
        self.link.send_replace(link);
    }

    /// The connections that have lost bytes, and that their client has yet to close.
    pub fn half_open_connections(&self) -> usize {
        let connections = self.connections.lock().expect("the connections");
        connections
            .iter()
            .filter_map(Weak::upgrade)
            .filter(|state| state.load(Ordering::Relaxed))
            .count()
    }

    /// New connections go to this server. Those that are open stay where they are, as when a name
    /// moves in DNS.
    pub fn point_to(&self, server_url: &str) {
        self.server.send_replace(address_of(server_url));
    }
}

fn address_of(server_url: &str) -> String {
    let url = Url::parse(server_url).expect("a URL");
    let usual_port = if url.scheme().starts_with("amqp") {
        5672
    } else {
        5432
    };
    format!(
        "{}:{}",
        url.host_str().expect("a host"),
        url.port().unwrap_or(usual_port)
    )
}

/// Forwards one connection in both directions, until it ends or the link is cut.
async fn proxy_connection(
    client: TcpStream,
    server: String,
    link: watch::Receiver<Link>,
    has_lost_bytes: HasLostBytes,
) -> std::io::Result<()> {
    let mut link_changes = link.clone();
    let forwarding = async {
        let server = TcpStream::connect(server).await?;
        client.set_nodelay(true)?;
        server.set_nodelay(true)?;
        let (from_client, to_client) = client.into_split();
        let (from_server, to_server) = server.into_split();

        let loss_flag = Arc::downgrade(&has_lost_bytes);
        let upstream = async {
            let _until_the_client_closes = has_lost_bytes;
            forward(from_client, to_server, &link, &[Link::HalfOpen], &loss_flag).await
        };
        let downstream = forward(
            from_server,
            to_client,
            &link,
            &[Link::HalfOpen, Link::Deaf],
            &loss_flag,
        );
        tokio::try_join!(upstream, downstream)?;
        Ok(())
    };

    tokio::select! {
        biased;
        _ = link_changes.wait_for(|link| *link == Link::Cut) => Ok(()),
        result = forwarding => result,
    }
}

/// Copies one direction. From the first bytes that come while the link is one of `lossy_links`, all
/// bytes are dropped.
async fn forward(
    mut from: OwnedReadHalf,
    mut to: OwnedWriteHalf,
    link: &watch::Receiver<Link>,
    lossy_links: &[Link],
    loss_flag: &Weak<AtomicBool>,
) -> std::io::Result<()> {
    let mut buffer = vec![0; 64 * 1024];
    let mut has_lost_bytes = false;
    while let length @ 1.. = from.read(&mut buffer).await? {
        let current_link = *link.borrow();
        has_lost_bytes |= lossy_links.contains(&current_link);
        if let Link::Slow(delay) = current_link {
            tokio::time::sleep(delay).await;
        }
        if !has_lost_bytes {
            to.write_all(&buffer[..length]).await?;
        } else if let Some(state) = loss_flag.upgrade() {
            state.store(true, Ordering::Relaxed);
        }
    }
    if has_lost_bytes {
        // The other end must find out by its own timeouts.
        to.forget();
    }
    Ok(())
}
