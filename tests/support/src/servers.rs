//! Where the servers are: named in the environment, or else containers that end with this process.

use std::{
    net::TcpListener,
    process::{Command, Stdio},
    sync::atomic::{AtomicU32, Ordering},
    time::Duration,
};

use sqlx::{Connection, Executor, PgConnection};
use testcontainers::{
    ContainerRequest, GenericImage, ImageExt, core::WaitFor, runners::AsyncRunner,
};
use tokio::sync::OnceCell;

use crate::wait::wait_until;

const ADVICE: &str = "the tests need PostgreSQL and RabbitMQ: run scripts/test, \
                      or set TEST_DATABASE_URL and TEST_AMQP_URL";

pub(crate) async fn database_url() -> String {
    static URL: OnceCell<anyhow::Result<String>> = OnceCell::const_new();
    let container = async {
        // The first server, which only runs the init scripts, does not listen on TCP.
        let image = GenericImage::new("postgres", "18")
            .with_wait_for(WaitFor::message_on_stderr("listening on IPv4"));
        let request = image.with_env_var("POSTGRES_PASSWORD", "test").with_cmd([
            "postgres",
            "-c",
            "max_connections=500",
            "-c",
            "fsync=off",
        ]);
        let address = start_container(request, 5432).await?;
        let url = format!("postgres://postgres:test@{address}/postgres");
        make_logins_cheap(&url).await?;
        Ok(url)
    };
    url_from_environment_or("TEST_DATABASE_URL", &URL, container).await
}

/// In a debug build, SCRAM's usual 4,096 rounds for each new connection are much of all that the
/// tests compute.
async fn make_logins_cheap(url: &str) -> sqlx::Result<()> {
    let mut connection = wait_until(
        "PostgreSQL",
        async || PgConnection::connect(url).await,
        Result::is_ok,
    )
    .await?;
    connection
        .execute("SET scram_iterations = 1; ALTER ROLE postgres PASSWORD 'test'")
        .await?;
    Ok(())
}

pub(crate) async fn amqp_url() -> String {
    static URL: OnceCell<anyhow::Result<String>> = OnceCell::const_new();
    let container = async {
        let ready = WaitFor::message_on_stdout("Server startup complete");
        let request = GenericImage::new("rabbitmq", "4.2-management")
            .with_wait_for(ready)
            .into();
        let address = start_container(request, 5672).await?;
        Ok(format!("amqp://guest:guest@{address}/%2f"))
    };
    url_from_environment_or("TEST_AMQP_URL", &URL, container).await
}

async fn url_from_environment_or(
    variable: &str,
    started: &OnceCell<anyhow::Result<String>>,
    container: impl Future<Output = anyhow::Result<String>>,
) -> String {
    match std::env::var(variable) {
        Ok(url) if !url.is_empty() => url,
        _ => started
            .get_or_init(|| container)
            .await
            .as_ref()
            .unwrap_or_else(|error| panic!("{ADVICE} ({error})"))
            .clone(),
    }
}

/// Gives the address at which the container's port is published.
async fn start_container(
    request: ContainerRequest<GenericImage>,
    port: u16,
) -> anyhow::Result<String> {
    let container = request
        .with_startup_timeout(Duration::from_secs(180))
        .start()
        .await?;
    let address = format!(
        "{}:{}",
        container.get_host().await?,
        container.get_host_port_ipv4(port).await?
    );
    // A static is never dropped. This child removes the container once its input closes, as it does
    // at exit.
    let remove = "cat >/dev/null; docker rm --force --volumes \"$0\" >/dev/null";
    let remover = Command::new("sh")
        .args(["-c", remove, container.id()])
        .stdin(Stdio::piped())
        .spawn()?;
    std::mem::forget((container, remover));
    Ok(address)
}

/// A loopback port below the range that outgoing connections use, so that it stays free while its
/// server restarts.
pub fn free_port() -> u16 {
    const FIRST_PORT: u16 = 10_000;
    const PORT_COUNT: u32 = 10_000;
    static ATTEMPTS: AtomicU32 = AtomicU32::new(0);

    // Test processes that run side by side start at different ports.
    let start = std::process::id().wrapping_mul(397);
    loop {
        let offset = start.wrapping_add(ATTEMPTS.fetch_add(1, Ordering::Relaxed)) % PORT_COUNT;
        let port = FIRST_PORT + offset as u16;
        if TcpListener::bind(("127.0.0.1", port)).is_ok() {
            return port;
        }
    }
}
