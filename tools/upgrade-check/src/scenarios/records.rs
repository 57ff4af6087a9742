//! Every kind of record, in each of its statuses, made through the API.

use serde_json::{Value, json};
use system_tests::{ASSET, Api, EMPLOYEE, Person, RECRUITMENT, accepted, id, text};

use super::steps::{FAR_FUTURE, TENANTS, create_and_act};
use crate::installation::Installation;

pub async fn fill(installation: &mut Installation) {
    for &tenant in &TENANTS[..2] {
        let [hr, recruiter, it] = &installation.apis(tenant);
        it.put(
            "/api/starter-kit",
            json!({"categories": ["Laptop", "Phone"]}),
        )
        .await
        .ok();
        let boss = json!({
            "firstName": "Łucja",
            "lastName": "O’Neill-Müller",
            "email": "Lucja@example.com",
            "employeeNumber": "00123",
            "personalEmail": "lucja@example.org",
            "jobTitle": "Founder",
            "department": "R&D",
            "startDate": "2011-02-03",
        });
        let boss = installation
            .post_once(EMPLOYEE, tenant, "/api/employees", boss)
            .await;
        hr.patch(
            &format!("/api/employees/{}", text(&boss["id"])),
            json!({"jobTitle": "=Head"}),
        )
        .await
        .ok();
        let staff = "Employee Number,First Name,Manager\nI-1,Grace,00123\nI-2,Lin,I-1\n";
        installation
            .post_once(EMPLOYEE, tenant, "/api/employees/import", staff.into())
            .await;
        installation
            .post_once(
                RECRUITMENT,
                tenant,
                "/api/candidates",
                json!({"firstName": "李", "email": "li@example.org", "phone": "+49 30 1"}),
            )
            .await;

        employees(hr, text(&boss["id"])).await;
        hiring(recruiter).await;
        let holder = hr.create("employees", Person::body()).await;
        installation.system.settle().await;
        installation
            .post_once(
                ASSET,
                tenant,
                "/api/assets/import",
                "Tag,Name,Category,Holder\n007,Dock,Desk,00123\n".into(),
            )
            .await;
        equipment(it, id(&holder)).await;
        hr.act_with(&holder, "terminate", json!({"lastDay": "2098-06-30"}))
            .await
            .ok();
    }
    installation.system.settle().await;
}

async fn employees(hr: &Api, manager: &str) {
    let leave = ("start-leave", json!({}));
    let notice = ("terminate", json!({"lastDay": FAR_FUTURE}));
    let end = ("terminate", json!({"reason": "Moving abroad"}));
    for (start, actions) in [
        (FAR_FUTURE, vec![]),
        (FAR_FUTURE, vec![end.clone()]),
        (FAR_FUTURE, vec![("activate", json!({}))]),
        ("2020-01-06", vec![leave.clone()]),
        ("2020-01-06", vec![leave, notice]),
        ("2020-01-06", vec![end.clone()]),
        ("2020-01-06", vec![end, ("rehire", json!({}))]),
    ] {
        let person = json!({
            "firstName": "Ada",
            "email": Person::new_email(),
            "startDate": start,
            "managerId": manager,
        });
        create_and_act(hr, "employees", person, &actions).await;
    }
}

async fn hiring(recruiter: &Api) {
    let opening = || json!({"title": "Analyst", "department": "Finance", "headcount": 3});
    let [publish, hold, cancel] = ["publish", "hold", "cancel"].map(|action| (action, json!({})));
    for actions in [vec![], vec![cancel], vec![publish.clone(), hold]] {
        create_and_act(recruiter, "openings", opening(), &actions).await;
    }
    let open = create_and_act(recruiter, "openings", opening(), &[publish]).await;
    let apply = async |actions: &[(&str, Value)]| {
        let candidate = recruiter.create("candidates", Person::body()).await;
        create_and_act(
            recruiter,
            "applications",
            json!({"openingId": id(&open), "candidateId": id(&candidate)}),
            actions,
        )
        .await
    };
    let offer = json!({
        "startDate": FAR_FUTURE,
        "expiresOn": FAR_FUTURE,
        "salary": {"amount": "72000.50", "currency": "EUR"},
    });
    apply(&[]).await;
    for action in [
        ("screen", json!({})),
        ("offer", offer),
        ("reject", json!({"reason": "Too far"})),
        ("withdraw", json!({})),
    ] {
        apply(&[action]).await;
    }
    let interview = (
        "interviews",
        json!({"scheduledAt": "2098-03-02T09:00:00Z", "interviewer": "Lin"}),
    );
    let interviewed = apply(&[interview.clone(), interview]).await;
    let first = recruiter.get(&interviewed).await.ok()["interviews"][0]["id"].take();
    let verdict = json!({"recommendation": "Hire", "notes": "Knows her queues"});
    recruiter
        .act_with(
            &interviewed,
            &format!("interviews/{}/complete", text(&first)),
            verdict,
        )
        .await
        .ok();

    accepted(recruiter, &Person::new_email(), FAR_FUTURE).await;
    recruiter
        .act(
            &accepted(recruiter, &Person::new_email(), FAR_FUTURE).await,
            "hire",
        )
        .await
        .ok();
}

async fn equipment(it: &Api, holder: &str) {
    let request = || json!({"employeeId": holder, "category": "Laptop", "note": "For the lab"});
    create_and_act(
        it,
        "asset-requests",
        request(),
        &[("reject", json!({"reason": "None in stock"}))],
    )
    .await;
    create_and_act(it, "asset-requests", request(), &[]).await;
    let assign = ("assign", json!({"employeeId": holder, "dueOn": FAR_FUTURE}));
    let report = |condition: &str| {
        (
            "report",
            json!({"condition": condition, "note": "On a train"}),
        )
    };
    for actions in [
        vec![assign.clone()],
        vec![assign.clone(), ("return", json!({}))],
        vec![assign, report("Lost")],
        vec![report("Damaged")],
        vec![("retire", json!({"reason": "End of life"}))],
    ] {
        let laptop = json!({
            "tag": Person::new_email(),
            "name": "ThinkPad",
            "category": "Laptop",
            "serial": "1E5",
            "purchaseDate": "2024-02-29",
        });
        create_and_act(it, "assets", laptop, &actions).await;
    }
}
