//! Dates in any order and time zone, and files that are cut short.

use chrono::NaiveDate;
use rust_xlsxwriter::Format;

use super::{assert_notes, csv, read, unpacked, workbook};

#[test]
fn a_year_that_is_centuries_away_is_refused_in_any_spelling() {
    for cell in [
        "18/03/2565",
        "01/02/2565",
        "2565-03-18",
        "18 March 2565",
        "25650318",
        "2202-03-18",
    ] {
        assert_notes(
            &read(csv(&format!("ID,Start\n1,{cell}\n"))).errors,
            &[(2, "over a century")],
        );
    }
    read(csv(
        "ID,Start,End\n1,1950-01-31,2099-12-31\n2,,9999-12-31\n3,,31.12.2999\n",
    ))
    .assert_clean(&["1|1950-01-31|2099-12-31", "2", "3"]);
}

#[test]
fn an_instant_gives_its_day_in_the_zone_unless_it_is_a_midnight() {
    for (cell, day) in [
        ("2024-03-18T23:30:00-05:00", "2024-03-19"),
        ("2024-03-18 00:30:00.5+0200", "2024-03-17"),
        ("18.03.2024 01:00 GMT+2", "2024-03-17"),
        ("3/18/2024 11:30 PM -05", "2024-03-19"),
        ("2024-03-18T00:00:00+01:00", "2024-03-18"),
        ("2024-03-18T19:00:00-05:00", "2024-03-18"),
        ("2024-03-18T23:30:00", "2024-03-18"),
    ] {
        read(csv(&format!("ID,Start\n1,{cell}\n"))).assert_clean(&[&format!("1|{day}")]);
    }
}

#[test]
fn dates_that_a_spreadsheet_converted_only_where_it_could_swap_them_give_one_warning() {
    let warnings = |days: [u32; 3], text: &str| {
        let mut book = workbook(&[("Staff", &format!("ID,Start\n1,{text}\n2\n3\n4"))]);
        for (row, day) in (2..).zip(days) {
            let day = NaiveDate::from_ymd_opt(2021, 5, day).unwrap();
            let format = Format::new().set_num_format("d/m/yy");
            book.worksheet_from_index(0)
                .unwrap()
                .write_datetime_with_format(row, 1, day, &format)
                .unwrap();
        }
        let reading = read(unpacked(book.save_to_buffer().unwrap(), None));
        assert_eq!(reading.rows[1], format!("2|2021-05-{:02}", days[0]));
        reading.warnings
    };
    let swapped = warnings([2, 9, 12], "25/06/2021");
    assert_notes(&swapped, &[(3, "swapped day and month")]);
    assert_eq!(swapped[0].code.as_deref(), Some("swapped_dates"));
    assert_notes(&warnings([2, 9, 13], "25/06/2021"), &[]);
    assert_notes(&warnings([2, 9, 12], ""), &[]);
}

#[test]
fn what_a_date_order_mends_names_the_orders() {
    for (cell, remedies) in [
        ("01/02/2024", &["dateOrder=dmy", "dateOrder=mdy"][..]),
        ("22-03-18", &["dateOrder=ymd", "dateOrder=dmy"]),
        ("98/01/05", &["dateOrder=ymd"]),
        ("23/05/02", &["dateOrder=ymd"]),
    ] {
        let reading = read(csv(&format!("ID,Start\n1,{cell}\n")));
        let note = reading
            .errors
            .iter()
            .chain(&reading.warnings)
            .next()
            .unwrap();
        assert!(
            note.has_code("date_order") && note.remedies == remedies,
            "{note:?}"
        );
    }
    assert_eq!(read(csv("ID,Start\n1,31/02/2024\n")).errors[0].code, None);
}

#[test]
fn columns_that_each_show_another_order_keep_their_own() {
    let file = "ID,Start,End\n1,25/01/2020,01/25/2021\n2,03/04/2020,03/04/2021\n";
    read(csv(file)).assert_clean(&["1|2020-01-25|2021-01-25", "2|2020-04-03|2021-03-04"]);
    assert_notes(
        &read(csv(&format!("{file}3,01/25/2020,\n"))).errors,
        &[(3, "dateOrder"), (3, "dateOrder")],
    );
}

#[test]
fn a_last_line_that_looks_cut_is_reported() {
    for (rows, is_error) in [
        ("1,Ada,\n2,B", false),
        ("1,Ada,\n2,Bo,31.03.20", false),
        ("1,Ada,\n2,Bo,2099-03-3", false),
        ("1,Ada,15.01.2024\n2,Bo,31.03.20", true),
        ("1,Ada,15.01.2024\n2,Bo,31.12.99", true),
        ("1,Ada,15.01.2024\n2,Bo,0", true),
        ("1,Ada,2024-01-15\n2,Bo,2099-03-3", true),
    ] {
        let reading = read(csv(&format!("ID,First,End\n{rows}")));
        let notes = if is_error {
            reading.errors
        } else {
            reading.warnings
        };
        assert!(
            notes
                .iter()
                .any(|note| note.row == Some(3) && note.has_code("cut_short")),
            "{rows}: {notes:?}"
        );
    }
    for rows in [
        "1,Ada,\n2,Bo\n",
        "1,Ada\n2,Bo",
        "1,Ada,15.01.2024\n2,Bo,31.03.20\r\n",
        "1,Ada,15.01.24\n2,Bo,31.03.20",
        "1,Ada,15.01.2024\n2,Bo,31.03.24",
        "1,Ada,2024-1-15\n2,Bo,2099-10-3",
    ] {
        let reading = read(csv(&format!("ID,First,End\n{rows}")));
        assert_eq!(reading.rows.len(), 2, "{rows}");
        assert!(
            reading
                .warnings
                .iter()
                .all(|note| !note.has_code("cut_short")),
            "{rows}"
        );
    }
}
