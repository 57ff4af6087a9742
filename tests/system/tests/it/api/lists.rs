//! The lists and reports that spare a client a call for each row.

use serde_json::{Value, json};
use system_tests::{Api, EMPLOYEE, Person, System, accepted, id, text};
use test_support::TestDatabase;

use crate::support::{company::Company, days::in_days, imports::staff_file, system::new_system};

/// One field of a whole list, read a row at a time.
async fn paged(api: &Api, path: &str, field: &str) -> Vec<Value> {
    let mut found = Vec::new();
    let mut cursor = String::new();
    loop {
        let page = api.get(&format!("{path}&limit=1{cursor}")).await.ok();
        found.extend(
            page["items"]
                .as_array()
                .unwrap()
                .iter()
                .map(|item| item[field].clone()),
        );
        let Some(next) = page["nextCursor"].as_str() else {
            return found;
        };
        cursor = format!("&cursor={next}");
    }
}

#[tokio::test]
async fn people_are_found_by_ids_by_their_next_day_and_by_their_place_in_the_chart() {
    let company = Company::running().await;
    let hr = &company.hr;

    let soon = in_days(3);
    let later = in_days(9);
    let far = in_days(40);
    let file = format!(
        "employeeNumber,firstName,manager,startDate,lastDay\n\
         A,Chief,,,\n\
         B,Head,A,,{later}\n\
         C,Clerk,B,,{soon}\n\
         D,Alone,,,\n\
         E,Far,A,{far},\n\
         F,Later,,{later},\n\
         G,Soon,A,{soon},\n\
         H,Waiting,F,,\n\
         I,Gone,A,2020-01-01,2021-01-01\n"
    );
    hr.upload("/api/employees/import", file).await.ok();

    let of = async |number: &str| {
        text(
            &hr.column(&format!("/api/employees?employeeNumber={number}"), "id")
                .await[0],
        )
        .to_owned()
    };
    let chief = of("a").await;
    let head = of("B").await;
    let clerk = of("C").await;
    let future = of("F").await;

    for (path, names) in [
        (format!("employees?startsBy={later}"), vec!["Soon", "Later"]),
        (format!("employees?leavesBy={far}"), vec!["Clerk", "Head"]),
        (
            format!("employees?ids={clerk},{chief}&sort=name"),
            vec!["Chief", "Clerk"],
        ),
        ("employees?ids=".to_owned(), vec![]),
        ("directory?top=leaders".to_owned(), vec!["Chief"]),
        ("directory?top=others".to_owned(), vec!["Alone", "Waiting"]),
        (
            format!("directory?managerIds={chief},{head}"),
            vec!["Clerk", "Head"],
        ),
        (format!("directory?managerIds={future}"), vec![]),
        (
            format!("directory?upwardsFrom={clerk}"),
            vec!["Chief", "Clerk", "Head"],
        ),
        (format!("directory?upwardsFrom={future}"), vec![]),
    ] {
        assert_eq!(
            paged(hr, &format!("/api/{path}"), "firstName").await,
            names,
            "{path}"
        );
    }

    let report_counts = hr
        .column(
            &format!("/api/directory?upwardsFrom={clerk}"),
            "reportCount",
        )
        .await;
    assert_eq!(report_counts, [1, 0, 1]);

    let report_counts = hr.column("/api/directory", "reportCount").await;
    assert!(report_counts.iter().all(Value::is_null));
    let items = hr
        .with("x-tenant-id", "2")
        .items(&format!("/api/employees?ids={chief}"))
        .await;
    assert!(items.is_empty());

    hr.upload("/api/employees/import", staff_file(250, "Cook"))
        .await
        .ok();
    assert_eq!(
        hr.get("/api/directory?top=others&total=true").await.ok()["total"],
        252
    );

    for (ids, status) in [
        (vec![chief.as_str(); 100], 200),
        (vec![chief.as_str(); 101], 422),
        (vec!["nobody"], 422),
    ] {
        let answer = hr
            .get(&format!("/api/employees?ids={}", ids.join(",")))
            .await;
        assert_eq!(answer.status, status);
    }
}

#[tokio::test]
async fn interviews_the_funnel_holdings_and_stock_are_told_across_records() {
    let company = Company::running().await;
    let recruiter = &company.recruiter;
    let it = &company.it;

    let employee = company.hire("grace@example.org", json!({})).await;
    let offered = accepted(recruiter, "lin@example.org", "2030-01-01").await;
    let opening = recruiter.get(&offered).await.ok()["openingId"].take();
    let mut applications = Vec::new();
    let mut interviews = Vec::new();
    for (hour, interviewer) in [
        (11, "Second"),
        (9, "First"),
        (8, "Cancelled"),
        (7, "Rejected"),
    ] {
        let candidate = recruiter.create("candidates", Person::body()).await;
        let application = recruiter
            .create(
                "applications",
                json!({"openingId": opening, "candidateId": id(&candidate)}),
            )
            .await;
        let booking = json!({
            "scheduledAt": format!("2030-03-02T{hour:02}:00:00.123456789Z"),
            "interviewer": interviewer,
        });
        let booked = recruiter
            .act_with(&application, "interviews", booking)
            .await
            .ok();
        applications.push(application);
        interviews.push(text(&booked["interviews"][0]["id"]).to_owned());
    }

    recruiter
        .act(
            &applications[2],
            &format!("interviews/{}/cancel", interviews[2]),
        )
        .await
        .ok();
    recruiter.act(&applications[3], "reject").await.ok();
    assert_eq!(
        paged(recruiter, "/api/interviews?total=true", "interviewer").await,
        ["First", "Second"]
    );
    assert_eq!(
        recruiter.column("/api/reports/funnel", "reached").await,
        [6, 6, 6, 2, 2, 1]
    );

    let newest = paged(
        recruiter,
        "/api/applications?sort=newest&status=Interviewing",
        "id",
    )
    .await;
    assert_eq!(newest, [2, 1, 0].map(|index| id(&applications[index])));

    let statuses = recruiter
        .column(
            &format!("/api/applications?employeeId={}", id(&employee)),
            "status",
        )
        .await;
    assert_eq!(statuses, ["Hired"]);

    let other = company.employee().await;
    let phone = company.asset_held_by(&employee, "Phone").await;
    it.act_with(&phone, "transfer", json!({"employeeId": id(&other)}))
        .await
        .ok();
    company.asset("phone").await;
    let held = it
        .items(&format!("/api/holdings?employeeId={}", id(&employee)))
        .await;
    assert_eq!(held.len(), 1);
    assert_eq!(held[0]["custody"].as_array().unwrap().len(), 1);
    assert_eq!(held[0]["custody"][0]["outcome"], "Returned");

    let ids = it
        .column(
            &format!("/api/assets?tag={}", text(&held[0]["tag"]).to_uppercase()),
            "id",
        )
        .await;
    assert_eq!(ids, [id(&phone)]);

    let categories = it
        .column(
            &format!(
                "/api/asset-requests?employeeIds={},{}",
                id(&other),
                id(&employee)
            ),
            "category",
        )
        .await;
    assert_eq!(categories, ["Laptop"]);

    let stock = it.items("/api/reports/stock").await;
    let counts = |stock: &Value| {
        ["available", "assigned", "requested"].map(|count| stock[count].as_i64().unwrap())
    };
    assert_eq!(
        stock.iter().map(counts).collect::<Vec<_>>(),
        [[1, 1, 0], [0, 0, 1]]
    );

    let outline = it
        .upload(
            "/api/assets/import/columns",
            "Devices\nBox;Model;Box\n;X1;\nB7;X2;\n",
        )
        .await
        .ok();
    assert_eq!(
        outline["headers"],
        json!([{"header": "Box", "example": "B7"}, {"header": "Model", "example": "X1"}])
    );
    assert_eq!(outline["columns"], json!({"name": "Model"}));
    assert_eq!(outline["fields"][0], "tag");
}

/// A system on databases whose locale is C, and that have no ICU.
async fn system_without_icu(encoding: &str) -> System {
    let mut system = new_system().await;
    for db in &mut system.databases {
        *db = TestDatabase::create_with(&format!(
            "ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0"
        ))
        .await;
        db.execute(r#"DROP COLLATION IF EXISTS pg_catalog."und-x-icu""#)
            .await;
    }
    system
}

#[tokio::test]
async fn letter_case_does_not_count_in_a_database_that_knows_only_ascii_letters() {
    for encoding in ["UTF8", "SQL_ASCII"] {
        let company = Company::running_on(system_without_icu(encoding).await).await;
        let hr = &company.hr;
        let recruiter = &company.recruiter;
        let it = &company.it;
        let mut employee = String::new();
        for (name, department) in [
            ("Юрий", "ΟΔΟΣ"),
            ("Łucja", "Ärzte"),
            ("Ørjan", "Отдел Ǆ Ⴀ 𐐀"),
        ] {
            let person =
                json!({"firstName": name, "department": department, "email": Person::new_email()});
            employee = hr.create("employees", person).await;
        }

        company.settle().await;
        recruiter
            .create("openings", json!({"title": "Ökonom"}))
            .await;
        recruiter
            .create(
                "candidates",
                json!({"firstName": "Юрий", "email": Person::new_email()}),
            )
            .await;
        it.create(
            "assets",
            json!({"tag": "Ü1", "name": "Ölofen", "category": "Öfen", "serial": "ЖД7"}),
        )
        .await;
        it.create(
            "asset-requests",
            json!({"employeeId": id(&employee), "category": "öFEN", "note": "Жук"}),
        )
        .await;

        for (api, path) in [
            (hr, "employees?department=ärzte"),
            (hr, "employees?department=οδος"),
            (hr, "employees?department=отдел ǆ ⴀ 𐐨"),
            (
                hr,
                &format!("employees?department=äRZTE&asOf={}", in_days(0)),
            ),
            (hr, "employees?q=юРИЙ"),
            (hr, "directory?q=łUCJA"),
            (recruiter, "openings?q=ökonom"),
            (recruiter, "candidates?q=юрий"),
            (it, "assets?tag=ü1&category=öfen&serial=жд7&q=ölofen"),
            (it, "asset-requests?q=жук"),
        ] {
            assert_eq!(
                api.items(&format!("/api/{path}")).await.len(),
                1,
                "{encoding}: {path}"
            );
        }

        let stock = it.items("/api/reports/stock").await;
        assert!(
            stock
                .iter()
                .any(|stock| stock["available"] == 1 && stock["requested"] == 1),
            "{stock:?}"
        );
    }
}

#[tokio::test]
async fn what_was_stored_while_only_ascii_had_letter_case_is_found_after_the_upgrade() {
    let mut company = Company::running_on(system_without_icu("UTF8").await).await;
    let index_of = |name| {
        unit_of_work::MIGRATIONS
            .iter()
            .position(|migration| migration.0 == name)
            .unwrap()
    };
    let earlier = unit_of_work::MIGRATIONS[index_of("days and spellings")].1;
    company.databases[EMPLOYEE]
        .execute(&earlier[earlier.find("DO $make$").unwrap()..])
        .await;
    let mut leaver = String::new();

    for number in ["1", "2"] {
        let person = json!({
            "firstName": "Ada",
            "employeeNumber": number,
            "department": "Ärzte",
            "startDate": "2020-01-01",
        });
        leaver = company.hr.create("employees", person).await;
    }

    company
        .hr
        .act_with(&leaver, "terminate", json!({"lastDay": "2021-06-30"}))
        .await
        .ok();
    company
        .hr
        .wait_for(&leaver, "/equipmentCleared", true)
        .await;
    company
        .hr
        .act_with(&leaver, "erase", json!({"reason": "Asked"}))
        .await
        .ok();
    let items = company.hr.items("/api/employees?department=ärzte").await;
    assert_eq!(items.len(), 0);

    company.stop(EMPLOYEE).await;
    let db = &company.databases[EMPLOYEE];
    db.execute("DELETE FROM host_migrations WHERE description = 'letter case'")
        .await;
    db.execute(&format!(
        "ALTER DATABASE {} SET enable_seqscan = off",
        db.name
    ))
    .await;
    company.resume(EMPLOYEE).await;

    for department in ["ärzte", "Ärzte"] {
        let items = company
            .hr
            .items(&format!("/api/employees?department={department}"))
            .await;
        assert_eq!(items.len(), 1);
        let report =
            format!("/api/reports/headcount?from=2021-01-01&to=2021-01-31&department={department}");
        assert_eq!(company.hr.column(&report, "headcount").await, [2]);
    }
}
