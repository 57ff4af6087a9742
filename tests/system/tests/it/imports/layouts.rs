//! Other tools' files come in as they are, or with `map` and `default`.

use serde_json::json;
use system_tests::{EMPLOYEE, text};

use crate::support::{
    company::Company,
    imports::{
        ASSET_IMPORT, STAFF_IMPORT, assert_notes, assert_refused, assert_warned, inventory,
        new_tenant, staff,
    },
    system::new_system,
};

#[tokio::test]
async fn other_tools_staff_lists_come_in_as_they_are() {
    let system = new_system().await;
    let service = system.start(EMPLOYEE).await;

    for file in [
        "Employee ID,Worker,Email - Primary Work,Business Title,Supervisory Organization,\
         Worker's Manager\n\
         1,Rui de Sá,rui@example.com,Chief,Board,\n\
         2,Li Wen (2),li@example.com,Cook,Canteen,Rui de Sá (1)",
        "Employee #,\"Last name, First name\",Work Email,Job Title,Department,Reporting to\n\
         1,\"de Sá, Rui\",rui@example.com,Chief,Board,N/A\n\
         2,\"Wen, Li\",li@example.com,Cook,Canteen,\"de Sá, Rui\"",
        "Personalnummer;Vorname;Name;E-Mail;Position;Abteilung;Vorgesetzter\n\
         1;Rui;de Sá;rui@example.com;Chief;Board;-\n\
         2;Li;Wen;li@example.com;Cook;Canteen;1 - Rui de Sá",
        "id,employeeId,displayName,givenName,surname,userPrincipalName,mail,jobTitle,\
         department,manager\n\
         9f,1,Boss,Rui,de Sá,rui@corp.example,rui@example.com,Chief,Board,\n\
         8e,2,Li,Li,Wen,li@example.com,,Cook,Canteen,rui",
        "First Name [Required],Last Name [Required],Email Address [Required],Employee ID,\
         Employee Title,Manager Email,Department,Email (Manager)\n\
         Rui,de Sá,rui@example.com,1,Chief,,Board,\n\
         Li,Wen,li@example.com,2,Cook,RUI@example.com,Canteen,rui@example.com",
    ] {
        let [hr] = new_tenant([&service]);
        assert_warned(hr.upload(STAFF_IMPORT, file).await, &[]);
        let people = staff(
            &hr,
            "employeeNumber firstName lastName email jobTitle department managerId",
        )
        .await;
        assert_eq!(
            people,
            [
                "1|Rui|de Sá|rui@example.com|Chief|Board|",
                "2|Li|Wen|li@example.com|Cook|Canteen|1"
            ],
            "{file}"
        );
    }

    let [hr] = new_tenant([&service]);
    hr.upload(
        STAFF_IMPORT,
        "Empl No,Title,First,Last\n1,Dr.,Ana,Ruiz Soto",
    )
    .await
    .ok();
    let report = hr
        .upload(STAFF_IMPORT, "Empl No,Name\n1,Ana Ruiz Soto")
        .await
        .ok();
    assert_eq!(report["unchanged"], 1);
    assert_eq!(
        staff(&hr, "firstName lastName jobTitle").await,
        ["Ana|Ruiz Soto|"]
    );
}

#[tokio::test]
async fn a_refused_manager_costs_only_their_own_row() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    let file = "Empl No,First,Last,Manager,Hire Date\n\
                1,Ada,King,The owners,\n\
                2,Bo,Lee,1,\n\
                3,Cy,Orr,2,\n\
                4,Di,Paz,,soon\n\
                5,Ed,Quo,Di Paz,\n\
                6,Fe,Ray,Bo Lee (3),\n\
                7,Gus,Sun,Hal Tan (2),";
    let report = hr
        .upload(&format!("{STAFF_IMPORT}?skipInvalid=true"), file)
        .await
        .ok();
    assert_notes(
        &report["errors"],
        &[
            (2, "names nobody"),
            (5, "not a date"),
            (7, "several people"),
            (8, "names nobody"),
        ],
    );
    assert_notes(
        &report["warnings"],
        &[(3, "own row is refused"), (6, "own row is refused")],
    );
    assert_eq!(
        staff(&hr, "employeeNumber managerId").await,
        ["2|", "3|2", "5|"]
    );

    let unknown = "Empl No,Supervisor\n3,Someone Abroad";
    assert_notes(
        &hr.upload(STAFF_IMPORT, unknown).await.body["errors"],
        &[(2, "map=manager:")],
    );

    let imported = hr
        .upload(&format!("{STAFF_IMPORT}?map=manager:"), unknown)
        .await
        .ok();
    assert_eq!(imported["unchanged"], 1);
    assert_eq!(staff(&hr, "managerId").await[1], "2");
}

#[tokio::test]
async fn map_and_default_take_any_layout_and_a_refusal_says_so() {
    let company = Company::running().await;
    let hr = &company.hr;
    let it = &company.it;

    let file = "Wer,Kennung,Status,Shoe: size\nAda King,7,Married,38\nBo Lee,8,,";
    assert_refused(
        hr.upload(STAFF_IMPORT, file).await,
        &[(
            0,
            "`Wer`, `Kennung`, `Shoe: size`. Name the column with `map=employeeNumber:HEADER`",
        )],
    );

    for (options, cause) in [
        (
            "map=employeeNumber:Nummer",
            "no column `Nummer`; its headers are `Wer`",
        ),
        ("map=shoe:Wer", "`shoe` is not a field"),
        ("map=Wer", "FIELD:HEADER"),
        ("map=email:Wer&map=email:Kennung", "twice"),
        ("default=email:a@example.com", "the same email"),
        (
            "map=employeeNumber:Kennung&default=startDate:soon",
            "startDate: `soon` is not a date",
        ),
        ("sheet=Staff", "for a workbook"),
    ] {
        assert_refused(
            hr.upload(&format!("{STAFF_IMPORT}?{options}"), file).await,
            &[(0, cause)],
        );
    }

    let path = format!(
        "{STAFF_IMPORT}?map=employeeNumber:kennung&map=fullName:Wer&map=custom.Family:Status&\
         map=custom.Shoe:Shoe: size"
    );
    let report = hr
        .upload(
            &format!("{path}&default=department:Mill&default=custom.Shoe:40"),
            file,
        )
        .await
        .ok();
    let columns = json!({
        "employeeNumber": "Kennung",
        "fullName": "Wer",
        "custom.Family": "Status",
        "custom.Shoe": "Shoe: size",
    });
    assert_eq!(report["columns"], columns);
    assert_eq!(report["warningCount"], 0);
    assert_eq!(report["ignoredColumns"], json!([]));

    let imported = hr
        .upload(&format!("{path}&default=department:Other"), file)
        .await
        .ok();
    assert_eq!(imported["unchanged"], 2);

    let people = staff(hr, "lastName department customFields").await;
    assert_eq!(
        people,
        [
            r#"King|Mill|{"Family":"Married","Shoe":"38"}"#,
            r#"Lee|Mill|{"Shoe":"40"}"#
        ]
    );

    hr.upload(STAFF_IMPORT, "Empl No,Email\n7,ada@example.com")
        .await
        .ok();
    company.settle().await;
    let intune = "Device name,Serial number,Model,OS,Primary user UPN,Primary user display name\n\
                  PC-1,S1,T14,Windows,ada@example.com,Ada King\n\
                  PC-2,S2,T14,Windows,,";
    assert_eq!(
        it.upload(ASSET_IMPORT, intune).await.refusal(),
        (422, "no_header")
    );

    let path = format!("{ASSET_IMPORT}?map=tag:Serial number");
    let refused = it.upload(&path, intune).await;
    assert!(text(&refused.body["errors"][0]["message"]).contains("not understood: `OS`"));
    assert_refused(
        refused,
        &[
            (2, "`default=category:VALUE`"),
            (3, "`default=category:VALUE`"),
        ],
    );

    it.upload(&format!("{path}&default=category:Laptop"), intune)
        .await
        .ok();
    let jamf = "Computer Name,Asset Tag,Serial Number,Username,Full Name,Email Address,Building\n\
                Mac-1,J-1,S3,ada,Ada King,ada@example.com,North";
    it.upload(&format!("{ASSET_IMPORT}?default=category:Laptop"), jamf)
        .await
        .ok();
    let assets = inventory(hr, it, "tag name serial holderId location").await;
    assert_eq!(
        assets,
        ["S1|PC-1|S1|7|", "S2|PC-2|S2||", "J-1|Mac-1|S3|7|North"]
    );
}
