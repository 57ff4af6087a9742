//! Error values, number formats and cells that no header accounts for.

use rust_xlsxwriter::{Format, Formula};
use staffrelay_sheet::damage;

use super::{assert_notes, csv, edited, merged, read, unpacked, workbook};

#[test]
fn a_formula_that_was_never_calculated_is_an_error_and_a_saved_result_is_read() {
    let book = || {
        let mut book = workbook(&[("Staff", "ID,Team,Start\n1\n2\n3\n4")]);
        let sheet = book.worksheet_from_index(0).unwrap();
        let date = Format::new().set_num_format("yyyy-mm-dd");
        sheet
            .write_formula(1, 1, "=X1")
            .unwrap()
            .write_formula_with_format(2, 2, "=X2", &date)
            .unwrap();
        sheet
            .write_formula(3, 1, Formula::new("=X3").set_result("7"))
            .unwrap()
            .write(4, 1, 0)
            .unwrap();
        book
    };
    let reading = read(unpacked(edited(book(), |xml| xml), None));
    assert_eq!(reading.rows, ["3|7", "4|0"]);
    assert_notes(
        &reading.errors,
        &[(2, "no saved value"), (3, "no saved value")],
    );
    assert!(
        reading
            .errors
            .iter()
            .all(|error| error.has_code("uncalculated") && error.message.contains("F9"))
    );
    let calculated = edited(book(), |xml| xml.replace(" fullCalcOnLoad=\"1\"", ""));
    read(unpacked(calculated, None)).assert_clean(&["1|0", "2", "3|7", "4|0"]);
}

#[test]
fn any_error_cell_is_refused_and_other_words_after_a_hash_are_not() {
    for cell in [
        "#FIELD!",
        "#BLOCKED!",
        "#¡VALOR!",
        "#NOM?",
        "#ЗНАЧ!",
        "#N/D",
        "#GETTING_DATA",
        "Err:502",
        "#REF!",
    ] {
        let reading = read(csv(&format!("ID,Team,custom.Desk\n1,{cell},\n2,,{cell}\n")));
        assert_notes(&reading.errors, &[(2, cell), (3, cell)]);
    }
    for cell in ["#1234", "#general", "#HR", "#1!", "#why?", "#1 TEAM!"] {
        read(csv(&format!("ID,Team,custom.Desk\n1,{cell},{cell}\n")))
            .assert_clean(&[&format!("1|{cell}")]);
    }
    for text in ["#novel", "oops", ""] {
        let mut book = workbook(&[("Staff", "ID,Team\n1")]);
        book.worksheet_from_index(0)
            .unwrap()
            .write(1, 1, 77)
            .unwrap();
        let file = edited(book, |xml| {
            xml.replace("><v>77</v>", &format!(" t=\"e\"><v>{text}</v>"))
        });
        assert_notes(
            &read(unpacked(file, None)).errors,
            &[(2, "spreadsheet's error")],
        );
    }
}

#[test]
fn a_general_format_keeps_every_digit_however_it_is_spelled() {
    for (code, number, shown) in [
        ("[$-409]General", 987_654_321_098.0, "987654321098"),
        (
            "[Blue]GENERAL;[Red]-General",
            987_654_321_098.0,
            "987654321098",
        ),
        ("General_)", 987_654_321_098.0, "987654321098"),
        ("\"E\"General", 987_654_321_098.0, "E987654321098"),
        ("[$-409]@", 987_654_321_098.0, "987654321098"),
        ("0.00e+00", 987_654_321_098.0, "987654321098"),
        ("Standard", 417.0, "417"),
        ("G/標準", 417.0, "417"),
        (";;;", 417.0, "417"),
        ("[$-409]00000", 417.0, "00417"),
    ] {
        let mut book = workbook(&[("Staff", "ID")]);
        let format = Format::new().set_num_format(code);
        book.worksheet_from_index(0)
            .unwrap()
            .write_with_format(1, 0, number, &format)
            .unwrap();
        assert_eq!(
            read(unpacked(book.save_to_buffer().unwrap(), None)).rows,
            [shown],
            "{code}"
        );
    }
}

#[test]
fn a_cell_under_no_header_is_reported_by_its_columns_letter() {
    let reading = read(csv("ID,,First\n1,x,Ada\n2,,Bo\n3,y,Cy\n"));
    assert_notes(&reading.warnings, &[(2, "column B"), (4, "column B")]);
    assert_eq!(reading.warnings[0].message, reading.warnings[1].message);
    let far = format!("ID,First\n1,Ada{}x", ",".repeat(26));
    assert_notes(&read(merged(&far, "")).warnings, &[(2, "column AB")]);
    let wide = format!("ID,First\n1,Ada{}", ",x".repeat(500));
    assert!(
        read(merged(&wide, ""))
            .warnings
            .last()
            .unwrap()
            .message
            .contains("and in later columns")
    );
}

#[test]
fn a_number_with_a_fraction_of_zero_is_a_worn_form() {
    assert_eq!(damage::without_zeros("102.0"), Some("102"));
    for (given, stored, is_worn) in [
        ("102.0", "102", true),
        ("102.0", "00102", true),
        ("102", "00102", true),
        ("102.0", "102.0", false),
        ("0102.0", "102", false),
        ("102.5", "102", false),
        ("102.000", "102", false),
    ] {
        assert_eq!(
            damage::is_mangled_number(given, stored),
            is_worn,
            "{given} for {stored}"
        );
    }
}

#[test]
fn invisible_characters_and_other_widths_change_nothing_in_a_header_or_a_cell() {
    let file = "ＩＤ,First\u{200b},Start\u{a0}Date,Team\n\
                １０１,Ada\u{a0},\u{200e}２０２０／３／１８,\u{200b}\n\
                \u{feff},\u{200b},,\n";
    for source in [csv(file), merged(file, "")] {
        read(source).assert_clean(&["101|Ada|2020-03-18"]);
    }
}

#[test]
fn a_total_whose_sum_was_never_calculated_is_passed_over() {
    let mut book = workbook(&[("Staff", "ID,First,Team,Pay\n1,Ada,Mill,10\nTotal")]);
    let sheet = book.worksheet_from_index(0).unwrap();
    sheet.write_formula(2, 3, "=SUM(D2:D2)").unwrap();
    sheet
        .merge_range(3, 0, 3, 2, "In the mill", &Format::new())
        .unwrap()
        .write_formula(3, 3, "=D3")
        .unwrap();
    let reading = read(unpacked(book.save_to_buffer().unwrap(), None));
    assert_eq!(reading.rows, ["1|Ada|Mill"]);
    assert_notes(
        &reading.warnings,
        &[(3, "is a total"), (4, "merged across")],
    );
}
