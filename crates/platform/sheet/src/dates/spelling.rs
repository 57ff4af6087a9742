//! The ways in which one cell may spell a date, read without regard to the file's other cells.

use chrono::{Month, NaiveDate};

use crate::text::{is_placeholder, plain};

/// A two-digit year is at most this far in the future.
const MAX_SHORT_YEARS_AHEAD: i32 = 10;

pub(super) enum Spelling {
    /// The year leads, or the month is a word.
    Certain { year: i32, month: u32, day: u32 },

    /// As `03/04/2022` or `03/04/22`.
    Numbers(Numbers),

    /// As `22-03-18`, which starts with the year as often as it ends with it.
    ShortDashed(Numbers),
}

/// Two numbers and then the year.
#[derive(Clone, Copy)]
pub(super) struct Numbers {
    pub first: u32,
    pub second: u32,
    year: i32,
}

impl Numbers {
    pub fn day_first(self) -> Option<NaiveDate> {
        NaiveDate::from_ymd_opt(self.year, self.second, self.first)
    }

    pub fn month_first(self) -> Option<NaiveDate> {
        NaiveDate::from_ymd_opt(self.year, self.first, self.second)
    }
}

/// Where a year of two digits is looked for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ShortYear {
    First,
    Last,
}

/// Whether a cell is spelled as a date, in any order. Eight digits in a row may be any number.
pub(crate) fn is_a_date(cell: &str) -> bool {
    cell.parse::<u64>().is_err() && read(cell, 0, ShortYear::Last).is_some()
}

/// As `N/A` or `0000-00-00`.
pub(crate) fn is_no_date(cell: &str) -> bool {
    let is_zero = |part: &&str| part.bytes().all(|byte| byte == b'0');
    is_placeholder(cell) || parts(cell).is_some_and(|parts| parts.iter().all(is_zero))
}

/// The first and last days of other systems' calendars, and words for the same.
pub(crate) fn is_open_end(cell: &str) -> bool {
    const WORDS: [&str; 9] = [
        "present",
        "current",
        "ongoing",
        "open",
        "never",
        "indefinite",
        "permanent",
        "unbefristet",
        "99991231",
    ];
    const YEARS: [&str; 7] = ["0001", "1753", "1899", "1900", "2999", "4712", "9999"];
    // A longer cell is not worth splitting.
    const MAX_BYTES: usize = 40;

    if cell.len() > MAX_BYTES {
        return false;
    }
    let has_such_a_year = parts(cell)
        .is_some_and(|parts| parts.len() == 3 && parts.iter().any(|part| YEARS.contains(part)));
    has_such_a_year || WORDS.contains(&plain(cell).as_str())
}

/// The day that a cell is if a short year comes first.
pub(super) fn year_first(cell: &str, this_year: i32) -> Option<NaiveDate> {
    let Spelling::Certain { year, month, day } = read(cell, this_year, ShortYear::First)? else {
        return None;
    };
    NaiveDate::from_ymd_opt(year, month, day)
}

/// The date's numbers and words. A time of day may follow them.
pub(super) fn parts(cell: &str) -> Option<Vec<&str>> {
    let date = match cell.find(':') {
        Some(colon) => cell[..colon]
            .trim_end_matches(|character: char| character.is_ascii_digit())
            .strip_suffix([' ', 'T'])?,
        None => cell,
    };
    let parts = date
        .split([' ', '\u{a0}', '/', '-', '.', ',', '年', '月', '日'])
        .filter(|part| !part.is_empty())
        .skip_while(|part| part.parse::<chrono::Weekday>().is_ok());
    // A date has three parts, so a fourth is enough to show that this is none.
    Some(parts.take(4).collect())
}

pub(super) fn read(cell: &str, this_year: i32, short_year: ShortYear) -> Option<Spelling> {
    let year = |part: &str| parse_year(part, this_year);
    let starts_with_year = |first: &str, third: &str| {
        let is_short_year = short_year == ShortYear::First && first.len() == 2 && third.len() <= 2;
        (first.len() == 4 || is_short_year) && first.parse::<u32>().is_ok()
    };

    let spelling = match parts(cell)?[..] {
        [compact] if compact.len() == 8 && compact.is_ascii() => Spelling::Certain {
            year: year(&compact[..4])?,
            month: parse_number(&compact[4..6])?,
            day: parse_number(&compact[6..])?,
        },
        [y, m, d] if starts_with_year(y, d) => Spelling::Certain {
            year: year(y)?,
            month: parse_month_name(m).or(parse_number(m))?,
            day: parse_number(d)?,
        },
        [d, m, y] | [m, d, y] if parse_month_name(m).is_some() => Spelling::Certain {
            year: year(y)?,
            month: parse_month_name(m)?,
            day: parse_number(d)?,
        },
        [first, second, y] => {
            let numbers = Numbers {
                first: parse_number(first)?,
                second: parse_number(second)?,
                year: year(y)?,
            };
            if y.len() == 2 && cell.contains(&format!("{first}-{second}")) {
                Spelling::ShortDashed(numbers)
            } else {
                Spelling::Numbers(numbers)
            }
        }
        _ => return None,
    };
    Some(spelling)
}

/// A day or a month, as `3`, `03` or `3rd`.
fn parse_number(part: &str) -> Option<u32> {
    let digits = ["st", "nd", "rd", "th"]
        .iter()
        .find_map(|ending| part.strip_suffix(ending))
        .unwrap_or(part);
    if digits.len() > 2 {
        return None;
    }
    digits.parse().ok()
}

fn parse_month_name(part: &str) -> Option<u32> {
    let month = if part.eq_ignore_ascii_case("sept") {
        Month::September
    } else {
        part.parse().ok()?
    };
    Some(month.number_from_month())
}

fn parse_year(part: &str, this_year: i32) -> Option<i32> {
    let number: i32 = part.parse().ok()?;
    match part.len() {
        4 => Some(number),
        2 if 2000 + number <= this_year + MAX_SHORT_YEARS_AHEAD => Some(2000 + number),
        2 => Some(1900 + number),
        _ => None,
    }
}
