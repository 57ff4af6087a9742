//! Records that the release's defaults have harmed. They must open, and each must have its way
//! back.

use serde_json::{Value, json};
use system_tests::{ASSET, Api, Programs, System, accepted, employee_of, id};
use test_support::wait_for;

use crate::{installation::Installation, scenarios::FAR_FUTURE};

/// The paths of what the release has stored.
struct Harm {
    /// Dismissed while their move waited as a plan.
    dismissed: String,
    /// An application that they had made before that, and that is ready for the hire.
    early_application: String,
    /// The hire that gave an employee their new job long before its start.
    early_move: String,
    /// The hire of someone who has yet to start.
    new_hire: String,
    /// Terminated, so that their report went to nobody.
    lead: String,
    report: String,
    /// Active, with a start in the future and another's work email as their personal one.
    inconsistent: String,
    /// In 2023, this one and `holder` managed each other.
    in_a_cycle: String,
    holder: String,
    /// Its two custodies overlap.
    asset: String,
}

pub async fn faults() -> Vec<String> {
    let mut installation = Installation::stopped(System::new(Programs::Released).await);
    installation.restart(&[]).await;
    let harm = Harm::store(&installation).await;
    installation.system.settle().await;
    installation.system.programs = Programs::Beside;
    installation.restart(&[]).await;
    let mut faults = Faults::default();
    let [hr, _, it] = &installation.apis(1);
    harm.repair_hires(&installation, &mut faults).await;
    harm.repair_employees(hr, &mut faults).await;
    harm.repair_custody(hr, it, &mut faults).await;
    installation.stop("TERM").await;
    faults.0
}

async fn clerk(hr: &Api, name: &str) -> String {
    let details = json!({
        "firstName": "Grace",
        "lastName": "Tanaka",
        "email": format!("{name}@example.com"),
        "jobTitle": "Clerk",
        "startDate": "2020-01-06",
    });
    hr.create("employees", details).await
}

async fn hire(recruiter: &Api, name: &str, terms: Value) -> String {
    let application = accepted(recruiter, &format!("{name}@example.com"), FAR_FUTURE).await;
    recruiter.act_with(&application, "hire", terms).await.ok();
    employee_of(recruiter, &application).await;
    application
}

fn manager_from(day: &str, manager: Option<&str>) -> Value {
    json!({"action": "Update", "effectiveOn": day, "changes": {"managerId": manager.map(id)}})
}

/// Gives two employees who managed each other in 2023.
async fn past_cycle(hr: &Api) -> (String, String) {
    let in_a_cycle = clerk(hr, "cycle").await;
    let holder = clerk(hr, "holder").await;
    for (employee, plan) in [
        (&holder, manager_from("2023-01-02", Some(&in_a_cycle))),
        (&holder, manager_from("2024-01-02", None)),
        (&in_a_cycle, manager_from("2023-03-01", Some(&holder))),
    ] {
        hr.act_with(employee, "plans", plan).await.ok();
    }
    (in_a_cycle, holder)
}

/// Gives an asset whose second custody begins before its first has ended.
async fn overlapping_custodies(it: &Api, first_holder: &str, second_holder: &str) -> String {
    let laptop = json!({"tag": "T1", "name": "Thing", "category": "Laptop"});
    let first = json!({"employeeId": id(first_holder), "assignedOn": "2024-01-02"});
    let second = json!({"employeeId": id(second_holder), "assignedOn": "2024-06-03"});

    let asset = it.create("assets", laptop).await;
    it.act_with(&asset, "assign", first).await.ok();
    it.act(&asset, "return").await.ok();
    it.act_with(&asset, "assign", second).await.ok();
    asset
}

async fn field(api: &Api, record: &str, name: &str) -> Value {
    api.get(record).await.ok()[name].take()
}

#[derive(Default)]
struct Faults(Vec<String>);

impl Faults {
    fn expect(&mut self, what: &str, found: Value, expected: Value) {
        if found != expected {
            self.0
                .push(format!("{what} is {found}, and should be {expected}"));
        }
    }
}

impl Harm {
    async fn store(installation: &Installation) -> Self {
        let [hr, recruiter, it] = &installation.apis(1);
        let dismissed = clerk(hr, "dismissed").await;
        hire(recruiter, "dismissed", json!({"deferMove": true})).await;
        let early_application = accepted(recruiter, "dismissed@example.com", FAR_FUTURE).await;
        hr.act(&dismissed, "terminate").await.ok();

        clerk(hr, "mover").await;
        let early_move = hire(recruiter, "mover", json!({})).await;
        let new_hire = hire(recruiter, "joiner", json!({})).await;

        let lead = clerk(hr, "lead").await;
        let report = clerk(hr, "report").await;
        hr.patch(&report, json!({"managerId": id(&lead)}))
            .await
            .ok();
        hr.act(&lead, "terminate").await.ok();

        let inconsistent = clerk(hr, "inconsistent").await;
        hr.patch(
            &inconsistent,
            json!({"startDate": FAR_FUTURE, "personalEmail": "report@example.com"}),
        )
        .await
        .ok();

        let (in_a_cycle, holder) = past_cycle(hr).await;
        installation.system.settle().await;
        let asset = overlapping_custodies(it, &report, &holder).await;

        Self {
            dismissed,
            early_application,
            early_move,
            new_hire,
            lead,
            report,
            inconsistent,
            in_a_cycle,
            holder,
            asset,
        }
    }

    async fn repair_hires(&self, installation: &Installation, faults: &mut Faults) {
        let [hr, recruiter, _] = &installation.apis(1);
        let plans = hr
            .column(
                &format!("/api/plans?employeeId={}", id(&self.dismissed)),
                "status",
            )
            .await;
        faults.expect(
            "the dismissed person's plan",
            json!(plans),
            json!(["Cancelled"]),
        );
        recruiter.act(&self.early_application, "hire").await.ok();
        recruiter.act(&self.early_move, "rescind").await.ok();
        recruiter.act(&self.new_hire, "rescind").await.ok();
        wait_for(0, async || {
            installation.system.databases[ASSET]
                .count("unlisted_holders")
                .await
        })
        .await;
        installation.system.settle().await;
        let reasons = hr.column("/api/held-hires", "reason").await;
        faults.expect(
            "why their other hire is held",
            json!(reasons),
            json!(["TerminatedAfterApplying"]),
        );
        let mover = employee_of(recruiter, &self.early_move).await;
        faults.expect(
            "the title after a rescind",
            field(hr, &mover, "jobTitle").await,
            json!("Clerk"),
        );
        let joiner = employee_of(recruiter, &self.new_hire).await;
        faults.expect(
            "a rescinded joiner's neverStarted",
            field(hr, &joiner, "neverStarted").await,
            json!(true),
        );
    }

    async fn repair_employees(&self, hr: &Api, faults: &mut Faults) {
        hr.act(&self.lead, "reinstate").await.ok();
        faults.expect(
            "the reinstated lead's report's manager",
            field(hr, &self.report, "managerId").await,
            json!(id(&self.lead)),
        );

        for edit in [
            json!({"jobTitle": "Analyst"}),
            json!({"startDate": "2020-01-06", "personalEmail": null}),
        ] {
            faults.expect(
                "an edit of an inconsistent record",
                json!(hr.patch(&self.inconsistent, edit).await.status),
                json!(200),
            );
        }
        let corrected = hr
            .act_with(&self.in_a_cycle, "plans", manager_from("2023-03-01", None))
            .await;
        faults.expect(
            "the correction of a past cycle",
            json!(corrected.status),
            json!(201),
        );
        let then = hr
            .column(
                &format!(
                    "/api/employees?asOf=2023-06-01&ids={}",
                    id(&self.in_a_cycle)
                ),
                "managerId",
            )
            .await;
        faults.expect("the manager on that day", json!(then), json!([null]));
    }

    async fn repair_custody(&self, hr: &Api, it: &Api, faults: &mut Faults) {
        let history = format!("{}/history", self.asset);
        let first_custody = it.column(&history, "version").await.remove(0);
        let correction = json!({"custodyVersion": first_custody, "endedOn": "2024-06-03"});
        it.act_with(&self.asset, "correct-custody", correction)
            .await
            .ok();
        faults.expect(
            "the custodies' ends",
            json!(it.column(&history, "endedOn").await),
            json!(["2024-06-03", null]),
        );
        let voided = hr
            .act_with(&self.holder, "void", json!({"reason": "Entered twice"}))
            .await;
        faults.expect(
            "the answer to voiding a holder",
            json!(voided.status),
            json!(409),
        );
    }
}
