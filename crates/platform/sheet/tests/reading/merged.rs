//! Merged cells in workbooks.

use fastrand::Rng;
use staffrelay_sheet::Workbook;

use super::{Reading, assert_notes, merged, merged_file, open, read};

#[test]
fn a_merged_cell_counts_in_each_of_its_rows_and_in_one_column() {
    let file = merged(
        "Team,ID,First,Last\nMill,1,Ada,King\n,2,Sukarno\n,3,Cy,Orr\n,4,Di,Paz",
        "A2:A4 C3:D3",
    );
    read(file).assert_clean(&[
        "1|Ada|King|Mill",
        "2|Sukarno|Mill",
        "3|Cy|Orr|Mill",
        "4|Di|Paz",
    ]);
    // Some programs write the value into every cell of the range.
    read(merged("First,Last,ID\nSukarno,Sukarno,1", "A2:B2")).assert_clean(&["1|Sukarno"]);
}

#[test]
fn a_merged_cell_makes_no_row_of_its_own() {
    read(merged(
        "ID,First\n1,Ada\n\n2,Bo\n2,Bo",
        "A2:A3 B2:B3 A4:A5 B4:B5",
    ))
    .assert_clean(&["1|Ada", "2|Bo"]);
    let reading = read(merged(
        "ID,First,Team\n1,Ada,Mill\n\n2,Bo\nTotal,2\nPrinted on 3 May",
        "C2:C1048576",
    ));
    assert_eq!(reading.rows, ["1|Ada|Mill", "2|Bo|Mill"]);
    assert_notes(&reading.warnings, &[(5, "is a total"), (6, "is a remark")]);
}

#[test]
fn a_title_a_heading_or_a_total_across_the_table_is_no_record() {
    let lines =
        "Manager\nEmail,First,Last,Team\nMill\na@example.com,Ada,King,Mill\nIn the mill,,,1";
    let reading = read(merged(lines, "A1:D1 A3:D3 A5:C5"));
    assert_eq!(reading.rows, ["Ada|King|a@example.com|Mill"]);
    assert_notes(
        &reading.warnings,
        &[(3, "is a heading"), (5, "is a heading")],
    );
    // Here every column is two cells wide.
    read(merged("ID,,First\n1", "A1:B1 C1:D1 A2:B2 C2:D2")).assert_clean(&["1"]);
}

#[test]
fn text_that_a_merged_cell_hides_is_reported() {
    let reading = read(merged("ID,Team\n1,Mill\n2,Yard\n3,Mill", "B2:B4"));
    assert_eq!(reading.rows, ["1|Mill", "2|Mill", "3|Mill"]);
    assert_notes(&reading.warnings, &[(3, "hidden under a merged cell")]);
}

#[test]
fn huge_overlapping_and_very_many_ranges_add_no_more_than_their_rows_show() {
    let lines = "ID,First,Team\n1,Ada,Mill\n2,Bo";
    let many: String = (1..20_000)
        .map(|row| format!("C2:C{} E{row}:XFD1048576 ", row + 2))
        .collect();
    for (ranges, rows) in [
        ("A1:XFD1048576", ["1|Ada|Mill", "2|Bo"]),
        (&many, ["1|Ada|Mill", "2|Bo|Mill"]),
    ] {
        let source = merged(lines, ranges);
        assert!(source.size() < 200, "{}", source.size());
        read(source).assert_clean(&rows);
    }
    let needed = |ranges| {
        Workbook::inspect(merged_file(lines, ranges))
            .unwrap()
            .bytes_to_unpack()
    };
    assert!(needed(&many) > needed("") + 39_000 * 16);
}

#[test]
fn random_ranges_over_random_headers_make_no_row_where_the_sheet_has_none() {
    const CELLS: [&str; 14] = [
        "",
        "",
        "",
        "ID",
        "ID",
        "Email",
        "Name",
        "First",
        "Manager",
        "Start",
        "Total",
        "7",
        "é\"",
        "2020-01-02T03:04+05",
    ];
    let mut rows_read = 0;
    for seed in 0..100 {
        let rng = &mut Rng::with_seed(seed);
        let mut line = |_| Vec::from_iter((0..5).map(|_| *rng.choice(&CELLS).unwrap())).join(",");
        let lines = Vec::from_iter((0..6).map(&mut line)).join("\n");
        let mut corner = || format!("{}{}", rng.char('A'..='F'), rng.u32(1..10));
        let ranges: String = (0..5)
            .map(|_| format!("{}:{} ", corner(), corner()))
            .collect();
        let Ok(table) = open(merged(&lines, &ranges)) else {
            continue;
        };
        assert!(table.header_row() + table.rows() <= 6, "seed {seed}");
        rows_read += Reading::of(&table).rows.len();
    }
    assert!(rows_read > 20, "{rows_read}");
}

#[test]
fn a_record_whose_name_begins_with_total_gets_the_merged_cell_above_it() {
    let file = merged(
        "Team,Name,ID\nSurvey,Level,1001\n,Total station,1002",
        "A2:A3",
    );
    read(file).assert_clean(&["1001|Level|Survey", "1002|Total station|Survey"]);
}
