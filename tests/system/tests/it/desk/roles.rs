//! Each role signs in at a running identity provider, and is offered only what it may do.

use std::process::Stdio;

use reqwest::Method;
use serde_json::json;
use system_tests::Api;
use test_support::{free_port, wait_until};

use super::{clerk::Clerk, crawl::crawl};
use crate::support::{
    company::Company,
    processes::{BackgroundProcess, python},
    system::integrated_system,
    tab::{Page, Tab},
    tokens::SECRET,
};

struct User {
    roles: &'static str,

    /// The links in the navigation.
    sections: &'static str,

    /// A page that they may not open.
    forbidden: &'static str,
}

/// The first user loads the sample data that the others see.
const USERS: [User; 9] = [
    User {
        roles: "hr,it,recruiter",
        sections: "Today,People,Org chart,Hiring,Equipment,Import and export,Reports,Sample data",
        forbidden: "/webhooks",
    },
    User {
        roles: "hr",
        sections: "Today,People,Org chart,Equipment,Import and export,Reports,Sample data",
        forbidden: "/equipment/check-in",
    },
    User {
        roles: "it",
        sections: "Today,People,Org chart,Equipment,Import and export,Reports",
        forbidden: "/people/new",
    },
    User {
        roles: "viewer",
        sections: "Today,People,Org chart,Equipment,Import and export,Reports",
        forbidden: "/people/plans",
    },
    User {
        roles: "recruiter",
        sections: "Today,Hiring,Reports",
        forbidden: "/people",
    },
    User {
        roles: "directory",
        sections: "People,Org chart",
        forbidden: "/export/employees.csv",
    },
    User {
        roles: "privacy",
        sections: "Privacy",
        forbidden: "/org",
    },
    User {
        roles: "integrator",
        sections: "Webhooks",
        forbidden: "/reports",
    },
    User {
        roles: "",
        sections: "",
        forbidden: "/privacy",
    },
];

#[tokio::test]
async fn each_role_signs_in_at_a_running_provider_and_is_offered_only_what_it_may_do() {
    let mut system = integrated_system().await;
    let port = free_port();
    let provider = Api::at(port);
    let _provider = BackgroundProcess::start(
        python("oidc-provider-mock")
            .args(["--port", &port.to_string()])
            .stderr(Stdio::null()),
    );
    system
        .set("AUTH_MODE", "jwt")
        .set("JWT_ISSUER", &provider.url)
        .set("JWT_AUDIENCE", "desk")
        .set("JWT_DEFAULT_TENANT", "1");

    let company = Company::running_on(system).await;
    let settings = [
        ("OIDC_ISSUER", provider.url.as_str()),
        ("OIDC_CLIENT_ID", "desk"),
        ("OIDC_CLIENT_SECRET", "secret"),
        ("SESSION_SECRET", SECRET),
    ];
    let clerk = Clerk::at(&company, &settings).await;

    let mut hired = String::new();
    for (index, user) in USERS.into_iter().enumerate() {
        let User {
            roles,
            sections,
            forbidden,
        } = user;
        let username = format!("user{index}");
        let claims =
            json!({"name": "Lin Wu", "roles": roles.split_terminator(',').collect::<Vec<_>>()});
        let register = async || {
            Api::try_send(
                provider
                    .request(Method::PUT, &format!("/users/{username}"))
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
        let focus = "(field => {
            field?.focus();
            return field ? 'found' : document.body.innerText
        })(document.querySelector('input[name=sub]'))";
        wait_until(
            "the provider's form",
            async || clerk.value(focus).await,
            |seen| seen == "found",
        )
        .await;
        clerk.scan(&username).await;
        clerk.expect(".who", "Lin Wu").await;
        assert_eq!(clerk.texts(".side nav a").await.join(","), sections);

        if index == 0 {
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
            let page: Page = tab.get(path).await;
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
                roles.starts_with(role) || index == 0,
                "{roles}: {words}"
            );
        }
        assert_eq!(clerk.fetch(forbidden).await.status, 403, "{roles}");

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
