//! Text that was stored uncleaned by an earlier release is found and matched after the upgrade.

use sea_orm::SqlxPostgresConnector;
use serde_json::{Value, json};
use shared_kernel::postgres::{Ledger, PostgresStore};
use system_tests::{ASSET, EMPLOYEE, RECRUITMENT, System, id};
use test_support::{TestDatabase, wait_for};
use uuid::Uuid;

use super::lookups::{found, headcount};
use crate::support::{company::Company, days::days_ago, system::new_system, tab::Tab};

/// Gives a database the last schema in which text was only trimmed.
async fn migrate_to_uncleaned_text(system: &System, service: usize) {
    let migrations = match service {
        EMPLOYEE => &employee_service::service().migrations()[..5],
        RECRUITMENT => &recruitment_service::service().migrations()[..4],
        _ => &asset_service::service().migrations()[..3],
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
        "INSERT INTO employees (
             id, tenant_id, version, employee_number, first_name, email, department, status,
             never_started, equipment_cleared, employment, kit_due, leave_to_resume,
             number_key, email_key, name_key,
             search_text, created_at_utc, updated_at_utc)
         VALUES (
             '{id}', 1, 1, '{number}', '{name}', '{email}', '{department}', 'Active',
             false, false, 1, false, false,
             lower('{number}'), lower('{email}'), lower('{name}'),
             lower('{name} {number} {email} {department}'), now(), now())"
    ))
    .await;
    format!("/api/employees/{id}")
}

async fn store_asset(db: &TestDatabase, [tag, category, serial]: [&str; 3]) -> String {
    let id = Uuid::now_v7();
    db.execute(&format!(
        "INSERT INTO assets (
             id, tenant_id, version, tag, name, category, serial, status,
             tag_key, category_key, search_text,
             created_at_utc, updated_at_utc)
         VALUES (
             '{id}', 1, 1, '{tag}', 'Thing', '{category}', '{serial}', 'Available',
             lower('{tag}'), lower('{category}'), lower('{tag} Thing {category} {serial}'),
             now(), now())"
    ))
    .await;
    format!("/api/assets/{id}")
}

#[tokio::test]
async fn records_that_were_stored_uncleaned_are_found_and_matched_after_the_upgrade() {
    let system = new_system().await;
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
            "UPDATE employees
             SET custom_fields = '{custom}', version = 2
             WHERE id = '{noel_id}';
             INSERT INTO history
             VALUES ('{noel_id}', 2, 1, 'EmployeeUpdated', now(), 'ada', 'c', '{moved}')"
        ))
        .await;

    // An erased person's department is known only by its digest.
    let erased = store_employee(people, ["43", "Erased", "erased@example.com", "Other"]).await;
    people
        .execute(&format!(
            "INSERT INTO erased_departments
             VALUES (
                 sha256(convert_to('field\u{a0}service', 'UTF8')), '{}', 1,
                 datemultirange(daterange(NULL, current_date - 35)))",
            id(&erased)
        ))
        .await;
    let stand = store_asset(things, ["M-1\u{feff}", "Monitor\u{a0}stand", "S\u{200b}N1"]).await;
    store_asset(things, ["M-2", "Monitor stand", "SN2"]).await;
    things
        .execute(&format!(
            "INSERT INTO holders
             VALUES (
                 '{mira_id}', 1, 1, 1, 1, false, NULL, 1, 0, '4\u{200b}1',
                 'mira@example.com\u{200e}', 'mi\u{ad}ra', '4\u{200b}1', now(), now());
             INSERT INTO asset_requests
             VALUES (
                 gen_random_uuid(), 1, 1, '{mira_id}', 'Monitor  stand', NULL, 'Pending',
                 NULL, NULL, 'monitor  stand', now(), now());
             INSERT INTO starter_kits
             VALUES (gen_random_uuid(), 1, 1, ARRAY['Key card', 'Key\u{a0}card'], now(), now())"
        ))
        .await;

    // More than one batch of them.
    system.databases[RECRUITMENT]
        .execute(
            "INSERT INTO candidates
             SELECT gen_random_uuid(), 1, 1, 'Ta\u{200b}o', NULL, email, NULL, email,
                 'ta\u{200b}o', now(), now()
             FROM generate_series(1, 600) number,
                 concat('\u{200b}tao', number, '@example.org') email",
        )
        .await;

    let second = system.spawn_another(RECRUITMENT);
    let company = Company::running_on(system).await;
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

    let ids = found(
        hr,
        &format!("employees?department=field service&asOf={past}"),
    )
    .await;
    assert_eq!(ids, [mira_id, noel_id]);
    assert_eq!(headcount(hr, "Field service", &past).await, 3);

    let noel = hr.get(&noel).await.ok();
    assert_eq!(
        noel["customFields"],
        json!({"Desk": "1", "Desk (2)": "2", "Cost centre": "47  11"})
    );
    assert_eq!(noel["department"], Value::Null);
    assert_eq!(noel["version"], 2);
    assert_eq!(
        recruiter.get("/api/candidates?q=tao&total=true").await.ok()["total"],
        600
    );

    let first_names = recruiter
        .column("/api/candidates?email=tao600@example.org", "firstName")
        .await;
    assert_eq!(first_names, ["Tao"]);

    for query in ["assets?tag=M-1", "assets?serial=SN1", "assets?q=sn1"] {
        assert_eq!(found(it, query).await, [id(&stand)], "{query}");
    }
    let stock = json!({
        "category": "Monitor stand",
        "available": 2,
        "assigned": 0,
        "outOfUse": 0,
        "requested": 1,
    });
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

    let report = it
        .upload("/api/assets/import", "tag,holder\nM-1,41\n")
        .await
        .ok();
    assert_eq!(report["updated"], 1);
    assert_eq!(found(it, "assets?q=mira").await, [id(&stand)]);
    assert_eq!(
        company.databases[EMPLOYEE].count("outbox_messages").await,
        0
    );
}

#[tokio::test]
async fn stored_records_whose_keys_become_equal_both_stay_editable_and_one_has_the_key() {
    let system = new_system().await;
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

    let company = Company::running_on(system).await;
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
    let mut system = new_system().await;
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
    let system = new_system().await;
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

    let company = Company::running_on(system).await;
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
    let system = new_system().await;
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
        let report = hr
            .upload("/api/employees/import", file(&numbers))
            .await
            .ok();
        assert_eq!(report["unchanged"], 2, "{numbers:?}");
    }

    for numbers in [["E-2", "E-2"], ["E-1", "E-3"]] {
        let answer = hr.upload("/api/employees/import", file(&numbers)).await;
        assert_eq!(answer.refusal().0, 422, "{numbers:?}");
    }
}

#[tokio::test]
async fn an_asset_file_is_told_that_two_holders_share_a_number() {
    let system = new_system().await;
    migrate_to_uncleaned_text(&system, ASSET).await;
    let db = &system.databases[ASSET];
    store_asset(db, ["D-1", "Dock", "A"]).await;
    db.execute(
        "INSERT INTO holders
         SELECT gen_random_uuid(), 1, 1, 1, 1, false, NULL, 1, 0, number, email, 'mira',
             number, now(), now()
         FROM (VALUES ('1', 'a@example.com'), ('1\u{200b}', 'b@example.com'))
             people (number, email)",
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

    let imported = it
        .upload("/api/assets/import", "tag,holder\nD-1,b@example.com\n")
        .await
        .ok();
    assert_eq!(imported["updated"], 1);
}

#[tokio::test]
async fn a_stored_plan_writes_no_empty_text() {
    let system = new_system().await;
    migrate_to_uncleaned_text(&system, EMPLOYEE).await;
    let db = &system.databases[EMPLOYEE];
    let mira = store_employee(db, ["1", "Mira", "mira@example.com", "Sales"]).await;
    let changes = json!({
        "firstName": "\u{200b}",
        "employeeNumber": "\u{200b}",
        "department": "\u{200b}",
        "jobTitle": "Buyer",
    });
    db.execute(&format!(
        "INSERT INTO plans
         VALUES (
             gen_random_uuid(), 1, 1, '{}', 1, 'Update', current_date - 1, '{changes}',
             'Planned', NULL, NULL, now(), now())",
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
    let system = new_system().await;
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
            "UPDATE employees
             SET start_date = '{day}'
             WHERE id = '{0}';
             INSERT INTO erased_departments
             VALUES (
                 sha256(convert_to(lower('{department}' COLLATE \"C\"), 'UTF8')),
                 '{0}', 1, '{{(,)}}')",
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
        assert_eq!(months[0]["headcount"], headcount, "{department}");
        assert_eq!(months[0]["joiners"], 1, "{department}");
    }
}

#[tokio::test]
async fn a_record_waits_no_longer_once_it_is_voided_or_has_another_key() {
    let system = new_system().await;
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
