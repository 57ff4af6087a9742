//! An event that an operator gives up is made good by the present state, or keeps the status red.

use serde_json::json;
use system_tests::{ASSET, Api, EMPLOYEE, RECRUITMENT, accepted, employee_of, id, text};
use test_support::wait_for;

use super::checks::expect_dead_letters;
use crate::support::{company::Company, days::in_days, processes::staffctl};

const DISAGREEMENTS: &str = "/diagnostics/disagreements";
const ACKNOWLEDGE: &str = "/diagnostics/disagreements/acknowledge";

async fn company() -> Company {
    Company::reconciling(&[("DEAD_LETTER_RETRY", "0")]).await
}

async fn discard_dead_letters(api: &Api, side: &str) {
    let request = json!({"status": "DeadLettered", "reason": "In haste"});
    let body = api
        .post(&format!("/diagnostics/{side}/discard"), request)
        .await
        .ok();
    assert_ne!(body["matched"], 0);
}

impl Company {
    /// Lets the event that `act` raises fail at a consumer, mends the cause, and discards the dead
    /// letter.
    async fn lose_by_a_discard(&self, consumer: usize, table: &str, act: impl AsyncFnOnce()) {
        let db = &self.databases[consumer];
        db.break_table(table).await;
        act().await;
        expect_dead_letters(db, 1).await;
        self.expect_red("dead letters at").await;
        db.mend_table(table).await;
        discard_dead_letters(self.apis()[consumer], "inbox").await;
        self.expect_green_and_agreement().await;
    }
}

#[tokio::test]
async fn a_discarded_termination_custody_or_clearance_is_made_good() {
    let company = company().await;
    let leaver = company.employee().await;
    let laptop = company.asset("Laptop").await;
    let assign = async || {
        company
            .it
            .act_with(&laptop, "assign", json!({"employeeId": id(&leaver)}))
            .await
            .ok();
    };
    company
        .lose_by_a_discard(EMPLOYEE, "held_assets", assign)
        .await;

    let answer = company
        .hr
        .act_with(&leaver, "void", json!({"reason": "Entered twice"}))
        .await;
    assert_eq!(answer.status, 409);

    company
        .lose_by_a_discard(ASSET, "holders", async || {
            company.hr.act(&leaver, "terminate").await.ok();
        })
        .await;
    assert_eq!(company.try_to_assign(&leaver).await, 409);

    company
        .lose_by_a_discard(EMPLOYEE, "employees", async || {
            company.it.act(&laptop, "return").await.ok();
        })
        .await;
    assert_eq!(company.hr.get(&leaver).await.ok()["equipmentCleared"], true);
}

#[tokio::test]
async fn a_discarded_hire_answer_or_rescind_is_made_good() {
    let company = company().await;
    let recruiter = &company.recruiter;
    let application = accepted(recruiter, "grace@example.org", "2099-01-05").await;
    let hire = async || {
        recruiter
            .act_with(&application, "hire", json!({"workEmail": "g@example.com"}))
            .await
            .ok();
    };
    company.lose_by_a_discard(EMPLOYEE, "hires", hire).await;
    let joiner = employee_of(recruiter, &application).await;
    assert_eq!(company.hr.get(&joiner).await.ok()["email"], "g@example.com");

    let rescind = async || {
        recruiter.act(&application, "rescind").await.ok();
    };
    company.lose_by_a_discard(EMPLOYEE, "hires", rescind).await;
    assert_eq!(company.hr.get(&joiner).await.ok()["neverStarted"], true);

    let second = accepted(recruiter, "ada@example.org", "2099-01-05").await;
    let hire = async || {
        recruiter.act(&second, "hire").await.ok();
    };
    company
        .lose_by_a_discard(RECRUITMENT, "employments", hire)
        .await;
    assert!(recruiter.get(&second).await.ok()["employeeId"].is_string());
}

#[tokio::test]
async fn an_event_that_is_discarded_in_the_outbox_or_waived_is_made_good() {
    let mut company = company().await;
    let first = company.employee().await;
    let second = company.employee().await;
    let refused = "CREATE FUNCTION give_up() RETURNS trigger LANGUAGE plpgsql
                   AS 'BEGIN NEW.status := ''DeadLettered''; RETURN NEW; END';
                   CREATE TRIGGER give_up BEFORE INSERT ON outbox_messages
                   FOR EACH ROW EXECUTE FUNCTION give_up()";
    company.databases[EMPLOYEE].execute(refused).await;
    company.hr.act(&first, "terminate").await.ok();
    company.databases[EMPLOYEE]
        .execute("DROP FUNCTION give_up CASCADE")
        .await;
    discard_dead_letters(&company.hr, "outbox").await;
    company.expect_green_and_agreement().await;

    company.stop(ASSET).await;
    company.hr.act(&second, "terminate").await.ok();
    company
        .hr
        .wait_for("/diagnostics/outbox", "/counts/Pending", 0)
        .await;
    company
        .hr
        .wait_for("/diagnostics/outbox", "/counts/Processing", 0)
        .await;
    company.broker.purge("asset-service.events").await;
    let waiver = json!({"consumer": "asset-service", "reason": "It is only stopped"});
    let body = company
        .hr
        .post("/diagnostics/outbox/waive", waiver)
        .await
        .ok();
    assert_eq!(body["matched"], 1);
    company.resume(ASSET).await;
    company.expect_green_and_agreement().await;
}

#[tokio::test]
async fn what_the_present_state_cannot_mend_stays_red_until_it_is_mended_or_acknowledged() {
    let company = company().await;
    let mended = company.employee().await;
    let acknowledged = company.employee().await;
    let db = &company.databases[ASSET];
    db.break_table("holders").await;
    for leaver in [&mended, &acknowledged] {
        company.hr.act(leaver, "terminate").await.ok();
    }
    expect_dead_letters(db, 2).await;
    discard_dead_letters(&company.it, "inbox").await;

    // These are the present states.
    expect_dead_letters(db, 2).await;
    let mending = company.hr.column(DISAGREEMENTS, "eventId").await.remove(0);
    let body = company
        .hr
        .post(
            ACKNOWLEDGE,
            json!({"eventId": mending, "reason": "Too soon"}),
        )
        .await
        .ok();
    assert_eq!(body["matched"], 0);

    discard_dead_letters(&company.it, "inbox").await;
    wait_for(["Unmended"; 2], async || {
        company.hr.column(DISAGREEMENTS, "status").await
    })
    .await;
    company
        .expect_red("events that asset-service lacks: 2")
        .await;
    assert_eq!(
        company.databases[EMPLOYEE].count("outbox_messages").await,
        6,
        "the state is sent again only once"
    );

    wait_for(Some(2.0), async || {
        company.hr.metric("outbox_disagreements").await
    })
    .await;

    db.mend_table("holders").await;
    company
        .hr
        .post(
            "/diagnostics/outbox/republish",
            json!({"aggregateId": id(&mended), "reason": "Mended"}),
        )
        .await
        .ok();
    wait_for([id(&acknowledged)], async || {
        company.hr.column(DISAGREEMENTS, "aggregateId").await
    })
    .await;

    let narrowed = staffctl(
        &company,
        &[
            "acknowledge",
            "--unmended",
            "--tenant",
            "2",
            "--reason",
            "Not ours",
        ],
    )
    .await;
    assert!(
        narrowed.code == 1 && narrowed.err.contains("takes no --tenant"),
        "{}",
        narrowed.err
    );

    let event_id = company.hr.column(DISAGREEMENTS, "eventId").await.remove(0);
    let output = staffctl(&company, &["disagreements"]).await;
    assert!(output.out.contains(text(&event_id)));
    let output = staffctl(&company, &["disagreements", "--tenant", "2"]).await;
    assert_eq!(output.out.trim(), "No disagreements.");

    let answer = company
        .hr
        .post(ACKNOWLEDGE, json!({"reason": "Names nothing"}))
        .await;
    assert_eq!(answer.status, 422);

    let elsewhere = json!({
        "eventId": event_id,
        "consumer": "recruitment-service",
        "reason": "Another consumer",
    });
    assert_eq!(
        company.hr.post(ACKNOWLEDGE, elsewhere).await.ok()["matched"],
        0
    );

    let done = staffctl(
        &company,
        &[
            "acknowledge",
            text(&event_id),
            "--reason",
            "IT was told by phone",
        ],
    )
    .await;
    assert_eq!(done.code, 0, "{}", done.err);
    company.expect_status(0).await;
    assert_eq!(
        company.hr.column("/diagnostics/audit", "reason").await[0],
        "IT was told by phone"
    );
}

#[tokio::test]
async fn a_discarded_hire_that_names_an_erased_record_still_makes_an_employee() {
    let company = company().await;
    let recruiter = &company.recruiter;
    let erased = company.employee().await;
    company.hr.act(&erased, "terminate").await.ok();
    company
        .hr
        .wait_for(&erased, "/equipmentCleared", true)
        .await;
    company
        .hr
        .act_with(&erased, "erase", json!({"reason": "Asked"}))
        .await
        .ok();
    company.settle().await;

    let application = accepted(recruiter, "grace@example.org", "2099-01-05").await;
    let hire = async || {
        recruiter
            .act_with(&application, "hire", json!({"employeeId": id(&erased)}))
            .await
            .ok();
    };
    company.lose_by_a_discard(EMPLOYEE, "hires", hire).await;
    let joiner = employee_of(recruiter, &application).await;
    assert_ne!(joiner, erased);
    assert_eq!(company.hr.get(&joiner).await.ok()["status"], "Onboarding");
}

#[tokio::test]
async fn a_discarded_answer_is_made_good_also_after_a_later_hire() {
    let company = company().await;
    let recruiter = &company.recruiter;
    let db = &company.databases[RECRUITMENT];
    let employee = company.employee().await;
    let named = json!({"employeeId": id(&employee)});
    let first = accepted(recruiter, "grace@example.org", &in_days(0)).await;
    db.break_table("employments").await;
    recruiter.act_with(&first, "hire", named.clone()).await.ok();
    expect_dead_letters(db, 1).await;
    db.mend_table("employments").await;
    let second = accepted(recruiter, "grace@example.net", &in_days(0)).await;
    recruiter.act_with(&second, "hire", named).await.ok();
    assert_eq!(employee_of(recruiter, &second).await, employee);

    discard_dead_letters(recruiter, "inbox").await;
    company.expect_green_and_agreement().await;
    assert_eq!(
        recruiter.get(&first).await.ok()["employeeId"],
        id(&employee)
    );
}

#[tokio::test]
async fn what_was_discarded_before_the_upgrade_is_red_unless_a_later_event_has_followed() {
    let mut company = company().await;
    let forgotten = company.employee().await;
    let followed = company.employee().await;
    for (employee, title) in [
        (&forgotten, "Analyst"),
        (&followed, "Analyst"),
        (&followed, "Manager"),
    ] {
        company
            .hr
            .patch(employee, json!({"jobTitle": title}))
            .await
            .ok();
    }

    company.settle().await;
    company.stop(EMPLOYEE).await;
    let employees = &company.databases[EMPLOYEE];
    let assets = &company.databases[ASSET];
    let analysts = "SELECT quote_literal(event_id)
                    FROM outbox_messages
                    WHERE payload_json -> 'data' ->> 'jobTitle' = 'Analyst'";
    let events = employees.column::<String>(analysts).await.join(", ");

    // Both sides must say so, or the asset service would soon correct the receipts.
    let discard = format!(
        "SET status = 'Discarded' WHERE consumer = 'asset-service' AND event_id IN ({events})"
    );
    let changed = assets
        .execute(&format!("UPDATE inbox_messages {discard}"))
        .await;
    assert_eq!(changed, 2);

    let changed = employees
        .execute(&format!("UPDATE outbox_deliveries {discard}"))
        .await;
    assert_eq!(changed, 2);

    let as_released = "DELETE FROM outbox_migrations
                       WHERE version = 10;
                       ALTER TABLE inbox_messages DROP first_failed_at_utc;
                       ALTER TABLE outbox_links DROP peer_rewound_at;
                       ALTER TABLE outbox_rewinds DROP retried_after";
    employees.execute(as_released).await;
    company.resume(EMPLOYEE).await;
    company.compare_notes().await;
    company
        .expect_red("events that asset-service lacks: 1")
        .await;
    assert_eq!(
        company.hr.column(DISAGREEMENTS, "aggregateId").await,
        [id(&forgotten)]
    );
}
