//! Forms keep what was typed, do their work once, and overwrite no change that the user has not
//! seen.

use futures_util::future::join_all;
use serde_json::json;
use system_tests::{ASSET, EMPLOYEE, RECRUITMENT, id};

use crate::support::{browser::MARKUP, company::Company, days::in_days, tab::Tab};

#[tokio::test]
async fn a_refusal_stands_beside_its_field_and_what_was_typed_stays() {
    let company = Company::running().await;
    let desk = company.desk(&[]).await;
    let tab = Tab::on(&desk);

    for (number, email) in [("1", "mei@example.com"), ("2", "other@example.com")] {
        company
            .hr
            .create(
                "employees",
                json!({"firstName": "Mei", "employeeNumber": number, "email": email}),
            )
            .await;
    }

    company
        .hr
        .upload(
            "/api/employees/import",
            "employeeNumber,firstName,lastDay\n3,Gone,2020-01-01\n",
        )
        .await
        .ok();
    let good = [
        ("firstName", MARKUP),
        ("email", "new@example.com"),
        ("startDate", "2030-02-01"),
    ];
    let long = "x".repeat(201);

    for (field, value, cause) in [
        ("firstName", " ", "First name is required"),
        ("email", "MEI@example.com", "already in use"),
        ("email", "", "is required where there is no employee number"),
        ("employeeNumber", "1", "already in use"),
        ("personalEmail", "nobody", "Not a valid email"),
        ("jobTitle", &long, "200"),
        ("managerId", "Mei", "“Mei (1)” or “Mei (2)”"),
        (
            "managerId",
            "other@",
            "a whole name, a number or an email, as in “Mei (2)”",
        ),
        ("managerId", "Gone", "has left"),
        ("managerId", "Lin (1)", "names nobody"),
        ("startDate", "30.02.2030", "must be a date"),
        ("startDate", "1800-01-01", "1900"),
        ("lastDay", "2030-01-31", "before the start date"),
        ("newValue", "4711", ""),
    ] {
        let page = tab
            .submit("/people/new", &[&good[..], &[(field, value)]].concat())
            .await;
        let at = if field == "newValue" {
            "newName"
        } else {
            field
        };
        assert!(
            [409, 422].contains(&page.status) && page.beside(at).contains(cause),
            "{field}: {}",
            page.text()
        );
        assert!(page.html.contains("aria-invalid") && !page.html.contains(MARKUP));
        assert_eq!(page.fields()[field], value.trim());
        assert!(field == "firstName" || page.fields()["firstName"] == MARKUP);
    }

    assert_eq!(company.databases[EMPLOYEE].count("employees").await, 3);
    for path in [
        "/people/nobody",
        "/people/019b55c0-7a3e-7c11-9d42-5f0c1b6e8a70",
        "/equipment/1/edit",
        "/export/passwords.txt",
        "/nowhere",
    ] {
        assert_eq!(tab.get(path).await.says("Not found").status, 404, "{path}");
    }

    tab.get("/people?status=%3Cb%3E&cursor=x")
        .await
        .says("Missing.");
}

#[tokio::test]
async fn a_form_that_is_sent_twice_does_its_work_once_and_none_is_taken_from_another_site() {
    let company = Company::running().await;
    let desk = company.desk(&[]).await;
    let tab = Tab::on(&desk);

    let twice = async |path: &str, typed: &[(&str, &str)]| {
        let form = tab.get(path).await;
        let mut pages = join_all([tab.send(&form, typed), tab.send(&form, typed)]).await;
        pages.push(tab.send(&form, typed).await);
        assert!(
            pages
                .iter()
                .all(|page| page.status == 200 && page.url == pages[0].url),
            "{path}: {pages:?}"
        );
        (form, pages[0].url.path().to_owned())
    };
    let (person_form, person) = twice(
        "/people/new",
        &[
            ("firstName", "Ada"),
            ("email", "ada@example.com"),
            ("startDate", &in_days(5)),
            ("lastDay", &in_days(90)),
        ],
    )
    .await;
    twice(&format!("{person}/edit"), &[("jobTitle", "Cook")]).await;
    twice(
        &format!("{person}/start-leave"),
        &[("effectiveOn", &in_days(20)), ("backOn", &in_days(30))],
    )
    .await;
    twice(&format!("{person}/activate"), &[]).await;

    let (opening_form, opening) = twice("/hiring/openings/new", &[("title", "Cook")]).await;
    twice(
        "/hiring/apply",
        &[
            ("openingId", id(&opening)),
            ("firstName", "Lin"),
            ("email", "lin@example.org"),
        ],
    )
    .await;
    company.settle().await;
    twice(
        "/equipment/new",
        &[("tag", "T1"), ("name", "Phone"), ("category", "Phone")],
    )
    .await;
    twice(
        "/equipment/check-out",
        &[("employeeId", "ada@example.com"), ("tag", "T1")],
    )
    .await;
    twice("/equipment/check-in", &[("tag", "T1")]).await;

    let changes = company
        .hr
        .column(&format!("/api/employees/{}/history", id(&person)), "action")
        .await;
    assert_eq!(
        changes,
        [
            "EmployeeCreated",
            "EmployeeTerminationScheduled",
            "EmployeeUpdated",
            "EmployeeActivated"
        ]
    );

    let count = async |service: usize, rows: &str| company.databases[service].count(rows).await;
    let custody = "history WHERE action IN ('AssetAssigned', 'AssetReturned')";
    assert_eq!(count(EMPLOYEE, "plans").await, 2);
    assert_eq!(count(RECRUITMENT, "applications").await, 1);
    assert_eq!(count(ASSET, custody).await, 2);

    let other_term = [
        ("firstName", "Ada"),
        ("email", "ada@example.com"),
        ("startDate", &in_days(5)),
        ("lastDay", &in_days(99)),
    ];
    tab.send(&person_form, &other_term)
        .await
        .says("This form was sent before");

    let spent = tab
        .send(&opening_form, &[("title", "Chef")])
        .await
        .says("This form was sent before");
    for (header, value) in [
        ("origin", "http://other.example"),
        ("origin", "null"),
        ("sec-fetch-site", "cross-site"),
        ("sec-fetch-site", "same-site"),
    ] {
        let page = tab
            .follow(tab.posting(&spent, &[]).header(header, value))
            .await
            .says("came from another site");
        assert!(
            page.status == 403
                && page.headers["content-security-policy"]
                    .to_str()
                    .unwrap()
                    .starts_with("default-src 'none'")
        );
    }

    assert_eq!(count(RECRUITMENT, "openings").await, 1);
    tab.follow(tab.posting(&spent, &[]).header("origin", &desk.url))
        .await
        .says("Chef");
}

#[tokio::test]
async fn two_people_who_edit_one_record_lose_nothing_unseen() {
    let company = Company::running().await;
    let desk = company.desk(&[]).await;
    let tab = Tab::on(&desk);

    let body = json!({
        "firstName": "Ada",
        "employeeNumber": "1",
        "jobTitle": "Cook",
        "customFields": {"Desk": "4\nA", "Floor": "2"},
    });
    let employee = company.hr.create("employees", body).await;
    let edit = format!("/people/{}/edit", id(&employee));
    let terminate = format!("/people/{}/terminate", id(&employee));
    let form = tab.get(&edit).await;
    let leaving = tab.get(&terminate).await;
    let stored = async || {
        let stored = company.hr.get(&employee).await.ok();
        json!([
            stored["jobTitle"],
            stored["department"],
            stored["lastName"],
            stored["customFields"],
            stored["lastDay"]
        ])
    };

    tab.submit(
        &edit,
        &[
            ("jobTitle", "Chef"),
            ("customFields.Floor", ""),
            ("newName", "Shoe"),
            ("newValue", "39"),
        ],
    )
    .await
    .says("Saved");

    let clash = tab
        .send(
            &form,
            &[
                ("jobTitle", "Baker"),
                ("lastName", "Berg"),
                ("customFields.Floor", "3"),
            ],
        )
        .await;
    assert!(
        clash.status == 409 && clash.beside("jobTitle").contains("changed this to “Chef”"),
        "{}",
        clash.text()
    );
    assert!(clash.beside("customFields.Floor").contains("cleared this"));
    assert_eq!(
        stored().await,
        json!(["Chef", null, null, {"Desk": "4\nA", "Shoe": "39"}, null])
    );
    tab.submit(&edit, &[("department", "Kitchen")])
        .await
        .says("Saved");
    tab.send(&clash, &[]).await.says("Saved");
    assert_eq!(
        stored().await,
        json!([
            "Baker",
            "Kitchen",
            "Berg",
            {"Desk": "4\nA", "Floor": "3", "Shoe": "39"},
            null,
        ])
    );

    tab.submit(
        &terminate,
        &[("when", "endOfDay"), ("lastDay", "2090-01-31")],
    )
    .await
    .says("Offboarding");

    let stale = tab
        .send(&leaving, &[("when", "endOfDay"), ("lastDay", "2090-02-28")])
        .await
        .says("This record has changed since you saw it");
    assert_eq!(stored().await[4], "2090-01-31");
    tab.send(&stale, &[("when", "endOfDay")])
        .await
        .says("28 Feb 2090");
}
