//! Clients that say nothing or too little, and requests that outlast their replica.

use std::process::Command;

use futures_util::future::join_all;
use system_tests::{EMPLOYEE, Person, Replica};
use test_support::wait_for;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::{Duration, timeout},
};

use crate::company::{staff_file, system};

async fn say(replica: &Replica, words: &str) -> TcpStream {
    let mut stream = TcpStream::connect(replica.url.trim_start_matches("http://"))
        .await
        .unwrap();
    stream.write_all(words.as_bytes()).await.unwrap();
    stream
}

/// All that comes until the service closes the connection.
async fn hear(mut stream: TcpStream) -> String {
    let mut heard = String::new();
    let _reset = timeout(Duration::from_secs(90), stream.read_to_string(&mut heard))
        .await
        .expect("the connection's end");
    heard
}

#[tokio::test]
async fn silent_connections_never_shut_a_caller_out_and_slow_ones_are_closed() {
    let system = system().await;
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

    let mut under_way = say(&hr, "POST /api/employees/import HTTP/1.1\r\nHost: localhost\r\nContent-Type: text/csv\r\nContent-Length: 27\r\nExpect: 100-continue\r\nConnection: close\r\n\r\n").await;
    under_way
        .read_exact(&mut [0; b"HTTP/1.1 100 Continue\r\n\r\n".len()])
        .await
        .unwrap();
    let mut silent = Vec::new();
    for _ in 0..300 {
        silent.push(say(&hr, "").await);
    }
    assert!(
        hear(
            say(
                &hr,
                "GET /health/live HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"
            )
            .await
        )
        .await
        .contains("200 OK")
    );
    assert!(hr.metric("http_connections_shed_total").await > Some(0.0));
    under_way
        .write_all(b"firstName,email\nAda,a@b.org")
        .await
        .unwrap();
    assert!(hear(under_way).await.contains(r#""created":1"#));
    hr.create("employees", Person::body()).await;

    let stalled = |path, kind| {
        format!(
            "POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: {kind}\r\nContent-Length: 99\r\n\r\n{{"
        )
    };
    let slow = [
        say(&hr, &stalled("/api/employees", "application/json")).await,
        say(&hr, &stalled("/api/employees/import", "text/csv")).await,
        say(
            &hr,
            &stalled("/diagnostics/outbox/replay", "application/json"),
        )
        .await,
        say(&hr, "GET /health/live HTTP/1.1\r\nHost: localhost\r\n\r\n").await,
        say(&hr, "GET /health/live HTTP/1.1\r\nHo").await,
    ];
    hr.upload("/api/employees/import", staff_file(1, "Engineer"))
        .await
        .ok();
    let heard = join_all(slow.into_iter().chain(silent).map(hear)).await;
    assert!(
        heard[..3]
            .iter()
            .all(|answer| answer.starts_with("HTTP/1.1 408") && answer.contains("request_timeout")),
        "{heard:?}"
    );
}

#[tokio::test]
async fn an_import_that_outlasts_a_stop_is_answered_logged_and_rolled_back() {
    let system = system().await;
    let mut hr = system.start(EMPLOYEE).await;
    let db = &system.databases[EMPLOYEE];
    db.execute(
        "CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(3600); RETURN NULL; END';
         CREATE TRIGGER dawdle AFTER INSERT ON employees EXECUTE FUNCTION dawdle()",
    )
    .await;
    let at_work = async || {
        db.count("pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'")
            .await
    };
    let api = system_tests::Api::clone(&hr);
    let (answer, ended) = tokio::join!(
        api.upload("/api/employees/import", staff_file(10, "Engineer")),
        async {
            wait_for(1, at_work).await;
            hr.end("TERM").await
        }
    );
    assert_eq!(
        (answer.refusal(), ended.success()),
        ((503, "stopping"), true)
    );
    assert!(hr.log().contains("cut a request off"));
    wait_for(0, at_work).await;
    assert_eq!(db.count("employees").await, 0);
}
