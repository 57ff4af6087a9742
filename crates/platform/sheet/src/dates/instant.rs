//! A time of day with its offset from UTC, after a date.

use chrono::{DateTime, NaiveDate, NaiveTime, TimeDelta, Utc};

/// The instant that a cell with this date means, if the service's time zone is to decide its day.
///
/// Programs write a plain day as midnight, in UTC or in their own zone. That is no instant, and
/// keeps its day.
pub(super) fn instant_of(cell: &str, date: NaiveDate) -> Option<DateTime<Utc>> {
    let (time, offset) = time_and_offset(cell)?;
    let instant = date.and_time(time).checked_sub_signed(offset)?.and_utc();
    (time != NaiveTime::MIN && instant.time() != NaiveTime::MIN).then_some(instant)
}

fn time_and_offset(cell: &str) -> Option<(NaiveTime, TimeDelta)> {
    let start = cell[..cell.find(':')?]
        .trim_end_matches(|character: char| character.is_ascii_digit())
        .len();
    let text = cell[start..].to_ascii_uppercase();
    let (clock, rest) = text
        .split_at(text.find(|character: char| !matches!(character, '0'..='9' | ':' | '.' | ','))?);
    let mut numbers = clock.split([':', '.', ',']).map(str::parse::<u32>);
    let hour = numbers.next()?.ok()?;
    let minute = numbers.next()?.ok()?;
    let second = numbers.next().unwrap_or(Ok(0)).ok()?;
    let rest = rest.trim_start();
    let (hour, zone) = match (rest.strip_prefix("AM"), rest.strip_prefix("PM")) {
        (Some(zone), _) => (hour % 12, zone),
        (_, Some(zone)) => (hour % 12 + 12, zone),
        _ => (hour, rest),
    };
    Some((
        NaiveTime::from_hms_opt(hour, minute, second)?,
        offset_of(zone.trim_start())?,
    ))
}

/// As `Z`, `UTC`, `+02:00`, `-0500` or `GMT+2`. A name such as `CST` stands for several zones, and
/// gives none.
fn offset_of(zone: &str) -> Option<TimeDelta> {
    let after_name = ["Z", "UTC", "GMT"]
        .iter()
        .find_map(|name| zone.strip_prefix(name));
    let signed = after_name.unwrap_or(zone).trim_start();
    let Some(unsigned) = signed.strip_prefix(['+', '-']) else {
        return after_name.map(|_| TimeDelta::zero());
    };
    let digits = unsigned
        .split(|character: char| !matches!(character, '0'..='9' | ':'))
        .next()?
        .replace(':', "");
    let number = i64::from(digits.parse::<u16>().ok()?);
    let (hours, minutes) = if digits.len() <= 2 {
        (number, 0)
    } else {
        (number / 100, number % 100)
    };
    let offset = (hours <= 14 && minutes < 60).then(|| TimeDelta::minutes(60 * hours + minutes))?;
    Some(if signed.starts_with('-') {
        -offset
    } else {
        offset
    })
}
