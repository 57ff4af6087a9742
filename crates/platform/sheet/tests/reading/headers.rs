//! Headers of two rows, and rows that only look like a part of one.

use super::{Reading, assert_notes, csv, merged, open, read};

#[test]
fn two_rows_are_one_header_whether_or_not_their_cells_are_merged() {
    for (lines, ranges, row) in [
        (
            "ID,Name,,Contract,\n,First,Last,Start,End\n1,Ada,King,2020-01-31,2021-01-31",
            "A1:A2 B1:C1 D1:E1",
            "1|Ada|King|2020-01-31|2021-01-31",
        ),
        (
            "Staff,,Start\nID,First,Date\n1,Ada,2020-01-31",
            "A1:B1",
            "1|Ada|2020-01-31",
        ),
        (
            "ID,First,Pay,\n,,Base,Bonus\n1,Ada,10,2",
            "A1:A2 B1:B2 C1:D1",
            "1|Ada",
        ),
        ("ID,Name,\n,First,Middle\n1,Ada,May", "A1:A2 B1:C1", "1|Ada"),
        (
            "Person,,Manager,\nFirst Name,Email,First Name,Email\nAda,a@x.example,Bo,b@x.example",
            "A1:B1 C1:D1",
            "Ada|a@x.example|b@x.example|Bo",
        ),
        (
            ",,Manager\nID,First,Email\n1,Ada,b@x.example",
            "",
            "1|Ada|b@x.example",
        ),
        (
            "ID,First,Emergency contact,\n,,Last,Email\n1,Ada,Lee,b@x.example",
            "C1:D1",
            "1|Ada",
        ),
        (
            "ID,First,Manager,\n,,Name,Phone\n1,Ada,Bo Lee,555",
            "C1:D1",
            "1|Ada|Bo Lee",
        ),
        (
            "ID,First,Start\nPersonalnummer,Vorname,Eintritt\n1,Ada,2020-01-31",
            "",
            "1|Ada|2020-01-31",
        ),
        (
            "ID,First,Last\nMatricule,Prénom,Nom\n1,Ada,King",
            "",
            "1|Ada|King",
        ),
        (
            "ID,First,Team\nemp_no,first_name,org_unit\n1,Ada,Mill",
            "",
            "1|Ada|Mill",
        ),
    ] {
        for source in [csv(lines), merged(lines, ""), merged(lines, ranges)] {
            let table = open(source).unwrap();
            Reading::of(&table).assert_clean(&[row]);
            assert_eq!(table.header_row(), 2, "{lines}");
        }
    }
}

#[test]
fn a_merged_group_ends_where_its_range_does() {
    let file = merged(
        ",Manager\nID,First Name,Phone,Email\n1,Bo,555,a@x.example",
        "B1:C1",
    );
    read(file).assert_clean(&["1|a@x.example|Bo"]);
}

#[test]
fn both_rows_of_a_header_may_be_repeated_on_each_page() {
    let header = "ID,Name,\n,First,Last\n";
    read(csv(&format!("{header}1,Ada,King\n{header}2,Bo,Lee\n")))
        .assert_clean(&["1|Ada|King", "2|Bo|Lee"]);
}

#[test]
fn neither_a_title_nor_a_record_is_taken_into_the_header() {
    for (lines, row) in [
        (
            "Manager,,\nFirst Name,Email,ID\nAda,a@x.example,1",
            "1|Ada|a@x.example",
        ),
        ("Team,Mill\nName,ID\nAda King,1", "1|Ada King"),
        (
            "Site:,North,Manager:,Bo Lee\nID,Last,First Name,Team\n1,King,Ada,Mill",
            "1|Ada|King|Mill",
        ),
        (
            "ID,First,Team,Role,Kind\n,Ada,Manager,Manager,Employee",
            "Ada|Manager",
        ),
        ("ID,First,Last\nCEO,Ada,Last", "CEO|Ada|Last"),
    ] {
        read(csv(lines)).assert_clean(&[row]);
    }
}

#[test]
fn a_row_that_only_looks_like_more_headers_is_passed_over_with_a_warning() {
    let reading = read(csv("ID,First,Start\nPERNR,VORNA,BEGDA\n1,Ada,2020-01-31\n"));
    assert_eq!(reading.rows, ["1|Ada|2020-01-31"]);
    assert_notes(&reading.warnings, &[(2, "second row of headers")]);
}
