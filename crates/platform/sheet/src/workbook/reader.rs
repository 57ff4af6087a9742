//! Reads one sheet of a workbook, and the first rows of its other sheets.

use std::{collections::HashSet, io::Cursor};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};

use super::{
    package::{self, Inspection, damaged},
    text::{Cell, MAX_TEXT_BYTES, SheetText},
    values::as_shown,
};
use crate::{
    damage::UNCALCULATED,
    error::Error,
    records::{MAX_COLUMNS, MAX_ROW_BYTES},
    source::{COMPOUND_FILE_SIGNATURE, OLD_OR_LOCKED, Sheets, Source, ZIP_SIGNATURE},
    text::{listed, shown},
};

const MAX_UNCALCULATED: usize = 1_000_000;

/// The memory for each of those, in a hash set that has just grown.
const UNCALCULATED_BYTES: usize = 28;

/// The memory for a merged range and what is noted of it, in lists that have just grown.
const MERGED_RANGE_BYTES: usize = 64;
const SHEET_ROWS: u32 = 1_048_576;

/// Other sheets whose first rows are kept.
const MAX_PREVIEWS: usize = 16;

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
#[derive(Default)]
struct Extent {
    rows: usize,
    cells: usize,
    bytes: usize,
}

impl Extent {
    fn is_below(&self, limit: &Self) -> bool {
        self.rows < limit.rows && self.cells < limit.cells && self.bytes < limit.bytes
    }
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
        if !bytes.starts_with(ZIP_SIGNATURE) {
            let message = if bytes.starts_with(COMPOUND_FILE_SIGNATURE) {
                OLD_OR_LOCKED
            } else {
                "is not an xlsx workbook; send a CSV file with `Content-Type: text/csv`"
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
            + MAX_PREVIEWS * MAX_PREVIEW_BYTES
            + MAX_TEXT_BYTES
    }

    /// Reads the named sheet, or else the first that is visible, and gives the file back.
    pub fn unpack(self, sheet: Option<&str>) -> Result<(Source, Vec<u8>), Error> {
        let source = read(&self.bytes, sheet, &self.inspection)?;
        Ok((source, self.bytes))
    }
}

fn read(bytes: &[u8], wanted: Option<&str>, inspection: &Inspection) -> Result<Source, Error> {
    let mut book = Book::new(Cursor::new(bytes))?;
    let mut names = Vec::new();
    let mut visible = Vec::new();
    for sheet in book.sheets_metadata() {
        if sheet.typ == SheetType::WorkSheet {
            names.push(sheet.name.clone());
            if sheet.visible == SheetVisible::Visible {
                visible.push(sheet.name.clone());
            }
        }
    }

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
    // The text gets its full capacity at once. Only the part that is written takes memory, and
    // growing would leave copies behind.
    let text = SheetText::new(ranges, MAX_TEXT_BYTES);
    let mut source = read_sheet(&mut book, &name, &uncalculated, text, &WHOLE)?;

    let mut previews = Vec::new();
    let others = visible.into_iter().filter(|other| *other != name);
    for other in others.take(MAX_PREVIEWS) {
        // A fault in a sheet that was not asked for refuses nothing.
        let text = SheetText::new(Vec::new(), 0);
        if let Ok(preview) = read_sheet(&mut book, &other, &HashSet::new(), text, &PREVIEW)
            && preview.size() <= MAX_PREVIEW_BYTES
        {
            previews.push((other, preview));
        }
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
        .take(MAX_PREVIEWS)
        .map(|name| format!("sheet={name}"))
        .collect();
    Error::unreadable("no_such_sheet", message).with_remedies(remedies)
}

/// The row and the column of each formula that has no saved value.
///
/// A program that writes formulas need not work them out, and such a cell must not pass for a
/// value. It then stores nothing, or stores 0 and asks for the workbook to be calculated when it is
/// opened.
fn uncalculated(
    book: &mut Book<'_>,
    sheet: &str,
    inspection: &Inspection,
) -> Result<HashSet<(u32, u32)>, Error> {
    let mut cells = book.worksheet_cells_reader(sheet)?;
    let mut positions = HashSet::new();
    while let Some(cell) = cells.next_cell_with_formula_metadata()? {
        let is_zero = match cell.value {
            DataRef::Int(value) => value == 0,
            DataRef::Float(value) => value == 0.0,
            DataRef::DateTime(value) => value.as_f64() == 0.0,
            _ => false,
        };
        let has_no_result =
            cell.value == DataRef::Empty || (is_zero && inspection.awaits_calculation);
        if cell.formula.is_some() && has_no_result {
            positions.insert(cell.pos);
        }
        if positions.len() > MAX_UNCALCULATED {
            return Err(Error::TooLarge("1,000,000 formulas with no saved value"));
        }
    }
    Ok(positions)
}

/// Gathers a sheet's cells into rows, and hands each to `text`.
fn read_sheet(
    book: &mut Book<'_>,
    sheet: &str,
    uncalculated: &HashSet<(u32, u32)>,
    mut text: SheetText,
    limit: &Extent,
) -> Result<Source, Error> {
    let mut cells = book.worksheet_cells_reader(sheet)?;
    let mut last_position = None::<(u32, u32)>;
    let mut row_cells = Vec::new();
    let mut row_bytes = 0;
    let mut done = Extent::default();

    while done.is_below(limit)
        && let Some((cell, style)) = cells.next_cell_with_style_id()?
    {
        done.cells += 1;
        let position = cell.get_position();
        let (row, column) = position;
        let value = if uncalculated.contains(&position) {
            UNCALCULATED.into()
        } else {
            as_shown(cell.get_value(), cells.styles().get(style))
        };
        if value.trim().is_empty() {
            continue;
        }
        if Some(position) <= last_position || row >= SHEET_ROWS || column as usize >= MAX_COLUMNS {
            return Err(damaged("a cell is out of place"));
        }

        if let Some((last_row, _)) = last_position
            && last_row != row
        {
            text.add_row(last_row, std::mem::take(&mut row_cells))?;
            done.rows += 1;
            row_bytes = 0;
        }
        last_position = Some(position);

        row_bytes += value.len();
        done.bytes += value.len();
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

    if let Some((row, _)) = last_position {
        text.add_row(row, row_cells)?;
    }
    let (text, merges) = text.finish();
    Ok(Source::sheet(text, merges))
}
