//! From text to a header and numbered rows.
//!
//! Reading a table finds its header, and then scans all its rows once. The scan refuses a file that
//! cannot be split or is too long, so later passes cannot fail. It also gathers the dates, whose
//! order of day and month can only be told from all of them together.

use std::collections::HashSet;

use api_types::{common::FieldError, custom_fields::MAX_CUSTOM_FIELDS, imports::DateOrder};
use chrono::{DateTime, NaiveDate, Utc};
use csv::StringRecord;

use crate::{
    cells::{Cells, filled},
    cleaning::Cleaning,
    dates::{DateColumn, Dates},
    detection::{FoundHeader, find_header},
    error::Error,
    form::{Choices, Form, Target},
    header::Header,
    records::Records,
    shape::Shape,
    source::Source,
    text::without_guard,
    truncation::{TruncationReport, UnterminatedRow},
};

const MAX_ROWS: usize = 100_000;

/// It leaves room for a weekday, a time and a zone.
const MAX_DATE_BYTES: usize = 100;

/// What a custom field weighs beside its name and its text.
const CUSTOM_FIELD_WEIGHT: usize = 50;

/// What a table is read with, beside its form and the caller's choices.
pub struct Settings<'a> {
    pub order: Option<DateOrder>,

    /// It decides the century of a year with two digits.
    pub today: NaiveDate,

    /// The day of an instant in the service's time zone.
    pub date_at: &'a dyn Fn(DateTime<Utc>) -> NaiveDate,

    /// What a new record needs beside its key. Each entry lists fields of which one will do, and a
    /// file with no header is advised to map the first.
    pub required: &'a [&'a [&'a str]],
}

/// It keeps no rows, and reads the text again instead: as values, they would take many times the
/// file's size.
pub struct Table {
    pub(crate) source: Source,
    pub(crate) delimiter: u8,
    pub(crate) header: Header,
    pub(crate) dates: Dates,

    /// `None` for a workbook, whose cells cannot have shifted.
    pub(crate) shape: Option<Shape>,

    /// The row under the header, if it seems to have more headers.
    pub(crate) doubtful_row: Option<usize>,

    pub(crate) truncation: Option<TruncationReport>,
    cleaning: Cleaning,
    header_number: usize,
    rows: usize,

    /// What each row may take from the header and from the defaults.
    added_weight: usize,
}

/// What the first reading of the rows finds.
struct Scan {
    rows: usize,
    dates: Vec<DateColumn>,
    truncation: Option<TruncationReport>,
}

impl Table {
    pub fn read(
        source: Source,
        form: &Form,
        choices: &Choices,
        settings: &Settings<'_>,
    ) -> Result<Self, Error> {
        let FoundHeader {
            header,
            last_row,
            delimiter,
            shape,
            doubtful_row,
        } = find_header(&source, form, choices, settings.required)?;
        let table = Self {
            added_weight: added_weight(&header, choices),
            cleaning: Cleaning::new(&header, choices),
            header_number: last_row,
            dates: Dates::default(),
            truncation: None,
            rows: 0,
            source,
            delimiter,
            header,
            shape,
            doubtful_row,
        };

        let scan = table.scan()?;
        let mut dates = Dates::new(settings.order, &scan.dates, settings.today);
        for DateColumn { field, cells } in &scan.dates {
            let default = choices
                .defaults
                .iter()
                .filter(|(target, _)| *target == Target::Field(field))
                .map(|(_, value)| value);
            for cell in cells.iter().chain(default) {
                dates.note_day_in_zone(field, cell, settings.date_at);
            }
        }

        Ok(Self {
            rows: scan.rows,
            dates,
            truncation: scan.truncation,
            ..table
        })
    }

    fn scan(&self) -> Result<Scan, Error> {
        let fields = self.header.form().layout.dates.iter();
        let dates = fields
            .map(|field| DateColumn {
                field,
                cells: HashSet::new(),
            })
            .collect();
        let mut scan = Scan {
            rows: 0,
            dates,
            truncation: None,
        };
        let mut records = self.records();
        let width = self.header.named_width();
        let mut are_rows_whole = true;

        while let Some((row, _)) = records.next()? {
            let record = records.current();
            if !self.is_data(row, record) {
                continue;
            }

            if records.is_unterminated() && !self.source.is_workbook {
                let line = UnterminatedRow {
                    row,
                    record: record.clone(),
                    follows_whole_rows: are_rows_whole && scan.rows > 0,
                };
                scan.truncation = line.check(&self.header, &scan.dates);
            }
            // A cell alone in its row may be a heading or a remark.
            are_rows_whole &= record.len() >= width || record.len() == 1;

            scan.rows += 1;
            if scan.rows > MAX_ROWS {
                return Err(Error::TooLarge("100,000 rows"));
            }

            for column in &mut scan.dates {
                for cell in filled(record, self.header.columns(column.field)) {
                    if cell.len() <= MAX_DATE_BYTES {
                        let text = without_guard(cell).unwrap_or(cell);
                        column.cells.insert(text.to_owned());
                    }
                }
            }
        }
        Ok(scan)
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The number of the header's last row.
    pub fn header_row(&self) -> usize {
        self.header_number
    }

    /// A workbook's other sheets.
    pub fn other_sheets(&self) -> Vec<String> {
        self.source
            .sheets
            .iter()
            .flat_map(|sheets| sheets.others())
            .map(String::from)
            .collect()
    }

    /// How many rows stand under the header.
    pub fn rows(&self) -> usize {
        self.rows
    }

    pub(crate) fn records(&self) -> Records<'_> {
        Records::new(&self.source, self.delimiter).with_cleaning(&self.cleaning)
    }

    pub(crate) fn is_data(&self, number: usize, record: &StringRecord) -> bool {
        number > self.header_number && !self.header.is_repeated_by(record)
    }

    pub(crate) fn weight_of(&self, record: &StringRecord) -> usize {
        record.as_slice().len() + self.added_weight
    }

    /// Reads the values of `default` as one row. Their dates follow no file's order.
    pub fn defaults<T>(
        &self,
        choices: &Choices,
        read: impl Fn(&mut Cells<'_>) -> T,
    ) -> Result<T, Error> {
        // The row's headers are its columns' numbers, and each field is mapped to its own.
        let mut map = Vec::new();
        let mut headers = StringRecord::new();
        let mut values = StringRecord::new();
        for (index, (target, value)) in choices.defaults.iter().enumerate() {
            let name = index.to_string();
            headers.push_field(&name);
            values.push_field(value);
            map.push((target.clone(), name));
        }
        let header = Header::read(self.header.form(), &map, &headers);
        let dates = self.dates.as_given();

        let mut cells = Cells::new(&header, &values, &dates);
        let value = read(&mut cells);
        match cells.errors.first().or(cells.warnings.first()) {
            None => Ok(value),
            Some(FieldError { field, message, .. }) => Err(Error::Option {
                option: "default",
                message: format!("{}: {message}", header.form().name_of(field)),
            }),
        }
    }
}

fn added_weight(header: &Header, choices: &Choices) -> usize {
    let longest_name = header
        .custom
        .keys()
        .map(String::len)
        .max()
        .unwrap_or_default();
    let names = header.custom.len().min(MAX_CUSTOM_FIELDS) * (longest_name + CUSTOM_FIELD_WEIGHT);
    let defaults = choices.defaults.iter().map(|(target, value)| match target {
        Target::Field(_) => value.len(),
        Target::Custom(name) => name.len() + value.len() + CUSTOM_FIELD_WEIGHT,
    });
    names + defaults.sum::<usize>()
}
