//! Files as spreadsheets and other programs save them, and the rows that they must give.

mod advice;
mod cells;
mod dates;
mod headers;
mod merged;

use std::io::{Cursor, Read, Write};

use api_types::common::FieldError;
use chrono::NaiveDate;
use staffrelay_sheet::{
    Cells, Choices, Column, Error, Form, Layout, Settings, Source, Table, Workbook,
};
use zip::{ZipArchive, ZipWriter, write::SimpleFileOptions};

const FORM: Form = Form {
    layout: Layout {
        columns: &[
            Column {
                field: "number",
                aliases: &["id", "staffid", "personalnummer"],
            },
            Column {
                field: "firstName",
                aliases: &["first", "vorname"],
            },
            Column {
                field: "lastName",
                aliases: &["last", "nachname"],
            },
            Column {
                field: "fullName",
                aliases: &["name", "employee"],
            },
            Column {
                field: "email",
                aliases: &[],
            },
            Column {
                field: "team",
                aliases: &["teamname"],
            },
            Column {
                field: "manager",
                aliases: &["manageremail"],
            },
            Column {
                field: "managerFirstName",
                aliases: &[],
            },
            Column {
                field: "start",
                aliases: &["startdate", "eintritt"],
            },
            Column {
                field: "end",
                aliases: &["enddate"],
            },
        ],
        keys: &["number", "email"],
        dates: &["start", "end"],
    },
    groups: &[],
    contextual_headers: &[],
    has_custom_fields: true,
};
const TODAY: NaiveDate = NaiveDate::from_ymd_opt(2026, 6, 1).unwrap();

/// What one pass over a file gave.
#[derive(Debug, Default)]
struct Reading {
    /// Each good row's filled fields in the form's order, with `|` between them.
    rows: Vec<String>,
    errors: Vec<FieldError>,
    warnings: Vec<FieldError>,
}

impl Reading {
    fn of(table: &Table) -> Self {
        let mut pass = table.pass();
        let mut reading = Self::default();
        while let Some(checked) = pass.check_next(values) {
            if let Some(line) = checked.line
                && checked.errors.is_empty()
            {
                reading.rows.push(line.row);
            }
            reading.errors.extend(checked.errors);
            reading.warnings.extend(checked.warnings);
        }
        reading
    }

    /// Asserts that the file gave these rows and no message.
    #[track_caller]
    fn assert_clean(&self, rows: &[&str]) {
        assert!(
            self.rows == rows && self.errors.is_empty() && self.warnings.is_empty(),
            "{self:#?} is not {rows:?}"
        );
    }
}

fn values(cells: &mut Cells<'_>) -> String {
    cells.custom_fields();
    let value = |column: &Column| match column.field {
        "number" => cells
            .identifier("number")
            .map(|number| (*number).to_owned()),
        "start" | "end" => cells.end_date(column.field).map(|day| day.0.to_string()),
        field => cells.text(field).map(String::from),
    };
    FORM.layout
        .columns
        .iter()
        .filter_map(value)
        .collect::<Vec<_>>()
        .join("|")
}

fn open(source: Source) -> Result<Table, Error> {
    let settings = Settings {
        order: None,
        today: TODAY,
        date_at: &|instant| instant.date_naive(),
        required: &[],
    };
    Table::read(source, &FORM, &Choices::default(), &settings)
}

fn read(source: Source) -> Reading {
    Reading::of(&open(source).unwrap())
}

fn csv(text: &str) -> Source {
    Source::csv(text.into(), encoding_rs::UTF_8).unwrap()
}

fn unpacked(file: Vec<u8>, sheet: Option<&str>) -> Source {
    Workbook::inspect(file).unwrap().unpack(sheet).unwrap().0
}

/// A workbook of text cells. Each sheet is a name, and lines with commas between their cells.
fn workbook(sheets: &[(&str, &str)]) -> rust_xlsxwriter::Workbook {
    let mut book = rust_xlsxwriter::Workbook::new();
    for (name, lines) in sheets {
        let sheet = book.add_worksheet().set_name(*name).unwrap();
        sheet
            .write_row_matrix(0, 0, lines.lines().map(|line| line.split(',')))
            .unwrap();
    }
    book
}

/// Saves a workbook with the XML of its parts changed, as another program would have written it.
fn edited(mut book: rust_xlsxwriter::Workbook, edit: impl Fn(String) -> String) -> Vec<u8> {
    let mut old = ZipArchive::new(Cursor::new(book.save_to_buffer().unwrap())).unwrap();
    let mut new = ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..old.len() {
        let mut part = old.by_index(index).unwrap();
        let mut xml = String::new();
        part.read_to_string(&mut xml).unwrap();
        let name = String::from_utf8(part.name_raw().to_vec()).unwrap();
        new.start_file(
            name,
            SimpleFileOptions::default().compression_level(Some(1)),
        )
        .unwrap();
        new.write_all(edit(xml).as_bytes()).unwrap();
    }
    new.finish().unwrap().into_inner()
}

/// A workbook of one sheet. `ranges` has spaces between its merged ranges.
fn merged_file(lines: &str, ranges: &str) -> Vec<u8> {
    let ranges: String = ranges
        .split_whitespace()
        .map(|range| format!("<mergeCell ref=\"{range}\"/>"))
        .collect();
    let ending = format!("</sheetData><mergeCells>{ranges}</mergeCells>");
    edited(workbook(&[("Staff", lines)]), |xml| {
        xml.replace("</sheetData>", &ending)
    })
}

fn merged(lines: &str, ranges: &str) -> Source {
    unpacked(merged_file(lines, ranges), None)
}

/// Asserts that the messages are about these rows, and have these words.
#[track_caller]
fn assert_notes(notes: &[FieldError], expected: &[(usize, &str)]) {
    let fits = |(note, (row, words)): (&FieldError, &(usize, &str))| {
        note.row == Some(*row) && note.message.contains(words)
    };
    assert!(
        notes.len() == expected.len() && notes.iter().zip(expected).all(fits),
        "{notes:#?} is not {expected:?}"
    );
}
