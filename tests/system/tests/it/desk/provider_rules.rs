//! What Entra, Cognito, Okta and Auth0 each ask of a client, played by the mock provider.

use std::collections::HashMap;

use reqwest::{Method, Url};
use serde_json::json;

use super::mock_provider::installation;
use crate::support::tab::Tab;

#[tokio::test]
async fn a_renewal_names_its_scopes_unless_the_provider_refuses_them() {
    let (provider, [desk, _hr], _system) = installation().await;
    for ungranted_scope in [None, Some("email")] {
        {
            let provider = &mut *provider.lock().unwrap();
            provider.seconds = 15;
            provider.refresh_token = Some(0);
            provider.ungranted_scope = ungranted_scope;
        }
        Tab::on(&desk).get("/people").await.says("Add a person");
        assert_eq!(
            provider.lock().unwrap().refresh_token,
            Some(2),
            "{ungranted_scope:?}"
        );
    }
}

#[tokio::test]
async fn a_sign_out_revokes_the_refresh_token_and_names_the_way_back_in_both_spellings() {
    let (provider, [desk, _hr], system) = installation().await;
    let confidential = system.desk(&[("OIDC_CLIENT_SECRET", "secret")]).await;
    for (desk, refresh_token) in [(&desk, 10), (&confidential, 20)] {
        provider.lock().unwrap().refresh_token = Some(refresh_token);
        let tab = Tab::on(desk);
        tab.get("/people").await.says("Add a person");
        let page = tab.exchange(tab.request(Method::POST, "/sign-out")).await;
        assert!(
            provider
                .lock()
                .unwrap()
                .revoked
                .starts_with(&format!("token={}&", refresh_token + 1))
        );

        let refresh = page.headers["refresh"].to_str().unwrap();
        let (_, exit) = refresh.split_once("url=").unwrap();
        let exit = Url::parse(exit).unwrap();
        let query: HashMap<_, _> = exit.query_pairs().collect();
        let back = format!("{}/signed-out", desk.url);
        assert_eq!(query["logout_uri"], back);
        assert_eq!(query["post_logout_redirect_uri"], back);
        assert!(query["client_id"] == "desk" && query["id_token_hint"].starts_with("eyJ"));
    }
}

#[tokio::test]
async fn a_client_without_the_profile_scope_signs_in_and_so_do_loosely_typed_claims() {
    let (provider, [desk, _hr], system) = installation().await;
    provider.lock().unwrap().refused_scope = Some("profile");
    provider.lock().unwrap().id_claims = vec![
        ("email_verified", json!("true")),
        ("updated_at", json!("2026-01-02T03:04:05.678Z")),
        ("aud", json!(["desk", "project"])),
    ];
    Tab::on(&desk)
        .get("/people?q=ada")
        .await
        .says("Nobody matches");
    assert_eq!(provider.lock().unwrap().asked["scope"], "openid email");

    // Scopes that the operator chose are not changed, and a second refusal is final.
    let explicit = system.desk(&[("OIDC_SCOPES", "profile")]).await;
    Tab::on(&explicit)
        .get("/people")
        .await
        .says("invalid_scope");
    provider.lock().unwrap().refused_scope = Some("email");
    Tab::on(&desk).get("/people").await.says("invalid_scope");
}

#[tokio::test]
async fn a_providers_reason_is_shown_and_logged_without_secrets_or_addresses() {
    let (provider, [desk, _hr], system) = installation().await;
    provider.lock().unwrap().objection =
        Some("Code 'the-code' of lin@corp.example:\r\nService not found");
    Tab::on(&desk)
        .get("/people")
        .await
        .says("`access_denied`")
        .says("Service not found");

    let log = desk.log();
    assert!(
        log.contains("Service not found")
            && !log.contains("the-code")
            && !log.contains("corp.example"),
        "{log}"
    );

    provider.lock().unwrap().objection = None;
    let offline = system.desk(&[("OIDC_SCOPES", "offline_access")]).await;
    Tab::on(&offline).get("/people").await.says("Add a person");
    assert!(
        offline.log().contains("gave no refresh token"),
        "{}",
        offline.log()
    );
}
