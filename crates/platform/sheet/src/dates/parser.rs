//! Reads a cell as a date, in the order that the caller gave or that the file's dates show.

use std::{collections::HashMap, ops::Range};

use api_types::{common::FieldError, imports::DateOrder, values::Day};
use chrono::{DateTime, Datelike, NaiveDate, Utc};

use super::{
    evidence::{DateColumn, Evidence, is_swappable},
    instant::instant_of,
    spelling::{Numbers, ShortYear, Spelling, read, year_first},
};
use crate::text::shown;

/// A later year is a slip, or is of another calendar.
const MAX_YEARS_AHEAD: i32 = 100;

/// Thai files count their years from 543 BC.
const BUDDHIST_ERA: i32 = 543;

/// A spreadsheet stores a date as a count of days. These are the years 1954 to 2091.
const DAY_COUNTS: Range<f64> = 20_000.0..70_000.0;

/// What is known about one file's dates.
#[derive(Clone, Default)]
pub(crate) struct Dates {
    /// The option `dateOrder`.
    given: Option<DateOrder>,

    /// The order that the file's dates show for a field.
    shown: HashMap<&'static str, DateOrder>,

    /// Whether each of them with a short year also reads year first, and no other shows the order.
    may_be_year_first: bool,

    /// The fields in which a spreadsheet seems to have swapped day and month.
    swapped: Vec<&'static str>,

    /// The file's instants that fall on another day in the service's time zone than the one that is
    /// written.
    days_in_zone: HashMap<DateTime<Utc>, NaiveDate>,

    this_year: i32,
}

impl Dates {
    pub fn new(given: Option<DateOrder>, columns: &[DateColumn], today: NaiveDate) -> Self {
        let this_year = today.year();
        let of_file = Evidence::of(columns, this_year);
        let of_columns: Vec<_> = columns
            .iter()
            .map(|column| (column.field, Evidence::of([column], this_year)))
            .collect();

        // Columns may come from different programs. Each keeps its own order, unless one of them is
        // mixed itself.
        let is_any_mixed = of_columns.iter().any(|(_, evidence)| evidence.is_mixed());
        let mut shown = HashMap::new();
        let mut swapped = Vec::new();
        for (field, evidence) in of_columns {
            let own_order = if is_any_mixed { None } else { evidence.order() };
            if let Some(order) = of_file.order().or(own_order) {
                shown.insert(field, order);
            }
            if of_file.shows_a_swap() || evidence.shows_a_swap() {
                swapped.push(field);
            }
        }

        Self {
            given,
            shown,
            may_be_year_first: given.is_none() && !of_file.year_last,
            swapped,
            days_in_zone: HashMap::new(),
            this_year,
        }
    }

    /// Makes a cell that is an instant give the day that `date_at` has for it.
    pub fn note_day_in_zone(
        &mut self,
        field: &str,
        cell: &str,
        date_at: &dyn Fn(DateTime<Utc>) -> NaiveDate,
    ) {
        if cell.contains(':')
            && let Ok(written) = self.as_written(field, cell)
            && let Some(instant) = instant_of(cell, written)
            && date_at(instant) != written
        {
            self.days_in_zone.insert(instant, date_at(instant));
        }
    }

    /// For a date that is not from the file.
    pub fn as_given(&self) -> Self {
        Self {
            shown: HashMap::new(),
            ..self.clone()
        }
    }

    pub fn may_be_year_first(&self) -> bool {
        self.may_be_year_first
    }

    pub fn may_be_swapped(&self) -> bool {
        !self.swapped.is_empty()
    }

    /// A warning, if this cell is another day where the year comes first.
    pub fn year_first_warning(&self, field: &str, cell: &str) -> Option<FieldError> {
        let Spelling::Numbers(_) = read(cell, self.this_year, ShortYear::Last)? else {
            return None;
        };
        let taken = self.as_written(field, cell).ok()?;
        let other = year_first(cell, self.this_year)?;
        if taken == other {
            return None;
        }

        let message = format!(
            "is read as {taken}, but may be {other}, and the file's other dates leave that open; \
             if the year comes first, import it again with `dateOrder=ymd`"
        );
        Some(*order_error(field, cell, &message, &["ymd"]))
    }

    /// A warning, if this is one of the cells in which a spreadsheet seems to have swapped day and
    /// month.
    pub fn swap_warning(&self, field: &str, cell: &str) -> Option<FieldError> {
        if !self.swapped.contains(&field) || !is_swappable(cell) {
            return None;
        }
        let message = "is read as it is stored, but a spreadsheet has probably swapped day and \
                       month: every date cell has a day up to 12, and every date that is still \
                       text has one above; check them, or import the file as its source wrote it";
        Some(cell_error(field, cell, message).with_code("swapped_dates"))
    }

    pub fn parse(&self, field: &str, cell: &str) -> Result<Day, Box<FieldError>> {
        let written = self.as_written(field, cell)?;
        let in_zone = instant_of(cell, written).and_then(|instant| self.days_in_zone.get(&instant));
        self.check_year(field, cell, in_zone.copied().unwrap_or(written))
    }

    /// Refuses a date whose year cannot be meant.
    fn check_year(&self, field: &str, cell: &str, date: NaiveDate) -> Result<Day, Box<FieldError>> {
        let day = Day::checked(date).map_err(|message| cell_error(field, cell, message))?;
        if date.year() <= self.this_year + MAX_YEARS_AHEAD {
            return Ok(day);
        }

        let in_our_era = date.year() - BUDDHIST_ERA;
        let advice = if (in_our_era - self.this_year).abs() <= MAX_YEARS_AHEAD {
            format!("if its year is of the Buddhist era, write {in_our_era}")
        } else {
            "correct its year".to_owned()
        };
        let message = format!("is over a century away; {advice}");
        Err(cell_error(field, cell, &message))
    }

    /// The day that a cell spells, whatever time zone follows it.
    fn as_written(&self, field: &str, cell: &str) -> Result<NaiveDate, Box<FieldError>> {
        let short_year = match self.given {
            Some(DateOrder::Ymd) => ShortYear::First,
            _ => ShortYear::Last,
        };
        let date = match read(cell, self.this_year, short_year) {
            None => return Err(not_a_date(field, cell)),
            Some(Spelling::Certain { year, month, day }) => {
                NaiveDate::from_ymd_opt(year, month, day)
            }
            Some(Spelling::ShortDashed(_)) if self.given.is_none() => {
                let message = "may start with the year, the month or the day; write the year in \
                               full, or give `dateOrder=ymd`, `dateOrder=dmy` or `dateOrder=mdy`";
                return Err(order_error(
                    field,
                    cell,
                    message,
                    &self.orders_that_read(cell),
                ));
            }
            Some(Spelling::Numbers(numbers) | Spelling::ShortDashed(numbers)) => {
                self.in_order(field, cell, numbers)?
            }
        };

        date.ok_or_else(|| {
            let message = match (self.given, year_first(cell, self.this_year)) {
                (Some(_), _) => "is not a day of the calendar in the given order",
                (None, Some(_)) => "is a day only if the year comes first; give `dateOrder=ymd`",
                (None, None) => "is not a day of the calendar",
            };
            order_error(field, cell, message, &self.orders_that_read(cell))
        })
    }

    /// Decides which number is the day. It gives `None` if the result is no day of the calendar.
    fn in_order(
        &self,
        field: &str,
        cell: &str,
        numbers: Numbers,
    ) -> Result<Option<NaiveDate>, Box<FieldError>> {
        let order = match self.given {
            // `ymd` says nothing about a date that ends with its year.
            None | Some(DateOrder::Ymd) => self.shown.get(field).copied(),
            given => given,
        };

        match (order, numbers.day_first(), numbers.month_first()) {
            (Some(DateOrder::Dmy), date, _) | (Some(DateOrder::Mdy), _, date) => Ok(date),
            (_, Some(one), Some(other)) if one != other => {
                // No order mends a wrong year, so that is reported first.
                self.check_year(field, cell, one)?;
                let message =
                    format!("may be {one} or {other}; give `dateOrder=dmy` or `dateOrder=mdy`");
                Err(order_error(field, cell, &message, &["dmy", "mdy"]))
            }
            (_, one, other) => Ok(one.or(other)),
        }
    }

    /// The values of `dateOrder` under which a cell of three numbers is a day.
    fn orders_that_read(&self, cell: &str) -> Vec<&'static str> {
        let spelling = read(cell, self.this_year, ShortYear::Last);
        let Some(Spelling::Numbers(numbers) | Spelling::ShortDashed(numbers)) = spelling else {
            return Vec::new();
        };

        let readings = [
            ("ymd", year_first(cell, self.this_year)),
            ("dmy", numbers.day_first()),
            ("mdy", numbers.month_first()),
        ];
        readings
            .into_iter()
            .filter(|(_, day)| day.is_some())
            .map(|(order, _)| order)
            .collect()
    }
}

/// The error is boxed, so that the result of a good cell stays small.
fn cell_error(field: &str, cell: &str, message: &str) -> Box<FieldError> {
    let message = format!("`{}` {message}", shown(cell));
    Box::new(FieldError::new(field, message))
}

fn not_a_date(field: &str, cell: &str) -> Box<FieldError> {
    let may_count_days = cell
        .parse()
        .is_ok_and(|number: f64| DAY_COUNTS.contains(&number));
    let message = if may_count_days {
        "is not a date, but may be a spreadsheet's count of days; format the column as dates"
    } else {
        "is not a date; write it as YYYY-MM-DD"
    };
    cell_error(field, cell, message)
}

/// An error whose remedies are these values of `dateOrder`.
fn order_error(field: &str, cell: &str, message: &str, orders: &[&str]) -> Box<FieldError> {
    let error = cell_error(field, cell, message);
    if orders.is_empty() {
        return error;
    }
    let remedies = orders.iter().map(|order| format!("dateOrder={order}"));
    Box::new(error.with_code("date_order").with_remedies(remedies))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn columns(file: &[&str]) -> [DateColumn; 1] {
        [DateColumn {
            field: "day",
            cells: file.iter().map(|cell| (*cell).to_owned()).collect(),
        }]
    }

    fn parse(order: Option<DateOrder>, file: &[&str]) -> Result<String, String> {
        let dates = Dates::new(order, &columns(file), "2026-06-01".parse().unwrap());
        dates
            .parse("day", file[0])
            .map(|day| day.0.to_string())
            .map_err(|error| error.message)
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
        assert_eq!(
            parse(None, &["01/02/2024", "24/10/2014"]).as_deref(),
            Ok("2024-02-01")
        );
        assert_eq!(
            parse(None, &["01/02/2024", "04/17/2017"]).as_deref(),
            Ok("2024-01-02")
        );
        assert_eq!(
            parse(Some(DateOrder::Dmy), &["01/02/2024", "04/17/2017"]).as_deref(),
            Ok("2024-02-01")
        );
        assert_eq!(parse(None, &["02/02/2024"]).as_deref(), Ok("2024-02-02"));
        for undecided in [
            &["01/02/2024"][..],
            &["01/02/2024", "24/10/2014", "04/17/2017"],
            &["22-03-18"],
        ] {
            assert!(
                parse(None, undecided).unwrap_err().contains("dateOrder"),
                "{undecided:?}"
            );
        }
    }

    #[test]
    fn a_short_year_comes_first_only_when_that_is_asked_for() {
        for (cell, day) in [
            ("24/04/01", "2024-04-01"),
            ("98-1-5", "1998-01-05"),
            ("24/10/2014", "2014-10-24"),
        ] {
            assert_eq!(parse(Some(DateOrder::Ymd), &[cell]).as_deref(), Ok(day));
        }
        assert!(
            parse(None, &["98/01/05"])
                .unwrap_err()
                .contains("dateOrder=ymd")
        );
        let is_open = |file: &[&str]| {
            Dates::new(None, &columns(file), NaiveDate::default()).may_be_year_first()
        };
        assert!(is_open(&["24/04/01", "21.10.30", "N/A", "31.12.9999"]));
        assert!(
            !is_open(&["24/04/01", "24/04/98"])
                && !is_open(&["24/04/01", "24/04/2001"])
                && !is_open(&["3/18/22"])
        );
    }

    #[test]
    fn no_date_turns_into_another() {
        for cell in [
            "2023-02-29",
            "31/04/2024",
            "44638",
            "2022-03",
            "0001-01-01",
            "13/13/2020",
            "soon",
            "田中田:",
        ] {
            assert!(parse(None, &[cell]).is_err(), "{cell}");
        }
        assert!(parse(Some(DateOrder::Dmy), &["04/17/2017"]).is_err());
    }
}
