//! Every event in the catalog is raised and published as documented, and a failed request raises
//! none.

use std::collections::BTreeSet;

use lapin::types::AMQPValue;
use serde_json::{Value, json};
use system_tests::{ASSET, EMPLOYEE, Person, accepted, id, text};
use test_support::{Received, wait_until};
use uuid::Uuid;

use crate::support::{
    company::Company,
    days::in_days,
    events::{deliver, staged_events, with_new_id},
    records::{create_grace, held_hire_path, hire_and_settle},
    system::new_system,
};

const PRIVATE: &str = "private words";

async fn employee_story(company: &Company) {
    let hr = &company.hr;
    let employee = hr
        .create(
            "employees",
            json!({"firstName": "Ada", "employeeNumber": "00123", "startDate": in_days(9)}),
        )
        .await;
    hr.patch(&employee, json!({"jobTitle": "Engineer"}))
        .await
        .ok();

    for (action, body, status) in [
        ("activate", json!({}), "Active"),
        ("start-leave", json!({}), "OnLeave"),
        (
            "terminate",
            json!({"lastDay": in_days(30), "reason": PRIVATE}),
            "Offboarding",
        ),
        ("cancel-termination", json!({}), "OnLeave"),
        ("end-leave", json!({}), "Active"),
        ("terminate", json!({"reason": PRIVATE}), "Terminated"),
    ] {
        assert_eq!(
            hr.act_with(&employee, action, body).await.ok()["status"],
            status
        );
    }
    hr.wait_for(&employee, "/equipmentCleared", true).await;
    hr.act(&employee, "rehire").await.ok();
}

async fn recruitment_story(company: &Company) {
    let recruiter = &company.recruiter;
    let hired = accepted(recruiter, "grace@example.org", "2020-01-06").await;
    recruiter.act(&hired, "hire").await.ok();
    recruiter
        .act_with(&hired, "rescind", json!({"reason": PRIVATE}))
        .await
        .ok();
    let opening = recruiter
        .create("openings", json!({"title": "Analyst"}))
        .await;
    recruiter.act(&opening, "publish").await.ok();
    let candidate = recruiter.create("candidates", Person::body()).await;
    let pair = json!({"openingId": id(&opening), "candidateId": id(&candidate)});
    let application = recruiter.create("applications", pair.clone()).await;
    let answer = recruiter.post("/api/applications", pair.clone()).await;
    assert_eq!(answer.status, 409);

    recruiter.act(&application, "screen").await.ok();
    let interview = json!({"scheduledAt": "2030-03-02T09:00:00Z", "interviewer": "Lin"});
    recruiter
        .act_with(&application, "interviews", interview.clone())
        .await
        .ok();
    let booked = recruiter
        .act_with(&application, "interviews", interview)
        .await
        .ok();
    let path_of =
        |interview: &Value| format!("{application}/interviews/{}", text(&interview["id"]));
    let held = path_of(&booked["interviews"][0]);
    let called_off = path_of(&booked["interviews"][1]);
    recruiter
        .patch(&held, json!({"interviewer": "Kim"}))
        .await
        .ok();
    recruiter
        .act_with(
            &held,
            "complete",
            json!({"recommendation": "Hire", "notes": PRIVATE}),
        )
        .await
        .ok();
    recruiter
        .act_with(&called_off, "cancel", json!({"reason": PRIVATE}))
        .await
        .ok();

    let offer = json!({
        "startDate": in_days(9),
        "salary": {"amount": "72123.45", "currency": "EUR"},
    });
    assert_eq!(
        recruiter.act_with(&application, "offer", offer).await.ok()["offer"]["salary"]["amount"],
        "72123.45"
    );
    recruiter.act(&application, "decline-offer").await.ok();

    let rejected = recruiter.create("applications", pair.clone()).await;
    recruiter
        .act_with(&rejected, "reject", json!({"reason": PRIVATE}))
        .await
        .ok();
    let withdrawn = recruiter.create("applications", pair).await;
    recruiter.act(&withdrawn, "withdraw").await.ok();
    recruiter.act(&withdrawn, "reopen").await.ok();
}

async fn held_hire_story(company: &Company) {
    let (_, family_email) = create_grace(&company.hr, json!({"firstName": "Maria"})).await;
    let relatives_hire =
        held_hire_path(&hire_and_settle(company, &family_email, &in_days(9), json!({})).await);
    company
        .hr
        .act_with(&relatives_hire, "decline", json!({"reason": PRIVATE}))
        .await
        .ok();
}

async fn asset_story(company: &Company) {
    let it = &company.it;
    let employee = company.employee().await;
    let request = it
        .create(
            "asset-requests",
            json!({"employeeId": id(&employee), "category": "Phone"}),
        )
        .await;
    it.act(&request, "reject").await.ok();
    let asset = company.asset_held_by(&employee, "Laptop").await;
    it.act(&asset, "return").await.ok();
    it.act_with(&asset, "report", json!({"condition": "Damaged"}))
        .await
        .ok();
    it.act(&asset, "restore").await.ok();
    it.act_with(&asset, "withhold", json!({"note": PRIVATE}))
        .await
        .ok();
    it.act(&asset, "retire").await.ok();
    it.act_with(&asset, "void", json!({"reason": PRIVATE}))
        .await
        .ok();
    assert_eq!(
        it.column(&format!("{asset}/history"), "outcome").await,
        ["Returned"]
    );
}

async fn erasure_story(company: &Company) {
    let employee = company.hire("erased@example.org", json!({})).await;
    company.hr.act(&employee, "terminate").await.ok();
    company
        .hr
        .wait_for(&employee, "/equipmentCleared", true)
        .await;
    company.settle().await;
    company
        .hr
        .act_with(&employee, "erase", json!({"reason": PRIVATE}))
        .await
        .ok();
    company
        .hr
        .wait_for(&format!("{employee}/erasure"), "/status", "Complete")
        .await;
}

/// The routing key, the AMQP properties and the headers must agree with the envelope.
fn check_properties(message: &Received) {
    let Received {
        key,
        properties,
        body,
    } = message;
    let short =
        |value: &Option<lapin::types::ShortString>| json!(value.as_ref().map(|text| text.as_str()));
    let topic = match text(&body["eventType"]) {
        "HireHeld" | "HireDeclined" => "hire",
        _ => text(&body["sourceService"]).trim_end_matches("-service"),
    };
    assert_eq!(*key, format!("{topic}.{}", text(&body["eventType"])));

    let carried = [
        properties.message_id(),
        properties.kind(),
        properties.correlation_id(),
        properties.app_id(),
    ]
    .map(short);
    assert_eq!(
        carried,
        ["eventId", "eventType", "correlationId", "sourceService"].map(|field| body[field].clone())
    );
    assert_eq!(*properties.delivery_mode(), Some(2));
    assert_eq!(short(properties.content_type()), json!("application/json"));

    let occurred = chrono::DateTime::parse_from_rfc3339(text(&body["occurredAtUtc"])).unwrap();
    assert_eq!(*properties.timestamp(), Some(occurred.timestamp() as u64));
    let header = |name| match properties.headers().as_ref().unwrap().inner().get(name) {
        Some(AMQPValue::LongLongInt(number)) => json!(number),
        other => json!(other.map(|value| value.as_long_string().unwrap().to_string())),
    };
    let headers = ["tenant-id", "schema-version", "causation-id", "user-id"].map(header);
    assert_eq!(
        headers,
        ["tenantId", "schemaVersion", "causationId", "userId"].map(|field| body[field].clone())
    );
}

/// Adds the fields that an event may leave out, so that it has all that are documented.
fn add_optional_fields(name: &str, body: &mut Value) {
    let optional: &[&str] = match name {
        _ if name.starts_with("Equipment") => &["reinstatements"],
        "CandidateHired" => &["erased"],
        "HireRescinded" => &["erased", "rescindedAtUtc"],
        "AssetReturned" => &["returnedOn", "mistake"],
        _ => &[],
    };

    body["republished"] = json!("optional");
    for field in optional {
        body["data"][field] = json!("optional");
    }
}

fn fields(object: &Value) -> BTreeSet<&String> {
    object.as_object().unwrap().keys().collect()
}

#[tokio::test]
async fn every_event_in_the_catalog_reaches_a_bound_queue_as_documented() {
    let company = Company::reconciling(&[]).await;
    let tap = company.broker.tap("#").await;
    employee_story(&company).await;
    recruitment_story(&company).await;
    held_hire_story(&company).await;
    asset_story(&company).await;
    erasure_story(&company).await;

    // Someone whom the asset service hears of, and the employee service does not know, is voided.
    let mut stray = with_new_id(&staged_events(&company, EMPLOYEE, "true").await[0]);
    let ghost = json!(Uuid::now_v7());
    stray["aggregateId"] = ghost.clone();
    stray["data"]["employeeId"] = ghost;
    deliver(&company, ASSET, [stray]).await;
    company.wait_until_healed(EMPLOYEE).await;

    // A clearance that the asset service does not know is corrected.
    let leaver = company.employee().await;
    company.asset_held_by(&leaver, "Phone").await;
    company.hr.act(&leaver, "terminate").await.ok();
    let mut stray =
        with_new_id(&staged_events(&company, ASSET, "event_type = 'EquipmentRecovered'").await[0]);
    stray["aggregateId"] = json!(id(&leaver));
    stray["data"]["employeeId"] = json!(id(&leaver));
    deliver(&company, EMPLOYEE, [stray]).await;
    company.wait_until_healed(ASSET).await;
    let outstanding = company.outstanding().await;
    let raised = outstanding.iter().map(|counts| counts.total as usize).sum();
    tap.expect_in_order(raised).await;

    let documented = company.hr.get("/asyncapi.json").await.ok()["components"].take();
    let mut seen = BTreeSet::new();
    for message in tap.all() {
        check_properties(&message);
        let mut body = message.body.clone();
        let name = text(&message.body["eventType"]);
        let republished = body["data"].as_object_mut().unwrap().remove("republished");
        assert_eq!(body.get("republished"), republished.as_ref());

        add_optional_fields(name, &mut body);
        assert_eq!(
            fields(&body),
            fields(&documented["schemas"]["Envelope"]["properties"])
        );

        let payload = &documented["messages"][name]["payload"]["allOf"][1];
        assert_eq!(
            fields(&body["data"]),
            fields(&payload["properties"]["data"]["properties"])
        );
        assert!(
            !body.to_string().contains(PRIVATE) && !body.to_string().contains("72123.45"),
            "{body}"
        );
        seen.insert(name.to_owned());
    }

    assert_eq!(
        seen.iter().collect::<BTreeSet<_>>(),
        fields(&documented["messages"])
    );

    let count = company.databases[ASSET]
        .count("outbox_messages WHERE tenant_id IS NOT NULL")
        .await;
    assert_eq!(count, 0);

    let tenants: Vec<Uuid> = company.databases[EMPLOYEE]
        .column("SELECT DISTINCT tenant_id FROM outbox_messages")
        .await;
    assert_eq!(tenants, [Uuid::from_u128(1)]);
}

#[tokio::test]
async fn a_request_that_is_refused_or_rolled_back_leaves_no_row() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;
    let db = &system.databases[EMPLOYEE];

    let employee = hr
        .create(
            "employees",
            json!({"firstName": "Ada", "email": "ada@example.com"}),
        )
        .await;
    let answer = hr
        .post(
            "/api/employees",
            json!({"firstName": "B", "email": "ADA@example.com"}),
        )
        .await;
    assert_eq!(answer.refusal(), (409, "duplicate_email"));
    assert_eq!(
        hr.act(&employee, "end-leave").await.refusal(),
        (409, "illegal_transition")
    );
    assert_eq!(
        hr.patch(&employee, json!({"firstName": "Ada"})).await.ok()["version"],
        1
    );

    // This fails at the commit, when the outbox row has been written.
    db.execute(
        "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql
         AS 'BEGIN RAISE ''no''; END';
         CREATE CONSTRAINT TRIGGER refuse AFTER INSERT ON outbox_messages
         INITIALLY DEFERRED
         FOR EACH ROW EXECUTE FUNCTION refuse()",
    )
    .await;
    assert_eq!(hr.post("/api/employees", Person::body()).await.status, 500);
    assert_eq!(db.count("employees").await, 1);
    assert_eq!(db.count("history").await, 1);
    assert_eq!(db.count("outbox_messages").await, 1);

    wait_until(
        "the one event",
        async || db.count("outbox_messages WHERE status = 'Processed'").await,
        |sent| *sent == 1,
    )
    .await;
}
