//! Text is cleaned as it arrives, so characters that nobody can see make no second record.

use serde_json::{Value, json};
use system_tests::{ASSET, Person, id};
use test_support::TestDatabase;

use super::lookups::{found, headcount};
use crate::support::{company::Company, days::days_ago, system::new_system, tab::Tab};

/// "Human resources" in Persian, with and without a zero-width non-joiner.
const WITH_JOINER: &str = "منابع\u{200c}انسانی";

const WITHOUT_JOINER: &str = "منابعانسانی";

#[tokio::test]
async fn text_is_stored_clean_and_another_spelling_is_a_duplicate() {
    let company = Company::running().await;
    let hr = &company.hr;
    let recruiter = &company.recruiter;
    let it = &company.it;

    let typed = json!({
        "firstName": "\u{feff}Rene\u{301}e",
        "lastName": "de\u{a0} Wit\u{200e}",
        "email": "renee@example.com\u{200b}",
        "employeeNumber": "７０１",
        "department": "Field\u{2003}ser\u{ad}vice",
        "customFields": {"Cost\u{a0}centre": "47\u{2060}11\r\nNorth"},
    });
    let renee = hr.create("employees", typed).await;
    let stored = hr.get(&renee).await.ok();
    let texts = [
        "firstName",
        "lastName",
        "email",
        "employeeNumber",
        "department",
    ]
    .map(|field| &stored[field]);
    assert_eq!(
        texts,
        [
            "Renée",
            "de Wit",
            "renee@example.com",
            "701",
            "Field service"
        ]
    );
    assert_eq!(
        stored["customFields"],
        json!({"Cost centre": "4711\nNorth"})
    );

    let thing = |tag: &str, category: &str| {
        json!({
            "tag": tag,
            "name": "Thing",
            "category": category,
            "serial": tag,
        })
    };
    let stand = it.create("assets", thing("M-1", "Monitor stand")).await;
    it.create("assets", thing("M-2", "Ｍｏｎｉｔｏｒ\u{3000}ｓｔａｎｄ"))
        .await;
    let candidate = recruiter
        .create(
            "candidates",
            json!({"firstName": "Tao", "email": "tao@example.org"}),
        )
        .await;

    for (api, collection, body, code) in [
        (
            hr,
            "employees",
            json!({"firstName": "R", "employeeNumber": "701\u{200d}"}),
            "duplicate_employee_number",
        ),
        (
            hr,
            "employees",
            json!({"firstName": "R", "email": "\u{202a}renee@example.com\u{202c}"}),
            "duplicate_email",
        ),
        (
            hr,
            "employees",
            json!({"firstName": "\u{200b}\u{3164}", "employeeNumber": "702"}),
            "invalid_value",
        ),
        (
            recruiter,
            "candidates",
            json!({"firstName": "T", "email": "tao\u{ad}@example.org"}),
            "duplicate_email",
        ),
        (it, "assets", thing("Ｍ－１", "Other"), "duplicate_tag"),
    ] {
        let answer = api.post(&format!("/api/{collection}"), body.clone()).await;
        assert_eq!(answer.refusal().1, code, "{body}");
    }

    assert_eq!(
        it.column("/api/reports/stock", "category").await,
        ["Monitor stand"]
    );
    let kit = it
        .put(
            "/api/starter-kit",
            json!({"categories": ["Key card", "key\u{a0}card\u{200b}"]}),
        )
        .await
        .ok();
    assert_eq!(kit["categories"], json!(["Key card"]));

    for (api, query, record) in [
        (hr, "employees?email=renee@example.com\u{200b}", &renee),
        (hr, "employees?employeeNumber=７０１", &renee),
        (
            hr,
            "employees?department=Field\u{a0}service\u{200f}",
            &renee,
        ),
        (hr, "employees?q=Re\u{ad}née", &renee),
        (hr, "directory?q=wit\u{200b}", &renee),
        (
            recruiter,
            "candidates?email=\u{feff}tao@example.org",
            &candidate,
        ),
        (it, "assets?tag=m-1\u{200b}", &stand),
        (it, "assets?serial=\u{200e}m-1", &stand),
    ] {
        assert_eq!(found(api, query).await, [id(record)], "{query}");
    }

    assert_eq!(headcount(hr, "Field\u{a0}service", &days_ago(0)).await, 1);
    let warned = hr
        .get("/api/employees/duplicates?firstName=Renée\u{200b}&lastName=de\u{200b} Wit")
        .await
        .ok();
    assert_eq!(warned["warnings"][0]["id"], id(&renee));
}

#[tokio::test]
async fn a_joiner_stays_in_its_word_and_counts_in_no_comparison() {
    for encoding in ["UTF8", "SQL_ASCII"] {
        let mut system = new_system().await;
        for db in &mut system.databases {
            *db = TestDatabase::create_with(&format!(
                "ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0"
            ))
            .await;
        }

        let company = Company::running_on(system).await;
        let hr = &company.hr;
        let it = &company.it;
        for (number, word) in [("1", WITH_JOINER), ("2", WITHOUT_JOINER)] {
            hr.create(
                "employees",
                json!({"firstName": number, "employeeNumber": number, "department": word}),
            )
            .await;
            it.create(
                "assets",
                json!({"tag": number, "name": "Thing", "category": word}),
            )
            .await;
        }

        for word in [WITH_JOINER, WITHOUT_JOINER] {
            for list in ["employees?department", "employees?q", "directory?q"] {
                let departments = hr
                    .column(&format!("/api/{list}={word}"), "department")
                    .await;
                assert_eq!(
                    departments,
                    [WITH_JOINER, WITHOUT_JOINER],
                    "{list} in {encoding}"
                );
            }
            assert_eq!(headcount(hr, word, &days_ago(0)).await, 2);
            assert_eq!(found(it, &format!("assets?category={word}")).await.len(), 2);
        }
        assert_eq!(it.column("/api/reports/stock", "available").await, [2]);

        // The SQL function must know each kind of character that cleaning keeps.
        for text in [
            "क्\u{200d}ष",
            "葛\u{e0100}城",
            "❤\u{fe0f}",
            "ᠨ\u{180e}ᠠ\u{180b}",
            "🏴\u{e0067}\u{e007f}",
        ] {
            assert_eq!(unit_of_work::text::clean(text), text);
            let in_sql: Vec<String> = company.databases[ASSET]
                .column(&format!("SELECT without_joiners('{text}')"))
                .await;
            assert_eq!(in_sql, [unit_of_work::text::key(text)], "{encoding}");
        }
    }
}

#[tokio::test]
async fn a_name_without_spaces_is_found_family_name_first_in_every_list() {
    let company = Company::running().await;
    let hr = &company.hr;
    let recruiter = &company.recruiter;
    let it = &company.it;
    let desk = company.desk(&[]).await;
    let tab = Tab::on(&desk);

    let mut people = Vec::new();
    for (first, last) in [
        ("芳", "王"),
        ("서연", "박"),
        ("さくら", "佐々木"),
        ("王", "李"),
        ("芳", "王孙"),
    ] {
        let person = json!({"firstName": first, "lastName": last, "email": Person::new_email()});
        let employee = hr.create("employees", person.clone()).await;
        people.push((
            format!("{last}{first}"),
            employee,
            recruiter.create("candidates", person).await,
        ));
    }

    company.settle().await;
    for (name, employee, candidate) in &people {
        let tag = Person::new_email();
        let asset = it
            .create(
                "assets",
                json!({"tag": tag, "name": "Thing", "category": "Phone"}),
            )
            .await;
        tab.submit(
            "/equipment/check-out",
            &[("employeeId", name), ("tag", &tag)],
        )
        .await;
        assert_eq!(
            it.get(&asset).await.ok()["holderId"],
            id(employee),
            "{name}"
        );

        for (api, list, record) in [
            (hr, "employees", employee),
            (hr, "directory", employee),
            (recruiter, "candidates", candidate),
            (it, "assets", &asset),
        ] {
            assert_eq!(
                found(api, &format!("{list}?q={name}")).await,
                [id(record)],
                "{name} in {list}"
            );
        }
    }

    for (query, index) in [
        ("박서", 1),
        ("さくら佐々木", 2),
        ("佐々木さくら example", 2),
    ] {
        let (_, employee, _) = &people[index];
        assert_eq!(
            found(hr, &format!("employees?q={query}")).await,
            [id(employee)],
            "{query}"
        );
    }
    assert!(found(hr, "employees?q=李芳").await.is_empty());
}

#[tokio::test]
async fn the_desk_reads_pasted_text_as_it_looks() {
    let company = Company::running().await;
    let desk = company.desk(&[]).await;
    let tab = Tab::on(&desk);

    let blank = tab
        .submit(
            "/people/new",
            &[("firstName", "\u{200b}"), ("email", "omar@example.com")],
        )
        .await;
    assert!(
        blank.beside("firstName").contains("is required"),
        "{}",
        blank.text()
    );

    let typed = [
        ("firstName", "Omar\u{200e}"),
        ("lastName", "Said"),
        ("email", "omar@example.com\u{200b}"),
        ("jobTitle", "\u{feff}"),
    ];
    tab.submit("/people/new", &typed).await;
    let omar = company.hr.items("/api/employees").await.remove(0);
    assert_eq!(omar["firstName"], "Omar");
    assert_eq!(omar["jobTitle"], Value::Null);

    company.settle().await;
    let thing = json!({"tag": "P-1", "name": "Phone", "category": "Phone", "serial": "SN9"});
    let phone = company.it.create("assets", thing).await;
    tab.submit(
        "/equipment/check-out",
        &[("employeeId", "Omar\u{a0}Said\u{200b}"), ("tag", "Ｐ－１")],
    )
    .await;
    assert_eq!(company.it.get(&phone).await.ok()["holderId"], omar["id"]);

    tab.submit("/equipment/check-in", &[("tag", "\u{200e}SN9")])
        .await;
    assert_eq!(company.it.get(&phone).await.ok()["status"], "Available");
}
