//! `staffctl` runs the demo, shows the status, repairs dead letters and imports files.

use serde_json::Value;
use system_tests::{ASSET, EMPLOYEE, Person, RECRUITMENT, text};
use test_support::wait_for;

use crate::support::{company::Company, processes::staffctl, system::new_system, tokens::SECRET};

#[tokio::test]
async fn the_demo_runs_with_a_minted_token_and_its_flow_can_be_shown_again() {
    let mut system = new_system().await;
    system.set("AUTH_MODE", "jwt").set("JWT_SECRET", SECRET);
    let mut company = Company::running_on(system).await;

    let refused = staffctl(&company, &["status"]).await;
    assert!(
        refused.code == 1 && refused.out.contains("STAFFCTL_TOKEN"),
        "{}",
        refused.out
    );

    let token = staffctl(
        &company,
        &[
            "token",
            "--tenant",
            "4",
            "--roles",
            "hr,recruiter,it,operator",
        ],
    )
    .await
    .out;
    company.system.set("STAFFCTL_TOKEN", token.trim());

    let demo = staffctl(&company, &["demo"]).await;
    assert!(
        demo.code == 0
            && demo.out.contains("   └─ AssetRequested")
            && demo.out.contains("└─ EmployeeCleared"),
        "{}{}",
        demo.out,
        demo.err
    );

    let hires: Value = staffctl(
        &company,
        &["messages", "--event-type", "CandidateHired", "--json"],
    )
    .await
    .out
    .parse()
    .unwrap();
    assert_eq!(hires["items"][0]["tenantId"], 4);
    assert_eq!(staffctl(&company, &["status"]).await.code, 0);

    company.it.end("KILL").await;
    let flow = staffctl(
        &company,
        &["flow", text(&hires["items"][0]["correlationId"])],
    )
    .await;
    assert!(
        flow.code == 3
            && flow.out.contains("└─ EmployeeCreated")
            && flow.err.contains("asset-service does not answer"),
        "{}",
        flow.err
    );
    assert_eq!(staffctl(&company, &["status"]).await.code, 3);

    let output = staffctl(&company, &["status", "--service", "payroll"]).await;
    assert_eq!(output.code, 2);
    let output = staffctl(&company, &[]).await;
    assert!(output.out.contains("Usage: staffctl"));
}

#[tokio::test]
async fn status_shows_dead_letters_until_they_are_repaired() {
    let company = Company::running().await;
    company.databases[ASSET]
        .execute("ALTER TABLE holders ADD CONSTRAINT \"\x1b[2J\" CHECK (false)")
        .await;
    for _ in 0..2 {
        company.hr.create("employees", Person::body()).await;
    }
    company
        .it
        .wait_for("/diagnostics/inbox", "/counts/DeadLettered", 2)
        .await;
    let status = staffctl(&company, &["status"]).await;
    assert!(
        status.code == 1
            && status
                .out
                .contains("asset-service: dead letters in the inbox: 2"),
        "{}",
        status.out
    );

    let listed = staffctl(
        &company,
        &["messages", "--inbox", "--status", "DeadLettered"],
    )
    .await
    .out;
    assert!(
        listed.lines().count() == 3 && listed.contains("[2J") && !listed.contains('\x1b'),
        "{listed}"
    );

    company.databases[ASSET]
        .execute("ALTER TABLE holders DROP CONSTRAINT \"\x1b[2J\"")
        .await;
    let first = company
        .it
        .column("/diagnostics/inbox/messages", "eventId")
        .await
        .remove(0);
    let output = staffctl(
        &company,
        &["replay", text(&first), "--inbox", "--reason", "mended"],
    )
    .await;
    assert_eq!(output.code, 0);

    let discard = [
        "discard",
        "--inbox",
        "--status",
        "DeadLettered",
        "--reason",
        "a test",
        "--json",
        "--dry-run",
    ];

    for arguments in [&discard[..], &discard[..7]] {
        let output = staffctl(&company, arguments).await;
        assert_eq!(output.out.parse::<Value>().unwrap()["matched"], 1);
    }
    wait_for(0, async || staffctl(&company, &["status"]).await.code).await;
}

#[tokio::test]
async fn an_asset_import_waits_for_employees_just_imported() {
    let mut system = new_system().await;
    let hr = system.start(EMPLOYEE).await;
    let _recruiter = system.start(RECRUITMENT).await;
    let it = system.set("CONSUMER_ENABLED", "false").start(ASSET).await;
    system.set("CONSUMER_ENABLED", "true");

    let file = |name: &str| system.folder.path().join(name);
    std::fs::write(
        file("staff.csv"),
        b"First Name;Email\nJ\xfcrgen;j@example.com\n",
    )
    .unwrap();
    std::fs::write(
        file("assets.csv"),
        "Asset Tag,Model,Category,Email\n00123,X1,Laptop,j@example.com\n",
    )
    .unwrap();
    let unreadable = staffctl(&system, &["import", "employees", "staff.csv"]).await;
    assert!(
        unreadable.code == 1 && unreadable.out.contains("charset"),
        "{}",
        unreadable.out
    );

    let output = staffctl(
        &system,
        &[
            "import",
            "employees",
            "staff.csv",
            "--charset",
            "windows-1252",
        ],
    )
    .await;
    assert_eq!(output.code, 0);
    assert_eq!(hr.column("/api/employees", "firstName").await, ["Jürgen"]);

    let start_consuming = async {
        let look = async || text(&it.get("/metrics").await.ok()).contains("/api/assets/import");
        wait_for(true, look).await;
        system.spawn_another(ASSET)
    };
    let (imported, _consumer) = tokio::join!(
        staffctl(&system, &["import", "assets", "assets.csv"]),
        start_consuming
    );
    assert!(
        imported.code == 0 && imported.out.contains("1 created"),
        "{}{}",
        imported.out,
        imported.err
    );

    let output = staffctl(&system, &["export", "assets", "out.csv"]).await;
    assert_eq!(output.code, 0);
    let output = staffctl(&system, &["import", "assets", "out.csv"]).await;
    assert!(output.out.contains("1 unchanged"));
}

#[tokio::test]
async fn a_repair_that_names_a_tenant_reaches_no_other() {
    let company = Company::running().await;
    company.databases[ASSET]
        .execute("ALTER TABLE holders ADD CHECK (false)")
        .await;
    for tenant in ["1", "2"] {
        company
            .hr
            .with("x-tenant-id", tenant)
            .create("employees", Person::body())
            .await;
    }

    company
        .it
        .wait_for("/diagnostics/inbox", "/counts/DeadLettered", 2)
        .await;
    let of_one_tenant = ["--inbox", "--status", "DeadLettered", "--tenant", "2"];
    let listed = staffctl(&company, &[&["messages"], &of_one_tenant[..]].concat())
        .await
        .out;
    assert_eq!(listed.matches("EmployeeCreated").count(), 1, "{listed}");

    let output = staffctl(
        &company,
        &[&["discard", "--reason", "a test"], &of_one_tenant[..]].concat(),
    )
    .await;
    assert_eq!(output.code, 0);

    let tenant_ids = company
        .it
        .column(
            "/diagnostics/inbox/messages?status=DeadLettered",
            "tenantId",
        )
        .await;
    assert_eq!(tenant_ids, [1]);

    let waived = staffctl(
        &company,
        &[
            "waive",
            "asset-service",
            "--reason",
            "a test",
            "--tenant",
            "2",
        ],
    )
    .await;
    assert!(
        waived.code != 0 && waived.err.contains("every tenant"),
        "{}",
        waived.err
    );
}
