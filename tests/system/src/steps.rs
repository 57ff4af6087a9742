//! Steps that the stories of the tests and of the upgrade check share.

use serde_json::{Value, json};
use test_support::wait_until;

use crate::api::{Api, text};

/// The id at the end of a resource's path.
pub fn id(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// An application with an accepted offer, to an opening with one seat.
pub async fn accepted(recruiter: &Api, email: &str, start_date: &str) -> String {
    let opening = recruiter
        .create(
            "openings",
            json!({"title": "Engineer", "department": "Platform"}),
        )
        .await;
    recruiter.act(&opening, "publish").await.ok();
    accepted_for(recruiter, &opening, email, start_date).await
}

pub async fn accepted_for(recruiter: &Api, opening: &str, email: &str, start_date: &str) -> String {
    let search = format!("/api/candidates?email={email}");
    let candidate = match recruiter.column(&search, "id").await.pop() {
        Some(known) => text(&known).to_owned(),
        None => {
            let body = json!({"firstName": "Grace", "lastName": "Tanaka", "email": email});
            recruiter.create("candidates", body).await
        }
    };

    let application = recruiter
        .create(
            "applications",
            json!({"openingId": id(opening), "candidateId": id(&candidate)}),
        )
        .await;
    recruiter
        .act_with(&application, "offer", json!({"startDate": start_date}))
        .await
        .ok();
    recruiter.act(&application, "accept-offer").await.ok();
    application
}

/// The path of the employee whom a hired application comes to name.
pub async fn employee_of(recruiter: &Api, application: &str) -> String {
    let poll = async || recruiter.get(application).await.ok()["employeeId"].take();
    let employee_id = wait_until("the application's employeeId", poll, Value::is_string).await;
    format!("/api/employees/{}", text(&employee_id))
}
