//! Records that the release's defaults have harmed. They must open, and each must have its way
//! back.

use serde_json::{Value, json};
use system_tests::{ASSET, Api, Programs, System, accepted, employee_of, id};
use test_support::wait_for;

use crate::{installation::Installation, stories::FAR_OFF};

/// The paths of what the release has stored.
struct Harm {
    /// Dismissed while their move waited as a plan.
    dismissed: String,
    /// An application that they had made before that, and that is ready for the hire.
    early_application: String,
    /// The hire that gave an employee their new job long before its start.
    hasty_hire: String,
    /// The hire of someone who has yet to start.
    new_hire: String,
    /// Terminated, so that their report went to nobody.
    lead: String,
    report: String,
    /// Active, with a start in the future and another's work email as their personal one.
    muddled: String,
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
    let faults = harm.mend(&installation).await;
    installation.stop("TERM").await;
    faults
}

async fn clerk(hr: &Api, name: &str) -> String {
    let details = json!({
        "firstName": "Grace", "lastName": "Tanaka", "email": format!("{name}@example.com"), "jobTitle": "Clerk",
        "startDate": "2020-01-06",
    });
    hr.create("employees", details).await
}

async fn hire(recruiter: &Api, name: &str, terms: Value) -> String {
    let application = accepted(recruiter, &format!("{name}@example.com"), FAR_OFF).await;
    recruiter.act_with(&application, "hire", terms).await.ok();
    employee_of(recruiter, &application).await;
    application
}

fn manager_from(day: &str, manager: Option<&str>) -> Value {
    json!({"action": "Update", "effectiveOn": day, "changes": {"managerId": manager.map(id)}})
}

impl Harm {
    async fn store(installation: &Installation) -> Self {
        let [hr, recruiter, it] = &installation.apis(1);
        let dismissed = clerk(hr, "dismissed").await;
        hire(recruiter, "dismissed", json!({"deferMove": true})).await;
        let early_application = accepted(recruiter, "dismissed@example.com", FAR_OFF).await;
        hr.act(&dismissed, "terminate").await.ok();

        clerk(hr, "mover").await;
        let hasty_hire = hire(recruiter, "mover", json!({})).await;
        let new_hire = hire(recruiter, "joiner", json!({})).await;

        let lead = clerk(hr, "lead").await;
        let report = clerk(hr, "report").await;
        hr.patch(&report, json!({"managerId": id(&lead)}))
            .await
            .ok();
        hr.act(&lead, "terminate").await.ok();

        let muddled = clerk(hr, "muddled").await;
        hr.patch(
            &muddled,
            json!({"startDate": FAR_OFF, "personalEmail": "report@example.com"}),
        )
        .await
        .ok();

        let in_a_cycle = clerk(hr, "cycle").await;
        let holder = clerk(hr, "holder").await;
        hr.act_with(
            &holder,
            "plans",
            manager_from("2023-01-02", Some(&in_a_cycle)),
        )
        .await
        .ok();
        hr.act_with(&holder, "plans", manager_from("2024-01-02", None))
            .await
            .ok();
        hr.act_with(
            &in_a_cycle,
            "plans",
            manager_from("2023-03-01", Some(&holder)),
        )
        .await
        .ok();

        installation.system.settle().await;
        let asset = it
            .create(
                "assets",
                json!({"tag": "T1", "name": "Thing", "category": "Laptop"}),
            )
            .await;
        it.act_with(
            &asset,
            "assign",
            json!({"employeeId": id(&report), "assignedOn": "2024-01-02"}),
        )
        .await
        .ok();
        it.act(&asset, "return").await.ok();
        it.act_with(
            &asset,
            "assign",
            json!({"employeeId": id(&holder), "assignedOn": "2024-06-03"}),
        )
        .await
        .ok();
        Self {
            dismissed,
            early_application,
            hasty_hire,
            new_hire,
            lead,
            report,
            muddled,
            in_a_cycle,
            holder,
            asset,
        }
    }

    async fn mend(&self, installation: &Installation) -> Vec<String> {
        let [hr, recruiter, it] = &installation.apis(1);
        let mut faults = Vec::new();
        let mut expect = |what: &str, found: Value, expected: Value| {
            faults.extend(
                (found != expected).then(|| format!("{what} is {found}, and should be {expected}")),
            );
        };
        let field = async |record: &str, name: &str| hr.get(record).await.ok()[name].take();

        let plans = hr
            .column(
                &format!("/api/plans?employeeId={}", id(&self.dismissed)),
                "status",
            )
            .await;
        expect(
            "the dismissed person's plan",
            json!(plans),
            json!(["Cancelled"]),
        );
        recruiter.act(&self.early_application, "hire").await.ok();
        recruiter.act(&self.hasty_hire, "rescind").await.ok();
        recruiter.act(&self.new_hire, "rescind").await.ok();
        wait_for(0, async || {
            installation.system.databases[ASSET]
                .count("unlisted_holders")
                .await
        })
        .await;
        installation.system.settle().await;
        let reasons = hr.column("/api/held-hires", "reason").await;
        expect(
            "why their other hire is held",
            json!(reasons),
            json!(["TerminatedAfterApplying"]),
        );
        let mover = employee_of(recruiter, &self.hasty_hire).await;
        expect(
            "the title after a rescind",
            field(&mover, "jobTitle").await,
            json!("Clerk"),
        );
        let joiner = employee_of(recruiter, &self.new_hire).await;
        expect(
            "a rescinded joiner's neverStarted",
            field(&joiner, "neverStarted").await,
            json!(true),
        );

        hr.act(&self.lead, "reinstate").await.ok();
        expect(
            "the reinstated lead's report's manager",
            field(&self.report, "managerId").await,
            json!(id(&self.lead)),
        );

        for edit in [
            json!({"jobTitle": "Analyst"}),
            json!({"startDate": "2020-01-06", "personalEmail": null}),
        ] {
            expect(
                "an edit of a muddled record",
                json!(hr.patch(&self.muddled, edit).await.status),
                json!(200),
            );
        }
        let corrected = hr
            .act_with(&self.in_a_cycle, "plans", manager_from("2023-03-01", None))
            .await;
        expect(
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
        expect("the manager on that day", json!(then), json!([null]));

        let history = format!("{}/history", self.asset);
        let first_custody = it.column(&history, "version").await.remove(0);
        let correction = json!({"custodyVersion": first_custody, "endedOn": "2024-06-03"});
        it.act_with(&self.asset, "correct-custody", correction)
            .await
            .ok();
        expect(
            "the custodies' ends",
            json!(it.column(&history, "endedOn").await),
            json!(["2024-06-03", null]),
        );
        let voided = hr
            .act_with(&self.holder, "void", json!({"reason": "Entered twice"}))
            .await;
        expect(
            "the answer to voiding a holder",
            json!(voided.status),
            json!(409),
        );
        faults
    }
}
