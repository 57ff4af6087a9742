//! A time of day with its offset from UTC, after a date.

use chrono::{DateTime, NaiveDate, NaiveTime, TimeDelta, Utc};

/// No time zone is further from UTC.
const MAX_OFFSET_HOURS: i64 = 14;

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
    // The time starts with the digits before the first colon.
    let before_colon = &cell[..cell.find(':')?];
    let date = before_colon.trim_end_matches(|character: char| character.is_ascii_digit());
    let text = cell[date.len()..].to_ascii_uppercase();
    let clock_end =
        text.find(|character: char| !matches!(character, '0'..='9' | ':' | '.' | ','))?;
    let (clock, rest) = text.split_at(clock_end);

    let mut numbers = clock.split([':', '.', ',']).map(str::parse::<u32>);
    let mut hour = numbers.next()?.ok()?;
    let minute = numbers.next()?.ok()?;
    let second = numbers.next().unwrap_or(Ok(0)).ok()?;

    let mut zone = rest.trim_start();
    if let Some(after) = zone.strip_prefix("AM") {
        hour %= 12;
        zone = after;
    } else if let Some(after) = zone.strip_prefix("PM") {
        hour = hour % 12 + 12;
        zone = after;
    }

    let time = NaiveTime::from_hms_opt(hour, minute, second)?;
    Some((time, offset_of(zone.trim_start())?))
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
    if hours > MAX_OFFSET_HOURS || minutes >= 60 {
        return None;
    }

    let sign = if signed.starts_with('-') { -1 } else { 1 };
    Some(TimeDelta::minutes(sign * (60 * hours + minutes)))
}
