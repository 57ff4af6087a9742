//! Carries the driver's connections to a host over TLS that this program sets up.
//!
//! sqlx always trusts the system's authorities beside those in `sslrootcert`, and takes no
//! verifier. So where `sslrootcert` is given, it connects to a socket of this process, and sends
//! nothing to a host whose certificate has not passed the check.

use std::{io, sync::Arc, time::Duration};

use rustls::pki_types::ServerName;
use sqlx::postgres::PgConnectOptions;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, copy, split},
    net::{TcpStream, UnixStream},
    time::timeout,
};
use tokio_rustls::client::TlsStream;

use super::{
    authority::Authority,
    local_socket::{self, message},
};

/// The SQLSTATE with which the driver is told that TLS failed. It is in the class of connection
/// errors, and PostgreSQL itself does not use it.
pub(super) const TLS_FAILED: &str = "08T01";

const CANNOT_CONNECT: &str = "08001";

/// The protocol's SSLRequest: its length, and its code.
const SSL_REQUEST: [u32; 2] = [8, 80_877_103];

pub(super) struct Tunnel {
    pub authority: Authority,

    /// What the server's certificate must be for.
    pub name: ServerName<'static>,

    /// Where to connect: `hostaddr`, or else the name.
    pub address: String,

    pub port: u16,
    pub connect_timeout: Duration,
}

impl Tunnel {
    /// Returns `options`, changed to lead through the tunnel.
    pub fn open(self, options: PgConnectOptions) -> io::Result<PgConnectOptions> {
        let tunnel = Arc::new(self);
        local_socket::serve(options, move |driver| {
            let tunnel = Arc::clone(&tunnel);
            async move {
                // The driver finds its connection closed, and reports that to whoever uses it.
                if let Err(error) = tunnel.forward(driver).await {
                    tracing::debug!(%error, "a connection to the database broke");
                }
            }
        })
    }

    async fn forward(&self, mut driver: UnixStream) -> io::Result<()> {
        let startup = local_socket::read_startup(&mut driver).await?;
        let connected = timeout(self.connect_timeout, self.connect(&startup)).await;
        let server = match connected.unwrap_or_else(|elapsed| Err(elapsed.into())) {
            Ok(server) => server,
            Err(error) => return driver.write_all(&error_response(&error)).await,
        };

        let (mut from_server, mut to_server) = split(server);
        let (mut from_driver, mut to_driver) = driver.split();
        // Either end closes both, since a half-open connection would never close its own.
        tokio::select! {
            sent = copy(&mut from_driver, &mut to_server) => sent?,
            received = copy(&mut from_server, &mut to_driver) => received?,
        };
        Ok(())
    }

    async fn connect(&self, startup: &[u8]) -> io::Result<BufReader<TlsStream<TcpStream>>> {
        // The files are read for each connection, since certificates are renewed in place.
        let connector = self
            .authority
            .connector()
            .map_err(|error| tls_failure(format!("{error:#}")))?;

        let mut stream = TcpStream::connect((self.address.as_str(), self.port)).await?;
        stream.set_nodelay(true)?;
        stream
            .write_all(SSL_REQUEST.map(u32::to_be_bytes).as_flattened())
            .await?;
        match stream.read_u8().await? {
            b'S' => {}
            b'N' => return Err(tls_failure("the server offers no TLS".into())),
            _ => {
                return Err(io::Error::other(
                    "the server did not answer the request for TLS",
                ));
            }
        }

        let mut server = BufReader::new(connector.connect(self.name.clone(), stream).await?);
        server.write_all(startup).await?;
        server.flush().await?;

        // In TLS 1.3, a server's refusal of the client's certificate comes only with its first
        // answer.
        server.fill_buf().await?;
        Ok(server)
    }
}

pub(super) fn is_tls_error(error: &io::Error) -> bool {
    error
        .get_ref()
        .is_some_and(|cause| cause.is::<rustls::Error>())
}

fn tls_failure(cause: String) -> io::Error {
    io::Error::other(rustls::Error::General(cause))
}

/// The protocol's ErrorResponse, so that the driver reports the cause as a server's error.
fn error_response(error: &io::Error) -> Vec<u8> {
    let code = if is_tls_error(error) {
        TLS_FAILED
    } else {
        CANNOT_CONNECT
    };
    message(
        b'E',
        format!("SFATAL\0VFATAL\0C{code}\0M{error}\0\0").as_bytes(),
    )
}
