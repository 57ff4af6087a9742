//! Programs that follow the events over HTTP: a reader of the feed, and endpoints.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use system_tests::{INTEGRATION, Person, Receiver, Reply, text};
use test_support::wait_until;

use super::steps::{TENANTS, create_and_act};
use crate::installation::Installation;

/// The endpoint refuses these, and so is owed them and all that follows for their employees.
const REFUSED: &str = "EmployeeLeaveStarted";

#[derive(Serialize, Deserialize)]
pub struct Subscribers {
    /// The path of an endpoint that has a backlog.
    endpoint: String,
    secret: String,
    /// A place in the feed, and the id of the event that follows it.
    cursor: String,
    next_event: Value,
}

impl Subscribers {
    pub async fn add(installation: &mut Installation, receiver: &Receiver) -> Self {
        receiver.answer(|event| {
            Reply::Status(if event["eventType"] == REFUSED {
                500
            } else {
                200
            })
        });
        let integration = installation.api(INTEGRATION, TENANTS[0]);
        let with_a_token = format!("{}?token=InTheUrl", receiver.url);
        let paused =
            json!({"url": with_a_token, "eventTypes": ["asset.*"], "description": "The help desk"});
        create_and_act(
            &integration,
            "webhooks",
            paused,
            &[("test", json!({})), ("pause", json!({}))],
        )
        .await;
        let payroll = json!({"url": receiver.url, "eventTypes": ["employee.*"]});
        let added = installation
            .post_once(INTEGRATION, TENANTS[0], "/api/webhooks", payroll)
            .await;
        let endpoint = format!("/api/webhooks/{}", text(&added["id"]));
        let rotated = integration.act(&endpoint, "rotate-secret").await.ok();
        let secret = text(&rotated["secret"]).to_owned();

        let [hr, ..] = &installation.apis(TENANTS[0]);
        hr.create("employees", Person::body()).await;
        hr.create("employees", Person::body()).await;
        installation.system.settle().await;
        let cursor =
            text(&integration.get("/api/events?limit=1").await.ok()["nextCursor"]).to_owned();
        let next_event = integration
            .column(&format!("/api/events?after={cursor}"), "eventId")
            .await
            .remove(0);
        Self {
            endpoint,
            secret,
            cursor,
            next_event,
        }
    }

    pub async fn wait_for_a_failure(&self, installation: &Installation) {
        let integration = installation.api(INTEGRATION, TENANTS[0]);
        integration
            .wait_for(
                &format!("{}/attempts?failed=true", self.endpoint),
                "/items/0/eventType",
                REFUSED,
            )
            .await;
    }

    /// After the upgrade, the cursor must go on, and the endpoint be sent its backlog under its
    /// secret.
    pub async fn faults(&self, installation: &Installation) -> Vec<String> {
        let integration = installation.api(INTEGRATION, TENANTS[0]);
        let mut faults = Vec::new();
        let page = integration
            .get(&format!("/api/events?after={}", self.cursor))
            .await
            .body;
        if page["items"][0]["eventId"] != self.next_event {
            faults.push(format!(
                "the cursor {} no longer leads to {}",
                self.cursor, self.next_event
            ));
        }

        let receiver = Receiver::start().await;
        integration
            .patch(&self.endpoint, json!({"url": receiver.url}))
            .await
            .ok();
        let owed = integration
            .column(&format!("/api/events?type={REFUSED}"), "eventId")
            .await;
        let taken = async || {
            Vec::from_iter(
                receiver
                    .taken()
                    .into_iter()
                    .map(|mut event| event["eventId"].take()),
            )
        };
        wait_until("the endpoint's backlog", taken, |taken| {
            owed.iter().all(|event| taken.contains(event))
        })
        .await;
        if !receiver
            .received()
            .iter()
            .all(|request| request.is_signed_with(&self.secret))
        {
            faults.push("a delivery is not signed with the endpoint's secret".into());
        }
        faults
    }
}
