//! A sign-in counts only in the browser that began it, is renewed once, and loses no form when it
//! ends.

use std::sync::Arc;

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::json;
use system_tests::EMPLOYEE;
use test_support::{wait_for, wait_until};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::mock_provider::installation;
use crate::support::{processes::run, system::new_system, tab::Tab};

#[tokio::test]
async fn a_sign_in_counts_only_from_the_browser_that_began_it_and_with_its_own_id_token() {
    let (provider, [desk, _hr], system) = installation().await;
    let tab = Tab::on(&desk);
    let answer = tab.get("/people?q=ada").await;
    assert_eq!(answer.says("Nobody matches").url.query(), Some("q=ada"));

    let added = tab
        .submit(
            "/people/new",
            &[("firstName", "Ada"), ("employeeNumber", "1")],
        )
        .await;
    added.says("Ada was added").says("· lin");

    for elsewhere in ["//127.0.0.1:1/", "http://127.0.0.1:1/", "/\\127.0.0.1:1"] {
        let answer = tab.get(&format!("/sign-in?next={elsewhere}")).await;
        assert_eq!(answer.url.as_str(), format!("{}/", desk.url));
    }

    let other_replica = system.desk(&[]).await;
    let moved = tab.copied_to(&other_replica.url);
    moved
        .exchange(moved.request(Method::GET, "/people"))
        .await
        .says("Ada");

    let starter = Tab::on(&desk);
    let stranger = Tab::on(&desk);
    let at_the_provider = starter
        .exchange(starter.request(Method::GET, "/sign-in"))
        .await;
    stranger
        .get(at_the_provider.headers["location"].to_str().unwrap())
        .await
        .says("did not begin in this browser");

    for (claim, value, cause) in [
        (
            "nonce",
            json!("another"),
            "no ID token for this very sign-in",
        ),
        ("aud", json!("another"), "is not OIDC_CLIENT_ID"),
        (
            "iss",
            json!("https://another.example"),
            "is not OIDC_ISSUER",
        ),
        ("exp", json!(1), "has expired"),
    ] {
        provider.lock().unwrap().id_claims = vec![(claim, value)];
        assert_eq!(stranger.get("/people").await.says(cause).status, 403);
        assert!(stranger.cookies.lock().unwrap().is_empty());
    }

    assert!(
        desk.log().contains("a sign-in failed")
            && !desk.log().contains("eyJ")
            && !desk.log().contains("the-code")
    );
}

#[tokio::test]
async fn a_sign_in_is_renewed_once_and_when_it_ends_a_form_is_not_lost() {
    let (provider, [desk, _hr], system) = installation().await;
    let set = |seconds: i64, refresh_token: Option<u32>, role: &'static str| {
        let provider = &mut *provider.lock().unwrap();
        provider.seconds = seconds;
        provider.refresh_token = refresh_token;
        provider.roles = vec![role];
    };
    set(10, Some(0), "hr");
    let tab = Tab::on(&desk);
    let form = tab.get("/people/new").await;

    // The browser gives up on a request while the provider holds back the renewed tokens.
    set(3600, Some(2), "viewer");
    let delay = Arc::clone(&provider.lock().unwrap().delay);
    let delay = delay.lock().await;
    let mut dropped = tokio::net::TcpStream::connect(desk.url.trim_start_matches("http://"))
        .await
        .unwrap();
    let cookies = tab.request(Method::GET, "/").build().unwrap().headers()["cookie"]
        .to_str()
        .unwrap()
        .to_owned();
    dropped
        .write_all(format!("GET / HTTP/1.1\r\nHost: desk\r\nCookie: {cookies}\r\n\r\n").as_bytes())
        .await
        .unwrap();
    wait_for(Some(3), async || provider.lock().unwrap().refresh_token).await;
    dropped.shutdown().await.unwrap();
    assert_eq!(dropped.read(&mut [0]).await.unwrap(), 0);

    drop(delay);
    let requests: [_; 4] = std::array::from_fn(|_| tab.request(Method::GET, "/people"));
    for page in join_all(requests.map(|request| tab.exchange(request))).await {
        assert!(
            page.status == 200 && !page.text().contains("Add a person"),
            "{page:?}"
        );
    }
    assert_eq!(provider.lock().unwrap().refresh_token, Some(3));

    // With no refresh token, the sign-in ends after two seconds.
    set(2, None, "hr");
    tab.get("/sign-in").await;
    let from_a_page = async || {
        tab.exchange(
            tab.request(Method::GET, "/people")
                .header("sec-fetch-site", "same-origin"),
        )
        .await
    };
    wait_until("the sign-in to end", from_a_page, |page| page.status == 401)
        .await
        .says("Sign in again");

    let kept = tab
        .send(
            &form,
            &[("firstName", "Ada \"<b>"), ("employeeNumber", "1")],
        )
        .await
        .says("Your sign-in has ended");
    assert_eq!(system.databases[EMPLOYEE].count("employees").await, 0);

    set(3600, Some(7), "hr");
    tab.get("/sign-in").await;
    tab.send(&kept, &[]).await.says("Ada \"<b> was added");

    let sign_out = || tab.request(Method::POST, "/sign-out");
    let answer = tab
        .exchange(sign_out().header("origin", "http://other.example"))
        .await;
    assert_eq!(answer.status, 403);
    assert_eq!(from_a_page().await.status, 200);
    tab.exchange(sign_out()).await.says("You are signed out");
    assert!(provider.lock().unwrap().revoked.starts_with("token=8&"));
    assert_eq!(from_a_page().await.status, 401);
}

#[tokio::test]
async fn without_its_settings_the_desk_is_healthy_and_says_what_sign_in_needs() {
    let system = new_system().await;
    let desk = system
        .desk(&[
            ("AUTH_MODE", "jwt"),
            ("OIDC_CLIENT_ID", "desk"),
            ("OIDC_ISSUER", ""),
        ])
        .await;
    Tab::on(&desk)
        .get("/people")
        .await
        .says("needs these settings: OIDC_ISSUER SESSION_SECRET Register");

    for (setting, value) in [
        ("SESSION_SECRET", "short"),
        ("PUBLIC_URL", "https://example.com/desk"),
        ("OIDC_ISSUER", "idp"),
        ("INTEGRATION_URL", "8090"),
        ("SERVICE_PROXY", "8080"),
    ] {
        let mut command = system.command("desk");
        command.env(setting, value);
        let finished = run(command).await;
        assert!(
            finished.code == 1 && finished.err.contains(setting),
            "{}",
            finished.err
        );
    }
}
