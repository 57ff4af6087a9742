//! Every action on a record, with nothing but its required fields, on a record in each state.
//!
//! The snapshot lists what each one changed. Read a new line as a hurried user would: it must not
//! end or overwrite anything that the call did not name.

use serde_json::{Value, json};
use system_tests::{ASSET, Api, EMPLOYEE, Person, RECRUITMENT, accepted, id, text};

use crate::support::{
    company::Company,
    days::in_days,
    records::{create_grace, create_person, create_plan, held_hire_path},
};

/// Each collection with its service, and each of its states as the actions that lead there.
const STATES: &[(&str, usize, &[&str])] = &[
    (
        "employees",
        EMPLOYEE,
        &[
            "joiner",
            "",
            "start-leave",
            "give-notice",
            "terminate",
            "void",
        ],
    ),
    ("plans", EMPLOYEE, &["", "cancel"]),
    ("held-hires", EMPLOYEE, &["", "decline"]),
    (
        "openings",
        RECRUITMENT,
        &["", "publish", "publish hold", "cancel"],
    ),
    ("candidates", RECRUITMENT, &[""]),
    (
        "applications",
        RECRUITMENT,
        &[
            "",
            "interviews",
            "pay",
            "pay accept-offer",
            "pay accept-offer hire",
            "reject",
        ],
    ),
    (
        "assets",
        ASSET,
        &["", "lend", "lend report", "withhold", "retire", "void"],
    ),
    ("asset-requests", ASSET, &["", "reject"]),
];

/// A record, and the others that an action on it might touch.
struct Case {
    title: String,
    service: usize,
    path: String,
    related: Vec<Related>,
}

struct Related {
    /// What the snapshot calls it.
    name: &'static str,

    service: usize,
    path: String,
}

impl Related {
    fn new(name: &'static str, service: usize, path: String) -> Self {
        Self {
            name,
            service,
            path,
        }
    }
}

struct Sweep {
    company: Company,
    holder: String,
    recipient: String,
    documents: Vec<Value>,
}

impl Sweep {
    fn api(&self, service: usize) -> &Api {
        self.company.apis()[service]
    }

    fn required_fields(&self, service: usize, operation: &Value) -> Value {
        let values = json!({
            "startDate": in_days(20),
            "reason": "A reason",
            "employeeId": id(&self.recipient),
            "condition": "Lost",
            "action": "StartLeave",
            "effectiveOn": in_days(60),
            "scheduledAt": "2030-03-02T09:00:00Z",
            "interviewer": "Lin",
            "custodyVersion": 2,
        });
        let schema = operation["requestBody"].to_string();
        let name = schema
            .split("#/components/schemas/")
            .nth(1)
            .and_then(|rest| rest.split('"').next());
        let required =
            &self.documents[service]["components"]["schemas"][name.unwrap_or_default()]["required"];
        required
            .as_array()
            .into_iter()
            .flatten()
            .map(|field| (text(field), values[text(field)].clone()))
            .collect()
    }

    /// The actions on one record of a collection, each with its method and its least body.
    fn actions(&self, collection: &str, service: usize) -> Vec<(String, Value)> {
        let mut actions = Vec::new();
        for (template, item) in self.documents[service]["paths"].as_object().unwrap() {
            let Some((_, action)) = template
                .strip_prefix(&format!("/api/{collection}/{{"))
                .and_then(|rest| rest.split_once('}'))
            else {
                continue;
            };
            if action.contains('{') {
                continue;
            }
            if let Some(operation) = item.get("post").or(item.get("patch")) {
                actions.push((
                    action.trim_start_matches('/').to_owned(),
                    self.required_fields(service, operation),
                ));
            }
        }
        actions
    }

    /// Creates a record in its first state, and gives its path and the records around it.
    async fn record(&self, collection: &str, start_date: &str) -> (String, Vec<Related>) {
        let Company {
            hr, recruiter, it, ..
        } = &self.company;

        let details = json!({
            "startDate": start_date,
            "managerId": id(&self.holder),
            "personalEmail": Person::new_email(),
            "customFields": {"Desk": "4"},
        });
        let opening = json!({"title": "Engineer", "department": "Platform"});
        let promotion = json!({"jobTitle": "Lead"});
        match collection {
            "employees" => {
                let (employee, _) = create_grace(hr, details).await;
                let report = create_person(hr, "Report", json!({"managerId": id(&employee)})).await;
                let plan = create_plan(hr, &employee, "Update", in_days(40), promotion).await;
                (
                    employee,
                    vec![
                        Related::new("their report", EMPLOYEE, report),
                        Related::new("their plan", EMPLOYEE, plan),
                    ],
                )
            }
            "plans" => {
                let (employee, _) = create_grace(hr, details).await;
                (
                    create_plan(hr, &employee, "Update", in_days(40), promotion).await,
                    vec![Related::new("the employee", EMPLOYEE, employee)],
                )
            }
            "held-hires" => {
                let (employee, email) = create_grace(hr, details).await;
                hr.act_with(&employee, "terminate", json!({"lastDay": in_days(30)}))
                    .await
                    .ok();
                let application = accepted(recruiter, &email, &in_days(20)).await;
                recruiter.act(&application, "hire").await.ok();
                recruiter.wait_for(&application, "/awaitsHr", true).await;
                (
                    held_hire_path(&application),
                    vec![
                        Related::new("the employee", EMPLOYEE, employee),
                        Related::new("the application", RECRUITMENT, application),
                    ],
                )
            }
            "openings" => (recruiter.create("openings", opening).await, Vec::new()),
            "candidates" => (
                recruiter.create("candidates", Person::body()).await,
                Vec::new(),
            ),
            "applications" => {
                let (employee, email) = create_grace(hr, details).await;
                let opening = recruiter.create("openings", opening).await;
                recruiter.act(&opening, "publish").await.ok();
                let candidate = json!({"firstName": "Grace", "lastName": "Tanaka", "email": email});
                let candidate = recruiter.create("candidates", candidate).await;
                let pair = json!({"openingId": id(&opening), "candidateId": id(&candidate)});
                let related = vec![
                    Related::new("the opening", RECRUITMENT, opening),
                    Related::new("the employee who applies", EMPLOYEE, employee),
                ];
                (recruiter.create("applications", pair).await, related)
            }
            "assets" => {
                let asset = json!({
                    "tag": Person::new_email(),
                    "name": "Thing",
                    "category": "Phone",
                    "location": "Oslo",
                });
                (it.create("assets", asset).await, Vec::new())
            }
            _ => {
                let asset_request =
                    json!({"employeeId": id(&self.holder), "category": "Chair", "note": "High"});
                (it.create("asset-requests", asset_request).await, Vec::new())
            }
        }
    }

    /// Creates a record, and takes it through `steps`, which is one of its [`STATES`].
    async fn case(&self, collection: &str, service: usize, steps: &str) -> Case {
        let start_date = if steps == "joiner" {
            in_days(9)
        } else {
            "2020-01-06".to_owned()
        };
        let (path, related) = self.record(collection, &start_date).await;
        let actions = self.actions(collection, service);
        for step in steps.split_whitespace().filter(|step| *step != "joiner") {
            let salary = json!({"amount": "45000", "currency": "EUR"});
            let (action, body) = match step {
                "give-notice" => ("terminate", json!({"lastDay": in_days(30)})),
                "pay" => (
                    "offer",
                    json!({"startDate": in_days(30), "expiresOn": in_days(5), "salary": salary}),
                ),
                "lend" => (
                    "assign",
                    json!({"employeeId": id(&self.holder), "dueOn": in_days(30)}),
                ),
                _ => {
                    let (_, body) = actions.iter().find(|(action, _)| action == step).unwrap();
                    (step, body.clone())
                }
            };
            self.api(service).act_with(&path, action, body).await.ok();
        }

        let state = self.api(service).get(&path).await.ok();
        let title = format!(
            "{collection} {}",
            if steps == "void" {
                "Voided"
            } else {
                state["status"].as_str().unwrap_or("any")
            }
        );
        Case {
            title,
            service,
            path,
            related,
        }
    }

    /// The case's record as it is now, and then each related one.
    async fn look(&self, case: &Case) -> Vec<Value> {
        let mut records = vec![self.api(case.service).get(&case.path).await.ok()];
        for related in &case.related {
            records.push(self.api(related.service).get(&related.path).await.ok());
        }
        records
    }
}

/// Each field that differs, and whether it was set, cleared or replaced.
fn differences(prefix: &str, before: &Value, after: &Value) -> Vec<String> {
    let mut found = Vec::new();
    for (field, new) in after.as_object().unwrap() {
        let old = &before[field];
        let name = format!("{prefix}{field}");
        match (old, new) {
            _ if old == new || ["version", "updatedAtUtc"].contains(&field.as_str()) => {}
            (Value::Object(_), Value::Object(_)) => {
                found.extend(differences(&format!("{name}."), old, new))
            }
            (_, Value::Bool(new)) => found.push(format!("{name} {new}")),
            _ if field == "status" => found.push(format!("{name} {}", text(new))),
            (Value::Null, _) => found.push(format!("{name} set")),
            (_, Value::Null) => found.push(format!("{name} cleared")),
            _ => found.push(format!("{name} replaced")),
        }
    }
    found
}

#[tokio::test]
async fn no_action_with_its_defaults_ends_or_overwrites_what_it_does_not_name() {
    let company = Company::running().await;
    let holder = company.employee().await;
    let recipient = company.employee().await;
    let mut documents = Vec::new();
    for api in company.apis() {
        documents.push(api.get("/openapi.json").await.ok());
    }
    let sweep = Sweep {
        company,
        holder,
        recipient,
        documents,
    };
    let mut trials = Vec::new();

    for &(collection, service, states) in STATES {
        for steps in states {
            for (action, body) in sweep
                .actions(collection, service)
                .into_iter()
                .filter(|(action, _)| action != "erase")
            {
                trials.push((sweep.case(collection, service, steps).await, action, body));
            }
        }
    }

    sweep.company.settle().await;
    let mut taken = Vec::new();
    for (case, action, body) in trials {
        let before = sweep.look(&case).await;
        let api = sweep.api(case.service);
        let answer = match action.as_str() {
            "" => api.patch(&case.path, body).await,
            _ => api.act_with(&case.path, &action, body).await,
        };
        if answer.status < 300 {
            taken.push((case, action, before));
        } else {
            assert!(
                [409, 422].contains(&answer.status),
                "{} {action}: {answer:?}",
                case.title
            );
            assert_eq!(sweep.look(&case).await, before, "{} {action}", case.title);
        }
    }
    sweep.company.settle().await;

    let mut lines = Vec::new();
    for (case, action, before) in taken {
        let after = sweep.look(&case).await;
        let mut line = format!(
            "{}, {}: ",
            case.title,
            if action.is_empty() { "PATCH" } else { &action }
        );
        line += &differences("", &before[0], &after[0]).join(", ");
        for (index, related) in case.related.iter().enumerate() {
            let changed = differences("", &before[index + 1], &after[index + 1]);
            if !changed.is_empty() {
                line += &format!("; {}: {}", related.name, changed.join(", "));
            }
        }
        lines.push(line.trim_end().to_owned());
    }
    insta::assert_snapshot!("sweep", lines.join("\n"));
}
