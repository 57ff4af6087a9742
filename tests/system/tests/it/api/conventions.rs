//! Problems, idempotency keys, `If-Match`, history and paging work alike on every route.

use std::io::Write;

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::json;
use system_tests::{Api, EMPLOYEE, Person, id, text};
use uuid::Uuid;

use crate::support::system::new_system;

#[tokio::test]
async fn bad_input_gets_a_problem_that_names_its_cause() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    for (change, code, field) in [
        (json!({"firstName": null}), "invalid_value", "firstName"),
        (json!({"firstName": " "}), "invalid_value", "firstName"),
        (
            json!({"lastName": "é".repeat(201)}),
            "invalid_value",
            "lastName",
        ),
        (json!({"jobTitle": "a\0b"}), "invalid_value", "jobTitle"),
        (json!({"email": "nobody"}), "invalid_value", "email"),
        (json!({"email": null}), "invalid_value", "email"),
        (
            json!({"startDate": "2026-02-30"}),
            "invalid_value",
            "startDate",
        ),
        (
            json!({"managerId": Uuid::now_v7()}),
            "unknown_manager",
            "managerId",
        ),
        (json!({"salary": 1}), "unknown_field", "salary"),
    ] {
        let mut body = Person::body();
        body.as_object_mut()
            .unwrap()
            .extend(change.as_object().unwrap().clone());
        let answer = hr.post("/api/employees", body).await;
        assert_eq!(answer.refusal(), (422, code));
        assert_eq!(text(&answer.body["errors"][0]["field"]), field);
        assert_eq!(answer.headers["content-type"], "application/problem+json");
    }

    for (kind, body, status) in [
        ("application/json", "{".into(), 400),
        ("text/plain", "{}".into(), 415),
        ("application/json", " ".repeat(300_000), 413),
    ] {
        assert_eq!(
            Api::send(
                hr.request(Method::POST, "/api/employees")
                    .header("content-type", kind)
                    .body(body)
            )
            .await
            .status,
            status
        );
    }

    for (path, status) in [
        ("?limit=501", 422),
        ("?cursor=x", 400),
        ("?statsu=Active", 422),
        ("?q=%00", 422),
        ("/7", 404),
    ] {
        assert_eq!(
            hr.get(&format!("/api/employees{path}")).await.status,
            status,
            "{path}"
        );
    }

    let answer = hr
        .with("x-correlation-id", "two words")
        .get("/api/employees")
        .await;
    assert_eq!(answer.status, 400);

    let answer = hr
        .with("origin", "https://example.org")
        .post("/api/employees", Person::body())
        .await;
    assert_eq!(answer.refusal(), (403, "cross_site"));
    assert_eq!(system.databases[EMPLOYEE].count("outbox_messages").await, 0);
}

#[tokio::test]
async fn a_client_that_sends_all_before_it_reads_sees_its_refusal_and_keeps_its_connection() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    let mut connection =
        std::net::TcpStream::connect(hr.url.trim_start_matches("http://")).unwrap();
    let body = " ".repeat(20_000_000);
    write!(
        connection,
        "POST /api/employees HTTP/1.1\r\n\
         Host: localhost\r\n\
         Content-Length: {}\r\n\
         \r\n\
         {body}",
        body.len()
    )
    .unwrap();
    write!(
        connection,
        "GET /health/live HTTP/1.1\r\n\
         Host: localhost\r\n\
         Connection: close\r\n\
         \r\n"
    )
    .unwrap();

    let answers = std::io::read_to_string(connection).unwrap();
    let statuses: Vec<_> = answers
        .split("HTTP/1.1 ")
        .skip(1)
        .map(|answer| &answer[..3])
        .collect();
    assert_eq!(statuses, ["413", "200"]);
}

#[tokio::test]
async fn an_idempotency_key_gives_the_first_answer_even_to_overlapping_requests() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    let keyed = hr.with("idempotency-key", "k1");
    let body = Person::body();
    let response = keyed
        .post("/api/employees", json!({"firstName": "Ada"}))
        .await;
    assert_eq!(response.status, 422);

    let answers = join_all((0..8).map(|_| keyed.post("/api/employees", body.clone()))).await;
    assert!(
        answers
            .iter()
            .all(|answer| (answer.status, &answer.body) == (201, &answers[0].body)),
        "{answers:?}"
    );
    assert_eq!(system.databases[EMPLOYEE].count("outbox_messages").await, 1);
    assert_eq!(
        keyed.post("/api/employees", Person::body()).await.refusal(),
        (422, "idempotency_key_reused")
    );

    let answered = keyed
        .with("x-tenant-id", "2")
        .post("/api/employees", body)
        .await
        .ok();
    assert_ne!(answered["id"], answers[0].body["id"]);

    system.databases[EMPLOYEE]
        .execute("UPDATE idempotency_keys SET created_at_utc = now() - interval '25 hours'")
        .await;
    assert_eq!(
        keyed.post("/api/employees", Person::body()).await.status,
        201
    );
}

#[tokio::test]
async fn if_match_guards_a_change_and_history_says_who_made_it() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    let employee = hr.create("employees", Person::body()).await;
    let careful = hr
        .with(
            "if-match",
            hr.get(&employee).await.headers["etag"].to_str().unwrap(),
        )
        .with("x-correlation-id", "move-1");
    let moved = careful
        .patch(&employee, json!({"department": "Sales"}))
        .await;
    assert_eq!(moved.status, 200);
    assert_eq!(
        moved.headers["x-correlation-id"].to_str().unwrap(),
        "move-1"
    );
    assert_eq!(
        careful.act(&employee, "start-leave").await.refusal(),
        (412, "stale_version")
    );

    for (compressed, status) in [
        ("\"1-gzip\"", 412),
        ("\"2-gzip\"", 200),
        ("W/\"2-zstd\"", 200),
    ] {
        let unchanged = hr
            .with("if-match", compressed)
            .patch(&employee, json!({"department": "Sales"}))
            .await;
        assert_eq!(unchanged.status, status, "{compressed}");
    }

    let history = hr.items(&format!("{employee}/history")).await;
    assert_eq!(history.len(), 2);
    assert_eq!(
        history[1]["changes"],
        json!({"department": {"from": null, "to": "Sales"}})
    );
    assert_eq!(history[1]["userId"], "anonymous");
    assert_eq!(history[1]["correlationId"], "move-1");
}

#[tokio::test]
async fn lists_page_filter_and_search() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    let names = [
        "Müller",
        "田中",
        "100%",
        "1000",
        "a_b",
        "axb",
        "Mu\u{308}ller",
    ];
    let mut paths = Vec::new();

    for (index, name) in names.iter().enumerate() {
        let body = json!({
            "firstName": "Q",
            "lastName": name,
            "employeeNumber": format!("N{index}"),
            "managerId": paths.first().map(|path: &String| id(path)),
        });
        paths.push(hr.create("employees", body).await);
    }

    for (query, found) in [
        ("q=M%C3%9CLLER", &["Müller", "Müller"][..]),
        ("q=muller+n0", &[names[0]]),
        ("q=%E7%94%B0", &["田中"]),
        ("q=%25", &["100%"]),
        ("q=a_b", &["a_b"]),
        ("q=%27%3B--", &[]),
        ("status=OnLeave", &[]),
        (
            &format!("managerId={}", id(&paths[0])),
            &["田中", "100%", "1000", "a_b", "axb", "Müller"],
        ),
    ] {
        let last_names = hr
            .column(&format!("/api/employees?{query}"), "lastName")
            .await;
        assert_eq!(last_names, found, "{query}");
    }

    for (list, field, first) in [
        ("/api/employees", "id", 0),
        ("/diagnostics/outbox/messages", "aggregateId", 6),
    ] {
        let mut seen = Vec::new();
        let mut page = hr.get(&format!("{list}?limit=3")).await.ok();
        loop {
            seen.extend(
                page["items"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|item| text(&item[field]).to_owned()),
            );
            let Some(cursor) = page["nextCursor"].as_str() else {
                break;
            };
            assert!(seen.len() <= 7, "the pages of {list} never end");

            page = hr
                .get(&format!("{list}?limit=3&cursor={cursor}"))
                .await
                .ok();
        }

        assert_eq!(
            seen,
            (0..7_usize)
                .map(|index| id(&paths[index.abs_diff(first)]))
                .collect::<Vec<_>>()
        );
    }
}
