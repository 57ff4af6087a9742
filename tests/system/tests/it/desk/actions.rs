//! Every action on an employee or an asset has a form that works.

use serde_json::json;
use system_tests::{EMPLOYEE, accepted, id};
use test_support::wait_until;

use crate::support::{company::Company, days::in_days, tab::Tab};

#[tokio::test]
async fn every_step_of_an_employment_has_its_form() {
    let company = Company::running().await;
    let desk = company.desk(&[]).await;
    let tab = Tab::on(&desk);

    let mei = company
        .hr
        .create(
            "employees",
            json!({"firstName": "Mei", "lastName": "(HQ)", "employeeNumber": "7 (old)"}),
        )
        .await;
    let ada = tab
        .submit(
            "/people/new",
            &[
                ("firstName", "Grace"),
                ("email", "grace@example.com"),
                ("managerId", "Mei (HQ) (7 (old))"),
            ],
        )
        .await;
    let page = ada.says("Manager Mei (HQ)").url.path().to_owned();
    let today = in_days(0);
    let soon = in_days(10);
    let later = in_days(20);

    for (step, typed, shown) in [
        ("postpone", vec![("startDate", soon.as_str())], "Onboarding"),
        ("activate", vec![], "Active"),
        (
            "start-leave",
            vec![("effectiveOn", &today), ("backOn", &later)],
            "Went on leave",
        ),
        ("end-leave", vec![], "is no longer planned"),
        (
            "plan",
            vec![
                ("effectiveOn", &soon),
                ("changes.email", "taken@example.com"),
            ],
            "Email: taken@example.com",
        ),
        (
            "terminate",
            vec![
                ("when", "endOfDay"),
                ("lastDay", &later),
                ("successorId", "7 (old)"),
            ],
            "Successor Mei",
        ),
        ("cancel-termination", vec![], "Termination taken back"),
        (
            "terminate",
            vec![("when", "now"), ("reason", "Moves away")],
            "Moves away",
        ),
        ("reinstate", vec![], "They are reinstated"),
    ] {
        company.settle().await;
        tab.submit(&format!("{page}/{step}"), &typed)
            .await
            .says(shown);
    }

    company
        .hr
        .patch(&mei, json!({"email": "taken@example.com"}))
        .await
        .ok();
    company.databases[EMPLOYEE]
        .execute(
            "UPDATE plans
             SET effective_on = current_date - 1
             WHERE status = 'Planned'",
        )
        .await;

    let today_page = wait_until(
        "the failed plan",
        async || tab.get("/").await,
        |page| page.text().contains("Put it right"),
    )
    .await;
    let mend = today_page
        .says("in use")
        .links()
        .into_iter()
        .find(|link| link.contains("/plan?instead="))
        .unwrap();
    tab.submit(
        &mend,
        &[("effectiveOn", &today), ("changes.jobTitle", "Cook")],
    )
    .await
    .says("Nothing is planned");
    tab.get("/").await.says("No plan has failed");

    let application = accepted(&company.recruiter, "grace@example.com", &later).await;
    let application = format!("/hiring/applications/{}", id(&application));
    tab.submit(&format!("{application}/hire"), &[])
        .await
        .says("is hired");

    company.settle().await;
    tab.get(&application)
        .await
        .says("Their move to the new job");
    let moving = tab
        .get(&page)
        .await
        .says("Job title: Engineer")
        .says("Planned");
    assert!(
        !moving.text().contains("Job title Engineer"),
        "an internal move waits for its day"
    );
    tab.submit(&format!("{application}/rescind"), &[])
        .await
        .says("Withdrawn");

    company.settle().await;
    let planned = tab
        .submit(
            &format!("{page}/start-leave"),
            &[("effectiveOn", &soon), ("backOn", &later)],
        )
        .await;
    let cancel: Vec<_> = planned
        .links()
        .into_iter()
        .filter(|link| link.ends_with("/cancel"))
        .collect();
    assert_eq!(cancel.len(), 2);
    tab.submit(&cancel[0], &[])
        .await
        .says("The plan is cancelled")
        .says("Nothing is planned");

    tab.submit(&format!("{page}/terminate"), &[("when", "now")])
        .await
        .says("Terminated");
    company.settle().await;
    tab.submit(&format!("{page}/rehire"), &[("startDate", &soon)])
        .await
        .says("Number 2, after a rehire");
}

#[tokio::test]
async fn every_step_of_an_asset_has_its_form() {
    let company = Company::running().await;
    let desk = company.desk(&[]).await;
    let tab = Tab::on(&desk);

    company
        .hr
        .upload(
            "/api/employees/import",
            "employeeNumber,firstName\n1,Ada\n2,Bo\n",
        )
        .await
        .ok();
    company.settle().await;
    let asset = tab
        .submit(
            "/equipment/new",
            &[("tag", "007"), ("name", "Phone"), ("category", "Phone")],
        )
        .await;
    let page = asset.url.path();

    for (step, typed, shown) in [
        ("withhold", vec![("note", "Cracked")], "Unavailable"),
        ("restore", vec![], "Back in stock"),
        (
            "assign",
            vec![("employeeId", "ada"), ("dueOn", "2090-01-31")],
            "Holder Ada due 31 Jan 2090",
        ),
        (
            "edit",
            vec![("dueOn", "2090-02-28")],
            "Holder Ada due 28 Feb 2090",
        ),
        (
            "transfer",
            vec![("employeeId", "1")],
            "That employee holds it already",
        ),
        ("transfer", vec![("employeeId", "2")], "Holder Bo"),
        ("report", vec![("condition", "Lost")], "Lost by Bo"),
        ("restore", vec![], "Available"),
        ("assign", vec![("employeeId", "2")], "Holder Bo"),
    ] {
        tab.submit(&format!("{page}/{step}"), &typed)
            .await
            .says(shown);
    }

    let submitted = tab
        .submit(
            "/equipment/check-out",
            &[("employeeId", "1"), ("tag", "007")],
        )
        .await;
    assert!(submitted.beside("tag").contains("is with Bo"));

    let submitted = tab.submit("/equipment/check-in", &[("tag", "7")]).await;
    assert!(submitted.beside("tag").contains("No asset has this tag"));
    tab.submit(&format!("{page}/retire"), &[("keptByHolder", "true")])
        .await
        .says("Retired")
        .says("Kept");

    let queue = tab
        .submit(
            "/equipment/requests/new",
            &[("employeeId", "Ada"), ("category", "Chair")],
        )
        .await
        .says("Chair");
    let reject = queue
        .links()
        .into_iter()
        .find(|link| link.ends_with("/reject"))
        .unwrap();
    let hand_over = tab
        .get(
            queue
                .links()
                .iter()
                .find(|link| link.contains("?request="))
                .unwrap(),
        )
        .await;
    let answer = tab.send(&hand_over, &[("tag", "007")]).await;
    assert!(answer.beside("tag").contains("the request is for Chair"));
    tab.submit(&reject, &[("reason", "None left")])
        .await
        .says("There is no such request");

    company
        .it
        .create(
            "assets",
            json!({"tag": "C1", "name": "Chair", "category": "chair"}),
        )
        .await;
    let late = tab
        .send(&hand_over, &[("tag", "C1")])
        .await
        .says("This request has been rejected already");
    assert!(late.status == 409 && !late.beside("tag").contains("This asset"));

    for (typed, stored) in [
        ("Laptop,  Badge", json!(["Laptop", "Badge"])),
        ("", json!([])),
    ] {
        tab.submit("/equipment/kit", &[("categories", typed)])
            .await
            .says("The starter kit is saved");
        assert_eq!(
            company.it.get("/api/starter-kit").await.ok()["categories"],
            stored
        );
    }
}
