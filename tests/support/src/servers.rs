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

use crate::wait_until;

const ADVICE: &str = "the tests need PostgreSQL and RabbitMQ: run scripts/test, or set TEST_DATABASE_URL and TEST_AMQP_URL";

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
        let url = format!(
            "postgres://postgres:test@{}/postgres",
            run(request, 5432).await?
        );
        make_logins_cheap(&url).await?;
        Ok(url)
    };
    named_or("TEST_DATABASE_URL", &URL, container).await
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
        .await
        .map(drop)
}

pub(crate) async fn amqp_url() -> String {
    static URL: OnceCell<anyhow::Result<String>> = OnceCell::const_new();
    let container = async {
        let ready = WaitFor::message_on_stdout("Server startup complete");
        let request = GenericImage::new("rabbitmq", "4.2-management")
            .with_wait_for(ready)
            .into();
        Ok(format!(
            "amqp://guest:guest@{}/%2f",
            run(request, 5672).await?
        ))
    };
    named_or("TEST_AMQP_URL", &URL, container).await
}

async fn named_or(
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

async fn run(request: ContainerRequest<GenericImage>, port: u16) -> anyhow::Result<String> {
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
    let keeper = Command::new("sh")
        .args(["-c", remove, container.id()])
        .stdin(Stdio::piped())
        .spawn()?;
    std::mem::forget((container, keeper));
    Ok(address)
}

/// A loopback port below the range that outgoing connections use, so that it stays free while its
/// server restarts.
pub fn free_port() -> u16 {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    let next = || {
        10_000
            + (std::process::id()
                .wrapping_mul(397)
                .wrapping_add(TAKEN.fetch_add(1, Ordering::Relaxed))
                % 10_000) as u16
    };
    std::iter::repeat_with(next)
        .find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .expect("an endless search")
}
