//! A Unix socket on which this process serves its own database driver, and nobody else.

use std::{io, path::PathBuf, time::Duration};

use sqlx::postgres::{PgConnectOptions, PgSslMode};
use tempfile::TempDir;
use tokio::{
    io::AsyncReadExt,
    net::{UnixListener, UnixStream},
    time::sleep,
};
use uuid::Uuid;

/// The driver makes it a part of the socket's name.
const PORT: u16 = 5432;

/// The size of a message's length field.
const LENGTH_BYTES: u32 = 4;

const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);

/// Gives each connection to `handle`, for as long as the runtime lasts. Returns `options`, changed
/// to lead here.
pub(super) fn serve<F>(
    options: PgConnectOptions,
    handle: impl Fn(UnixStream) -> F + Send + 'static,
) -> io::Result<PgConnectOptions>
where
    F: Future<Output = ()> + Send + 'static,
{
    let folder = PrivateFolder::new()?;
    let path = folder.path.clone();
    let listener = UnixListener::bind(path.join(format!(".s.PGSQL.{PORT}")))?;

    tokio::spawn(async move {
        let _folder = folder;
        loop {
            match listener.accept().await {
                Ok((stream, _)) if is_from_this_process(&stream) => {
                    tokio::spawn(handle(stream));
                }
                Ok(_) => tracing::warn!("refused another process on the database driver's socket"),
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection from the database driver");
                    sleep(ACCEPT_RETRY_DELAY).await;
                }
            }
        }
    });

    Ok(options.socket(path).port(PORT).ssl_mode(PgSslMode::Disable))
}

struct PrivateFolder {
    path: PathBuf,

    /// Removes the folder when it is dropped.
    _temporary: Option<TempDir>,
}

impl PrivateFolder {
    /// On Linux it is an abstract name, which also works on a read-only file system.
    fn new() -> io::Result<Self> {
        if cfg!(target_os = "linux") {
            let path = format!("\0staffrelay-{}", Uuid::now_v7()).into();
            return Ok(Self {
                path,
                _temporary: None,
            });
        }

        let temporary = TempDir::new()?;
        Ok(Self {
            path: temporary.path().to_owned(),
            _temporary: Some(temporary),
        })
    }
}

/// An abstract name has no permissions, so any process on the machine can connect to it.
fn is_from_this_process(stream: &UnixStream) -> bool {
    let peer = stream
        .peer_cred()
        .ok()
        .and_then(|credentials| credentials.pid());
    peer.is_some_and(|pid| pid.cast_unsigned() == std::process::id())
}

/// Reads the driver's first message, which unlike the later ones has no type before its length.
pub(super) async fn read_startup(driver: &mut UnixStream) -> io::Result<Vec<u8>> {
    let length = driver.read_u32().await?;
    let mut startup = length.to_be_bytes().to_vec();
    driver
        .take(length.saturating_sub(LENGTH_BYTES).into())
        .read_to_end(&mut startup)
        .await?;
    Ok(startup)
}

/// A message of PostgreSQL's protocol. Its length counts itself and the body.
pub(super) fn message(kind: u8, body: &[u8]) -> Vec<u8> {
    let length = body.len() as u32 + LENGTH_BYTES;
    [&[kind], length.to_be_bytes().as_slice(), body].concat()
}
