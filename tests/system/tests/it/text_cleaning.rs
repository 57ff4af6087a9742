//! Characters that nobody can see make no second record, whether they arrive now or were stored
//! before an upgrade.

use sea_orm::SqlxPostgresConnector;
use serde_json::{Value, json};
use shared_kernel::postgres::{Ledger, PostgresStore};
use system_tests::{ASSET, Api, EMPLOYEE, Person, RECRUITMENT, System};
use test_support::{TestDatabase, wait_for};
use uuid::Uuid;

use crate::{
    company::{Company, days_ago, id, system},
    desk::tab::Tab,
};

/// "Human resources" in Persian, with and without a zero-width non-joiner.
const WITH_JOINER: &str = "منابع\u{200c}انسانی";
const WITHOUT_JOINER: &str = "منابعانسانی";

async fn found(api: &Api, query: &str) -> Vec<Value> {
    api.column(&format!("/api/{query}"), "id").await
}

async fn headcount(hr: &Api, department: &str, day: &str) -> Value {
    hr.column(
        &format!("/api/reports/headcount?department={department}&from={day}&to={day}"),
        "headcount",
    )
    .await
    .remove(0)
}

#[tokio::test]
async fn text_is_stored_clean_and_another_spelling_is_a_duplicate() {
    let company = Company::open().await;
    let hr = &company.hr;
    let recruiter = &company.recruiter;
    let it = &company.it;
    let typed = json!({
        "firstName": "\u{feff}Rene\u{301}e", "lastName": "de\u{a0} Wit\u{200e}", "email": "renee@example.com\u{200b}",
        "employeeNumber": "７０１", "department": "Field\u{2003}ser\u{ad}vice",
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

    let thing = |tag: &str, category: &str| json!({"tag": tag, "name": "Thing", "category": category, "serial": tag});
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
        assert_eq!(
            api.post(&format!("/api/{collection}"), body.clone())
                .await
                .refusal()
                .1,
            code,
            "{body}"
        );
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
        let mut system = system().await;
        for db in &mut system.databases {
            *db = TestDatabase::create_with(&format!(
                "ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0"
            ))
            .await;
        }
        let company = Company::on(system).await;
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
    let company = Company::open().await;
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
    for (query, place) in [
        ("박서", 1),
        ("さくら佐々木", 2),
        ("佐々木さくら example", 2),
    ] {
        assert_eq!(
            found(hr, &format!("employees?q={query}")).await,
            [id(&people[place].1)],
            "{query}"
        );
    }
    assert!(found(hr, "employees?q=李芳").await.is_empty());
}

#[tokio::test]
async fn the_desk_reads_pasted_text_as_it_looks() {
    let company = Company::open().await;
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
    assert_eq!(
        [&omar["firstName"], &omar["jobTitle"]],
        [&json!("Omar"), &Value::Null]
    );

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

/// Gives a database the last schema in which text was only trimmed.
async fn migrate_to_uncleaned_text(system: &System, service: usize) {
    let migrations = match service {
        EMPLOYEE => &employee_service::service().migrations[..5],
        RECRUITMENT => &recruitment_service::service().migrations[..4],
        _ => &asset_service::service().migrations[..3],
    };
    let ledgers = [
        Ledger::new("host_migrations", &unit_of_work::MIGRATIONS[..3]),
        Ledger::new("service_migrations", migrations),
    ];
    let connection =
        SqlxPostgresConnector::from_sqlx_postgres_pool(system.databases[service].pool.clone());
    PostgresStore::open_with(&connection, &ledgers, |_| ())
        .await
        .unwrap();
}

/// Stores an Active employee whose keys are only in small letters, and gives their path.
async fn store_employee(db: &TestDatabase, [number, name, email, department]: [&str; 4]) -> String {
    let id = Uuid::now_v7();
    db.execute(&format!(
        "INSERT INTO employees (id, tenant_id, version, employee_number, first_name, email, department, status, never_started,
             equipment_cleared, employment, kit_due, leave_to_resume, number_key, email_key, name_key, search_text,
             created_at_utc, updated_at_utc)
         VALUES ('{id}', 1, 1, '{number}', '{name}', '{email}', '{department}', 'Active', false, false, 1, false, false,
             lower('{number}'), lower('{email}'), lower('{name}'), lower('{name} {number} {email} {department}'), now(), now())"
    ))
    .await;
    format!("/api/employees/{id}")
}

async fn store_asset(db: &TestDatabase, [tag, category, serial]: [&str; 3]) -> String {
    let id = Uuid::now_v7();
    db.execute(&format!(
        "INSERT INTO assets (id, tenant_id, version, tag, name, category, serial, status, tag_key, category_key, search_text,
             created_at_utc, updated_at_utc)
         VALUES ('{id}', 1, 1, '{tag}', 'Thing', '{category}', '{serial}', 'Available', lower('{tag}'), lower('{category}'),
             lower('{tag} Thing {category} {serial}'), now(), now())"
    ))
    .await;
    format!("/api/assets/{id}")
}

#[tokio::test]
async fn records_that_were_stored_uncleaned_are_found_and_matched_after_the_upgrade() {
    let system = system().await;
    for service in system.services() {
        migrate_to_uncleaned_text(&system, service).await;
    }
    let people = &system.databases[EMPLOYEE];
    let things = &system.databases[ASSET];
    // `pg_restore --clean` of such a database leaves the later tables behind.
    people
        .execute("CREATE TABLE uncleaned_records (); CREATE TABLE waiting_keys ()")
        .await;
    let mira = store_employee(
        people,
        [
            "4\u{200b}1",
            "Mi\u{ad}ra",
            "mira@example.com\u{200e}",
            "Field\u{a0}service",
        ],
    )
    .await;
    let noel = store_employee(people, ["42", "Noel", "noel@example.com", "\u{200b}"]).await;
    let mira_id = id(&mira);
    let noel_id = id(&noel);
    let custom = json!({"Desk": "1", "Desk\u{200b}": "2", "Cost\u{a0}centre": "47  11"});
    let moved = json!({"department": {"from": "Field  service", "to": "\u{200b}"}});
    people
        .execute(&format!(
            "UPDATE employees SET custom_fields = '{custom}', version = 2 WHERE id = '{noel_id}';
             INSERT INTO history VALUES ('{noel_id}', 2, 1, 'EmployeeUpdated', now(), 'ada', 'c', '{moved}')"
        ))
        .await;
    // An erased person's department is known only by its digest.
    let erased = store_employee(people, ["43", "Erased", "erased@example.com", "Other"]).await;
    people
        .execute(&format!(
            "INSERT INTO erased_departments
             VALUES (sha256(convert_to('field\u{a0}service', 'UTF8')), '{}', 1, datemultirange(daterange(NULL, current_date - 35)))",
            id(&erased)
        ))
        .await;
    let stand = store_asset(things, ["M-1\u{feff}", "Monitor\u{a0}stand", "S\u{200b}N1"]).await;
    store_asset(things, ["M-2", "Monitor stand", "SN2"]).await;
    things
        .execute(&format!(
            "INSERT INTO holders VALUES ('{mira_id}', 1, 1, 1, 1, false, NULL, 1, 0, '4\u{200b}1', 'mira@example.com\u{200e}',
                 'mi\u{ad}ra', '4\u{200b}1', now(), now());
             INSERT INTO asset_requests VALUES (gen_random_uuid(), 1, 1, '{mira_id}', 'Monitor  stand', NULL, 'Pending', NULL, NULL,
                 'monitor  stand', now(), now());
             INSERT INTO starter_kits VALUES (gen_random_uuid(), 1, 1, ARRAY['Key card', 'Key\u{a0}card'], now(), now())"
        ))
        .await;
    // More than one batch of them.
    system.databases[RECRUITMENT]
        .execute(
            "INSERT INTO candidates SELECT gen_random_uuid(), 1, 1, 'Ta\u{200b}o', NULL, email, NULL, email, 'ta\u{200b}o', now(), now()
             FROM generate_series(1, 600) number, concat('\u{200b}tao', number, '@example.org') email",
        )
        .await;

    let second = system.spawn_another(RECRUITMENT);
    let company = Company::on(system).await;
    let hr = &company.hr;
    let recruiter = &second.ready().await;
    let it = &company.it;
    for query in [
        "employees?employeeNumber=41",
        "employees?email=mira@example.com",
        "employees?q=mira+41",
        "directory?q=mira",
    ] {
        assert_eq!(found(hr, query).await, [mira_id], "{query}");
    }
    let past = days_ago(70);
    assert_eq!(
        found(hr, "employees?department=field service").await,
        [mira_id]
    );
    assert_eq!(
        found(
            hr,
            &format!("employees?department=field service&asOf={past}")
        )
        .await,
        [mira_id, noel_id]
    );
    assert_eq!(headcount(hr, "Field service", &past).await, 3);
    let noel = hr.get(&noel).await.ok();
    assert_eq!(
        noel["customFields"],
        json!({"Desk": "1", "Desk (2)": "2", "Cost centre": "47  11"})
    );
    assert_eq!(
        [&noel["department"], &noel["version"]],
        [&Value::Null, &json!(2)]
    );
    assert_eq!(
        recruiter.get("/api/candidates?q=tao&total=true").await.ok()["total"],
        600
    );
    assert_eq!(
        recruiter
            .column("/api/candidates?email=tao600@example.org", "firstName")
            .await,
        ["Tao"]
    );
    for query in ["assets?tag=M-1", "assets?serial=SN1", "assets?q=sn1"] {
        assert_eq!(found(it, query).await, [id(&stand)], "{query}");
    }
    let stock = json!({"category": "Monitor stand", "available": 2, "assigned": 0, "outOfUse": 0, "requested": 1});
    assert_eq!(it.items("/api/reports/stock").await, [stock]);
    assert_eq!(
        it.get("/api/starter-kit").await.ok()["categories"],
        json!(["Key card"])
    );

    let staff = "firstName,email,department\nMira,mira@example.com,Field service\n";
    assert_eq!(
        hr.upload("/api/employees/import", staff).await.ok()["unchanged"],
        1
    );
    assert_eq!(
        it.upload("/api/assets/import", "tag,holder\nM-1,41\n")
            .await
            .ok()["updated"],
        1
    );
    assert_eq!(found(it, "assets?q=mira").await, [id(&stand)]);
    assert_eq!(
        company.databases[EMPLOYEE].count("outbox_messages").await,
        0
    );
}

#[tokio::test]
async fn stored_records_whose_keys_become_equal_both_stay_editable_and_one_has_the_key() {
    let system = system().await;
    migrate_to_uncleaned_text(&system, EMPLOYEE).await;
    migrate_to_uncleaned_text(&system, ASSET).await;
    let people = &system.databases[EMPLOYEE];
    let things = &system.databases[ASSET];
    let pasted = store_employee(
        people,
        ["1\u{200b}", "Mira", "mira@example.com\u{200b}", "Sales"],
    )
    .await;
    let typed = store_employee(people, ["1", "Mira", "mira@example.com", "Sales"]).await;
    let personal = "personal_email = 'mira@example.com', personal_email_key = 'mira@example.com'";
    people
        .execute(&format!(
            "UPDATE employees SET {personal} WHERE id = '{}'",
            id(&pasted)
        ))
        .await;
    let retired = store_asset(things, ["D-1", "Dock", "A"]).await;
    let older = store_asset(things, ["D-1\u{200b}", "Dock", "B"]).await;
    let newer = store_asset(things, ["\u{feff}D-1", "Dock", "C"]).await;
    things
        .execute("UPDATE assets SET status = 'Retired' WHERE serial = 'A'")
        .await;

    let company = Company::on(system).await;
    let hr = &company.hr;
    let it = &company.it;
    for employee in [&pasted, &typed] {
        let edit = json!({"jobTitle": "Buyer", "email": "mira@example.com", "employeeNumber": "1"});
        assert_eq!(hr.patch(employee, edit).await.ok()["jobTitle"], "Buyer");
    }
    for asset in [&older, &newer] {
        assert_eq!(
            it.patch(asset, json!({"location": "Attic"})).await.ok()["tag"],
            "D-1"
        );
    }
    assert_eq!(
        found(hr, "employees?email=mira@example.com").await,
        [id(&pasted), id(&typed)]
    );
    assert_eq!(found(it, "assets?tag=D-1").await, [id(&older), id(&newer)]);
    assert_eq!(
        found(it, "assets?q=D-1").await,
        [id(&retired), id(&older), id(&newer)]
    );
    // The directory hides a work address that is also the personal one, whoever has its key.
    assert_eq!(
        hr.column("/api/directory", "email").await,
        [Value::Null, json!("mira@example.com")]
    );
    assert_eq!(
        found(hr, "directory?q=mira@example.com").await,
        [id(&typed)]
    );

    hr.act_with(&typed, "void", json!({"reason": "Entered twice"}))
        .await
        .ok();
    it.patch(&older, json!({"tag": "D-2"})).await.ok();
    for (service, having_the_key, heir) in [
        (EMPLOYEE, "employees WHERE number_key = '1'", &pasted),
        (
            EMPLOYEE,
            "employees WHERE email_key = 'mira@example.com'",
            &pasted,
        ),
        (ASSET, "assets WHERE tag_key = 'd-1'", &newer),
    ] {
        let rows = format!("{having_the_key} AND id = '{}'", id(heir));
        wait_for(1, async || company.databases[service].count(&rows).await).await;
    }
    assert!(!hr.log().contains("mira@example.com"));
}

#[tokio::test]
async fn a_database_that_is_not_utf8_is_cleaned_too() {
    let mut system = system().await;
    system.databases[EMPLOYEE] =
        TestDatabase::create_with("ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0").await;
    migrate_to_uncleaned_text(&system, EMPLOYEE).await;
    let db = &system.databases[EMPLOYEE];
    // The search text of a micro sign has a Greek letter, which this database cannot store.
    let unstorable = store_employee(db, ["1", "Ida", "ida@example.com", "µ\u{a0}lab"]).await;
    let jorg = store_employee(
        db,
        ["2", "Jö\u{ad}rg", "jorg@example.com", "Field\u{a0}service"],
    )
    .await;

    let hr = system.start(EMPLOYEE).await;
    for query in [
        "employees?department=Field service",
        "directory?q=field+service",
    ] {
        assert_eq!(
            hr.column(&format!("/api/{query}"), "firstName").await,
            ["Jörg"],
            "{query}"
        );
    }
    assert_eq!(found(&hr, "employees?q=jorg").await, [id(&jorg)]);
    assert_eq!(hr.get(&unstorable).await.ok()["department"], "µ\u{a0}lab");
}

#[tokio::test]
async fn the_desk_does_not_choose_between_records_that_share_a_number_or_a_tag() {
    let system = system().await;
    migrate_to_uncleaned_text(&system, EMPLOYEE).await;
    migrate_to_uncleaned_text(&system, ASSET).await;
    let people = &system.databases[EMPLOYEE];
    let things = &system.databases[ASSET];
    store_employee(people, ["1", "Mira", "a@example.com", "Sales"]).await;
    let waiting = store_employee(people, ["1\u{200b}", "Mira", "b@example.com", "Sales"]).await;
    store_employee(people, ["2", "Noel Roy", "c@example.com", "Sales"]).await;
    let noel = store_employee(people, ["2\u{200b}", "Noel", "d@example.com", "Sales"]).await;
    store_asset(things, ["D-1", "Dock", "A"]).await;
    let dock = store_asset(things, ["D-1\u{200b}", "Dock", "B"]).await;
    store_asset(things, ["P-1", "Phone", "C"]).await;
    let company = Company::on(system).await;
    let hr = &company.hr;
    let it = &company.it;
    // The asset service learns of them by an event.
    for employee in [&waiting, &noel] {
        hr.patch(employee, json!({"jobTitle": "Buyer"})).await.ok();
    }
    company.settle().await;
    let desk = company.desk(&[]).await;
    let tab = Tab::on(&desk);

    let check_out_to = |employee: &str| format!("/equipment/check-out?person={}", id(employee));
    tab.submit(&check_out_to(&waiting), &[("tag", "P-1")])
        .await
        .says("may be several people with the same");
    tab.submit(
        &format!("/people/{}/edit", id(&noel)),
        &[("managerId", "Mira (1)")],
    )
    .await
    .says("may be several people");
    tab.submit(&check_out_to(&noel), &[("tag", "D-1")])
        .await
        .says("Several assets have this tag");
    tab.submit(&check_out_to(&noel), &[("tag", "B")]).await;
    assert_eq!(it.get(&dock).await.ok()["holderId"], id(&noel));
    tab.submit("/equipment/check-in", &[("tag", "D-1")])
        .await
        .says("Several assets have this tag");
}

#[tokio::test]
async fn a_file_may_repeat_an_address_that_two_stored_employees_share() {
    let system = system().await;
    migrate_to_uncleaned_text(&system, EMPLOYEE).await;
    let db = &system.databases[EMPLOYEE];
    store_employee(db, ["E-1", "Mira", "mira@example.com", "Sales"]).await;
    store_employee(db, ["E-2", "Mira", "mira@example.com\u{200b}", "Sales"]).await;
    let hr = system.start(EMPLOYEE).await;

    let file = |numbers: &[&str]| {
        let rows = numbers
            .iter()
            .map(|number| format!("{number},Mira,mira@example.com\n"));
        format!(
            "employeeNumber,firstName,email\n{}",
            String::from_iter(rows)
        )
    };
    for numbers in [["E-1", "E-2"], ["E-2", "E-1"]] {
        assert_eq!(
            hr.upload("/api/employees/import", file(&numbers))
                .await
                .ok()["unchanged"],
            2,
            "{numbers:?}"
        );
    }
    for numbers in [["E-2", "E-2"], ["E-1", "E-3"]] {
        assert_eq!(
            hr.upload("/api/employees/import", file(&numbers))
                .await
                .refusal()
                .0,
            422,
            "{numbers:?}"
        );
    }
}

#[tokio::test]
async fn an_asset_file_is_told_that_two_holders_share_a_number() {
    let system = system().await;
    migrate_to_uncleaned_text(&system, ASSET).await;
    let db = &system.databases[ASSET];
    store_asset(db, ["D-1", "Dock", "A"]).await;
    db.execute(
        "INSERT INTO holders SELECT gen_random_uuid(), 1, 1, 1, 1, false, NULL, 1, 0, number, email, 'mira', number, now(), now()
         FROM (VALUES ('1', 'a@example.com'), ('1\u{200b}', 'b@example.com')) people (number, email)",
    )
    .await;
    let it = system.start(ASSET).await;

    let report = it
        .upload("/api/assets/import", "tag,holder\nD-1,1\n")
        .await
        .body
        .to_string();
    assert!(
        report.contains("fits several people; use an email or a number that only one of them has"),
        "{report}"
    );
    assert_eq!(
        it.upload("/api/assets/import", "tag,holder\nD-1,b@example.com\n")
            .await
            .ok()["updated"],
        1
    );
}

#[tokio::test]
async fn a_stored_plan_writes_no_empty_text() {
    let system = system().await;
    migrate_to_uncleaned_text(&system, EMPLOYEE).await;
    let db = &system.databases[EMPLOYEE];
    let mira = store_employee(db, ["1", "Mira", "mira@example.com", "Sales"]).await;
    let changes = json!({"firstName": "\u{200b}", "employeeNumber": "\u{200b}", "department": "\u{200b}", "jobTitle": "Buyer"});
    db.execute(&format!(
        "INSERT INTO plans VALUES (gen_random_uuid(), 1, 1, '{}', 1, 'Update', current_date - 1, '{changes}', 'Planned', NULL, NULL,
             now(), now())",
        id(&mira)
    ))
    .await;
    let hr = system.start(EMPLOYEE).await;

    wait_for(json!("Buyer"), async || {
        hr.get(&mira).await.ok()["jobTitle"].clone()
    })
    .await;
    let mira = hr.get(&mira).await.ok();
    assert_eq!(
        json!([
            mira["firstName"],
            mira["employeeNumber"],
            mira["department"]
        ]),
        json!(["Mira", "1", null])
    );
}

#[tokio::test]
async fn an_erased_person_counts_once_under_the_spelling_that_their_department_had() {
    let system = system().await;
    migrate_to_uncleaned_text(&system, EMPLOYEE).await;
    let db = &system.databases[EMPLOYEE];
    let day = days_ago(70);
    let departments = ["Ｒ部", "Field\u{a0}service", "Front\u{a0}desk"];
    for (number, department) in ["1", "2", "3"].into_iter().zip(departments) {
        let erased = store_employee(
            db,
            [number, "Erased", &format!("{number}@example.com"), "Other"],
        )
        .await;
        db.execute(&format!(
            "UPDATE employees SET start_date = '{day}' WHERE id = '{0}';
             INSERT INTO erased_departments VALUES (sha256(convert_to(lower('{department}' COLLATE \"C\"), 'UTF8')), '{0}', 1, '{{(,)}}')",
            id(&erased)
        ))
        .await;
    }
    // Only the last spelling is still known when the records are cleaned.
    store_employee(db, ["4", "Mira", "mira@example.com", departments[2]]).await;
    let hr = system.start(EMPLOYEE).await;

    for (department, headcount) in departments.into_iter().zip([1, 1, 2]) {
        let months = hr
            .items(&format!(
                "/api/reports/headcount?department={department}&from={day}&to={day}"
            ))
            .await;
        assert_eq!(
            [&months[0]["headcount"], &months[0]["joiners"]],
            [headcount, 1],
            "{department}"
        );
    }
}

#[tokio::test]
async fn a_record_waits_no_longer_once_it_is_voided_or_has_another_key() {
    let system = system().await;
    migrate_to_uncleaned_text(&system, ASSET).await;
    let db = &system.databases[ASSET];
    store_asset(db, ["D-1", "Dock", "A"]).await;
    let voided = store_asset(db, ["D-1\u{200b}", "Dock", "B"]).await;
    let changed = store_asset(db, ["\u{feff}D-1", "Dock", "C"]).await;
    let it = system.start(ASSET).await;
    assert_eq!(db.count("waiting_keys").await, 2);

    it.act_with(&voided, "void", json!({"reason": "Entered twice"}))
        .await
        .ok();
    it.patch(&changed, json!({"tag": "D-2"})).await.ok();
    wait_for(0, async || db.count("waiting_keys").await).await;
}
