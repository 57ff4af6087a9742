//! A pool gets its connections back after the network has left them half open.

use std::time::Duration;

use futures_util::future::join_all;
use reqwest::Method;
use system_tests::{Api, EMPLOYEE, INTEGRATION, Person};
use test_support::{Link, Proxy, wait_for, wait_until};

use crate::support::system::integrated_system;

/// A client that gives up soon, as one behind a proxy does.
async fn read_for_ever(api: &Api) {
    loop {
        let _ = Api::try_send(
            api.request(Method::GET, "/api/employees")
                .timeout(Duration::from_secs(1)),
        )
        .await;
    }
}

#[tokio::test]
async fn after_half_open_cuts_each_pool_gets_all_its_connections_back() {
    let system = integrated_system().await;
    let to_hr = Proxy::to(&system.databases[EMPLOYEE].url).await;
    let to_integration = Proxy::to(&system.databases[INTEGRATION].url).await;

    let mut hr = system
        .spawn_with(EMPLOYEE, &[("DATABASE_URL", &to_hr.url)])
        .ready()
        .await;
    let mut integration = system
        .spawn_with(INTEGRATION, &[("DATABASE_URL", &to_integration.url)])
        .ready()
        .await;

    // Background work alone uses these, and each of its polls meets the cut.
    to_integration.set(Link::HalfOpen);
    integration.wait_for_health("ready", 503).await;
    to_integration.set(Link::Whole);

    let cuts = async {
        for _ in 0..4 {
            let before = hr.api_calls().await;
            wait_until(
                "a load",
                async || hr.api_calls().await,
                |calls| *calls > before + 30,
            )
            .await;
            let before = to_hr.half_open_connections();
            to_hr.set(Link::HalfOpen);
            wait_until(
                "the cut",
                async || to_hr.half_open_connections(),
                |now| *now > before,
            )
            .await;
            to_hr.set(Link::Whole);
        }
    };
    tokio::select! {
        () = cuts => {}
        _ = join_all((0..8).map(|_| read_for_ever(&hr))) => {}
    }

    // A pool has a place back once it has closed the connection that held it.
    wait_for([0, 0], async || {
        [&to_hr, &to_integration].map(Proxy::half_open_connections)
    })
    .await;
    integration.wait_for_health("ready", 200).await;
    hr.wait_for_health("ready", 200).await;
    hr.create("employees", Person::body()).await;
}
