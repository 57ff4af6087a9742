//! Clients that say nothing or too little, and requests that outlast their replica.

use std::process::Command;

use futures_util::future::join_all;
use system_tests::{Api, EMPLOYEE, Person, Replica};
use test_support::wait_for;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::{Duration, timeout},
};

use crate::support::{database::SLEEPERS, imports::staff_file, system::new_system};

/// Opens a connection, and writes these bytes to it.
async fn connect_and_send(replica: &Replica, words: &str) -> TcpStream {
    let mut stream = TcpStream::connect(replica.url.trim_start_matches("http://"))
        .await
        .unwrap();
    stream.write_all(words.as_bytes()).await.unwrap();
    stream
}

/// All that comes until the service closes the connection.
async fn read_to_end(mut stream: TcpStream) -> String {
    let mut received = String::new();
    let _reset = timeout(
        Duration::from_secs(90),
        stream.read_to_string(&mut received),
    )
    .await
    .expect("the connection's end");
    received
}

#[tokio::test]
async fn silent_connections_never_shut_a_caller_out_and_slow_ones_are_closed() {
    let system = new_system().await;
    let mut hr = system.start(EMPLOYEE).await;

    hr.end("TERM").await;
    let program = system.command("employee-service");
    let mut limited = Command::new("sh");
    limited
        .args(["-c", "ulimit -n 256 && exec \"$@\"", "sh"])
        .arg(program.get_program())
        .args(program.get_args());
    hr.install(limited);
    hr.respawn();
    hr.wait_for_health("ready", 200).await;

    let mut under_way = connect_and_send(
        &hr,
        "POST /api/employees/import HTTP/1.1\r\n\
         Host: localhost\r\n\
         Content-Type: text/csv\r\n\
         Content-Length: 27\r\n\
         Expect: 100-continue\r\n\
         Connection: close\r\n\
         \r\n",
    )
    .await;
    under_way
        .read_exact(&mut [0; b"HTTP/1.1 100 Continue\r\n\r\n".len()])
        .await
        .unwrap();

    let mut silent = Vec::new();
    for _ in 0..300 {
        silent.push(connect_and_send(&hr, "").await);
    }
    let caller = connect_and_send(
        &hr,
        "GET /health/live HTTP/1.1\r\n\
         Host: localhost\r\n\
         Connection: close\r\n\
         \r\n",
    )
    .await;
    assert!(read_to_end(caller).await.contains("200 OK"));
    assert!(hr.metric("http_connections_shed_total").await > Some(0.0));

    under_way
        .write_all(b"firstName,email\nAda,a@b.org")
        .await
        .unwrap();
    assert!(read_to_end(under_way).await.contains(r#""created":1"#));
    hr.create("employees", Person::body()).await;

    let stalled = |path, kind| {
        format!(
            "POST {path} HTTP/1.1\r\n\
             Host: localhost\r\n\
             Content-Type: {kind}\r\n\
             Content-Length: 99\r\n\
             \r\n\
             {{"
        )
    };
    let slow = [
        connect_and_send(&hr, &stalled("/api/employees", "application/json")).await,
        connect_and_send(&hr, &stalled("/api/employees/import", "text/csv")).await,
        connect_and_send(
            &hr,
            &stalled("/diagnostics/outbox/replay", "application/json"),
        )
        .await,
        connect_and_send(&hr, "GET /health/live HTTP/1.1\r\nHost: localhost\r\n\r\n").await,
        connect_and_send(&hr, "GET /health/live HTTP/1.1\r\nHo").await,
    ];
    hr.upload("/api/employees/import", staff_file(1, "Engineer"))
        .await
        .ok();

    let received = join_all(slow.into_iter().chain(silent).map(read_to_end)).await;
    assert!(
        received[..3]
            .iter()
            .all(|answer| answer.starts_with("HTTP/1.1 408") && answer.contains("request_timeout")),
        "{received:?}"
    );
}

#[tokio::test]
async fn an_import_that_outlasts_a_stop_is_answered_logged_and_rolled_back() {
    let system = new_system().await;
    let mut hr = system.start(EMPLOYEE).await;
    let db = &system.databases[EMPLOYEE];

    db.execute(
        "CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql
         AS 'BEGIN PERFORM pg_sleep(3600); RETURN NULL; END';
         CREATE TRIGGER dawdle AFTER INSERT ON employees
         EXECUTE FUNCTION dawdle()",
    )
    .await;
    let at_work = async || db.count(SLEEPERS).await;
    let api = Api::clone(&hr);
    let (answer, ended) = tokio::join!(
        api.upload("/api/employees/import", staff_file(10, "Engineer")),
        async {
            wait_for(1, at_work).await;
            hr.end("TERM").await
        }
    );
    assert_eq!(answer.refusal(), (503, "stopping"));
    assert!(ended.success());
    assert!(hr.log().contains("cut a request off"));
    wait_for(0, at_work).await;
    assert_eq!(db.count("employees").await, 0);
}
