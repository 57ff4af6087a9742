//! From text to a header and numbered rows.

use std::collections::HashSet;

use chrono::{DateTime, NaiveDate, Utc};
use csv::StringRecord;
use unit_of_work::{CustomFields, FieldError};

use crate::{
    cells::{Cells, filled},
    cleaning::Cleaning,
    damage::Shape,
    dates::{DateColumn, DateOrder, Dates},
    ending::{Cut, OpenLine},
    error::Error,
    finding::{Found, find_header},
    form::{Choices, Form, Target},
    header::Header,
    records::Records,
    source::Source,
    text::without_guard,
};

const MAX_ROWS: usize = 100_000;
/// In bytes, with room for a weekday, a time and a zone.
const LONGEST_DATE: usize = 100;
/// What a custom field weighs beside its name and its text.
const CUSTOM_FIELD_WEIGHT: usize = 50;

/// What a table is read with, beside its form and the caller's choices.
pub struct Settings<'a> {
    pub order: Option<DateOrder>,
    /// It places years of two digits.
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
    pub(crate) cut: Option<Cut>,
    cleaning: Cleaning,
    header_number: usize,
    rows: usize,
    /// What each row may take from the header and from the defaults.
    added_weight: usize,
}

/// What the first reading of the rows finds.
struct Contents {
    rows: usize,
    dates: Vec<DateColumn>,
    cut: Option<Cut>,
}

impl Table {
    pub fn read(
        source: Source,
        form: &Form,
        choices: &Choices,
        settings: &Settings<'_>,
    ) -> Result<Self, Error> {
        let Found {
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
            cut: None,
            rows: 0,
            source,
            delimiter,
            header,
            shape,
            doubtful_row,
        };
        let Contents {
            rows,
            dates: columns,
            cut,
        } = table.contents()?;
        let mut dates = Dates::new(settings.order, &columns, settings.today);
        for DateColumn { field, cells } in &columns {
            let default = choices
                .defaults
                .iter()
                .filter(|(target, _)| *target == Target::Field(field));
            for cell in cells.iter().chain(default.map(|(_, value)| value)) {
                dates.place_in_zone(field, cell, settings.date_at);
            }
        }
        Ok(Self {
            rows,
            dates,
            cut,
            ..table
        })
    }

    fn contents(&self) -> Result<Contents, Error> {
        let fields = self.header.form().layout.dates.iter();
        let dates = fields
            .map(|field| DateColumn {
                field,
                cells: HashSet::new(),
            })
            .collect();
        let mut contents = Contents {
            rows: 0,
            dates,
            cut: None,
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
                let line = OpenLine {
                    row,
                    record: record.clone(),
                    follows_whole_rows: are_rows_whole && contents.rows > 0,
                };
                contents.cut = line.cut(&self.header, &contents.dates);
            }
            // A cell alone in its row may be a heading or a remark.
            are_rows_whole &= record.len() >= width || record.len() == 1;
            contents.rows += 1;
            if contents.rows > MAX_ROWS {
                return Err(Error::TooLarge("100,000 rows"));
            }
            for column in &mut contents.dates {
                let cells = filled(record, self.header.columns(column.field))
                    .filter(|cell| cell.len() <= LONGEST_DATE);
                column
                    .cells
                    .extend(cells.map(|cell| without_guard(cell).unwrap_or(cell).to_owned()));
            }
        }
        Ok(contents)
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
        let numbered = choices
            .defaults
            .iter()
            .enumerate()
            .map(|(place, (target, _))| (target.clone(), place.to_string()));
        let map: Vec<(Target, String)> = numbered.collect();
        let header = Header::read(
            self.header.form(),
            &map,
            &map.iter().map(|(_, header)| header).collect(),
        );
        let record = &choices.defaults.iter().map(|(_, value)| value).collect();
        let dates = self.dates.as_given();
        let mut cells = Cells::new(&header, record, &dates, false);
        let value = read(&mut cells);
        cells
            .errors
            .into_iter()
            .chain(cells.warnings)
            .next()
            .map_or(Ok(value), |FieldError { field, message, .. }| {
                Err(Error::Option {
                    option: "default",
                    message: format!("{}: {message}", header.form().name_of(&field)),
                })
            })
    }
}

fn added_weight(header: &Header, choices: &Choices) -> usize {
    let longest_name = header
        .custom
        .keys()
        .map(String::len)
        .max()
        .unwrap_or_default();
    let names = header.custom.len().min(CustomFields::MOST) * (longest_name + CUSTOM_FIELD_WEIGHT);
    let defaults = choices.defaults.iter().map(|(target, value)| match target {
        Target::Field(_) => value.len(),
        Target::Custom(name) => name.len() + value.len() + CUSTOM_FIELD_WEIGHT,
    });
    names + defaults.sum::<usize>()
}
