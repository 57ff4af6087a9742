//! Dates as people write them. None is ever guessed.

use chrono::{Datelike, Month, NaiveDate};
use serde::Deserialize;
use unit_of_work::values::Day;
use utoipa::ToSchema;

/// A two-digit year is at most this far in the future.
const YEARS_AHEAD: i32 = 10;

/// Whether the day or the month comes first in dates such as 03/04/2026.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum DateOrder {
    Dmy,
    Mdy,
}

enum Written {
    /// The year leads, or the month is a word.
    Certain { year: i32, month: u32, day: u32 },
    /// Two numbers and then the year.
    Numbers { first: u32, second: u32, year: i32 },
    /// As `22-03-18`, where even the year's place is open.
    ShortDashed { first: u32, second: u32, year: i32 },
}

#[derive(Clone, Copy)]
pub(crate) struct Dates {
    order: Option<DateOrder>,
    is_given: bool,
    this_year: i32,
}

impl Dates {
    /// Without a given order, the file's dates decide it, provided that all which can tell agree.
    pub fn new<'a>(given: Option<DateOrder>, cells: impl Iterator<Item = &'a str>, today: NaiveDate) -> Self {
        let (this_year, mut day_first, mut month_first) = (today.year(), false, false);
        for cell in cells {
            if let Some(Written::Numbers { first, second, year }) = read(cell, this_year) {
                day_first |= first > 12 && NaiveDate::from_ymd_opt(year, second, first).is_some();
                month_first |= second > 12 && NaiveDate::from_ymd_opt(year, first, second).is_some();
            }
        }
        let shown = (day_first != month_first).then_some(if day_first { DateOrder::Dmy } else { DateOrder::Mdy });
        Self { order: given.or(shown), is_given: given.is_some(), this_year }
    }

    pub fn parse(&self, cell: &str) -> Result<Day, String> {
        let written =
            read(cell, self.this_year).ok_or_else(|| format!("`{cell}` is not a date; write it as YYYY-MM-DD"))?;
        let date = match (written, self.order) {
            (Written::Certain { year, month, day }, _) => NaiveDate::from_ymd_opt(year, month, day),
            (Written::ShortDashed { .. }, _) if !self.is_given => {
                return Err(format!(
                    "`{cell}` may start with the year, the month or the day; write the year in full, or set dateOrder"
                ));
            }
            (Written::Numbers { first, second, year } | Written::ShortDashed { first, second, year }, order) => {
                let (day_first, month_first) =
                    (NaiveDate::from_ymd_opt(year, second, first), NaiveDate::from_ymd_opt(year, first, second));
                match (order, day_first, month_first) {
                    (Some(DateOrder::Dmy), date, _) | (Some(DateOrder::Mdy), _, date) => date,
                    (None, Some(one), Some(other)) if one != other => {
                        return Err(format!("`{cell}` may be {one} or {other}; set dateOrder to dmy or mdy"));
                    }
                    (None, one, other) => one.or(other),
                }
            }
        };
        let in_order = if self.is_given { " in the given dateOrder" } else { "" };
        let date = date.ok_or_else(|| format!("`{cell}` is not a day of the calendar{in_order}"))?;
        Day::checked(date).map_err(|message| format!("`{cell}` {message}"))
    }
}

fn read(cell: &str, this_year: i32) -> Option<Written> {
    // A time of day may follow; the date is taken as written.
    let date = match cell.find(':') {
        Some(colon) => {
            cell[..colon].trim_end_matches(|character: char| character.is_ascii_digit()).strip_suffix([' ', 'T'])?
        }
        None => cell,
    };
    let parts = date.split([' ', '/', '-', '.', ',']).filter(|part| !part.is_empty());
    let parts: Vec<&str> = parts.skip_while(|part| part.parse::<chrono::Weekday>().is_ok()).collect();
    let number = |part: &str| {
        let digits = ["st", "nd", "rd", "th"].iter().find_map(|ending| part.strip_suffix(ending)).unwrap_or(part);
        (digits.len() <= 2).then(|| digits.parse::<u32>().ok())?
    };
    let month = |part: &str| {
        if part.eq_ignore_ascii_case("sept") {
            Some(9)
        } else {
            part.parse::<Month>().ok().map(|month| month.number_from_month())
        }
    };
    let year = |part: &str| match (part.len(), part.parse::<i32>().ok()?) {
        (4, year) => Some(year),
        (2, year) => Some(if 2000 + year <= this_year + YEARS_AHEAD { 2000 + year } else { 1900 + year }),
        _ => None,
    };
    Some(match parts[..] {
        [compact] if compact.len() == 8 && compact.is_ascii() => {
            Written::Certain { year: year(&compact[..4])?, month: number(&compact[4..6])?, day: number(&compact[6..])? }
        }
        [y, m, d] if y.len() == 4 && y.parse::<u32>().is_ok() => {
            Written::Certain { year: year(y)?, month: month(m).or(number(m))?, day: number(d)? }
        }
        [d, m, y] | [m, d, y] if month(m).is_some() => {
            Written::Certain { year: year(y)?, month: month(m)?, day: number(d)? }
        }
        [first, second, y] if y.len() == 2 && date.contains('-') => {
            Written::ShortDashed { first: number(first)?, second: number(second)?, year: year(y)? }
        }
        [first, second, y] => Written::Numbers { first: number(first)?, second: number(second)?, year: year(y)? },
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(order: Option<DateOrder>, file: &[&str]) -> Result<String, String> {
        let dates = Dates::new(order, file.iter().copied(), "2026-06-01".parse().unwrap());
        dates.parse(file[0]).map(|day| day.0.to_string())
    }

    #[test]
    fn usual_spellings_give_the_same_day() {
        for cell in [
            "2022-03-18",
            "2022/3/18",
            "20220318",
            "3/18/22",
            "03/18/2022",
            "18/03/2022",
            "18.03.2022",
            "18-03-2022",
            "18-Mar-22",
            "18 March 2022",
            "March 18th, 2022",
            "Friday, March 18, 2022",
            "3/18/2022 0:00:00",
            "2022-03-18T23:30:00-05:00",
            "3/18/2022 12:00 AM",
        ] {
            assert_eq!(parse(None, &[cell]).as_deref(), Ok("2022-03-18"), "{cell}");
        }
        assert_eq!(parse(None, &["1/23/98"]).as_deref(), Ok("1998-01-23"));
    }

    #[test]
    fn the_file_or_the_option_decides_the_order() {
        assert_eq!(parse(None, &["01/02/2024", "24/10/2014"]).as_deref(), Ok("2024-02-01"));
        assert_eq!(parse(None, &["01/02/2024", "04/17/2017"]).as_deref(), Ok("2024-01-02"));
        assert_eq!(parse(Some(DateOrder::Dmy), &["01/02/2024", "04/17/2017"]).as_deref(), Ok("2024-02-01"));
        assert_eq!(parse(None, &["02/02/2024"]).as_deref(), Ok("2024-02-02"));
        for undecided in [&["01/02/2024"][..], &["01/02/2024", "24/10/2014", "04/17/2017"], &["22-03-18"]] {
            assert!(parse(None, undecided).unwrap_err().contains("dateOrder"), "{undecided:?}");
        }
    }

    #[test]
    fn no_date_turns_into_another() {
        for cell in ["2023-02-29", "31/04/2024", "44638", "2022-03", "0001-01-01", "13/13/2020", "soon", "田中田:"] {
            assert!(parse(None, &[cell]).is_err(), "{cell}");
        }
        assert!(parse(Some(DateOrder::Dmy), &["04/17/2017"]).is_err());
    }
}
