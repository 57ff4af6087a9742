//! Which of a file's first rows are its header.

use std::cmp::Reverse;

use csv::StringRecord;

use super::{two_rows::TwoRows, vocabulary::Vocabulary};
use crate::{
    dates,
    error::Error,
    form::{Choices, Form},
    header::Header,
    records::Records,
    shape::Shape,
    source::Source,
};

const DELIMITERS: [u8; 3] = [b',', b';', b'\t'];

/// How many rows of title may stand above the header.
const HEADER_SEARCH_ROWS: usize = 30;

pub(crate) struct FoundHeader {
    pub header: Header,

    /// The number of the header's last row.
    pub last_row: usize,

    pub delimiter: u8,

    /// `None` for a workbook, whose cells cannot have shifted.
    pub shape: Option<Shape>,

    /// The row under the header, if it seems to have more headers, in words that are not known.
    pub doubtful_row: Option<usize>,
}

impl FoundHeader {
    /// Visits at most `limit` rows under the header. A damaged row ends them; the import itself
    /// names it.
    pub fn visit_rows(
        &self,
        source: &Source,
        limit: usize,
        mut visit: impl FnMut(usize, &StringRecord),
    ) {
        let mut records = Records::new(source, self.delimiter);
        let mut visited = 0;
        while visited < limit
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
) -> Result<FoundHeader, Error> {
    let Candidate {
        mut header,
        row,
        delimiter,
    } = best_row(source, form, choices)?;

    let mut above = None;
    let mut below = None;
    let mut header_rows = Vec::new();
    let mut shape = None;
    let mut records = Records::new(source, delimiter);
    while let Ok(Some((number, record))) = records.next()
        && number <= row + 1
    {
        if number + 1 == row {
            above = Some(record.clone());
        } else if number == row + 1 {
            below = Some(record.clone());
        } else if number == row {
            header_rows.push(record.clone());
            if !source.is_workbook {
                shape = Some(Shape::of(records.as_written(), delimiter));
            }
        }
    }

    let vocabulary = Vocabulary {
        form,
        map: &choices.map,
    };
    if let Some(above) = above {
        let spans = source.merges.spans_in(row - 1);
        let rows = TwoRows::new(&vocabulary, &above, &header.record, spans);
        if let Some(joined) = rows.joined_unless_under_a_title(&header) {
            header = joined;
            header_rows.push(above);
        }
    }
    let mut last_row = row;
    if let Some(below) = below {
        let spans = source.merges.spans_in(row);
        let rows = TwoRows::new(&vocabulary, &header.record, &below, spans);
        if let Some(joined) = rows.joined_unless_over_data(&header) {
            header = joined;
            header_rows.push(below);
            last_row = row + 1;
        }
    }
    header.rows = header_rows;

    let mut found = FoundHeader {
        shape: shape.map(|shape| shape.with_width(header.record.len())),
        header,
        last_row,
        delimiter,
        doubtful_row: None,
    };
    found.doubtful_row = doubtful_row(source, &found);
    Ok(found)
}

/// The row under the header, if it seems to hold technical names such as `PERNR` and `BEGDA`.
///
/// Such names are not known, and show only in this: the row has no digit, although it fills the
/// columns of the key and of dates, and the next row's key has some.
fn doubtful_row(source: &Source, found: &FoundHeader) -> Option<usize> {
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
            .field_columns()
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

/// A row that may be the header.
struct Candidate {
    header: Header,
    row: usize,
    delimiter: u8,
}

/// The greater is the better header. Its fields are compared in order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    has_key: bool,
    field_count: usize,

    /// Where no row has a key, the widest is the one to show.
    width_without_key: usize,

    earliness: Reverse<usize>,
}

impl Candidate {
    fn score(&self) -> Score {
        let has_key = self.header.has_key();
        Score {
            has_key,
            field_count: self.header.field_count(),
            width_without_key: if has_key { 0 } else { self.header.unread.len() },
            earliness: Reverse(self.row),
        }
    }
}

/// The first of the rows that name the most fields.
fn best_row(source: &Source, form: &Form, choices: &Choices) -> Result<Candidate, Error> {
    // A workbook's text is always written with commas.
    let delimiters: &[u8] = if source.is_workbook {
        b","
    } else {
        &DELIMITERS
    };

    let mut best: Option<Candidate> = None;
    let mut first_error = None;
    for &delimiter in delimiters {
        let mut records = Records::new(source, delimiter);
        for _ in 0..HEADER_SEARCH_ROWS {
            let (row, record) = match records.next() {
                Ok(Some(next)) => next,
                Ok(None) => break,
                // Under the wrong delimiter a sound file can look broken.
                Err(error) => {
                    first_error.get_or_insert(error);
                    break;
                }
            };
            let header = Header::read(form, &choices.map, record);
            let candidate = Candidate {
                header,
                row,
                delimiter,
            };
            if best
                .as_ref()
                .is_none_or(|best| candidate.score() > best.score())
            {
                best = Some(candidate);
            }
        }
    }

    match (best, first_error) {
        (None, Some(error)) => Err(error),
        (None, None) => Err(Error::unreadable("no_header", "has no rows")),
        // The row that was too wide to read may be the header.
        (Some(best), Some(error @ Error::TooWide { .. })) if !best.header.has_key() => Err(error),
        (Some(best), _) => Ok(best),
    }
}
