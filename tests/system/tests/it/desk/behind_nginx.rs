//! Sign-in behind a default nginx, which takes 4 KiB of headers in an answer and 8 KiB in a line of
//! a request.

use reqwest::Method;
use system_tests::EMPLOYEE;

use super::{
    mock_provider::trusted,
    servers::{Glewlwyd, Site},
};
use crate::support::{
    system::new_system,
    tab::{Page, Tab},
    tokens::SECRET,
};

/// It follows no redirect, so only a sign-in that still holds gets the page.
async fn people(tab: &Tab) -> Page {
    tab.exchange(tab.request(Method::GET, "/people")).await
}

#[tokio::test]
async fn a_user_with_200_groups_signs_in_at_a_real_provider_and_stays_in_across_replicas_and_restarts()
 {
    let mut system = new_system().await;
    let provider = Glewlwyd::start(&system).await;
    system
        .set("AUTH_MODE", "jwt")
        .set("JWT_ISSUER", &provider.issuer)
        .set("JWT_DEFAULT_TENANT", "1");
    system
        .set("JWT_AUDIENCE", "desk")
        .set("JWT_AUDIENCE_CLAIM", "client_id");
    system
        .set("OIDC_ISSUER", &provider.issuer)
        .set("OIDC_CLIENT_ID", "desk")
        .set("OIDC_CLIENT_SECRET", "secret");
    system.set("SESSION_SECRET", SECRET);
    let (mut site, _hr) = tokio::join!(Site::start(&system), system.start(EMPLOYEE));
    provider.register(&site.url).await;

    let tab = Tab::at(&site.url);
    let page = provider
        .sign_in(&tab, "/people?q=ada")
        .await
        .says("Nobody matches");
    assert!(page.html.contains("Lin Wu"));
    tab.submit(
        "/people/new",
        &[("firstName", "Ada"), ("employeeNumber", "1")],
    )
    .await
    .says("Ada was added");

    let form = tab.get("/people/new").await;
    site.restart_the_desks().await;
    tab.send(&form, &[("firstName", "Bo"), ("employeeNumber", "2")])
        .await
        .says("Bo was added");

    for _ in 0..4 {
        people(&tab).await.says("Ada").says("Bo");
    }

    let copy = tab.copied_to(&site.url);
    let page = tab
        .exchange(tab.request(Method::POST, "/sign-out"))
        .await
        .says("You are signed out");
    let exit = page
        .links()
        .into_iter()
        .find(|link| link.starts_with(&provider.issuer))
        .unwrap();
    assert!(tab.exchange(tab.request(Method::GET, &exit)).await.status < 400);
    assert!(!site.log().contains("identity provider"), "{}", site.log());

    site.restart_the_desks().await;
    assert_eq!(
        people(&copy).await.status,
        303,
        "the provider still takes the refresh token"
    );
}

#[tokio::test]
async fn tokens_and_addresses_of_any_size_fit_with_or_without_a_refresh_token() {
    let (provider, system) = trusted().await;
    let (mut site, _hr) = tokio::join!(Site::start(&system), system.start(EMPLOYEE));
    let mut tabs = Vec::new();
    for (groups, refresh_token_length) in [
        (0, None),
        (30, None),
        (200, None),
        (0, Some(1000)),
        (20, Some(700)),
        (70, Some(1900)),
        (200, Some(5000)),
    ] {
        {
            let provider = &mut *provider.lock().unwrap();
            provider.groups = groups;
            provider.refresh_token = refresh_token_length.map(|_| 0);
            provider.refresh_token_length = refresh_token_length.unwrap_or_default();
        }
        let tab = Tab::at(&site.url);
        for query_length in [1, 310, 6000] {
            let page = tab
                .get(&format!(
                    "/sign-in?next=/people?unused={}",
                    "x".repeat(query_length)
                ))
                .await;
            assert!(
                page.says("Add a person").html.contains("<small>hr</small>"),
                "{groups}"
            );
        }

        let leaver = Tab::at(&site.url);
        leaver
            .get(&format!("/people?unused={}", "/".repeat(6000)))
            .await
            .says("Add a person");

        let page = leaver
            .exchange(leaver.request(Method::POST, "/sign-out"))
            .await
            .says("Also sign out");
        assert!(
            page.headers.contains_key("refresh") || page.html.contains("http-equiv=\"refresh\"")
        );
        assert!(page.links().iter().all(|link| link.len() < 8000));
        tabs.push(tab);
    }

    // A token that no cookie holds is lost with its replica, and the provider's own session brings
    // a new one.
    site.restart_the_desks().await;
    people(&tabs[0]).await.says("Add a person");
    for tab in &tabs {
        tab.get("/people").await.says("Add a person");
    }
}

#[tokio::test]
async fn sign_ins_that_were_begun_and_left_do_not_fill_the_cookie_header() {
    let (provider, system) = trusted().await;
    provider.lock().unwrap().groups = 30;
    let (site, _hr) = tokio::join!(Site::start(&system), system.start(EMPLOYEE));
    let tab = Tab::at(&site.url);
    tab.get("/people").await.says("Add a person");

    for _ in 0..30 {
        let begin = tab.request(
            Method::GET,
            &format!("/sign-in?next=/people?q={}", "x".repeat(300)),
        );
        assert_eq!(tab.exchange(begin).await.status, 303);
    }
    tab.get("/sign-in?next=/people").await.says("Add a person");
}

#[tokio::test]
async fn an_imports_remembered_choices_fit_beside_the_largest_sign_in_cookies() {
    let (provider, system) = trusted().await;
    {
        let provider = &mut *provider.lock().unwrap();
        provider.refresh_token = Some(0);
        provider.refresh_token_length = 1900;
    }
    let (site, desk, _hr) = tokio::join!(
        Site::start(&system),
        system.desk(&[]),
        system.start(EMPLOYEE)
    );

    // An upload must stay on one replica, so it goes past nginx.
    let direct = Tab::on(&desk);
    direct.get("/import").await.says("Import a file");
    let mut page = direct
        .upload("employees", b"Employee ID,First Name\n1,Ada\n")
        .await;
    let long = "𠮷".repeat(80);
    for button in ["check", "import"] {
        let typed = [
            ("default.department", long.as_str()),
            ("default.jobTitle", &long),
            ("do", button),
        ];
        page = direct.settled(direct.send(&page, &typed).await).await;
    }

    let tab = direct.copied_to(&site.url);
    for _ in 0..10 {
        let begin = tab.request(
            Method::GET,
            &format!("/sign-in?next=/people?q={}", "x".repeat(315)),
        );
        assert_eq!(tab.exchange(begin).await.status, 303);
    }

    let bytes: usize = tab.cookies.lock().unwrap().values().map(String::len).sum();
    assert!(
        bytes > 7400,
        "the cookies are not near their limits: {bytes}"
    );
    tab.exchange(tab.request(Method::GET, "/import"))
        .await
        .says("remembers your choices");
}

#[tokio::test]
async fn a_renewed_cookie_waits_for_an_answer_that_has_room_for_it() {
    let (provider, system) = trusted().await;
    {
        // The token is so short-lived that every request renews it.
        let provider = &mut *provider.lock().unwrap();
        provider.seconds = 15;
        provider.refresh_token = Some(0);
        provider.refresh_token_length = 1900;
    }
    let (site, _hr) = tokio::join!(Site::start(&system), system.start(EMPLOYEE));
    let name = "𠮷".repeat(100);
    let fields = [
        ("firstName", name.as_str()),
        ("lastName", &name),
        ("employeeNumber", "1"),
    ];
    Tab::at(&site.url)
        .submit("/people/new", &fields)
        .await
        .says("was added");
}
