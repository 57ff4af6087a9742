//! Keeps the pool's idle connections out of the driver's hands.
//!
//! When a connection is released, sqlx pings it with no time limit, and no option turns that off.
//! On a half-open connection the ping never ends, and the pool has lost that slot for good. So a
//! released connection is exchanged for a placeholder, which leads to a socket of this process and
//! always answers. It is exchanged back when it is acquired. `Pool::try_acquire` runs no hook and
//! would give the placeholder, so it cannot be used.

use std::{
    collections::HashMap,
    io, mem,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU32, Ordering},
    },
    time::Duration,
};

use sqlx::{ConnectOptions, Connection, PgConnection, postgres::PgConnectOptions};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::UnixStream,
    time::timeout,
};

use super::local_socket::{self, message};

const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

/// The protocol's Sync, which is what the driver sends as a ping.
const PING: [u8; 5] = [b'S', 0, 0, 0, 4];

/// Each idle connection, by the number of its placeholder.
type ConnectionsByNumber = Mutex<HashMap<u32, PgConnection>>;

pub(super) struct IdleConnections {
    connections: Arc<ConnectionsByNumber>,
    spare_placeholders: Mutex<Vec<PgConnection>>,
    placeholder_options: PgConnectOptions,
}

impl IdleConnections {
    pub fn new() -> io::Result<Self> {
        let connections = Arc::<ConnectionsByNumber>::default();
        let shared = Arc::clone(&connections);
        let next_number = AtomicU32::new(0);
        let serve = move |driver| {
            let number = next_number.fetch_add(1, Ordering::Relaxed);
            serve_placeholder(driver, number, Arc::clone(&shared))
        };
        let placeholder_options =
            local_socket::serve(PgConnectOptions::new_without_pgpass(), serve)?;

        Ok(Self {
            connections,
            spare_placeholders: Mutex::default(),
            placeholder_options,
        })
    }

    /// Takes the connection out of its slot in the pool, and leaves a placeholder there.
    pub async fn take_out(&self, slot: &mut PgConnection) -> sqlx::Result<PgConnection> {
        let spare = lock(&self.spare_placeholders).pop();
        let placeholder = match spare {
            Some(placeholder) => placeholder,
            None => self.placeholder_options.connect().await?,
        };
        Ok(mem::replace(slot, placeholder))
    }

    /// Keeps the connection until it is put back, or until the pool closes its placeholder.
    pub fn keep(&self, placeholder: &PgConnection, connection: PgConnection) {
        lock(&self.connections).insert(number_of(placeholder), connection);
    }

    /// Returns a connection to the slot that its placeholder has held.
    pub fn put_back(&self, slot: &mut PgConnection) -> sqlx::Result<()> {
        let connection = lock(&self.connections).remove(&number_of(slot));
        let connection =
            connection.ok_or_else(|| io::Error::other("an idle connection is gone"))?;
        lock(&self.spare_placeholders).push(mem::replace(slot, connection));
        Ok(())
    }
}

/// A connection that cannot be closed politely is closed by being dropped.
pub(super) async fn close(connection: PgConnection) {
    let _ = timeout(CLOSE_TIMEOUT, connection.close()).await;
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A placeholder gives its number as its server's version, which is all that the driver shows of a
/// connection.
fn number_of(placeholder: &PgConnection) -> u32 {
    placeholder.server_version_num().unwrap_or_default()
}

/// When the pool closes a placeholder, the connection that it stood for is closed too.
async fn serve_placeholder(driver: UnixStream, number: u32, connections: Arc<ConnectionsByNumber>) {
    if let Err(error) = answer_pings(driver, number).await {
        tracing::debug!(%error, "a placeholder in the pool was dropped");
    }

    let connection = lock(&connections).remove(&number);
    if let Some(connection) = connection {
        close(connection).await;
    }
}

/// Acts as a PostgreSQL server that lets anyone in. It ends at the first message that is not a
/// ping.
async fn answer_pings(mut driver: UnixStream, number: u32) -> io::Result<()> {
    local_socket::read_startup(&mut driver).await?;

    // AuthenticationOk, ParameterStatus and ReadyForQuery.
    let authenticated = message(b'R', &0_u32.to_be_bytes());
    let version = message(
        b'S',
        format!("server_version\u{0}0.0.{number}\0").as_bytes(),
    );
    let ready = message(b'Z', b"I");
    driver
        .write_all(&[authenticated, version, ready.clone()].concat())
        .await?;

    loop {
        // A read that does not fill its buffer tells the runtime that no more is waiting, which
        // saves a system call.
        let mut received = [0; PING.len() + 1];
        let length = driver.read(&mut received).await?;
        if received[..length] != PING {
            return Ok(());
        }
        driver.write_all(&ready).await?;
    }
}
