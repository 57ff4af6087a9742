//! Forms that ask before they do harm, and the buttons that undo a mistake.

use serde_json::json;
use system_tests::{ASSET, Api, EMPLOYEE, RECRUITMENT, accepted, id, text};

use super::clerk::Clerk;
use crate::support::{
    company::Company,
    days::{days_ago, in_days},
    records::{create_grace, create_person, create_plan, fields, hire_and_settle, table},
    tab::{Page, Tab},
};

fn link_ending(page: &Page, end: &str) -> String {
    page.links()
        .into_iter()
        .find(|link| link.ends_with(end))
        .unwrap_or_else(|| panic!("no link to {end}: {}", page.text()))
}

#[tokio::test]
async fn the_terminate_form_shows_what_it_affects_and_needs_a_choice() {
    let company = Company::running().await;
    let hr = &company.hr;
    let clerk = Clerk::at(&company, &[]).await;

    let (lead, _) = create_grace(hr, json!({})).await;
    create_person(hr, "Ravi", json!({"managerId": id(&lead)})).await;
    create_plan(
        hr,
        &lead,
        "Update",
        in_days(40),
        json!({"jobTitle": "Director"}),
    )
    .await;
    company.settle().await;
    company.asset_held_by(&lead, "Laptop").await;

    let page = format!("/people/{}", id(&lead));
    clerk.visit(&page).await;
    clerk.choose("Terminate").await;
    for affected in ["Ravi", "Thing (", "Job title: Director"] {
        clerk.sees(affected).await;
    }
    clerk.audit("terminate").await;
    clerk.choose("Terminate").await;
    clerk.sees("Nothing was saved").await;

    let tab = Tab::on(&clerk.desk);
    let form = format!("{page}/terminate");
    let today = in_days(0);
    for (typed, field) in [
        (vec![("lastDay", today.as_str())], "when"),
        (vec![("when", "endOfDay")], "lastDay"),
        (vec![("when", "now"), ("lastDay", &today)], "lastDay"),
    ] {
        let refused = tab.submit(&form, &typed).await;
        assert!(
            refused.status == 422 && refused.html.contains("class=\"error\""),
            "{typed:?}"
        );
        assert!(!refused.beside(field).is_empty());
    }

    assert_eq!(
        fields(hr, &lead, &["status", "version"]).await,
        json!(["Active", 1])
    );
    clerk
        .fill(&[
            ("The employment ends", "At the end of a day"),
            ("Last day", &today),
        ])
        .await;
    clerk.choose("Terminate").await;
    clerk.sees("They are employed until the end of").await;
    tab.submit(&form, &[("when", "now")])
        .await
        .says("The employment has ended");
}

#[tokio::test]
async fn hr_settles_held_hires_from_today_and_recruiters_see_only_that_they_wait() {
    let company = Company::running().await;
    let hr = &company.hr;
    let clerk = Clerk::at(&company, &[]).await;

    let mut applications = Vec::new();
    for _ in 0..3 {
        let (employee, email) = create_grace(hr, json!({})).await;
        hr.act_with(&employee, "terminate", json!({"lastDay": in_days(30)}))
            .await
            .ok();
        applications.push(hire_and_settle(&company, &email, &in_days(9), json!({})).await);
    }

    let tab = Tab::on(&clerk.desk);
    let waiting = tab
        .get(&applications[0].replace("/api/", "/hiring/"))
        .await
        .says("Waiting for HR");
    assert!(!waiting.text().to_lowercase().contains("last day"));
    tab.get("/hiring").await.says("Waiting for HR");
    clerk.visit("/people/held-hires").await;
    clerk.audit("held-hires").await;

    // A form that was shown before the employee changed is held back.
    let stale = tab.get(&link_ending(&tab.get("/").await, "/confirm")).await;
    let ids = hr.column("/api/employees", "id").await;
    hr.patch(
        &format!("/api/employees/{}", text(&ids[0])),
        json!({"jobTitle": "Lead"}),
    )
    .await
    .ok();
    tab.send(&stale, &[])
        .await
        .says("has changed since you saw it");

    for (link, consequence, button) in [
        ("Confirm", "stays: their last day", "Confirm the hire"),
        (
            "Somebody else",
            "becomes a new employee",
            "Make a new employee",
        ),
        ("Decline", "its seat is free", "Decline the hire"),
    ] {
        clerk.visit("/").await;
        clerk.sees("Hires that wait for HR").await;
        clerk.audit("today-held").await;
        clerk.choose(link).await;
        clerk.sees(consequence).await;
        clerk.audit(&format!("held-{button}")).await;
        clerk.choose(button).await;
    }

    company.settle().await;
    let statuses = hr.column("/api/employees", "status").await;
    assert_eq!(
        statuses
            .iter()
            .filter(|status| *status == "Offboarding")
            .count(),
        2
    );

    let statuses = company
        .recruiter
        .column("/api/applications", "status")
        .await;
    assert_eq!(statuses, ["Hired", "Hired", "Withdrawn"]);
    assert!(!tab.get("/").await.text().contains("wait for HR"));

    let declined = tab
        .get(&applications[2].replace("/api/", "/hiring/"))
        .await
        .says("Declined by HR");
    tab.submit(&link_ending(&declined, "/reopen"), &[])
        .await
        .says("Offer accepted");
}

#[tokio::test]
async fn a_likely_duplicate_and_an_unclear_salary_are_asked_about_before_they_are_saved() {
    let company = Company::running().await;
    let desk = company.desk(&[]).await;
    let tab = Tab::on(&desk);

    let (ada, _) = create_grace(&company.hr, json!({"employeeNumber": "7"})).await;
    let application = accepted(&company.recruiter, "lin@example.org", &in_days(9)).await;
    let opening = company.recruiter.get(&application).await.ok()["openingId"]
        .as_str()
        .unwrap()
        .to_owned();
    company
        .recruiter
        .create(
            "candidates",
            json!({"firstName": "Kim", "email": "k@example.org", "phone": "5550100"}),
        )
        .await;
    company
        .it
        .create(
            "assets",
            json!({"tag": "T1", "name": "Thing", "category": "Laptop", "serial": "S1"}),
        )
        .await;
    company.settle().await;

    let asset = |tag, category, serial| {
        vec![
            ("tag", tag),
            ("name", "Other"),
            ("category", category),
            ("serial", serial),
        ]
    };
    for (path, typed, named, (service, rows)) in [
        (
            "/people/new",
            vec![
                ("firstName", "grace"),
                ("lastName", "Tanaka"),
                ("email", "g@example.com"),
            ],
            "has the same name: 7",
            (EMPLOYEE, "employees"),
        ),
        (
            "/hiring/apply",
            vec![
                ("openingId", &*opening),
                ("firstName", "Kim"),
                ("email", "kim@example.net"),
                ("phone", "555-0100"),
            ],
            "k@example.org",
            (RECRUITMENT, "candidates"),
        ),
        (
            "/equipment/new",
            asset("T2", "Laptop", "s1"),
            "Thing (T1) has the same serial",
            (ASSET, "assets"),
        ),
        (
            "/equipment/requests/new",
            vec![("employeeId", "7"), ("category", "Lap top")],
            "“Laptop” is in use",
            (ASSET, "asset_requests"),
        ),
        (
            "/equipment/kit",
            vec![("categories", "Laptops")],
            "“Laptop” is in use",
            (ASSET, "starter_kits"),
        ),
        (
            "/equipment/new",
            asset("T3", "Laptops", ""),
            "“Laptop” is in use",
            (ASSET, "assets"),
        ),
    ] {
        let before = company.databases[service].count(rows).await;
        let asked = tab
            .submit(path, &typed)
            .await
            .says("Is this a duplicate?")
            .says(named);
        assert_eq!(
            company.databases[service].count(rows).await,
            before,
            "{path}"
        );

        let saved = tab.send(&asked, &typed).await.text();
        assert_eq!(
            company.databases[service].count(rows).await,
            before + 1,
            "{path}: {saved}"
        );
    }

    let submitted = tab
        .submit(
            "/equipment/check-out",
            &[("employeeId", "7"), ("tag", "S1")],
        )
        .await;
    assert!(submitted.beside("tag").contains("T1, T2"));

    company
        .it
        .create(
            "assets",
            json!({"tag": "T4", "name": "Fourth", "category": "Phone", "serial": "S4"}),
        )
        .await;
    tab.submit(
        "/equipment/check-out",
        &[("employeeId", "7"), ("tag", "s4")],
    )
    .await
    .says("Fourth (T4) is checked out");
    assert_eq!(
        company.it.column("/api/assets?tag=T4", "holderId").await,
        [id(&ada)]
    );

    let offer = format!("/hiring/applications/{}/offer", id(&application));
    for (amount, stored) in [
        ("45.000", json!(null)),
        ("45,000", json!(null)),
        ("45000", json!("45000")),
        ("45.50", json!("45.50")),
    ] {
        let page = tab
            .submit(
                &offer,
                &[("salary.amount", amount), ("salary.currency", "EUR")],
            )
            .await;
        assert_eq!(
            company.recruiter.get(&application).await.ok()["offer"]["salary"]["amount"],
            stored,
            "{amount}"
        );
        assert!(
            !stored.is_null() || page.beside("salary.amount").contains("write 45000"),
            "{}",
            page.text()
        );
    }

    tab.submit(&offer, &[("salary.amount", ""), ("salary.currency", "")])
        .await;
    assert_eq!(
        company.recruiter.get(&application).await.ok()["offer"]["salary"],
        json!(null)
    );
}

#[tokio::test]
async fn each_way_back_has_its_button() {
    let company = Company::running().await;
    let hr = &company.hr;
    let it = &company.it;
    let desk = company.desk(&[]).await;
    let tab = Tab::on(&desk);

    let starter = create_person(hr, "Starter", json!({"startDate": in_days(9)})).await;
    company.settle().await;
    let laptop = company.asset_held_by(&starter, "Laptop").await;
    let person_page = starter.replace("/api/employees", "/people");
    let asset_page = laptop.replace("/api/assets", "/equipment");
    let press = async |page: &str, end: &str, typed: &[(&str, &str)]| {
        tab.submit(&link_ending(&tab.get(page).await, end), typed)
            .await
    };
    company.settle().await;
    press(&person_page, "/void", &[("reason", "Twice")])
        .await
        .says("It cannot be undone")
        .says("IT must first check it in");
    press(&asset_page, "/return", &[("mistake", "true")])
        .await
        .says("is waiting again")
        .says("Nobody has held it yet");
    assert_eq!(company.requests(&starter).await, ["Laptop Pending"]);

    it.act_with(
        &laptop,
        "assign",
        json!({"employeeId": id(&starter), "assignedOn": days_ago(9)}),
    )
    .await
    .ok();
    press(&asset_page, "/return", &[("returnedOn", &days_ago(3))])
        .await
        .says("Checked in");
    press(&asset_page, "/custody/4", &[("endedOn", &days_ago(5))])
        .await
        .says("Custody corrected");
    assert_eq!(
        table(it, &format!("{laptop}/history"), &["endedOn"]).await,
        json!([[days_ago(5)]])
    );
    press(&asset_page, "/undo-return", &[])
        .await
        .says("Its last holder has it again");
    press(&asset_page, "/return", &[]).await.says("Checked in");
    press("/equipment/requests?status=Fulfilled", "/reopen", &[])
        .await
        .says("in the queue again");

    assert_eq!(
        press(&asset_page, "/report", &[]).await.status,
        422,
        "a loss is not the default"
    );
    press(&asset_page, "/retire", &[]).await.says("Retired");
    press(&asset_page, "/restore", &[])
        .await
        .says("back in stock");

    company.settle().await;
    for page in [&asset_page, &person_page] {
        assert_eq!(press(page, "/void", &[]).await.status, 422);
        let voided = press(page, "/void", &[("reason", "Twice")])
            .await
            .says("Voided")
            .says("Twice");
        assert!(!voided.links().iter().any(|link| link.ends_with("/edit")));
    }
}

async fn counts(apis: Vec<&Api>, in_sample: &str) -> Vec<u64> {
    let mut counts = Vec::new();
    for (api, list) in apis.into_iter().zip(["employees", "candidates", "assets"]) {
        let page = api
            .with("x-sample-data", in_sample)
            .get(&format!("/api/{list}?total=true"))
            .await
            .ok();
        counts.push(page["total"].as_u64().unwrap());
    }
    counts
}

#[tokio::test]
async fn the_sample_data_never_meets_real_records_and_can_be_left_and_removed() {
    let company = Company::running().await;
    let desk = company.desk(&[]).await;
    let tab = Tab::on(&desk);

    let own_form = tab.get("/people/new").await;
    tab.submit("/", &[])
        .await
        .says("The sample data is loaded")
        .says("This is sample data");

    company.settle().await;
    let loaded = counts(company.apis(), "true").await;
    assert!(loaded.iter().all(|count| *count > 10), "{loaded:?}");
    tab.send(
        &own_form,
        &[("firstName", "Real"), ("email", "real@example.com")],
    )
    .await
    .says("Nothing was saved");

    let tag = company
        .it
        .with("x-sample-data", "true")
        .column("/api/assets", "tag")
        .await
        .remove(0);
    let file = format!(
        "tag,name,category\n{},Real machine,Laptop\n",
        tag.as_str().unwrap()
    );
    let preview = tab.upload("assets", file.as_bytes()).await;
    tab.settled(tab.send(&preview, &[("do", "import")]).await)
        .await;

    let answer = tab.get("/equipment").await;
    assert!(!answer.says("Real machine").text().contains("sample data"));
    assert_eq!(counts(company.apis(), "false").await, vec![0, 0, 1]);
    assert_eq!(counts(company.apis(), "true").await, loaded.clone());

    tab.submit("/sample", &[]).await.says("as it was left");
    let left = tab
        .follow(tab.request(reqwest::Method::POST, "/sample/leave"))
        .await
        .says("back in your own company");
    assert!(!left.text().contains("This is sample data"));
    tab.submit("/sample/remove", &[])
        .await
        .says("The sample data is removed");

    for db in &company.databases {
        let tables = "SELECT table_name::text
                      FROM information_schema.columns
                      WHERE column_name = 'tenant_id'
                          AND table_schema = 'public'
                          AND table_name NOT LIKE '%box\\_%'";
        for table in db.column::<String>(tables).await {
            assert_eq!(
                db.count(&format!("{table} WHERE tenant_id <> 1")).await,
                0,
                "{table}"
            );
        }
    }

    tab.submit("/sample", &[])
        .await
        .says("The sample data is loaded");
    company.settle().await;
    assert_eq!(counts(company.apis(), "false").await, vec![0, 0, 1]);
    assert_eq!(counts(company.apis(), "true").await, loaded);
}
