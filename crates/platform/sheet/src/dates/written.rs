//! The ways in which one cell may spell a date.

use chrono::{Month, NaiveDate};

use crate::text::{is_placeholder, plain};

/// A two-digit year is at most this far in the future.
const YEARS_AHEAD: i32 = 10;

pub(super) enum Written {
    /// The year leads, or the month is a word.
    Certain { year: i32, month: u32, day: u32 },
    /// Two numbers and then the year.
    Numbers { first: u32, second: u32, year: i32 },
    /// As `22-03-18`, where even the year's place is open.
    ShortDashed { first: u32, second: u32, year: i32 },
}

/// Whether a cell is spelled as a date, in any order. Eight digits in a row may be any number.
pub(crate) fn is_a_date(cell: &str) -> bool {
    cell.parse::<u64>().is_err() && read(cell, 0, false).is_some()
}

/// As `N/A` or `0000-00-00`.
pub(crate) fn is_no_date(cell: &str) -> bool {
    is_placeholder(cell)
        || parts(cell).is_some_and(|parts| {
            parts
                .iter()
                .all(|part| part.bytes().all(|byte| byte == b'0'))
        })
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
    cell.len() <= 40
        && (parts(cell)
            .is_some_and(|parts| parts.len() == 3 && parts.iter().any(|part| YEARS.contains(part)))
            || WORDS.contains(&plain(cell).as_str()))
}

pub(super) fn year_first(cell: &str, this_year: i32) -> Option<NaiveDate> {
    let Written::Certain { year, month, day } = read(cell, this_year, true)? else {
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
        .filter(|part| !part.is_empty());
    Some(
        parts
            .skip_while(|part| part.parse::<chrono::Weekday>().is_ok())
            .take(4)
            .collect(),
    )
}

pub(super) fn read(cell: &str, this_year: i32, is_year_first: bool) -> Option<Written> {
    let parts = parts(cell)?;
    let number = |part: &str| {
        let digits = ["st", "nd", "rd", "th"]
            .iter()
            .find_map(|ending| part.strip_suffix(ending))
            .unwrap_or(part);
        (digits.len() <= 2).then(|| digits.parse::<u32>().ok())?
    };
    let month = |part: &str| {
        if part.eq_ignore_ascii_case("sept") {
            Some(9)
        } else {
            part.parse::<Month>()
                .ok()
                .map(|month| month.number_from_month())
        }
    };
    let year = |part: &str| match (part.len(), part.parse::<i32>().ok()?) {
        (4, year) => Some(year),
        (2, year) => Some(if 2000 + year <= this_year + YEARS_AHEAD {
            2000 + year
        } else {
            1900 + year
        }),
        _ => None,
    };
    Some(match parts[..] {
        [compact] if compact.len() == 8 && compact.is_ascii() => Written::Certain {
            year: year(&compact[..4])?,
            month: number(&compact[4..6])?,
            day: number(&compact[6..])?,
        },
        [y, m, d]
            if (y.len() == 4 || (is_year_first && y.len() == 2 && d.len() <= 2))
                && y.parse::<u32>().is_ok() =>
        {
            Written::Certain {
                year: year(y)?,
                month: month(m).or(number(m))?,
                day: number(d)?,
            }
        }
        [d, m, y] | [m, d, y] if month(m).is_some() => Written::Certain {
            year: year(y)?,
            month: month(m)?,
            day: number(d)?,
        },
        [first, second, y] if y.len() == 2 && cell.contains(&format!("{first}-{second}")) => {
            Written::ShortDashed {
                first: number(first)?,
                second: number(second)?,
                year: year(y)?,
            }
        }
        [first, second, y] => Written::Numbers {
            first: number(first)?,
            second: number(second)?,
            year: year(y)?,
        },
        _ => return None,
    })
}
