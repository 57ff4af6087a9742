//! Dates as people write them. None is ever guessed.

use chrono::{Datelike, Month, NaiveDate};
use serde::Deserialize;
use unit_of_work::values::Day;
use utoipa::ToSchema;

use crate::text::{is_placeholder, plain, shown};

/// A two-digit year is at most this far in the future.
const YEARS_AHEAD: i32 = 10;

/// Whether the day, the month or the year comes first in dates such as 03/04/26.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum DateOrder {
    Dmy,
    Mdy,
    Ymd,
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
    given: Option<DateOrder>,
    /// The order that the file's dates show, provided that all which can tell agree.
    shown: Option<DateOrder>,
    /// Whether each of them with a short year also reads year first, and no other shows the order.
    may_be_year_first: bool,
    this_year: i32,
}

impl Dates {
    pub fn new<'a>(given: Option<DateOrder>, cells: impl Iterator<Item = &'a str>, today: NaiveDate) -> Self {
        let (this_year, mut day_first, mut month_first) = (today.year(), false, false);
        let mut may_be_year_first = given.is_none();
        for cell in cells.filter(|cell| !is_open_end(cell)) {
            if let Some(Written::Numbers { first, second, year }) = read(cell, this_year, false) {
                day_first |= first > 12 && NaiveDate::from_ymd_opt(year, second, first).is_some();
                month_first |= second > 12 && NaiveDate::from_ymd_opt(year, first, second).is_some();
                may_be_year_first &= is_no_date(cell) || year_first(cell, this_year).is_some();
            }
        }
        let shown = (day_first != month_first).then_some(if day_first { DateOrder::Dmy } else { DateOrder::Mdy });
        Self { given, shown, may_be_year_first, this_year }
    }

    /// For a date that is not from the file.
    pub fn as_given(self) -> Self {
        Self { shown: None, ..self }
    }

    pub fn may_be_year_first(&self) -> bool {
        self.may_be_year_first
    }

    /// A warning, if this cell is another day where the year comes first.
    pub fn doubt(&self, cell: &str) -> Option<String> {
        let Written::Numbers { .. } = read(cell, self.this_year, false)? else { return None };
        let (Day(taken), other) = (self.parse(cell).ok()?, year_first(cell, self.this_year)?);
        (taken != other).then(|| {
            let way = "if the year comes first, import it again with `dateOrder=ymd`";
            format!(
                "`{}` is read as {taken}, but may be {other}, and the file's other dates leave that open; {way}",
                shown(cell)
            )
        })
    }

    pub fn parse(&self, cell: &str) -> Result<Day, String> {
        let (is_year_first, quoted) = (self.given == Some(DateOrder::Ymd), || format!("`{}`", shown(cell)));
        let written = read(cell, self.this_year, is_year_first).ok_or_else(|| match cell.parse::<f64>() {
            Ok(20_000.0..70_000.0) => format!(
                "{} is not a date, but may be a spreadsheet's count of days; format the column as dates",
                quoted()
            ),
            _ => format!("{} is not a date; write it as YYYY-MM-DD", quoted()),
        })?;
        let date = match (written, self.given.filter(|_| !is_year_first).or(self.shown)) {
            (Written::Certain { year, month, day }, _) => NaiveDate::from_ymd_opt(year, month, day),
            (Written::ShortDashed { .. }, _) if self.given.is_none() => {
                let way = "write the year in full, or give `dateOrder=ymd`, `dateOrder=dmy` or `dateOrder=mdy`";
                return Err(format!("{} may start with the year, the month or the day; {way}", quoted()));
            }
            (Written::Numbers { first, second, year } | Written::ShortDashed { first, second, year }, order) => {
                let (day_first, month_first) =
                    (NaiveDate::from_ymd_opt(year, second, first), NaiveDate::from_ymd_opt(year, first, second));
                match (order, day_first, month_first) {
                    (Some(DateOrder::Dmy), date, _) | (Some(DateOrder::Mdy), _, date) => date,
                    (_, Some(one), Some(other)) if one != other => {
                        return Err(format!(
                            "{} may be {one} or {other}; give `dateOrder=dmy` or `dateOrder=mdy`",
                            quoted()
                        ));
                    }
                    (_, one, other) => one.or(other),
                }
            }
        };
        let date = date.ok_or_else(|| match (self.given, year_first(cell, self.this_year)) {
            (Some(_), _) => format!("{} is not a day of the calendar in the given order", quoted()),
            (None, Some(_)) => format!("{} is a day only if the year comes first; give `dateOrder=ymd`", quoted()),
            (None, None) => format!("{} is not a day of the calendar", quoted()),
        })?;
        Day::checked(date).map_err(|message| format!("{} {message}", quoted()))
    }
}

/// As `N/A` or `0000-00-00`.
pub(crate) fn is_no_date(cell: &str) -> bool {
    is_placeholder(cell)
        || parts(cell).is_some_and(|parts| parts.iter().all(|part| part.bytes().all(|byte| byte == b'0')))
}

/// The first and last days of other systems' calendars, and words for the same.
pub(crate) fn is_open_end(cell: &str) -> bool {
    const WORDS: [&str; 9] =
        ["present", "current", "ongoing", "open", "never", "indefinite", "permanent", "unbefristet", "99991231"];
    const YEARS: [&str; 7] = ["0001", "1753", "1899", "1900", "2999", "4712", "9999"];
    cell.len() <= 40
        && (parts(cell).is_some_and(|parts| parts.len() == 3 && parts.iter().any(|part| YEARS.contains(part)))
            || WORDS.contains(&plain(cell).as_str()))
}

fn year_first(cell: &str, this_year: i32) -> Option<NaiveDate> {
    let Written::Certain { year, month, day } = read(cell, this_year, true)? else { return None };
    NaiveDate::from_ymd_opt(year, month, day)
}

/// A time of day may follow; the date is taken as written.
fn parts(cell: &str) -> Option<Vec<&str>> {
    let date = match cell.find(':') {
        Some(colon) => {
            cell[..colon].trim_end_matches(|character: char| character.is_ascii_digit()).strip_suffix([' ', 'T'])?
        }
        None => cell,
    };
    let parts = date.split([' ', '\u{a0}', '/', '-', '.', ',', '年', '月', '日']).filter(|part| !part.is_empty());
    Some(parts.skip_while(|part| part.parse::<chrono::Weekday>().is_ok()).take(4).collect())
}

fn read(cell: &str, this_year: i32, is_year_first: bool) -> Option<Written> {
    let parts = parts(cell)?;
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
        [y, m, d] if (y.len() == 4 || (is_year_first && y.len() == 2 && d.len() <= 2)) && y.parse::<u32>().is_ok() => {
            Written::Certain { year: year(y)?, month: month(m).or(number(m))?, day: number(d)? }
        }
        [d, m, y] | [m, d, y] if month(m).is_some() => {
            Written::Certain { year: year(y)?, month: month(m)?, day: number(d)? }
        }
        [first, second, y] if y.len() == 2 && cell.contains(&format!("{first}-{second}")) => {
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
    fn a_short_year_comes_first_only_when_that_is_asked_for() {
        for (cell, day) in [("24/04/01", "2024-04-01"), ("98-1-5", "1998-01-05"), ("24/10/2014", "2014-10-24")] {
            assert_eq!(parse(Some(DateOrder::Ymd), &[cell]).as_deref(), Ok(day));
        }
        assert!(parse(None, &["98/01/05"]).unwrap_err().contains("dateOrder=ymd"));
        let is_open = |file: &[&str]| Dates::new(None, file.iter().copied(), NaiveDate::default()).may_be_year_first();
        assert!(is_open(&["24/04/01", "21.10.30", "N/A", "31.12.9999"]));
        assert!(!is_open(&["24/04/01", "24/04/98"]) && !is_open(&["24/04/01", "24/04/2001"]) && !is_open(&["3/18/22"]));
    }

    #[test]
    fn no_date_turns_into_another() {
        for cell in ["2023-02-29", "31/04/2024", "44638", "2022-03", "0001-01-01", "13/13/2020", "soon", "田中田:"] {
            assert!(parse(None, &[cell]).is_err(), "{cell}");
        }
        assert!(parse(Some(DateOrder::Dmy), &["04/17/2017"]).is_err());
    }
}
