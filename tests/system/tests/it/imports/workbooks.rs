//! A workbook reads as its CSV would, and a small one cannot cost much memory.

use std::io::{Cursor, Read, Write};

use chrono::NaiveDate;
use rust_xlsxwriter::{Format, Formula, Workbook};
use system_tests::{EMPLOYEE, text};
use zip::{ZipArchive, ZipWriter, write::SimpleFileOptions};

use crate::support::{
    imports::{STAFF_IMPORT, assert_refused, assert_warned, new_tenant, staff},
    processes::staffctl,
    system::new_system,
};

const SHEET: &str = "xl/worksheets/sheet2.xml";

/// A hidden sheet, then the staff under a title, then another sheet.
fn workbook() -> Workbook {
    let mut book = Workbook::new();
    book.add_worksheet()
        .set_name("Old")
        .unwrap()
        .set_hidden(true)
        .write_column(0, 0, ["Email", "x"])
        .unwrap();
    let sheet = book
        .add_worksheet()
        .set_name("Staff")
        .unwrap()
        .set_active(true);
    sheet.write(0, 1, "Staff, as of today").unwrap();
    sheet
        .write_row(
            2,
            1,
            ["Employee ID", "First Name", "Hire Date", "custom.Card"],
        )
        .unwrap();

    let day = NaiveDate::from_ymd_opt(2021, 3, 4).unwrap();
    let date = Format::new().set_num_format("m/d/yy");
    sheet
        .write_with_format(3, 1, 42, &Format::new().set_num_format("00000"))
        .unwrap()
        .write(3, 2, "Ada")
        .unwrap();
    sheet
        .write_datetime_with_format(3, 3, day, &date)
        .unwrap()
        .write(3, 4, 351_234_567_890_123.0)
        .unwrap();
    sheet
        .write(5, 1, 7)
        .unwrap()
        .write_formula(5, 2, Formula::new("=PROPER(\"bo\")").set_result("Bo"))
        .unwrap();
    sheet
        .write(5, 3, "24.10.2019")
        .unwrap()
        .write(5, 4, 0.1 + 0.2)
        .unwrap();

    let interns = book.add_worksheet().set_name("Interns").unwrap();
    interns
        .write_row_matrix(0, 0, [["Empl No", "First"], ["9", "Cy"]])
        .unwrap();
    book
}

/// The [`workbook`], with the XML of one part of its package changed.
fn edited(part: &str, edit: impl Fn(String) -> String) -> Vec<u8> {
    let mut old = ZipArchive::new(Cursor::new(workbook().save_to_buffer().unwrap())).unwrap();
    let mut new = ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..old.len() {
        let mut file = old.by_index(index).unwrap();
        let mut xml = String::new();
        file.read_to_string(&mut xml).unwrap();
        let name = String::from_utf8(file.name_raw().to_vec()).unwrap();
        new.start_file(
            &name,
            SimpleFileOptions::default().compression_level(Some(1)),
        )
        .unwrap();
        new.write_all(if name == part { edit(xml) } else { xml }.as_bytes())
            .unwrap();
    }
    new.finish().unwrap().into_inner()
}

/// Makes the package's directory claim another size for the sheet.
fn claiming(mut file: Vec<u8>, size: u32) -> Vec<u8> {
    let name = file
        .windows(SHEET.len())
        .rposition(|bytes| bytes == SHEET.as_bytes())
        .unwrap();
    // A directory entry has its unpacked size 22 bytes before its name.
    file[name - 22..name - 18].copy_from_slice(&size.to_le_bytes());
    file
}

#[tokio::test]
async fn a_workbook_reads_as_its_csv_would() {
    let system = new_system().await;
    let service = system.start(EMPLOYEE).await;

    let file = workbook().save_to_buffer().unwrap();
    let [hr] = new_tenant([&service]);
    assert_warned(hr.upload_workbook(STAFF_IMPORT, file.clone()).await, &[]);
    assert_eq!(
        staff(&hr, "employeeNumber firstName startDate customFields").await,
        [
            r#"00042|Ada|2021-03-04|{"Card":"351234567890123"}"#,
            r#"7|Bo|2019-10-24|{"Card":"0.3"}"#
        ]
    );

    let from_1904 = edited("xl/workbook.xml", |xml| {
        xml.replace("<workbookPr ", "<workbookPr date1904=\"1\" ")
    });
    hr.upload_workbook(STAFF_IMPORT, from_1904).await.ok();
    assert_eq!(staff(&hr, "startDate").await[0], "2025-03-05");

    assert_refused(
        hr.upload_workbook(&format!("{STAFF_IMPORT}?sheet=Cooks"), file.clone())
            .await,
        &[(0, "`Old`, `Staff`, `Interns`")],
    );
    assert_refused(
        hr.upload(STAFF_IMPORT, file.clone()).await,
        &[(0, "is a workbook")],
    );
    assert_refused(
        hr.upload_workbook(STAFF_IMPORT, b"Email\n".to_vec()).await,
        &[(0, "is not an xlsx workbook")],
    );
    assert_refused(
        hr.upload_workbook(STAFF_IMPORT, file[..file.len() / 2].to_vec())
            .await,
        &[(0, "is not a whole")],
    );

    let mut open_document = ZipWriter::new(Cursor::new(Vec::new()));
    open_document
        .start_file("content.xml", SimpleFileOptions::default())
        .unwrap();
    assert_refused(
        hr.upload_workbook(STAFF_IMPORT, open_document.finish().unwrap().into_inner())
            .await,
        &[(0, "such as ods")],
    );

    let uncalculated = edited(SHEET, |xml| {
        xml.replace(" t=\"str\"", "").replace("<v>Bo</v>", "")
    });
    assert_refused(
        hr.upload_workbook(STAFF_IMPORT, uncalculated).await,
        &[(6, "no saved value")],
    );

    let rounded = edited(SHEET, |xml| {
        xml.replace("<v>7</v>", "<v>89490200001234500000</v>")
    });
    assert_refused(
        hr.upload_workbook(STAFF_IMPORT, rounded).await,
        &[(6, "has rounded")],
    );

    std::fs::write(system.folder.path().join("in.xlsx"), file).unwrap();
    let output = staffctl(
        &system,
        &["import", "employees", "in.xlsx", "--sheet", "interns"],
    )
    .await;
    assert_eq!(output.code, 0);

    let output = staffctl(
        &system,
        &[
            "export",
            "employees",
            "out.xlsx",
            "--filter",
            "status=Active",
        ],
    )
    .await;
    assert_eq!(output.code, 0);
    assert!(
        std::fs::read(system.folder.path().join("out.xlsx"))
            .unwrap()
            .starts_with(b"PK")
    );

    let output = staffctl(&system, &["import", "employees", "out.xlsx"]).await;
    assert!(output.out.contains("1 unchanged"));
    assert_eq!(staff(&service, "firstName").await, ["Cy"]);
}

#[tokio::test]
async fn a_small_workbook_cannot_cost_much() {
    let system = new_system().await;
    let hr = system.start(EMPLOYEE).await;

    let mut far = workbook();
    far.worksheet_from_index(1)
        .unwrap()
        .write(1_048_575, 16_383, "x")
        .unwrap();
    assert_warned(
        hr.upload_workbook(STAFF_IMPORT, far.save_to_buffer().unwrap())
            .await,
        &[(1_048_576, "nothing under any header")],
    );

    let mut repeated = workbook();
    let sheet = repeated.worksheet_from_index(1).unwrap();
    let long = "x".repeat(32_000);
    for row in 10..1700 {
        sheet.write(row, 6, &long).unwrap();
    }
    let long_cell = || {
        edited(SHEET, |xml| {
            xml.replace("<v>Bo</v>", &format!("<v>{}</v>", "x".repeat(5 << 20)))
        })
    };
    let styles = edited("xl/styles.xml", |xml| {
        xml.replace("</cellXfs>", &("<xf/>".repeat(300_000) + "</cellXfs>"))
    });

    for (file, status, cause) in [
        (repeated.save_to_buffer().unwrap(), 413, "50 MiB of text"),
        (long_cell(), 413, "4 MiB unpacked in one row"),
        (styles, 413, "a workbook's styles"),
        (claiming(long_cell(), 1 << 30), 413, "256 MiB unpacked"),
        (claiming(long_cell(), 100), 422, "is not a whole"),
    ] {
        assert!(file.len() < 200_000);
        let answer = hr.upload_workbook(STAFF_IMPORT, file).await;
        assert!(
            answer.status == status && text(&answer.body["detail"]).contains(cause),
            "{cause}: {}",
            answer.body
        );
    }
}
