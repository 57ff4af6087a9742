//! A preview's remedies as choices, and remembering them for the next file.

use reqwest::Method;
use rust_xlsxwriter::Workbook;
use serde_json::json;

use super::{clerk::Clerk, mock_provider::installation};
use crate::support::{
    company::Company,
    imports::staff,
    tab::{Page, Tab},
};

const RECALLED: &str = "the choices remembered from it were applied";
const CHOICES: &str = ".chosen li > span";

async fn send(tab: &Tab, page: &Page, typed: &[(&str, &str)]) -> Page {
    tab.settled(tab.send(page, typed).await).await
}

#[tokio::test]
async fn a_clerk_mends_an_inventory_by_its_remedies_and_the_next_one_needs_none() {
    let company = Company::running().await;
    let mut clerk = Clerk::at(&company, &[]).await;

    let word = "In: <img src=x>";
    let inventory = |tags: [u32; 3]| {
        let rows = tags.map(|tag| format!("L-{tag},X1,{word},03/04/2021\n"));
        format!("Asset Tag,Model,Status,Purchased\n{}", rows.concat())
    };
    clerk
        .upload(&company, "Equipment", inventory([1, 2, 3]).as_bytes())
        .await;
    clerk.expect("[aria-label=Errors]", "3 rows").await;
    assert!(clerk.texts("button[value=import]").await.is_empty());
    clerk.audit("remedies").await;

    clerk
        .choose_for_preview("Read dates as month, day, year")
        .await;
    assert_eq!(
        clerk.texts(CHOICES).await,
        ["Read dates as month, day, year"]
    );

    clerk.choose_for_preview("Take back").await;
    assert!(clerk.texts(CHOICES).await.is_empty());
    clerk
        .choose_for_preview("Read dates as day, month, year")
        .await;
    clerk
        .fill(&[("Remedy for Status", &format!("Read “{word}” as Available"))])
        .await;
    clerk.choose_for_preview("Apply").await;
    clerk
        .fill(&[("Category for all new records that have none", "Laptop")])
        .await;
    clerk.audit("default").await;

    clerk.choose_for_preview("Apply").await;
    let choices = clerk.texts(CHOICES).await;
    assert_eq!(choices.len(), 3, "{choices:?}");
    clerk.audit("chosen").await;
    clerk.choose("Import 3 rows").await;
    clerk.sees("The import is done").await;

    // The desk is in open mode, and so has no secret of its own.
    clerk.desk.end("KILL").await;
    clerk.desk.respawn();
    clerk.desk.wait_for_health("ready", 200).await;
    clerk
        .upload(&company, "Equipment", inventory([4, 5, 6]).as_bytes())
        .await;
    clerk.sees(RECALLED).await;
    assert_eq!(clerk.texts(CHOICES).await, choices);
    clerk.audit("recalled").await;

    clerk.choose("Import 3 rows").await;
    clerk.sees("The import is done").await;
    let assets = company.it.items("/api/assets").await;
    let seen = assets
        .iter()
        .map(|asset| json!([asset["category"], asset["status"], asset["purchaseDate"]]));
    assert_eq!(
        seen.collect::<Vec<_>>(),
        vec![json!(["Laptop", "Available", "2021-04-03"]); 6]
    );

    clerk.visit("/import").await;
    clerk
        .sees("remembers your choices for 1 set of headers")
        .await;
    clerk.audit("remembering").await;

    clerk
        .upload(&company, "Equipment", inventory([7, 8, 9]).as_bytes())
        .await;
    clerk.choose_for_preview("Forget them").await;
    clerk.expect("[aria-label=Errors]", "3 rows").await;

    clerk
        .upload(&company, "Equipment", inventory([7, 8, 9]).as_bytes())
        .await;
    assert!(clerk.texts(CHOICES).await.is_empty());
}

#[tokio::test]
async fn another_sheet_and_another_column_are_one_click_each() {
    let company = Company::running().await;
    let clerk = Clerk::at(&company, &[]).await;

    let mut book = Workbook::new();
    book.add_worksheet()
        .set_name("Read me")
        .unwrap()
        .write(0, 0, "Exported for the auditors")
        .unwrap();
    let rows = [
        [
            "Employee ID",
            "First Name",
            "Last Name",
            "Manager ID",
            "Manager Name",
        ],
        ["1", "Ada", "Byron", "", ""],
        ["2", "Bo", "Lind", "M-70", "Ada Byron"],
        ["3", "Cy", "Okoro", "M-70", "Ada Byron"],
        ["4", "Di", "Rossi", "M-71", "Bo Lind"],
    ];
    book.add_worksheet()
        .set_name("R&D staff")
        .unwrap()
        .write_row_matrix(0, 0, rows)
        .unwrap();
    let file = book.save_to_buffer().unwrap();

    clerk.upload(&company, "People", &file).await;
    clerk.sees("The file cannot be imported as it is").await;
    clerk.audit("other-sheet").await;
    clerk.choose_for_preview("Read the sheet “R&D staff”").await;
    clerk.sees("These sheets are not read: “Read me”").await;
    clerk.sees("Mend the errors first").await;

    let is_offered = "document.querySelector('button[value=import]').checkVisibility()";
    assert_eq!(clerk.value(is_offered).await, false);
    clerk.audit("other-column").await;
    clerk
        .choose_for_preview("Read Manager from “Manager Name”")
        .await;
    clerk.choose("Import 4 rows").await;
    clerk.sees("The import is done").await;
    assert_eq!(staff(&company.hr, "managerId").await, ["", "1", "1", "2"]);

    clerk.upload(&company, "People", &file).await;
    assert_eq!(
        clerk.texts(CHOICES).await,
        [
            "Read the sheet “R&D staff”",
            "Read Manager from “Manager Name”"
        ]
    );
    clerk.sees("No row would change anything").await;
}

#[tokio::test]
async fn a_word_for_a_manager_is_remembered_and_sync_is_not() {
    let company = Company::running().await;
    let desk = company.desk(&[]).await;
    let tab = Tab::on(&desk);

    let file = b"Employee ID,First Name,Manager\n\
                 1,Ada,The Owners\n\
                 2,Bo,1\n\
                 3,Cy,1\n\
                 4,Di,2\n";
    let blank = "Read “The Owners” as a blank Manager";
    let page = tab.upload("employees", file).await;
    let (name, value) = page.button(blank);
    let page = send(&tab, &page, &[(&name, &value), ("sync", "true")])
        .await
        .says("For this file only");
    send(&tab, &page, &[("do", "import")])
        .await
        .says("Created 4");

    let page = tab
        .upload("employees", file)
        .await
        .says(RECALLED)
        .says(blank)
        .says("Unchanged 4 With errors 0");
    assert!(!page.fields().contains_key("sync"));
    assert!(!tab.upload("assets", file).await.text().contains(RECALLED));
    tab.follow(tab.request(Method::POST, "/import/forget"))
        .await
        .says("The remembered choices are forgotten");
    tab.upload("employees", file).await.says("With errors 1");
    assert!(tab.cookies.lock().unwrap().is_empty());
}

#[tokio::test]
async fn remembered_choices_stay_small_and_with_their_tenant() {
    let (provider, [desk, _hr], _system) = installation().await;
    let tab = Tab::on(&desk);
    tab.get("/import").await.says("Import a file");
    let file = |layout: usize| format!("Employee ID,Called {layout}\n{layout},Ada\n").into_bytes();
    let department = "Kitchen ".repeat(12);
    for layout in 1..=8 {
        let page = tab.upload("employees", &file(layout)).await;
        let page = send(
            &tab,
            &page,
            &[("map.firstName", "1"), ("default.department", &department)],
        )
        .await;
        send(&tab, &page, &[("do", "import")])
            .await
            .says("Created 1");
        assert!(tab.cookies.lock().unwrap()["desk_import"].len() < 1100);
    }

    tab.upload("employees", &file(7)).await.says(RECALLED);
    let page = tab.upload("employees", &file(1)).await;
    assert!(
        !page.text().contains(RECALLED),
        "the oldest choices give way"
    );

    let long = "𠮷".repeat(100);
    let longer = "𠮟".repeat(100);
    let typed = [
        ("map.firstName", "1"),
        ("default.department", &long),
        ("default.jobTitle", &longer),
    ];
    send(&tab, &tab.upload("employees", &file(9)).await, &typed)
        .await
        .says("too many to be remembered");

    provider.lock().unwrap().tenant = Some(2);
    tab.get("/sign-in?next=/import").await.says("Import a file");
    let answer = tab.upload("employees", &file(8)).await;
    assert!(!answer.text().contains(RECALLED));

    provider.lock().unwrap().tenant = None;
    tab.get("/sign-in?next=/import").await.says("Import a file");
    tab.upload("employees", &file(8)).await.says(RECALLED);
}
