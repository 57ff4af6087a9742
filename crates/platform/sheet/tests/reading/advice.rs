//! What a file with no usable header is told.

use staffrelay_sheet::{Choices, Error, Settings, Table};

use super::{FORM, TODAY, csv, open, read, unpacked, workbook};

const STAFF: (&str, &str) = ("People", "ID,First\n1,Ada");

fn file(sheets: &[(&str, &str)]) -> Vec<u8> {
    workbook(sheets).save_to_buffer().unwrap()
}

#[test]
fn a_first_sheet_with_no_table_is_refused_with_the_sheet_that_has_one() {
    for notes in [
        "",
        "Read this first",
        "Column,Holds\nID,digits\nFirst,text",
        "ID,First,Last",
        "Email,hr@x.example",
    ] {
        let file = file(&[("About", notes), ("Teams", "Team\nMill"), STAFF]);
        let message = open(unpacked(file.clone(), None))
            .err()
            .unwrap()
            .to_string();
        assert!(
            message.contains("`sheet=People`")
                && !message.contains("map=")
                && !message.contains("commas"),
            "{message}"
        );
        read(unpacked(file, Some("people"))).assert_clean(&["1|Ada"]);
    }
}

#[test]
fn a_sheet_that_has_a_table_or_was_asked_for_is_read() {
    let table = open(unpacked(
        file(&[STAFF, ("Leavers", "ID,First,Last\n2,Bo,Lee")]),
        None,
    ))
    .unwrap();
    assert_eq!(table.other_sheets(), ["Leavers"]);
    read(unpacked(
        file(&[("Numbers", "ID\n7"), STAFF]),
        Some("Numbers"),
    ))
    .assert_clean(&["7"]);
}

#[test]
fn a_file_with_no_known_header_is_told_its_likeliest_key() {
    let lines = "Wer,Raum,Seit,Kennung\nAda King,12,2020-01-31,K7\nBo Lee,12,2021-01-31,K8";
    for (source, is_csv) in [
        (csv(lines), true),
        (unpacked(file(&[("Staff", lines)]), None), false),
    ] {
        let message = open(source).err().unwrap().to_string();
        assert!(
            message.contains("`map=number:Kennung`") && message.contains("commas") == is_csv,
            "{message}"
        );
    }
    let message = open(csv("Wer,Post\nAda King,a@x.example"))
        .err()
        .unwrap()
        .to_string();
    assert!(message.contains("`map=email:Post`"), "{message}");
}

#[test]
fn a_file_with_no_key_is_also_told_the_other_columns_that_it_lacks() {
    let required: &[&[&str]] = &[&["fullName", "firstName"], &["team"]];
    let settings = Settings {
        order: None,
        today: TODAY,
        date_at: &|instant| instant.date_naive(),
        required,
    };
    let refusal = Table::read(
        csv("Kennung,First\nK7,Ada"),
        &FORM,
        &Choices::default(),
        &settings,
    );
    let message = refusal.err().unwrap().to_string();
    assert!(
        message.contains("`map=team:HEADER`") && !message.contains("fullName"),
        "{message}"
    );
}

#[test]
fn a_sheet_that_names_more_fields_is_offered_first_although_its_key_is_not_known() {
    for notes in [
        "",
        "Read this first",
        "Step,Do\nS1,Fill it in",
        "Column,Holds\nID,digits\nFirst,text",
    ] {
        let file = file(&[
            ("About", notes),
            ("People", "Kennung,First,Last\nK7,Ada,King"),
        ]);
        for (sheet, remedy) in [
            (None, "sheet=People"),
            (Some("People"), "map=number:Kennung"),
        ] {
            let Err(Error::Unreadable { remedies, .. }) = open(unpacked(file.clone(), sheet))
            else {
                panic!("{notes}")
            };
            assert_eq!(
                remedies.first().map(String::as_str),
                Some(remedy),
                "{notes}"
            );
        }
    }
}
