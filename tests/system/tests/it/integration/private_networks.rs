//! A tenant's URL does not lead into the installation's own network. Each server here is the test's
//! own.

use serde_json::json;
use system_tests::{Receiver, Reply, text};
use tokio::{io::AsyncWriteExt, net::TcpListener};

use super::fixtures::{IntegrationService, event, wait_for_error};
use crate::support::integration::{subscribe, wait_for_deliveries};

#[tokio::test]
async fn an_inner_address_is_refused_when_it_is_saved_and_again_when_it_is_called() {
    let mut integration = IntegrationService::start(&[]).await;
    let inner = Receiver::start().await;

    let urls = [
        "http://127.0.0.1",
        "https://127.0.0.1",
        "http://localhost",
        "https://[::ffff:127.0.0.1]",
        "http://2130706433",
    ];
    let urls = urls.map(|host| format!("{host}:{}/", inner.port));
    let mut paths = Vec::new();
    for url in &urls {
        paths.push(subscribe(&integration, url).await.path);
    }
    integration
        .restart_with(&[("WEBHOOK_ALLOWED_NETWORKS", "")])
        .await;
    integration.deliver([event(1, 1)]).await;

    for (url, path) in urls.iter().zip(&paths) {
        let error = wait_for_error(&integration, path).await;
        assert!(error.contains("WEBHOOK_ALLOWED_NETWORKS"), "{url}");
        assert!(
            text(&integration.act(path, "test").await.ok()["error"])
                .contains("WEBHOOK_ALLOWED_NETWORKS"),
            "{url}"
        );

        for answer in [
            integration.post("/api/webhooks", json!({"url": url})).await,
            integration.patch(path, json!({"url": url})).await,
        ] {
            assert!(
                answer.status == 422
                    && text(&answer.body["detail"]).contains("WEBHOOK_ALLOWED_NETWORKS"),
                "{url}"
            );
        }
    }
    assert_eq!(inner.received().len(), 0);
}

#[tokio::test]
async fn a_name_is_connected_to_only_at_those_of_its_addresses_that_are_permitted() {
    // With ::1 allowed the name can be saved, and its other address is known only when it is looked
    // up.
    let mut integration = IntegrationService::start(&[("WEBHOOK_ALLOWED_NETWORKS", "::1")]).await;
    let inner = Receiver::start().await;

    let path = subscribe(&integration, &format!("http://localhost:{}/", inner.port))
        .await
        .path;
    let events = integration.deliver([event(1, 1)]).await;
    integration
        .wait_for(
            &format!("{path}/attempts"),
            "/items/0/eventId",
            events[0]["eventId"].clone(),
        )
        .await;
    assert_eq!(inner.received().len(), 0);
    let error = wait_for_error(&integration, &path).await;
    assert!(error.starts_with("cannot connect"));

    integration
        .restart_with(&[("WEBHOOK_ALLOWED_NETWORKS", "127.0.0.0/8")])
        .await;
    assert_eq!(wait_for_deliveries(&inner, 1).await, events);
}

#[tokio::test]
async fn neither_a_redirect_nor_a_proxy_chooses_the_address() {
    let outer = Receiver::start().await;
    let inner = Receiver::on("127.0.0.2", 0).await;
    let integration =
        IntegrationService::start(&[("ALL_PROXY", &inner.url), ("HTTP_PROXY", &inner.url)]).await;

    let location = inner.url.clone();
    outer.answer(move |_| Reply::WithHeader(307, "location", location.clone()));
    let path = subscribe(&integration, &outer.url).await.path;
    integration.deliver([event(1, 1)]).await;
    integration
        .wait_for(
            &format!("{path}/attempts"),
            "/items/0/eventType",
            "EmployeeUpdated",
        )
        .await;
    assert_eq!(inner.received().len(), 0);
    assert_eq!(
        wait_for_error(&integration, &path).await,
        "it answered 307 Temporary Redirect, and no redirect is followed"
    );
}

#[tokio::test]
async fn an_endless_answer_is_not_read_to_its_end() {
    let integration = IntegrationService::start(&[]).await;
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let path = subscribe(
        &integration,
        &format!("http://{}/", listener.local_addr().unwrap()),
    )
    .await
    .path;
    integration.deliver([event(1, 1)]).await;
    let (mut connection, _) = listener.accept().await.unwrap();
    connection.peek(&mut [0]).await.unwrap();
    connection
        .write_all(b"HTTP/1.1 200 OK\r\n\r\n")
        .await
        .unwrap();

    let mut mebibytes = 0;
    while connection.write_all(&vec![b'x'; 1 << 20]).await.is_ok() {
        mebibytes += 1;
    }
    // What the two kernels' buffers hold.
    assert!(mebibytes < 32, "{mebibytes}");
    integration.wait_for(&path, "/backlog", 0).await;
}
