//! Whether the date at the very end of a file has lost its last digits, and still reads as a date.
//!
//! `2024-03-15` may be cut to `2024-03-1`, and `01.03.2024` to `01.03.20`. Both are valid spellings
//! too, so the cell is compared with the style of the column's other dates.

use super::{
    evidence::DateColumn,
    spelling::{is_open_end, parts},
};

/// How the years of four digits begin that files have, open ends included.
const CENTURIES: [&str; 5] = ["19", "20", "29", "47", "99"];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Truncation {
    Perhaps,

    /// The column's other dates are written in the same way, and in full.
    Certainly,
}

#[derive(Clone, Copy, PartialEq)]
enum Style {
    /// As `01.03.24`.
    ShortYear,

    /// As `01.03.2024`.
    FullYear,

    /// As `2024-3-1`.
    Unpadded,

    /// As `2024-03-01`.
    Padded,
}

/// `columns` has all the file's dates but this cell, which belongs to `own`.
pub(crate) fn truncation_of(
    cell: &str,
    own: &DateColumn,
    columns: &[DateColumn],
) -> Option<Truncation> {
    let has_dates = own.cells.iter().any(|other| style_of(other).is_some());
    // It is what is left of `01.03.2024`, and would read as no date.
    if cell == "0" {
        return (has_dates && !own.cells.contains(cell)).then_some(Truncation::Certainly);
    }
    if cell.contains(':') || is_open_end(cell) {
        return None;
    }

    let (short_style, full_style) = match parts(cell)?[..] {
        [year, month, "1" | "2" | "3"] if year.len() == 4 && month.len() == 2 => {
            (Style::Unpadded, Style::Padded)
        }
        [first, _, year] if first.len() != 4 && CENTURIES.contains(&year) => {
            (Style::ShortYear, Style::FullYear)
        }
        _ => return None,
    };
    let uses_short_style = |column: &DateColumn| {
        column
            .cells
            .iter()
            .any(|other| style_of(other) == Some(short_style))
    };
    if uses_short_style(own) || (!has_dates && columns.iter().any(uses_short_style)) {
        return None;
    }

    let is_its_full_form = |other: &String| {
        style_of(other) == Some(full_style) && separators(other).eq(separators(cell))
    };
    if own.cells.iter().any(is_its_full_form) {
        Some(Truncation::Certainly)
    } else {
        Some(Truncation::Perhaps)
    }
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
