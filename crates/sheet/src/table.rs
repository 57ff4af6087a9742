//! From text to a header and numbered rows.

use std::{cmp::Reverse, collections::HashSet};

use chrono::NaiveDate;
use csv::StringRecord;
use unit_of_work::FieldError;

use crate::{
    cells::{Cells, filled},
    damage::{self, Shape},
    dates::{DateOrder, Dates},
    error::Error,
    form::{Choices, Form, Target},
    header::Header,
    records::Records,
    source::Source,
};

const MAX_ROWS: usize = 100_000;
const DELIMITERS: [u8; 3] = [b',', b';', b'\t'];
/// How many rows of title may stand above the header.
const HEADER_SEARCH_ROWS: usize = 30;
/// In bytes, with room for a weekday, a time and a zone.
const LONGEST_DATE: usize = 100;

/// It keeps no rows, and reads the text again instead: a wide row's empty cells would cost eight times their commas.
pub struct Table {
    source: Source,
    delimiter: u8,
    header: Header,
    header_number: usize,
    dates: Dates,
}

/// A table whose rows have been read as values.
pub struct Parsed<T> {
    pub header: Header,
    /// The good rows, with their numbers.
    pub rows: Vec<(usize, T)>,
    /// What could be read of the others.
    pub refused: Vec<T>,
    /// What is wrong with those.
    pub errors: Vec<FieldError>,
}

impl Table {
    /// `today` places years of two digits.
    pub fn read(
        source: Source,
        form: &Form,
        choices: &Choices,
        order: Option<DateOrder>,
        today: NaiveDate,
    ) -> Result<Self, Error> {
        let (header, header_number, delimiter) = find_header(&source, form, choices)?;
        let mut table =
            Self { source, delimiter, header, header_number, dates: Dates::new(order, [].into_iter(), today) };
        let mut date_cells = HashSet::new();
        table.each_row(|_, record| {
            let cells = form.layout.dates.iter().flat_map(|field| filled(record, table.header.columns(field)));
            date_cells.extend(cells.filter(|cell| cell.len() <= LONGEST_DATE).map(String::from));
        })?;
        table.dates = Dates::new(order, date_cells.iter().map(String::as_str), today);
        Ok(table)
    }

    fn each_row(&self, mut visit: impl FnMut(usize, &StringRecord)) -> Result<(), Error> {
        let (mut records, mut rows) = (Records::new(&self.source.text, self.delimiter), 0);
        while let Some((number, record)) = records.next()? {
            if number > self.header_number && !self.header.is_repeated_by(record) {
                rows += 1;
                if rows > MAX_ROWS {
                    return Err(Error::TooLarge("100,000 rows"));
                }
                visit(number, record);
            }
        }
        Ok(())
    }

    /// Reads the values of `default` as one row. Their dates follow no file's order.
    pub fn defaults<T>(&self, choices: &Choices, read: impl Fn(&mut Cells<'_>) -> T) -> Result<T, Error> {
        let numbered =
            choices.defaults.iter().enumerate().map(|(place, (target, _))| (target.clone(), place.to_string()));
        let map: Vec<(Target, String)> = numbered.collect();
        let header = Header::read(self.header.form(), &map, &map.iter().map(|(_, header)| header).collect());
        let record = &choices.defaults.iter().map(|(_, value)| value).collect();
        let mut cells = cells_of(&header, record, self.dates.as_given(), false);
        let value = read(&mut cells);
        cells.errors.into_iter().chain(cells.warnings).next().map_or(
            Ok(value),
            |FieldError { field, message, .. }| {
                Err(Error::Option {
                    option: "default",
                    message: format!("{}: {message}", header.form().name_of(&field)),
                })
            },
        )
    }

    /// Reads every row with `read`.
    pub fn parse<T>(
        self,
        read: impl Fn(&mut Cells<'_>) -> T,
        mut warn: impl FnMut(FieldError),
    ) -> Result<Parsed<T>, Error> {
        let (mut rows, mut refused, mut errors) = (Vec::new(), Vec::new(), Vec::new());
        let shape = (!self.source.is_workbook).then(|| Shape::of(&self.header.record, self.delimiter));
        let mut is_in_doubt = self.dates.may_be_year_first();
        self.each_row(|row, record| {
            let numbered = |error: FieldError| FieldError { row: Some(row), ..error };
            let fault = shape.and_then(|shape| shape.fault(record));
            if let Some(reason) = self.reason_to_pass_over(record).filter(|_| fault.is_none()) {
                return warn(numbered(FieldError::new("row", format!("{reason}, and is passed over"))));
            }
            let mut cells = cells_of(&self.header, record, self.dates, !self.source.is_workbook);
            cells.check();
            let value = read(&mut cells);
            if is_in_doubt {
                let doubt = |field: &&str| Some(FieldError::new(*field, self.dates.doubt(cells.text(field)?)?));
                let doubt = self.header.form().layout.dates.iter().find_map(doubt);
                is_in_doubt = doubt.map(numbered).map(&mut warn).is_none();
            }
            // Cells that have shifted have no faults of their own.
            let faults = fault.map_or(cells.errors, |message| vec![FieldError::new("row", message)]);
            if faults.is_empty() {
                rows.push((row, value));
                cells.warnings.into_iter().map(numbered).for_each(&mut warn);
            } else {
                refused.push(value);
                errors.extend(faults.into_iter().map(numbered));
            }
        })?;
        Ok(Parsed { header: self.header, rows, refused, errors })
    }

    fn reason_to_pass_over(&self, record: &StringRecord) -> Option<&'static str> {
        let is_blank = |cell: &str| cell.trim().is_empty();
        let keys = self.header.form().layout.keys.iter().flat_map(|key| filled(record, self.header.columns(key)));
        let keys: Vec<&str> = keys.collect();
        if damage::is_total(record, &keys) {
            Some("is a total")
        } else if self.header.fields() > 1 && damage::is_remark(record, &keys) {
            Some("is a remark")
        } else if record.iter().zip(&self.header.record).all(|(cell, header)| is_blank(cell) || is_blank(header)) {
            Some("has nothing under any header")
        } else {
            None
        }
    }
}

fn cells_of<'a>(header: &'a Header, record: &'a StringRecord, dates: Dates, has_guards: bool) -> Cells<'a> {
    Cells { header, record, dates, has_guards, errors: Vec::new(), warnings: Vec::new() }
}

fn find_header(source: &Source, form: &Form, choices: &Choices) -> Result<(Header, usize, u8), Error> {
    let best = nearest_header(source, form, choices)?;
    match best.0.check(best.1) {
        Err(Error::Unreadable { code, message, .. }) => Err(Error::unreadable(code, message + &source.other_sheets)),
        checked => checked.map(|()| best),
    }
}

/// The first of the rows that name the most fields, with its number and its delimiter.
pub(crate) fn nearest_header(source: &Source, form: &Form, choices: &Choices) -> Result<(Header, usize, u8), Error> {
    let (mut best, mut broken) = (None, None);
    for &delimiter in &DELIMITERS[..if source.is_workbook { 1 } else { DELIMITERS.len() }] {
        let mut records = Records::new(&source.text, delimiter);
        for _ in 0..HEADER_SEARCH_ROWS {
            match records.next() {
                Ok(Some((number, record))) => {
                    let found = (Header::read(form, &choices.map, record), number, delimiter);
                    best = best.into_iter().chain([found]).min_by_key(|(header, number, _)| {
                        // Where no row will do, the widest is the one to show.
                        let width = if header.has_key() { 0 } else { header.unread.len() };
                        (Reverse((header.has_key(), header.fields(), width)), *number)
                    });
                }
                // Under the wrong delimiter a sound file can look broken.
                ended => {
                    broken = broken.or(ended.err());
                    break;
                }
            }
        }
    }
    let is_the_cause = |error: &Error| match &best {
        Some((header, ..)) => !header.has_key() && matches!(error, Error::TooWide { .. }),
        None => true,
    };
    if let Some(error) = broken.filter(is_the_cause) {
        return Err(error);
    }
    best.ok_or_else(|| Error::unreadable("no_header", format!("has no rows{}", source.other_sheets)))
}
