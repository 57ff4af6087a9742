//! An export imports again as the same records, in both formats.

use std::{collections::HashMap, io::Cursor};

use calamine::{Data, Reader, Xlsx};
use chrono::{TimeDelta, Utc};
use fastrand::Rng;
use serde_json::{Value, json};
use system_tests::{Api, EMPLOYEE, id, text};
use test_support::wait_for;

use crate::support::{
    company::Company,
    days::in_days,
    imports::{ASSET_IMPORT, STAFF_IMPORT, assert_warned, inventory, listing, new_tenant, staff},
    system::new_system,
    tokens::{SECRET, token, with_token},
};

const TEXTS: [&str; 14] = [
    "007",
    "=1+1",
    "'=x",
    "=\"5\"",
    "+49 30",
    "-3",
    "@home",
    "a,b;c",
    "two\r\nlines",
    "say \"hi\"",
    "_x000D_",
    "1/2/2020",
    "Øst 田中 🙂",
    "TRUE",
];
const PERSON: &str = "employeeNumber firstName lastName email personalEmail jobTitle department \
                      managerId status onLeave startDate lastDay fixedTerm neverStarted \
                      equipmentCleared customFields";
const ASSET: &str =
    "tag name category serial purchaseDate location status holderId lostById dueOn customFields";

/// Random values, with the texts that spreadsheets tend to damage.
struct Generator {
    rng: Rng,
}

impl Generator {
    fn text(&mut self) -> &'static str {
        TEXTS[self.rng.usize(..TEXTS.len())]
    }

    fn maybe(&mut self, value: impl Into<Value>) -> Value {
        if self.rng.u8(..3) == 0 {
            Value::Null
        } else {
            value.into()
        }
    }

    fn maybe_text(&mut self) -> Value {
        let text = self.text();
        self.maybe(text)
    }

    /// One of five days, up to the one at the index `latest`. Those up to 2 are in the past.
    fn maybe_day(&mut self, latest: usize) -> Value {
        let offset = [-900, -40, -3, 20, 300][self.rng.usize(..=latest)];
        let day = Utc::now().date_naive() + TimeDelta::days(offset);
        self.maybe(day.to_string())
    }

    fn custom(&mut self) -> Value {
        json!({self.text(): self.maybe_text(), "Cost centre": self.maybe_text()})
    }

    fn someone(&mut self, people: &[String]) -> Value {
        json!(self.rng.choice(people).map(|person| id(person)))
    }
}

/// Gives a tenant random employees and assets. Actions that the rules refuse are simply left out.
async fn fill(company: &Company, [hr, it]: &[Api; 2], generator: &mut Generator) {
    let mut people = Vec::new();
    for n in 0..14 {
        let body = json!({
            "employeeNumber": format!("{}{n}", generator.text()),
            "firstName": generator.text(),
            "lastName": generator.maybe_text(),
            "email": generator.maybe(format!("P{n}@example.com")),
            "personalEmail": generator.maybe(format!("p{n}@home.example")),
            "jobTitle": generator.maybe_text(),
            "department": generator.maybe_text(),
            "managerId": generator.someone(&people),
            "startDate": generator.maybe_day(4),
            "customFields": generator.custom(),
        });
        people.push(hr.create("employees", body).await);
    }

    company.settle().await;
    for n in 0..14 {
        let body = json!({
            "tag": format!("{}{n}", generator.text()),
            "name": generator.text(),
            "category": generator.text(),
            "serial": generator.maybe(format!("00{n}1")),
            "purchaseDate": generator.maybe_day(2),
            "location": generator.maybe_text(),
            "customFields": generator.custom(),
        });
        let asset = it.create("assets", body).await;
        if n % 4 > 0 {
            let custody = json!({
                "employeeId": generator.someone(&people),
                "dueOn": generator.maybe_day(4),
                "assignedOn": generator.maybe_day(2),
            });
            it.act_with(&asset, "assign", custody).await.ok();
        }

        let (action, body) = match generator.rng.u8(..9) {
            0 => ("report", json!({"condition": "Lost"})),
            1 => ("report", json!({"condition": "Damaged"})),
            2 => ("retire", json!({})),
            _ => ("withhold", json!({})),
        };
        it.act_with(&asset, action, body).await;
    }

    for _ in 0..24 {
        let person = generator.rng.choice(&people).unwrap();
        match generator.rng.u8(..8) {
            0 | 1 => hr.act(person, "start-leave").await,
            2 => {
                hr.patch(person, json!({"startDate": generator.maybe_day(4)}))
                    .await
            }
            3 => {
                hr.act_with(person, "terminate", json!({"neverStarted": true}))
                    .await
            }
            4 => {
                hr.act_with(
                    person,
                    "rehire",
                    json!({"startDate": generator.maybe_day(4)}),
                )
                .await
            }
            _ => {
                hr.act_with(
                    person,
                    "terminate",
                    json!({"lastDay": generator.maybe_day(4), "fixedTerm": generator.rng.bool()}),
                )
                .await
            }
        };
    }

    // A start date that was moved into the past takes effect with the calendar's next look.
    let today = in_days(0);
    let is_due = |person: &Value| {
        person["startDate"]
            .as_str()
            .is_some_and(|start| start <= today.as_str())
    };
    wait_for(false, async || {
        hr.items("/api/employees?status=Onboarding")
            .await
            .iter()
            .any(is_due)
    })
    .await;
    company.settle().await;
}

async fn everything([hr, it]: &[Api; 2]) -> [Vec<String>; 3] {
    let mut custodies = Vec::new();
    for asset in it.items("/api/assets?status=Assigned").await {
        let history = format!("/api/assets/{}/history", text(&asset["id"]));
        custodies.extend(
            listing(hr, it, &history, "employeeId assignedOn")
                .await
                .pop(),
        );
    }

    [
        staff(hr, PERSON).await,
        inventory(hr, it, ASSET).await,
        custodies,
    ]
}

async fn send(from: &Api, to: &Api, path: &str, format: &str) -> Value {
    let file = from
        .download(&format!(
            "{}?format={format}",
            path.replace("import", "export")
        ))
        .await;
    let answer = if format == "csv" {
        to.upload(path, file).await
    } else {
        to.upload_workbook(path, file).await
    };
    answer.ok()
}

#[tokio::test]
async fn any_company_goes_out_and_comes_in_again_the_same_in_both_formats() {
    let company = Company::running().await;
    let seeds = std::env::var("ROUND_TRIP_SEEDS").map_or(2, |seeds| seeds.parse().unwrap());
    let mut has_a_leaver_who_owes = false;
    for seed in 0..seeds {
        let source = new_tenant([&company.hr, &company.it]);
        fill(
            &company,
            &source,
            &mut Generator {
                rng: Rng::with_seed(seed),
            },
        )
        .await;
        let expected = everything(&source).await;
        has_a_leaver_who_owes |= !source[0]
            .items("/api/employees?status=Terminated&equipmentCleared=false")
            .await
            .is_empty();

        for format in ["csv", "xlsx"] {
            let copy = new_tenant([&company.hr, &company.it]);
            for (index, path) in [STAFF_IMPORT, ASSET_IMPORT].into_iter().enumerate() {
                let report = send(&source[index], &source[index], path, format).await;
                assert_eq!(report["unchanged"], 14, "seed {seed}: {report}");
                assert_eq!(report["warningCount"], 0, "seed {seed}: {report}");
                send(&source[index], &copy[index], path, format).await;
                company.settle().await;
            }

            for (copied, original) in everything(&copy)
                .await
                .concat()
                .iter()
                .zip(expected.concat())
            {
                assert_eq!(*copied, original, "seed {seed}, {format}");
            }

            assert_eq!(
                copy[1].download("/api/assets/export").await,
                source[1].download("/api/assets/export").await
            );
        }
    }
    assert!(has_a_leaver_who_owes);
}

#[tokio::test]
async fn an_export_gives_the_day_that_a_leavers_equipment_is_due_beside_the_agreed_one() {
    let company = Company::running().await;
    company
        .hr
        .upload(
            STAFF_IMPORT,
            "Empl No,First,Last,DOH,End Date\n1,Ada,King,2020-02-03,2098-06-30",
        )
        .await
        .ok();
    company.settle().await;
    let stock = "tag,name,category,holder,dueOn\n\
                 A,X,Y,1,\n\
                 B,X,Y,1,2099-01-05\n\
                 C,X,Y,1,2097-03-04";
    company.it.upload(ASSET_IMPORT, stock).await.ok();

    let file = company.it.download("/api/assets/export").await;
    let rows = csv::Reader::from_reader(&file[..])
        .into_deserialize::<HashMap<String, String>>()
        .map(Result::unwrap);
    assert_eq!(
        rows.map(|row| format!("{}|{}|{}", row["tag"], row["dueOn"], row["agreedDueOn"]))
            .collect::<Vec<_>>(),
        [
            "A|2098-06-30|",
            "B|2098-06-30|2099-01-05",
            "C|2097-03-04|2097-03-04"
        ]
    );
}

#[tokio::test]
async fn an_export_takes_its_lists_filters_keeps_text_as_text_and_shows_custom_fields_to_hr_alone()
{
    let mut system = new_system().await;
    system.set("AUTH_MODE", "jwt").set("JWT_SECRET", SECRET);
    let service = system.start(EMPLOYEE).await;

    let [hr, it] = ["hr", "it"]
        .map(|role| with_token(&service, &token(json!({"tenant_id": 1, "roles": [role]}))));
    let file = "Empl No,First,Last,DOH,Status,custom.Pay;=1\n\
                007,=A1,Zed,2020-02-03,,High\n\
                8,Bo,Abe,,,\n\
                9,Cy,,,Terminated,";
    assert_warned(hr.upload(STAFF_IMPORT, file).await, &[]);

    let export = async |api: &Api, query: &str| {
        text(
            &api.get(&format!("/api/employees/export?{query}"))
                .await
                .ok(),
        )
        .to_owned()
    };
    let sorted = export(&hr, "status=Active&sort=name").await;
    assert_eq!(
        sorted
            .lines()
            .skip(1)
            .map(|line| line.split(',').next().unwrap())
            .collect::<Vec<_>>(),
        ["\"8\"", "\"007\""]
    );
    assert!(sorted.contains(",\"custom.Pay;=1\"\r\n") && sorted.contains("High"));

    let for_it = export(&it, "").await;
    assert!(for_it.lines().count() == 4 && !for_it.contains("Pay") && !for_it.contains("High"));
    let answer = hr.get("/api/employees/export?stauts=Active").await;
    assert_eq!(answer.refusal(), (422, "unknown_field"));

    let mut book = Xlsx::new(Cursor::new(
        hr.download("/api/employees/export?format=xlsx&q=zed").await,
    ))
    .unwrap();
    assert!(book.worksheet_formula("employees").unwrap().is_empty());

    let sheet = book.worksheet_range("employees").unwrap();
    assert_eq!(sheet.height(), 2);
    assert_eq!(sheet[(1, 0)], Data::String("007".into()));
    assert_eq!(sheet[(1, 1)], Data::String("=A1".into()));
    assert!(matches!(sheet[(1, 8)], Data::DateTime(day) if day.as_f64() == 43_864.0));
}
