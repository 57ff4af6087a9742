//! One sheet of a workbook as CSV text. It is read cell by cell, so empty space costs nothing.

mod package;
mod text;
mod values;

use std::{collections::HashSet, io::Cursor};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};

use self::{
    package::{Inspection, damaged},
    text::{Cell, MAX_TEXT_BYTES, SheetText},
    values::as_shown,
};
use crate::{
    damage::UNCALCULATED,
    error::Error,
    records::{MAX_COLUMNS, MAX_ROW_BYTES},
    source::{COMPOUND, OLD_OR_LOCKED, Sheets, Source, ZIP},
    text::{listed, shown},
};

const MAX_UNCALCULATED: usize = 1_000_000;
/// In a hash set that has just grown.
const UNCALCULATED_BYTES: usize = 28;
/// In lists that have just grown: the range itself, and what is noted of it.
const MERGED_RANGE_BYTES: usize = 64;
const SHEET_ROWS: u32 = 1_048_576;
/// Other sheets whose first rows are kept.
const MOST_PREVIEWS: usize = 16;
/// Enough for a title, a header and some records. Empty cells count too, as a sheet may have
/// nothing else.
const PREVIEW: Extent = Extent {
    rows: 50,
    cells: 50_000,
    bytes: 128 * 1024,
};
/// With its separators and its empty lines.
const MAX_PREVIEW_BYTES: usize = 2 * PREVIEW.bytes;
const WHOLE: Extent = Extent {
    rows: usize::MAX,
    cells: usize::MAX,
    bytes: usize::MAX,
};

/// How much of a sheet is read.
struct Extent {
    rows: usize,
    cells: usize,
    bytes: usize,
}

type Book<'a> = Xlsx<Cursor<&'a [u8]>>;

impl From<XlsxError> for Error {
    fn from(error: XlsxError) -> Self {
        damaged(error)
    }
}

/// A file that is a workbook, and within the limits.
pub struct Workbook {
    bytes: Vec<u8>,
    inspection: Inspection,
}

impl Workbook {
    pub fn inspect(bytes: Vec<u8>) -> Result<Self, Error> {
        if !bytes.starts_with(ZIP) {
            let not_one = "is not an xlsx workbook; send a CSV file with `Content-Type: text/csv`";
            let message = if bytes.starts_with(COMPOUND) {
                OLD_OR_LOCKED
            } else {
                not_one
            };
            return Err(Error::unreadable("invalid_workbook", message));
        }
        Ok(Self {
            inspection: package::inspect(&bytes)?,
            bytes,
        })
    }

    /// The most memory that [`unpack`](Self::unpack) needs beside the file.
    pub fn bytes_to_unpack(&self) -> usize {
        let formulas = if self.inspection.has_formulas {
            MAX_UNCALCULATED * UNCALCULATED_BYTES
        } else {
            0
        };
        let merges = self.inspection.merged_ranges as usize * MERGED_RANGE_BYTES;
        self.inspection.held_bytes as usize
            + formulas
            + merges
            + MOST_PREVIEWS * MAX_PREVIEW_BYTES
            + MAX_TEXT_BYTES
    }

    /// Reads the named sheet, or else the first that is visible, and gives the file back.
    pub fn unpack(self, sheet: Option<&str>) -> Result<(Source, Vec<u8>), Error> {
        Ok((read(&self.bytes, sheet, &self.inspection)?, self.bytes))
    }
}

fn read(bytes: &[u8], wanted: Option<&str>, inspection: &Inspection) -> Result<Source, Error> {
    let mut book = Book::new(Cursor::new(bytes))?;
    let worksheets = book
        .sheets_metadata()
        .iter()
        .filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let names: Vec<_> = worksheets.clone().map(|sheet| sheet.name.clone()).collect();
    let visible = worksheets.filter(|sheet| sheet.visible == SheetVisible::Visible);
    let visible: Vec<_> = visible.map(|sheet| sheet.name.clone()).collect();
    let chosen = match wanted {
        Some(wanted) => names
            .iter()
            .find(|name| name.trim().to_lowercase() == wanted.trim().to_lowercase()),
        None => visible.first(),
    };
    let name = chosen.ok_or_else(|| no_such_sheet(wanted, &names))?.clone();

    let uncalculated = if inspection.has_formulas {
        uncalculated(&mut book, &name, inspection)?
    } else {
        HashSet::new()
    };
    let ranges = if inspection.merged_ranges > 0 {
        book.merge_cells_by_sheet_name(&name)?
    } else {
        Vec::new()
    };
    // Only the part that is written takes memory, and growing would leave copies behind.
    let mut source = copy(
        &mut book,
        &name,
        &uncalculated,
        SheetText::new(ranges, MAX_TEXT_BYTES),
        &WHOLE,
    )?;

    let mut previews = Vec::new();
    for other in visible
        .into_iter()
        .filter(|other| *other != name)
        .take(MOST_PREVIEWS)
    {
        // A fault in a sheet that was not asked for refuses nothing.
        let preview = copy(
            &mut book,
            &other,
            &HashSet::new(),
            SheetText::new(Vec::new(), 0),
            &PREVIEW,
        )
        .ok();
        previews.extend(
            preview
                .filter(|preview| preview.size() <= MAX_PREVIEW_BYTES)
                .map(|preview| (other, preview)),
        );
    }
    source.sheets = Some(Sheets {
        names,
        read: name,
        is_chosen: wanted.is_some(),
        previews,
    });
    Ok(source)
}

fn no_such_sheet(wanted: Option<&str>, names: &[String]) -> Error {
    let which = wanted.map_or("visible sheet".to_owned(), |name| {
        format!("sheet `{}`", shown(name))
    });
    let message = format!(
        "has no {which}; choose one of {} with `sheet=NAME`",
        listed(names.iter().map(String::as_str))
    );
    let remedies = names
        .iter()
        .take(MOST_PREVIEWS)
        .map(|name| format!("sheet={name}"))
        .collect();
    Error::unreadable("no_such_sheet", message).with_remedies(remedies)
}

/// A program that writes formulas need not work them out, and such a cell must not pass for a
/// value. It then stores nothing, or stores 0 and asks for the workbook to be calculated when it is
/// opened.
fn uncalculated(
    book: &mut Book<'_>,
    sheet: &str,
    inspection: &Inspection,
) -> Result<HashSet<(u32, u32)>, Error> {
    let mut cells = book.worksheet_cells_reader(sheet)?;
    let mut places = HashSet::new();
    while let Some(cell) = cells.next_cell_with_formula_metadata()? {
        let is_zero = match cell.value {
            DataRef::Int(value) => value == 0,
            DataRef::Float(value) => value == 0.0,
            DataRef::DateTime(value) => value.as_f64() == 0.0,
            _ => false,
        };
        let has_no_result =
            cell.value == DataRef::Empty || (is_zero && inspection.awaits_calculation);
        places.extend((cell.formula.is_some() && has_no_result).then_some(cell.pos));
        if places.len() > MAX_UNCALCULATED {
            return Err(Error::TooLarge("1,000,000 formulas with no saved value"));
        }
    }
    Ok(places)
}

/// Gathers a sheet's cells into rows, and hands each to `text`.
fn copy(
    book: &mut Book<'_>,
    sheet: &str,
    uncalculated: &HashSet<(u32, u32)>,
    mut text: SheetText,
    extent: &Extent,
) -> Result<Source, Error> {
    let mut cells = book.worksheet_cells_reader(sheet)?;
    let mut last = None::<(u32, u32)>;
    let mut row_cells = Vec::new();
    let mut row_bytes = 0;
    let mut done = Extent {
        rows: 0,
        cells: 0,
        bytes: 0,
    };
    while done.rows < extent.rows
        && done.cells < extent.cells
        && done.bytes < extent.bytes
        && let Some((cell, style)) = cells.next_cell_with_style_id()?
    {
        done.cells += 1;
        let place @ (row, column) = cell.get_position();
        let value = if uncalculated.contains(&place) {
            UNCALCULATED.into()
        } else {
            as_shown(cell.get_value(), cells.styles().get(style))
        };
        if value.trim().is_empty() {
            continue;
        }
        if Some(place) <= last || row >= SHEET_ROWS || column as usize >= MAX_COLUMNS {
            return Err(damaged("a cell is out of place"));
        }
        if let Some((last_row, _)) = last.replace(place).filter(|(last_row, _)| *last_row != row) {
            text.add_row(last_row, std::mem::take(&mut row_cells))?;
            (done.rows, row_bytes) = (done.rows + 1, 0);
        }
        (row_bytes, done.bytes) = (row_bytes + value.len(), done.bytes + value.len());
        if row_bytes > MAX_ROW_BYTES {
            return Err(Error::TooWide {
                row: row as usize + 1,
                limit: "4 MiB in one row",
            });
        }
        row_cells.push(Cell {
            column,
            text: value.replace('"', "\"\"").replace('\0', ""),
        });
    }
    if let Some((row, _)) = last {
        text.add_row(row, row_cells)?;
    }
    let (text, merges) = text.finish();
    Ok(Source::sheet(text, merges))
}
