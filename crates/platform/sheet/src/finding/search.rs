//! Which of a file's first rows are its header.

use std::cmp::Reverse;

use csv::StringRecord;

use super::{two_rows::TwoRows, vocabulary::Vocabulary};
use crate::{
    damage::Shape,
    dates,
    error::Error,
    form::{Choices, Form},
    header::Header,
    records::Records,
    source::Source,
};

const DELIMITERS: [u8; 3] = [b',', b';', b'\t'];
/// How many rows of title may stand above the header.
const HEADER_SEARCH_ROWS: usize = 30;

pub(crate) struct Found {
    pub header: Header,
    /// The number of the header's last row.
    pub last_row: usize,
    pub delimiter: u8,
    /// `None` for a workbook, whose cells cannot have shifted.
    pub shape: Option<Shape>,
    /// The row under the header, if it seems to have more headers, in words that are not known.
    pub doubtful_row: Option<usize>,
}

impl Found {
    /// Visits at most so many rows under the header. A damaged row ends them; the import itself
    /// names it.
    pub fn visit_rows(
        &self,
        source: &Source,
        most: usize,
        mut visit: impl FnMut(usize, &StringRecord),
    ) {
        let mut records = Records::new(source, self.delimiter);
        let mut visited = 0;
        while visited < most
            && let Ok(Some((number, record))) = records.next()
        {
            if number > self.last_row {
                visit(number, record);
                visited += 1;
            }
        }
    }
}

/// The row that names the most fields, with the row above or below it where that is part of the
/// header.
pub(crate) fn nearest_header(
    source: &Source,
    form: &Form,
    choices: &Choices,
) -> Result<Found, Error> {
    let (header, row, delimiter) = best_row(source, form, choices)?;
    let mut found = Found {
        header,
        last_row: row,
        delimiter,
        shape: None,
        doubtful_row: None,
    };
    let mut records = Records::new(source, delimiter);
    let mut near = [None, None, None];
    while let Ok(Some((number, record))) = records.next()
        && number <= row + 1
    {
        if number + 1 >= row {
            near[number + 1 - row] = Some(record.clone());
        }
        if number == row && !source.is_workbook {
            found.shape = Some(Shape::of(records.as_written(), delimiter));
        }
    }
    let [above, own, below] = near;
    let vocabulary = Vocabulary {
        form,
        map: &choices.map,
    };
    let mut parts = Vec::from_iter(own);
    if let Some(above) = above {
        let rows = TwoRows::new(
            &vocabulary,
            &above,
            &found.header.record,
            source.merges.spans_in(row - 1),
        );
        if let Some(joined) = rows.joined_unless_under_a_title(&found.header) {
            found.header = joined;
            parts.push(above);
        }
    }
    if let Some(below) = below {
        let rows = TwoRows::new(
            &vocabulary,
            &found.header.record,
            &below,
            source.merges.spans_in(row),
        );
        if let Some(joined) = rows.joined_unless_over_data(&found.header) {
            (found.header, found.last_row) = (joined, row + 1);
            parts.push(below);
        }
    }
    found.shape = found
        .shape
        .map(|shape| shape.with_width(found.header.record.len()));
    found.header.rows = parts;
    found.doubtful_row = doubtful_row(source, &found);
    Ok(found)
}

/// Technical names such as `PERNR` and `BEGDA` show only in this: the row has no digit, although it
/// fills the columns of the key and of dates, and the next row's key has some.
fn doubtful_row(source: &Source, found: &Found) -> Option<usize> {
    let header = &found.header;
    let layout = found.header.form().layout;
    let key = *header.columns(layout.keys.first()?).first()?;
    let date_columns: Vec<usize> = layout
        .dates
        .iter()
        .flat_map(|field| header.columns(field))
        .copied()
        .collect();
    let has_digit = |text: &str| text.contains(|character: char| character.is_ascii_digit());
    let has_only_names = |record: &StringRecord| {
        let cell = |column: usize| record.get(column).unwrap_or_default();
        let is_a_name = |text: &str| !text.is_empty() && !has_digit(text) && !text.contains('@');
        let is_no_value = |text: &str| !dates::is_no_date(text) && !dates::is_open_end(text);
        header
            .places()
            .all(|(_, columns)| is_a_name(cell(columns[0])))
            && date_columns.iter().all(|column| is_no_value(cell(*column)))
    };
    let mut is_named_again = false;
    let mut is_followed_by_a_record = false;
    found.visit_rows(source, 2, |number, record| {
        if number == found.last_row + 1 {
            is_named_again = has_only_names(record);
        } else {
            is_followed_by_a_record = record.get(key).is_some_and(has_digit);
        }
    });
    (!date_columns.is_empty() && is_named_again && is_followed_by_a_record)
        .then_some(found.last_row + 1)
}

/// The first of the rows that name the most fields, with its number and its delimiter.
fn best_row(source: &Source, form: &Form, choices: &Choices) -> Result<(Header, usize, u8), Error> {
    let mut best = None;
    let mut broken = None;
    for &delimiter in &DELIMITERS[..if source.is_workbook {
        1
    } else {
        DELIMITERS.len()
    }] {
        let mut records = Records::new(source, delimiter);
        for _ in 0..HEADER_SEARCH_ROWS {
            match records.next() {
                Ok(Some((number, record))) => {
                    let found = (Header::read(form, &choices.map, record), number, delimiter);
                    best = best
                        .into_iter()
                        .chain([found])
                        .min_by_key(|(header, number, _)| {
                            // Where no row will do, the widest is the one to show.
                            let width = if header.has_key() {
                                0
                            } else {
                                header.unread.len()
                            };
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
    best.ok_or_else(|| Error::unreadable("no_header", "has no rows"))
}
