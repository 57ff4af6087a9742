//! One person's whole way through the company, with a word of their own in each field that takes
//! text about them.

use serde_json::json;
use system_tests::{Api, Person, employee_of, id, text};

use crate::support::company::Company;

/// The person's word, and the paths of their records. `employee` is empty until they have started.
pub struct Life {
    pub mark: &'static str,
    pub opening: String,
    pub candidate: String,
    pub application: String,
    pub employee: String,
    pub assets: Vec<String>,
}

/// A client with a new idempotency key, so that the service also stores its answer.
fn keyed(api: &Api) -> Api {
    api.with("idempotency-key", &Person::new_email())
}

impl Life {
    /// A candidate with an application that was rejected, and one that is ready for the hire.
    pub async fn apply(company: &Company, mark: &'static str) -> Self {
        let recruiter = || keyed(&company.recruiter);
        let word = |field: &str| format!("{mark}{field}");
        let opening = company
            .recruiter
            .create(
                "openings",
                json!({"title": "Engineer", "department": "Platform"}),
            )
            .await;
        company.recruiter.act(&opening, "publish").await.ok();
        let person = json!({
            "firstName": word("first"),
            "lastName": word("old"),
            "email": word("@old.example"),
            "phone": word("phone"),
        });
        let candidate = recruiter().create("candidates", person).await;
        recruiter()
            .patch(
                &candidate,
                json!({"lastName": word("last"), "email": word("@home.example")}),
            )
            .await
            .ok();

        let pair = json!({"openingId": id(&opening), "candidateId": id(&candidate)});
        let rejected = recruiter().create("applications", pair.clone()).await;
        recruiter()
            .act_with(&rejected, "reject", json!({"reason": word("rejection")}))
            .await
            .ok();

        let application = recruiter().create("applications", pair).await;
        let ends = [
            (
                "complete",
                json!({"recommendation": word("verdict"), "notes": word("notes")}),
            ),
            ("cancel", json!({"reason": word("illness")})),
        ];
        for (index, (action, body)) in ends.into_iter().enumerate() {
            let booking =
                json!({"scheduledAt": "2019-11-04T09:00:00Z", "interviewer": word("interviewer")});
            let booked = recruiter()
                .act_with(&application, "interviews", booking)
                .await
                .ok();
            let interview = format!(
                "{application}/interviews/{}",
                text(&booked["interviews"][index]["id"])
            );
            recruiter()
                .patch(&interview, json!({"interviewer": word("deputy")}))
                .await
                .ok();
            recruiter().act_with(&interview, action, body).await.ok();
        }

        let offer = json!({
            "startDate": "2020-01-06",
            "salary": {"amount": "72345.67", "currency": mark.to_uppercase()},
        });
        recruiter()
            .act_with(&application, "offer", offer)
            .await
            .ok();
        recruiter().act(&application, "accept-offer").await.ok();
        Self {
            mark,
            opening,
            candidate,
            application,
            employee: String::new(),
            assets: Vec::new(),
        }
    }

    fn word(&self, field: &str) -> String {
        format!("{}{field}", self.mark)
    }

    pub async fn hire(&self, company: &Company) {
        let hire = json!({"workEmail": self.word("@work.example")});
        keyed(&company.recruiter)
            .act_with(&self.application, "hire", hire)
            .await
            .ok();
    }

    /// Waits until the hire has made an employee and ordered their kit.
    pub async fn start(&mut self, company: &Company) {
        self.employee = employee_of(&company.recruiter, &self.application).await;
        company
            .it
            .wait_for(
                &format!("/api/asset-requests?employeeId={}", id(&self.employee)),
                "/items/0/status",
                "Pending",
            )
            .await;
    }

    /// Plans, edits, imports, requests and equipment, each with the word in it.
    pub async fn work(&mut self, company: &Company) {
        let hr = || keyed(&company.hr);
        let it = || keyed(&company.it);
        let employee = &self.employee.clone();
        let plans = format!("employees/{}/plans", id(employee));
        let moved = json!({"jobTitle": self.word("title"), "department": self.word("team")});
        hr().create(
            &plans,
            json!({"action": "Update", "effectiveOn": "2023-04-10", "changes": moved}),
        )
        .await;
        let custom = json!({self.word("key"): self.word("value")});
        let renamed = json!({
            "lastName": self.word("married"),
            "employeeNumber": self.word("number"),
            "customFields": custom,
        });
        hr().patch(employee, renamed).await.ok();

        let ahead = json!({
            "action": "Update",
            "effectiveOn": "2099-01-01",
            "changes": {"personalEmail": self.word("@new.example")},
        });
        let cancelled = hr().create(&plans, ahead.clone()).await;
        hr().act_with(&cancelled, "cancel", json!({"reason": self.word("plan")}))
            .await
            .ok();
        hr().create(&plans, ahead).await;
        let file = format!(
            "employeeNumber,jobTitle,email\n{},{},\n7,,{}\n",
            self.word("number"),
            self.word("row"),
            self.word("@work.example")
        );
        hr().upload("/api/employees/import?dryRun=true&skipInvalid=true", file)
            .await
            .ok();

        // Its report lists them as missing, and its remedy quotes the cell.
        let file = format!(
            "employeeNumber,firstName,manager\n7,Ada,{}\n",
            self.word("misspelt")
        );
        hr().upload(
            "/api/employees/import?sync=true&dryRun=true&skipInvalid=true",
            file,
        )
        .await
        .ok();

        let asset_request =
            json!({"employeeId": id(employee), "category": "Chair", "note": self.word("back")});
        let rejected = it().create("asset-requests", asset_request).await;
        it().act_with(&rejected, "reject", json!({"reason": self.word("no")}))
            .await
            .ok();
        for category in ["Laptop", "Phone", "Desk"] {
            self.assets
                .push(company.asset_held_by(employee, category).await);
        }

        it().act_with(
            &self.assets[1],
            "report",
            json!({"condition": "Lost", "note": self.word("train")}),
        )
        .await
        .ok();
        it().act_with(
            &self.assets[1],
            "retire",
            json!({"reason": self.word("gone")}),
        )
        .await
        .ok();
        it().act_with(
            &self.assets[2],
            "retire",
            json!({"keptByHolder": true, "reason": self.word("gift")}),
        )
        .await
        .ok();

        let file = format!(
            "tag,name,category,holder\nNEW,Thing,Phone,{}\n",
            self.word("nickname")
        );
        it().upload("/api/assets/import?dryRun=true&skipInvalid=true", file)
            .await
            .ok();
    }

    pub async fn leave(&self, company: &Company) {
        let hr = || keyed(&company.hr);
        let employee = &self.employee;
        hr().act_with(
            employee,
            "terminate",
            json!({"reason": self.word("mistake")}),
        )
        .await
        .ok();
        hr().act_with(employee, "reinstate", json!({"reason": self.word("sorry")}))
            .await
            .ok();
        hr().act_with(
            employee,
            "terminate",
            json!({"lastDay": "2025-06-15", "reason": self.word("why")}),
        )
        .await
        .ok();
        company.it.act(&self.assets[0], "return").await.ok();
        company
            .hr
            .wait_for(employee, "/equipmentCleared", true)
            .await;
    }

    pub async fn at_work(company: &Company, mark: &'static str) -> Self {
        let mut life = Self::apply(company, mark).await;
        life.hire(company).await;
        life.start(company).await;
        life.work(company).await;
        life
    }

    /// From the first application to the clearance.
    pub async fn whole(company: &Company, mark: &'static str) -> Self {
        let life = Self::at_work(company, mark).await;
        life.leave(company).await;
        life
    }
}
