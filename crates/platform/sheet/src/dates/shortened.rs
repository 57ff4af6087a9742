//! Whether the date at the very end of a file has lost its last digits, and still reads as a date.

use super::{
    evidence::DateColumn,
    written::{is_open_end, parts},
};

/// How the years of four digits begin that files have, open ends included.
const CENTURIES: [&str; 5] = ["19", "20", "29", "47", "99"];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shortened {
    Perhaps,
    /// The column's other dates are written in the same way, and in full.
    Certainly,
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    ShortYear,
    FullYear,
    /// The year leads, and the month or the day has one digit.
    Unpadded,
    Padded,
}

/// `columns` has all the file's dates but this cell, which belongs to `own`.
pub(crate) fn shortened(cell: &str, own: &DateColumn, columns: &[DateColumn]) -> Option<Shortened> {
    let has_dates = own.cells.iter().any(|other| style_of(other).is_some());
    // It is what is left of `01.03.2024`, and would read as no date.
    if cell == "0" {
        return (has_dates && !own.cells.contains(cell)).then_some(Shortened::Certainly);
    }
    let (short, full) = match parts(cell).filter(|_| !cell.contains(':') && !is_open_end(cell))?[..]
    {
        [year, month, "1" | "2" | "3"] if year.len() == 4 && month.len() == 2 => {
            (Style::Unpadded, Style::Padded)
        }
        [first, _, year] if first.len() != 4 && CENTURIES.contains(&year) => {
            (Style::ShortYear, Style::FullYear)
        }
        _ => return None,
    };
    let has_the_habit = |column: &DateColumn| {
        column
            .cells
            .iter()
            .any(|other| style_of(other) == Some(short))
    };
    if has_the_habit(own) || (!has_dates && columns.iter().any(has_the_habit)) {
        return None;
    }
    let is_its_full_form =
        |other: &String| style_of(other) == Some(full) && separators(other).eq(separators(cell));
    Some(if own.cells.iter().any(is_its_full_form) {
        Shortened::Certainly
    } else {
        Shortened::Perhaps
    })
}

fn style_of(cell: &str) -> Option<Style> {
    match parts(cell)?[..] {
        [year, month, day] if year.len() == 4 && year.parse::<u32>().is_ok() => {
            Some(if month.len() == 1 || day.len() == 1 {
                Style::Unpadded
            } else {
                Style::Padded
            })
        }
        [_, _, year] if year.len() == 2 => Some(Style::ShortYear),
        [_, _, year] if year.len() == 4 => Some(Style::FullYear),
        _ => None,
    }
}

fn separators(cell: &str) -> impl Iterator<Item = char> {
    cell.chars()
        .filter(|character| !character.is_alphanumeric())
}
