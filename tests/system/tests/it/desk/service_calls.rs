//! Pages do without a service that is down, and make no call for each row.

use futures_util::future::join_all;
use serde_json::json;
use system_tests::{EMPLOYEE, Replica, accepted, id};

use crate::support::{company::Company, days::in_days, tab::Tab};

#[tokio::test]
async fn a_page_does_without_a_service_that_is_down_or_hangs_and_a_form_keeps_its_text() {
    let mut company = Company::running().await;
    let desk = company.desk(&[]).await;
    let tab = Tab::on(&desk);
    let employee = company.hire("grace@example.org", json!({})).await;
    company.asset_held_by(&employee, "Phone").await;
    let person = format!("/people/{}", id(&employee));
    let edit = tab.get(&format!("{person}/edit")).await;
    let new = tab.get("/people/new").await;

    company.it.freeze().await;
    let page = tab
        .get(&person)
        .await
        .says("The asset service is not answering, so equipment and requests are missing");
    assert!(
        !page
            .says("Grace Tanaka")
            .says("Applied for Engineer")
            .text()
            .contains("They hold nothing")
    );
    company.it.signal("CONT");

    company.hr.end("KILL").await;
    let today = tab
        .get("/")
        .await
        .says("Starting soon Missing. The employee service is not answering")
        .says("Hand over");
    assert!(today.status == 200 && !today.text().contains("Welcome"));
    tab.get(&person)
        .await
        .says("Job Missing.")
        .says("Was given Thing")
        .says("Applied for Engineer");
    tab.get("/equipment")
        .await
        .says("Thing")
        .says("people’s names and jobs are missing");
    tab.get("/reports")
        .await
        .says("Headcount At each month’s end Missing.")
        .says("Applied 1");

    let answer = tab
        .get(&format!("/privacy/employees/{}/data", id(&employee)))
        .await;
    assert_eq!(answer.says("no file until every service").status, 503);

    let kept = [
        tab.send(&edit, &[("jobTitle", "Chef")]).await,
        tab.send(&new, &[("firstName", "Bo"), ("employeeNumber", "2")])
            .await,
    ];
    assert!(
        kept.iter().all(|page| page.status == 503) && desk.get("/health/ready").await.status == 200
    );
    let metric = desk.metric("desk_failed_calls_total").await;
    assert!(metric > Some(5.0) && desk.log().contains("a call to the employee service failed"));

    company.hr = company.start(EMPLOYEE).await;
    tab.send(&kept[0], &[]).await.says("Job title Chef");
    tab.send(&kept[1], &[]).await.says("Bo was added");
}

#[tokio::test]
async fn no_page_makes_a_call_for_each_row() {
    const PAGES: [&str; 11] = [
        "/",
        "/people",
        "/people/plans",
        "/org",
        "/hiring",
        "/hiring/applications",
        "/hiring/interviews",
        "/equipment",
        "/equipment/requests",
        "/equipment/owed",
        "/reports",
    ];

    let company = Company::running().await;
    let desk = company.desk(&[]).await;
    let tab = Tab::on(&desk);
    let soon = in_days(5);
    let calls = async || {
        join_all([&company.hr, &company.recruiter, &company.it].map(Replica::api_calls))
            .await
            .into_iter()
            .sum::<u64>()
    };
    let mut made = Vec::new();

    for teams in [0..1, 1..5] {
        for n in teams {
            let staff = format!(
                "employeeNumber,firstName,manager,startDate,lastDay\n\
                 C,Chief,,,\n\
                 H{n},Head,C,,\n\
                 M{n},Member,H{n},,\n\
                 S{n},Starter,H{n},{soon},\n\
                 L{n},Leaver,,,2020-01-01\n"
            );
            company.hr.upload("/api/employees/import", staff).await.ok();
            company.settle().await;
            company
                .it
                .upload(
                    "/api/assets/import",
                    format!("tag,name,category,holder\nT{n},Thing,Phone,L{n}\n"),
                )
                .await
                .ok();

            let head = &company
                .hr
                .column(&format!("/api/employees?employeeNumber=H{n}"), "id")
                .await[0];
            company
                .hr
                .create(
                    &format!("employees/{}/plans", head.as_str().unwrap()),
                    json!({"action": "StartLeave", "effectiveOn": soon}),
                )
                .await;
            let offered = company
                .recruiter
                .get(&accepted(&company.recruiter, &format!("{n}@example.org"), &soon).await)
                .await
                .ok();
            let candidate = company
                .recruiter
                .create(
                    "candidates",
                    json!({"firstName": "Lin", "email": format!("lin{n}@example.org")}),
                )
                .await;
            let application = company
                .recruiter
                .create(
                    "applications",
                    json!({"openingId": offered["openingId"], "candidateId": id(&candidate)}),
                )
                .await;
            company
                .recruiter
                .act_with(
                    &application,
                    "interviews",
                    json!({"scheduledAt": "2090-01-01T09:00:00Z", "interviewer": "Mei"}),
                )
                .await
                .ok();
        }

        let mut counts = Vec::new();
        for page in PAGES {
            let before = calls().await;
            assert!(!tab.get(page).await.text().contains("Missing."));
            counts.push((page, calls().await - before));
        }
        made.push(counts);
    }

    assert!(
        made[0] == made[1] && made[0].iter().all(|(_, calls)| (2..=12).contains(calls)),
        "{made:?}"
    );
}
