use std::process::Stdio;

use reqwest::Method;
use serde_json::json;
use system_tests::Api;
use test_support::{free_port, wait_until};

use super::{
    clerk::Clerk,
    files::crawl,
    tab::{Shown, Tab},
};
use crate::company::{Company, Helper, SECRET, integrated_system, python};

const ROLES: [(&str, &str, &str); 9] = [
    (
        "hr,it,recruiter",
        "Today,People,Org chart,Hiring,Equipment,Import and export,Reports,Sample data",
        "/webhooks",
    ),
    (
        "hr",
        "Today,People,Org chart,Equipment,Import and export,Reports,Sample data",
        "/equipment/check-in",
    ),
    (
        "it",
        "Today,People,Org chart,Equipment,Import and export,Reports",
        "/people/new",
    ),
    (
        "viewer",
        "Today,People,Org chart,Equipment,Import and export,Reports",
        "/people/plans",
    ),
    ("recruiter", "Today,Hiring,Reports", "/people"),
    ("directory", "People,Org chart", "/export/employees.csv"),
    ("privacy", "Privacy", "/org"),
    ("integrator", "Webhooks", "/reports"),
    ("", "", "/privacy"),
];

#[tokio::test]
async fn each_role_signs_in_at_a_running_provider_and_is_offered_only_what_it_may_do() {
    let mut system = integrated_system().await;
    let port = free_port();
    let provider = Api::at(port);
    let _provider = Helper::start(
        python("oidc-provider-mock")
            .args(["--port", &port.to_string()])
            .stderr(Stdio::null()),
    );
    system
        .set("AUTH_MODE", "jwt")
        .set("JWT_ISSUER", &provider.url)
        .set("JWT_AUDIENCE", "desk")
        .set("JWT_DEFAULT_TENANT", "1");
    let company = Company::on(system).await;
    let settings = [
        ("OIDC_ISSUER", provider.url.as_str()),
        ("OIDC_CLIENT_ID", "desk"),
        ("OIDC_CLIENT_SECRET", "secret"),
        ("SESSION_SECRET", SECRET),
    ];
    let clerk = Clerk::at(&company, &settings).await;

    let mut hired = String::new();
    for (place, (roles, sections, closed)) in ROLES.into_iter().enumerate() {
        let user = format!("user{place}");
        let claims =
            json!({"name": "Lin Wu", "roles": roles.split_terminator(',').collect::<Vec<_>>()});
        let register = async || {
            Api::try_send(
                provider
                    .request(Method::PUT, &format!("/users/{user}"))
                    .json(&claims),
            )
            .await
        };
        wait_until("the provider", register, Result::is_ok)
            .await
            .unwrap()
            .ok();
        clerk.visit("/").await;
        // A browser may pass over the provider's autofocus.
        let focus = "(field => { field?.focus(); return field ? 'found' : document.body.innerText })(document.querySelector('input[name=sub]'))";
        wait_until(
            "the provider's form",
            async || clerk.value(focus).await,
            |seen| seen == "found",
        )
        .await;
        clerk.scan(&user).await;
        clerk.expect(".who", "Lin Wu").await;
        assert_eq!(clerk.texts(".side nav a").await.join(","), sections);
        if place == 0 {
            clerk.choose("Load sample data").await;
            clerk.choose("Noor Haddad").await;
            clerk.expect(".timeline", "user0").await;
            hired = clerk.page.current_url().await.unwrap().path().to_owned();
        }
        clerk.audit(&format!("role-{roles}")).await;

        let tab = Tab::on(&clerk.desk);
        for cookie in clerk.page.get_all_cookies().await.unwrap() {
            tab.cookies
                .lock()
                .unwrap()
                .insert(cookie.name().into(), cookie.value().into());
        }
        let mut all = tab.get(&hired).await.text();
        crawl(async |path| {
            let page: Shown = tab.get(path).await;
            assert!(
                page.status == 200 && !page.html.contains("Missing.") && !page.html.contains("eyJ"),
                "{roles}: {page:?}"
            );
            all += &page.text();
            page.links()
        })
        .await;
        for (words, role) in [
            ("Plan a change", "hr"),
            ("Failed plans", "hr"),
            ("Hand over", "it"),
            ("Make an offer", "recruiter"),
            ("Applied for", "hr,it,recruiter"),
        ] {
            assert_eq!(
                all.contains(words),
                roles.starts_with(role) || place == 0,
                "{roles}: {words}"
            );
        }
        assert_eq!(clerk.fetch(closed).await.0, 403, "{roles}");

        clerk.choose("Sign out").await;
        wait_until(
            "the provider's own sign-out",
            async || clerk.page.current_url().await.unwrap(),
            |url| url.path() == "/oauth2/end_session",
        )
        .await;
        assert_eq!(
            tab.exchange(tab.request(Method::GET, "/")).await.status,
            303,
            "a copy of the cookie still works"
        );
    }
}
