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
const PAUSE_AFTER_A_FAILURE: Duration = Duration::from_millis(100);

/// Gives each connection to `handle`, for as long as the runtime lasts. Returns `options`, changed
/// to lead here.
pub(super) fn serve<F>(
    options: PgConnectOptions,
    handle: impl Fn(UnixStream) -> F + Send + 'static,
) -> io::Result<PgConnectOptions>
where
    F: Future<Output = ()> + Send + 'static,
{
    let (folder, temporary) = private_folder()?;
    let listener = UnixListener::bind(folder.join(format!(".s.PGSQL.{PORT}")))?;
    tokio::spawn(async move {
        let _kept_until_the_end = temporary;
        loop {
            match listener.accept().await {
                Ok((stream, _)) if is_from_this_process(&stream) => {
                    drop(tokio::spawn(handle(stream)))
                }
                Ok(_) => tracing::warn!("refused another process on the database driver's socket"),
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection from the database driver");
                    sleep(PAUSE_AFTER_A_FAILURE).await;
                }
            }
        }
    });
    Ok(options
        .socket(folder)
        .port(PORT)
        .ssl_mode(PgSslMode::Disable))
}

/// On Linux it is an abstract name, which also works on a read-only file system.
fn private_folder() -> io::Result<(PathBuf, Option<TempDir>)> {
    if cfg!(target_os = "linux") {
        return Ok((format!("\0staffrelay-{}", Uuid::now_v7()).into(), None));
    }
    let temporary = TempDir::new()?;
    Ok((temporary.path().to_owned(), Some(temporary)))
}

/// An abstract name has no permissions.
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
        .take(length.saturating_sub(4).into())
        .read_to_end(&mut startup)
        .await?;
    Ok(startup)
}

/// A message of PostgreSQL's protocol. Its length counts itself and the body.
pub(super) fn message(kind: u8, body: &[u8]) -> Vec<u8> {
    let length = body.len() as u32 + 4;
    [&[kind], length.to_be_bytes().as_slice(), body].concat()
}
