//! One sheet of a workbook as CSV text. It is read cell by cell, so empty space costs nothing.

mod package;

use std::{borrow::Cow, collections::HashSet, io::Cursor};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Style, Xlsx, XlsxError};
use chrono::NaiveTime;

use self::package::damaged;
use crate::{
    damage::UNCALCULATED,
    error::Error,
    records::MAX_COLUMNS,
    text::{listed, shown},
};

const MAX_TEXT_BYTES: usize = 50 * 1024 * 1024;
const SHEET_ROWS: u32 = 1_048_576;

type Book<'a> = Xlsx<Cursor<&'a [u8]>>;

impl From<XlsxError> for Error {
    fn from(error: XlsxError) -> Self {
        damaged(error)
    }
}

/// Gives the text, and a sentence about the other sheets.
pub(crate) fn read(bytes: &[u8], wanted: Option<&str>) -> Result<(String, String), Error> {
    let has_formulas = package::inspect(bytes)?;
    let mut book = Book::new(Cursor::new(bytes))?;
    let sheets: Vec<_> = book.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet).collect();
    let names = || sheets.iter().map(|sheet| sheet.name.as_str());
    let chosen = sheets.iter().find(|sheet| match wanted {
        Some(name) => sheet.name.trim().to_lowercase() == name.trim().to_lowercase(),
        None => sheet.visible == SheetVisible::Visible,
    });
    let Some(name) = chosen.map(|sheet| sheet.name.clone()) else {
        let which = wanted.map_or("visible sheet".to_owned(), |name| format!("sheet `{}`", shown(name)));
        let message = format!("has no {which}; choose one of {} with `sheet=NAME`", listed(names()));
        return Err(Error::unreadable("no_such_sheet", message));
    };
    let others = match listed(names().filter(|other| *other != name)) {
        none if none.is_empty() => none,
        others => format!(". The sheet `{}` was read; `sheet=NAME` chooses among {others}", shown(&name)),
    };
    let uncalculated = if has_formulas { uncalculated(&mut book, &name)? } else { HashSet::new() };
    Ok((text_of(&mut book, &name, &uncalculated)?, others))
}

/// A program that writes formulas need not work them out, and such a cell must not pass for a blank one.
fn uncalculated(book: &mut Book<'_>, sheet: &str) -> Result<HashSet<(u32, u32)>, Error> {
    let (mut cells, mut places) = (book.worksheet_cells_reader(sheet)?, HashSet::new());
    while let Some(cell) = cells.next_cell_with_formula_metadata()? {
        places.extend((cell.formula.is_some() && cell.value == DataRef::Empty).then_some(cell.pos));
        if places.len() > 1_000_000 {
            return Err(Error::TooLarge("1,000,000 formulas with no saved value"));
        }
    }
    Ok(places)
}

/// Rows keep their numbers: an empty one is an empty line.
fn text_of(book: &mut Book<'_>, sheet: &str, uncalculated: &HashSet<(u32, u32)>) -> Result<String, Error> {
    let (mut cells, mut text, mut last) = (book.worksheet_cells_reader(sheet)?, String::new(), None);
    while let Some((cell, style)) = cells.next_cell_with_style_id()? {
        let place @ (row, column) = cell.get_position();
        let value = match cell.get_value() {
            DataRef::Empty if uncalculated.contains(&place) => UNCALCULATED.into(),
            value => as_shown(value, cells.styles().get(style)),
        };
        if value.is_empty() {
            continue;
        }
        if Some(place) <= last || row >= SHEET_ROWS || column as usize >= MAX_COLUMNS {
            return Err(damaged("a cell is out of place"));
        }
        let (last_row, last_column) = last.replace(place).unwrap_or_default();
        text.extend(std::iter::repeat_n('\n', (row - last_row) as usize));
        text.extend(std::iter::repeat_n(',', (column - if row == last_row { last_column } else { 0 }) as usize));
        text.extend(["\"", &value.replace('"', "\"\"").replace('\0', ""), "\""]);
        if text.len() > MAX_TEXT_BYTES {
            return Err(Error::TooLarge("50 MiB of text in a sheet, with a byte for each empty cell within a row"));
        }
    }
    Ok(text)
}

/// As the sheet shows it, except that a date is written one way, and a number keeps the digits that it has.
fn as_shown<'a>(value: &'a DataRef<'_>, style: Option<&Style>) -> Cow<'a, str> {
    match value {
        DataRef::Empty => "".into(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.into(),
        DataRef::SharedString(text) => (*text).into(),
        DataRef::Bool(value) => if *value { "TRUE" } else { "FALSE" }.into(),
        DataRef::Error(error) => error.to_string().into(),
        DataRef::Int(value) => number(*value as f64, style).into(),
        DataRef::Float(value) => number(*value, style).into(),
        DataRef::DateTime(value) => {
            let is_a_day = value.is_datetime() && (1.0..3_000_000.0).contains(&value.as_f64());
            match is_a_day.then(|| value.as_datetime()).flatten() {
                Some(instant) if instant.time() == NaiveTime::MIN => instant.date().to_string().into(),
                Some(instant) => instant.format("%F %T").to_string().into(),
                // A formula that looks up an empty cell gives day 0.
                None if value.as_f64() == 0.0 => "".into(),
                None => number(value.as_f64(), style).into(),
            }
        }
    }
}

fn number(value: f64, style: Option<&Style>) -> String {
    // It has lost its last digits, and is written so that this shows.
    if value.abs() >= 1e15 {
        return format!("{value:E}").replace('E', "E+");
    }
    let code = style.and_then(|style| style.number_format.as_ref()).map(|format| format.format_code.as_str());
    let code = code.filter(|code| !(code.eq_ignore_ascii_case("general") || *code == "@" || code.contains("E+")));
    let formatted = code.and_then(|code| ssfmt::format_default(value, code).ok());
    formatted.unwrap_or_else(|| format!("{value:.14e}").parse().unwrap_or(value).to_string())
}
