//! The made-up company's records, and loading them through the API.

use std::time::Duration;

use axum::http::{Method, StatusCode, header};
use chrono::{NaiveDate, NaiveTime, TimeDelta};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::{
    api::{Api, Got},
    form::id_in,
    rights::Right,
    trouble::Trouble,
    visit::Visit,
};

/// In both files, a cell `@-7` is the day a week ago.
const STAFF: &str = include_str!("staff.csv");
const INVENTORY: &str = include_str!("inventory.csv");
const OPENINGS: [(&str, &str, u8); 3] = [
    ("Backend Engineer", "Engineering", 3),
    ("Account Executive", "Sales", 1),
    ("Product Designer", "Product", 1),
];
const STEPS: [&str; 5] = ["screen", "interviews", "offer", "accept-offer", "hire"];
/// Each with their opening, and how many of the steps they have come.
const CANDIDATES: [(&str, &str, usize, usize); 11] = [
    ("Noor", "Haddad", 0, 5),
    ("Felix", "Brandt", 0, 4),
    ("Yuki", "Mori", 2, 3),
    ("Camila", "Rojas", 1, 2),
    ("Tunde", "Bakare", 0, 2),
    ("Ingrid", "Solberg", 2, 2),
    ("Pavel", "Novak", 1, 1),
    ("Leila", "Farouk", 0, 1),
    ("Owen", "Price", 0, 0),
    ("Sana", "Qureshi", 2, 0),
    ("Mateo", "Silva", 1, 0),
];
const PATIENCE: Duration = Duration::from_secs(20);

fn dated(file: &str, today: NaiveDate) -> String {
    let cell = |cell: &str| match cell.strip_prefix('@').and_then(|days| days.parse().ok()) {
        Some(days) => (today + TimeDelta::days(days)).to_string(),
        None => cell.to_owned(),
    };
    file.lines()
        .map(|line| line.split(',').map(cell).collect::<Vec<_>>().join(",") + "\n")
        .collect()
}

/// The asset service refuses a holder until it has heard of them, which takes a moment.
async fn import(api: Api<'_>, collection: &str, file: String) -> Got<()> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        let request = api
            .request(Method::POST, &format!("{collection}/import"))?
            .header(header::CONTENT_TYPE, "text/csv");
        match api.read::<Value>(request.body(file.clone())).await {
            Err(Trouble::Refused(refusal))
                if refusal
                    .errors
                    .iter()
                    .any(|error| error.code.as_deref() == Some("unknown_employee")) =>
            {
                if Instant::now() > deadline {
                    return Err(Trouble::refusal(
                        StatusCode::SERVICE_UNAVAILABLE,
                        "the asset service has not heard of the people yet",
                    ));
                }
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
            answer => return answer.map(drop),
        }
    }
}

async fn hiring(visit: &Visit, key: &str) -> Got<()> {
    let api = visit.recruitment();
    let today = visit.today();
    let none = json!({});
    let mut openings = Vec::new();
    for (place, (title, department, headcount)) in OPENINGS.into_iter().enumerate() {
        let body = json!({ "title": title, "department": department, "headcount": headcount });
        let id = id_in(
            &api.post("openings", &format!("{key}-opening-{place}"), &body)
                .await?,
        );
        api.post::<Value>(
            &format!("openings/{id}/publish"),
            &format!("{key}-{id}"),
            &none,
        )
        .await?;
        openings.push(id);
    }
    for (place, (first_name, last_name, opening, steps)) in CANDIDATES.into_iter().enumerate() {
        let address = format!("{first_name}.{last_name}").to_lowercase();
        let body = json!({ "firstName": first_name, "lastName": last_name, "email": format!("{address}@example.org") });
        let candidate = id_in(
            &api.post("candidates", &format!("{key}-{address}"), &body)
                .await?,
        );
        let body = json!({ "openingId": openings[opening], "candidateId": candidate });
        let id = id_in(
            &api.post("applications", &format!("{key}-{candidate}"), &body)
                .await?,
        );
        let at = (today + TimeDelta::days(place as i64 - 2))
            .and_time(NaiveTime::MIN + TimeDelta::hours(7 + place as i64))
            .and_utc();
        for step in &STEPS[..steps] {
            let body = match *step {
                "interviews" => {
                    json!({ "scheduledAt": at, "interviewer": (["Priya Raman", "Tom Becker", "Sofia Lindqvist"][opening]) })
                }
                "offer" => {
                    json!({ "startDate": today + TimeDelta::days(12 + 7 * place as i64), "salary": { "amount": "72000", "currency": "EUR" } })
                }
                "hire" => json!({ "workEmail": format!("{address}@example.com") }),
                _ => json!({}),
            };
            let application: Value = api
                .post(
                    &format!("applications/{id}/{step}"),
                    &format!("{key}-{id}-{step}"),
                    &body,
                )
                .await?;
            if *step == "interviews" && steps > 2 {
                let path = format!(
                    "applications/{id}/interviews/{}/complete",
                    id_in(&application["interviews"][0])
                );
                api.post::<Value>(
                    &path,
                    &format!("{key}-{id}-held"),
                    &json!({ "recommendation": "Hire" }),
                )
                .await?;
            }
        }
    }
    Ok(())
}

/// A program may have written sample data too, so this looks for the first person of the made-up
/// company.
pub async fn are_loaded(sample: &Visit) -> Got<bool> {
    let number = STAFF.lines().nth(1).and_then(|row| row.split(',').next());
    let found = sample
        .employees()
        .list::<Value>("employees", json!({ "employeeNumber": number }))
        .await?;
    Ok(!found.items.is_empty())
}

pub async fn load_people(sample: &Visit) -> Got<()> {
    import(
        sample.employees(),
        "employees",
        dated(STAFF, sample.today()),
    )
    .await
}

/// Each part is loaded only if the user's roles allow it. Under the same `key`, nothing is made
/// twice.
pub async fn load_the_rest(sample: &Visit, key: &str) -> Got<()> {
    let inventory = dated(INVENTORY, sample.today());
    let (hiring, equipment) = tokio::join!(
        sample.when(Right::Recruit, hiring(sample, key)),
        sample.when(
            Right::ChangeEquipment,
            import(sample.assets(), "assets", inventory)
        ),
    );
    hiring.into_iter().chain(equipment).collect()
}
