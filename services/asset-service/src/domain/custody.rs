//! The days of an asset's custodies. Each ends on or after the day that it began, and the next
//! begins no earlier than that.

use chrono::NaiveDate;
use serde_json::{Value, json};
use unit_of_work::{Error, Result, Tracked};

use super::{Asset, EmployeeId, Return};

/// When one person had an asset.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub employee_id: EmployeeId,
    pub began_on: NaiveDate,
    /// Absent while they still hold it.
    pub ended_on: Option<NaiveDate>,
}

fn out_of_order(field: &'static str, message: String) -> Error {
    Error::Invalid {
        code: "dates_out_of_order",
        field,
        message,
    }
}

/// Refuses a custody that would begin in the future, or before the `previous` one ended.
pub fn require_start(day: NaiveDate, previous: Option<&Span>, today: NaiveDate) -> Result<()> {
    if day > today {
        return Err(Error::invalid(
            "assignedOn",
            "is in the future; assign it on the day that it is handed over",
        ));
    }
    let message = match previous {
        Some(&Span {
            ended_on: Some(ended),
            ..
        }) if day < ended => {
            format!(
                "is before {ended}, when its last holder's custody ended; give that day or a later one, or correct that custody first"
            )
        }
        Some(&Span {
            began_on,
            ended_on: None,
            ..
        }) if day < began_on => {
            format!("is before {began_on}, when its holder got it; give that day or a later one")
        }
        _ => return Ok(()),
    };
    Err(out_of_order("assignedOn", message))
}

/// Refuses a custody that would end in the future, before it began, or after the `next` one began.
pub fn require_end(
    field: &'static str,
    day: NaiveDate,
    began_on: Option<NaiveDate>,
    next: Option<&Span>,
    today: NaiveDate,
) -> Result<()> {
    if day > today {
        return Err(Error::invalid(
            field,
            "is in the future; record it on the day that the asset comes back",
        ));
    }
    if let Some(began_on) = began_on.filter(|began_on| day < *began_on) {
        let message =
            format!("is before {began_on}, when its holder got it; give that day or a later one");
        return Err(out_of_order(field, message));
    }
    match next
        .map(|next| next.began_on)
        .filter(|next_began_on| day > *next_began_on)
    {
        Some(next_began_on) => {
            let message = format!(
                "is after {next_began_on}, when its next holder got it; give that day or an earlier one"
            );
            Err(out_of_order(field, message))
        }
        None => Ok(()),
    }
}

impl Return {
    pub fn on(day: Option<NaiveDate>, today: NaiveDate) -> Self {
        day.filter(|day| *day < today).map_or(Self::Today, Self::On)
    }

    /// Takes the asset back, and says in its history how. Custodies are read from there.
    pub fn apply_to(self, asset: &mut Tracked<Asset>) -> Result<()> {
        asset.apply(|asset| asset.take_back(self))?;
        match self {
            Self::Today => {}
            Self::On(day) => asset.count_from(day, &[])?,
            Self::Mistake => asset.add_detail("mistake", Value::Null, json!(true)),
        }
        Ok(())
    }
}
